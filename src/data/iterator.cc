// Iterators as resources, and the other ops that consume a dataset.
#include "data/iterator.h"

#include <unistd.h>

#include "data/bundle.h"
#include "data/pass.h"
#include "data/state.h"

namespace ef::data {
namespace {

constexpr std::string_view kMagic = "evenflow iterator\n", kSource = "the iterator's saved state";
constexpr int64_t kStateVersion = 1;

}  // namespace

// Unlike a Lock, it can be interrupted, both while it waits and while it is held.
class IteratorResource::Turn {
 public:
  explicit Turn(IteratorResource& resource) : resource_(resource) {
    for (uint32_t user = 0; !resource.user_generation_.compare_exchange_strong(user, process_generation()); user = 0) {
      if (user != process_generation())
        fail(Code::FailedPrecondition, "another thread was using this iterator at a fork. Make a new iterator.");
      if (resource.user_ == std::this_thread::get_id())
        fail(Code::FailedPrecondition, "an iterator cannot be used by a function of its own pipeline");
      before_long_work();
      check_interrupt();
      usleep(50);
    }
    resource.user_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }
  Turn(const Turn&) = delete;
  ~Turn() {
    resource_.user_.store({}, std::memory_order_relaxed);
    resource_.user_generation_.store(0, std::memory_order_release);
  }

 private:
  IteratorResource& resource_;
};

struct IteratorResource::Restored final : Object {
  Ref<const Dataset> dataset;
  IteratorPtr iterator;
  std::vector<std::function<void()>> changes;
};

IteratorResource& IteratorResource::in(const Tensor& handle) {
  auto* resource = handle.object<IteratorResource>();
  if (!resource) invalid("needs an iterator, but got some other {} tensor of shape {}", handle.dtype(), handle.dims());
  return *resource;
}

void IteratorResource::start(const Dataset& dataset, bool again) {
  Turn turn(*this);
  if (iterator_ && !again) return;
  iterator_ = dataset.iterate(*make<Pass>());
  dataset_ = Ref<const Dataset>::share(&dataset);
}

void IteratorResource::check_started() const {
  if (!iterator_) fail(Code::FailedPrecondition, "the iterator has not been initialized");
}

bool IteratorResource::next(Element& element) {
  Turn turn(*this);
  check_started();
  if (!iterator_->next(element)) return false;
  check_element(element, types_, shapes_);
  return true;
}

std::string IteratorResource::save() {
  Turn turn(*this);
  check_started();
  State state;
  int64_t version = kStateVersion;
  state.number(version);
  state.pipeline(*dataset_);
  iterator_->checkpoint(state);
  return std::string(kMagic) + std::move(state).sealed();
}

Ref<Object> IteratorResource::prepare_restore(std::string_view saved) {
  Turn turn(*this);
  check_started();
  if (!saved.starts_with(kMagic)) fail(Code::DataLoss, "{} is not in evenflow's format", kSource);
  State state(saved.substr(kMagic.size()), kSource);
  int64_t version = 0;
  state.number(version);
  if (version != kStateVersion) fail(Code::Unimplemented, "{} has version {}, not {}", kSource, version, kStateVersion);
  auto pass = make<Pass>();
  auto restored = make<Restored>();
  pass->restoring = true;
  restored->dataset = dataset_;
  restored->iterator = dataset_->iterate(*pass);
  state.pipeline(*dataset_);
  restored->iterator->checkpoint(state);
  state.finish();
  pass->restoring = false;
  restored->changes = std::move(state.changes);
  return restored;
}

void IteratorResource::restore(const Tensor& prepared) {
  Turn turn(*this);
  auto* restored = prepared.object<Restored>();
  if (!restored || !restored->iterator) invalid("needs a state that has been prepared, and not yet used");
  iterator_ = std::move(restored->iterator);
  dataset_ = restored->dataset;
  for (const auto& change : restored->changes) change();
}

namespace {

// The functions of a pipeline may have any effect, so whatever runs them keeps its place in the program.
struct Consumer : Op {
  Consumer() : Op(kOrdered | kNeverFolded | kNoGradient) {}
};

struct NewIterator : Op {
  NewIterator() : Op(kNeverFolded | kNoGradient) {}

  Signature signature{this};
  Output handle{this, "handle", DType::Resource};

  void contract(Contract& c) const override {
    signature.check(c);
    c.set(handle, {}).contents = opaque_contents();
  }
  void cpu(Call& k) const override { k.set(handle, made_for(k.attrs)); }
  Tensor made_for(const Attrs& values) const {
    auto resource =
        make<IteratorResource>(values[signature.types.slot].as<DTypes>(), values[signature.shapes.slot].as<Shapes>());
    return opaque_handle(DType::Resource, std::move(resource));
  }
};
EF_OP_AS(AnonymousIteratorV3, NewIterator);

// In a graph, its node keeps one iterator from run to run.
struct KeptIterator : NewIterator {
  Attr<Tensor> kept{this, "_kept", Tensor()};

  void instantiate(Attrs& values) const override {
    if (!values[kept.slot].as<Tensor>()) values[kept.slot] = made_for(values);
  }
  void cpu(Call& k) const override { k.set(handle, k[kept] ? k[kept] : made_for(k.attrs)); }
};

struct IteratorV2 final : KeptIterator {
  Attr<std::string> shared_name{this, "shared_name"}, container{this, "container"};

  void cpu(Call& k) const override {
    if (!k[shared_name].empty()) fail(Code::Unimplemented, "evenflow lacks iterators that are shared by name");
    KeptIterator::cpu(k);
  }
};
EF_OP(IteratorV2);

struct OneShotIterator final : KeptIterator {
  Input dataset{this, "dataset", DType::Variant};

  void cpu(Call& k) const override {
    KeptIterator::cpu(k);
    IteratorResource::in(k.outputs[0]).start(Dataset::in(k[dataset]), false);
  }
};
EF_OP_AS(_OneShotIterator, OneShotIterator);

// An op whose last input is an iterator, which it changes.
struct Advancing : Consumer {
  Effects effects(const Site& site) const override {
    return {.ordered = true, .writes = {std::ssize(site.inputs) - 1}};
  }
};

struct MakeIterator final : Advancing {
  Input dataset{this, "dataset", DType::Variant}, iterator{this, "iterator", DType::Resource};

  void contract(Contract&) const override {}
  void cpu(Call& k) const override { IteratorResource::in(k[iterator]).start(Dataset::in(k[dataset])); }
};
EF_OP(MakeIterator);

void hand_over(Call& k, const Signature& signature, Element element) {
  check_element(element, k[signature.types], k[signature.shapes]);
  k.outputs = std::move(element);
}

struct IteratorGetNext final : Advancing {
  Signature signature{this};
  Input iterator{this, "iterator", DType::Resource};
  OutputList components{this, "components", signature.types};

  void contract(Contract& c) const override { signature.describe(c, components); }
  void cpu(Call& k) const override {
    Element element;
    if (!IteratorResource::in(k[iterator]).next(element)) fail(Code::OutOfRange, "End of sequence");
    hand_over(k, signature, std::move(element));
  }
};
EF_OP(IteratorGetNext);
EF_OP_AS(IteratorGetNextSync, IteratorGetNext);

struct IteratorGetNextAsOptional final : Advancing {
  Signature signature{this};
  Input iterator{this, "iterator", DType::Resource};
  Output optional{this, "optional", DType::Variant};

  void contract(Contract& c) const override { c.set(optional, {}).contents = opaque_contents(); }
  void cpu(Call& k) const override {
    Element element;
    bool found = IteratorResource::in(k[iterator]).next(element);
    if (!found) element.clear();
    k.set(optional,
          opaque_handle(DType::Variant, make<Bundle>(found ? Bundle::kPresent : Bundle::kAbsent, std::move(element))));
  }
};
EF_OP(IteratorGetNextAsOptional);

struct DatasetCardinality final : Op {
  DatasetCardinality() : Op(kNoGradient) {}

  Input input_dataset{this, "input_dataset", DType::Variant};
  Output cardinality{this, "cardinality", DType::Int64};
  Attr<std::string> cardinality_options{this, "cardinality_options", ""};

  void contract(Contract& c) const override { c.set(cardinality, {}); }
  void cpu(Call& k) const override { k.set(cardinality, Tensor::scalar(Dataset::in(k[input_dataset]).cardinality)); }
};
EF_OP(DatasetCardinality);

struct DatasetToSingleElement final : Consumer {
  Signature signature{this};
  Input dataset{this, "dataset", DType::Variant};
  OutputList components{this, "components", signature.types};
  Metadata metadata{this};

  void contract(Contract& c) const override { signature.describe(c, components); }
  void cpu(Call& k) const override {
    std::vector<Element> elements = take_elements(*Dataset::in(k[dataset]).iterate(*make<Pass>()), 2);
    if (elements.size() != 1) invalid(elements.empty() ? "Dataset was empty." : "Dataset had more than one element.");
    hand_over(k, signature, std::move(elements[0]));
  }
};
EF_OP(DatasetToSingleElement);

struct ReduceDataset final : Consumer {
  Signature signature{this};
  Attr<DTypes> Tstate{this, "Tstate"};
  Input input_dataset{this, "input_dataset", DType::Variant};
  InputList initial_state{this, "initial_state", Tstate};
  FunctionArg f{this, "f"};
  OutputList components{this, "components", signature.types};
  Attr<bool> use_inter_op_parallelism{this, "use_inter_op_parallelism", true};
  Metadata metadata{this};

  void contract(Contract& c) const override { signature.describe(c, components); }
  void cpu(Call& k) const override {
    auto pass = make<Pass>();
    Bound step(k, *pass, f);
    Element carried, element;
    for (const Tensor* initial : k.list(initial_state)) carried.push_back(*initial);
    for (IteratorPtr input = Dataset::in(k[input_dataset]).iterate(*pass); input->next(element);)
      carried = step(carried, element);
    hand_over(k, signature, std::move(carried));
  }
};
EF_OP(ReduceDataset);

}  // namespace
}  // namespace ef::data
