#include "data/dataset.h"

#include <algorithm>
#include <unordered_set>

#include "data/bundle.h"
#include "data/pass.h"
#include "data/state.h"
#include "graph/graph.h"

namespace ef::data {
namespace {

// Iterators are made, run and destroyed by recursion, and one is made for each path to a dataset.
constexpr int64_t kMaxDepth = 4096, kMaxStages = 1 << 22;

// Functions make pipelines too, so the depth of one within another shows only as they run.
class Descent {
 public:
  Descent() {
    if (depth_ >= 2 * kMaxDepth) invalid("pipelines within pipelines may be at most {} deep in all", 2 * kMaxDepth);
    ++depth_;
  }
  Descent(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  static inline constinit thread_local int64_t depth_ = 0;
};

bool has_host_call(const Attrs& attrs, std::unordered_set<const Function*>& seen) {
  for (const AttrValue& attr : attrs) {
    for (const FunctionPtr& function : functions_in(attr)) {
      if (!seen.insert(function.get()).second) continue;
      for (int32_t index : function->graph().order()) {
        const Node& node = function->graph().node(index);
        if (node.op == &op_for<"_HostCall">() || has_host_call(node.attrs, seen)) return true;
      }
    }
  }
  return false;
}

Frozen frozen(const Site& site) {
  Frozen copy{site.attrs};
  for (const Tensor* input : site.inputs) copy.held_inputs.push_back(*input);
  return copy;
}

}  // namespace

Iterator::Iterator(Origin origin)
    : dataset_(Ref<const Dataset>::share(&origin.dataset)), pass_(Ref<Pass>::share(&origin.pass)) {}

Iterator::~Iterator() = default;

bool Iterator::next(Element& element) try {
  if (ended_) return false;
  if (++calls_ % 32 == 0 || dataset_->calls_host) check_interrupt();
  Descent descent;
  ended_ = !advance(element);
  return !ended_;
} catch (...) {
  rethrow_from(dataset_->op);
}

void Iterator::checkpoint(State& state) {
  state.flag(ended_);
  if (!ended_) transfer(state);
}

Stage::Stage(Origin origin) : Iterator(origin), input_(origin.dataset.source().iterate(origin.pass)) {}

Dataset::Dataset(const Site& site)
    : Frozen(frozen(site)), Site(site.op, held_attrs, held_pointers = pointers_to(held_inputs)) {
  depth = depth_around(held_inputs);
  for (const Tensor& input : held_inputs) {
    if (const auto* source = input.object<Dataset>()) stages += source->stages, calls_host |= source->calls_host;
  }
  if (stages > kMaxStages) invalid("a pipeline may have at most {} stages", kMaxStages);
  std::unordered_set<const Function*> seen;
  calls_host = calls_host || has_host_call(attrs, seen);
}

const Dataset& Dataset::in(const Tensor& handle) {
  const auto* dataset = handle.object<Dataset>();
  if (!dataset) invalid("needs a dataset, but got some other {} tensor of shape {}", handle.dtype(), handle.dims());
  return *dataset;
}

IteratorPtr Dataset::iterate(Pass& pass) const { return static_cast<const DatasetOp&>(op).iterate({*this, pass}); }

int64_t Dataset::at_least(int64_t least, const Input& arg) const {
  if (number(arg) < least) fail(arg, "is {}, but must be at least {}", number(arg), least);
  return number(arg);
}

Scalar::Scalar(DatasetOp* op, std::string_view name, DType dtype) : Input(op, name, dtype) {
  op->scalars.push_back(this);
}

void Signature::check(const Site& site) const {
  if (site[types].size() != site[shapes].size())
    site.fail(shapes, "has {} shapes, but there are {} types", site[shapes].size(), site[types].size());
}

void Signature::describe(Contract& c, const OutputList& components) const {
  check(c);
  for (const Dims& dims : c[shapes]) c.set(components, dims);
}

void DatasetOp::contract(Contract& c) const {
  for (const Input* scalar : scalars) c.require_scalar(*scalar);
  c.set(handle, {}).contents = opaque_contents();
}

void DatasetOp::cpu(Call& k) const {
  for (const Input* scalar : scalars) {
    if (scalar->type.fixed == DType::Variant) Dataset::in(k[*scalar]);
  }
  auto dataset = make<Dataset>(k);
  prepare(*dataset);
  k.set(handle, opaque_handle(DType::Variant, std::move(dataset)));
}

int64_t depth_around(std::span<const Tensor> held) {
  int64_t depth = 1;
  for (const Tensor& tensor : held) {
    if (tensor.dtype() != DType::Variant) continue;
    for (const Ref<Object>& item : std::span(tensor.data<Ref<Object>>(), tensor.size())) {
      if (const auto* dataset = dynamic_cast<const Dataset*>(item.get())) depth = std::max(depth, dataset->depth + 1);
      if (const auto* bundle = dynamic_cast<const Bundle*>(item.get())) depth = std::max(depth, bundle->depth + 1);
    }
  }
  if (depth > kMaxDepth) invalid("datasets and the values in them may be at most {} deep", kMaxDepth);
  return depth;
}

const Tensor& opaque_contents() {
  static const Tensor& contents = *new Tensor(Tensor::abstract(DType::Bool, {}));
  return contents;
}

Tensor opaque_handle(DType dtype, Ref<Object> object) {
  return Tensor::handle(dtype, std::move(object), opaque_contents());
}

}  // namespace ef::data
