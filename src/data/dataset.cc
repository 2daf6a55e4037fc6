#include "data/dataset.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "data/pass.h"
#include "data/state.h"

namespace ef::data {
namespace {

// Iterators are made, run and destroyed by recursion, and one is made for each path to a dataset.
constexpr int64_t kMaxDepth = 4096, kMaxStages = 1 << 22;

Frozen frozen(const Site& site) {
  Frozen copy{site.attrs};
  for (const Tensor* input : site.inputs) copy.held_inputs.push_back(*input);
  return copy;
}

// Calls `visit` with each dataset that is among a tensor's elements.
void for_each_dataset(const Tensor& tensor, FunctionRef<void(const Dataset&)> visit) {
  if (tensor.dtype() != DType::Variant) return;
  for (const Ref<Object>& item : std::span(tensor.data<Ref<Object>>(), tensor.size())) {
    if (const auto* dataset = dynamic_cast<const Dataset*>(item.get())) visit(*dataset);
  }
}

// A short piece is copied, so that it does not keep a large tensor alive.
Tensor piece_of(const Tensor& tensor, const Dims& dims, int64_t offset) {
  constexpr int64_t kWorthViewing = 256;
  int64_t size = dims.count(), width = size_of(tensor.dtype());
  if (size * width >= kWorthViewing) return tensor.view(dims, offset);
  Tensor piece = Tensor::empty(tensor.dtype(), dims);
  copy_elements(tensor.dtype(), piece.mutable_data(), tensor.data() + offset * width, size);
  return piece;
}

}  // namespace

Iterator::Iterator(Origin origin)
    : dataset_(Ref<const Dataset>::share(&origin.dataset)), pass_(Ref<Pass>::share(&origin.pass)) {}

Iterator::~Iterator() = default;

bool Iterator::next(Element& element) try {
  if (ended_) return false;
  if (++calls_ % 32 == 0) check_interrupt();
  ended_ = !advance(element);
  return !ended_;
} catch (...) {
  rethrow_from(dataset_->op);
}

int64_t Iterator::next_batch(int64_t size, Element& batch) {
  std::vector<Element> elements = take_elements(*this, size);
  if (!elements.empty()) batch = stacked(elements);
  return std::ssize(elements);
}

void Iterator::checkpoint(State& state) {
  state.flag(ended_);
  if (!ended_) transfer(state);
}

Stage::Stage(Origin origin) : Iterator(origin), input_(origin.dataset.source().iterate(origin.pass)) {}

Dataset::Dataset(const Site& site)
    : Frozen(frozen(site)), Site(site.op, held_attrs, held_pointers = pointers_to(held_inputs)) {
  for (const Tensor& input : held_inputs) {
    for_each_dataset(input, [&](const Dataset& source) {
      depth = std::max(depth, source.depth + 1);
      stages += input.rank() == 0 ? source.stages : 0;
      ordered |= source.ordered;
    });
  }
  if (depth > kMaxDepth) invalid("a pipeline may be at most {} transformations deep", kMaxDepth);
  if (stages > kMaxStages) invalid("a pipeline may have at most {} stages", kMaxStages);
  for (const AttrValue& attr : attrs) {
    for (const FunctionPtr& function : functions_in(attr)) ordered |= function->effects.ordered;
  }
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

const Tensor& opaque_contents() {
  static const Tensor& contents = *new Tensor(Tensor::abstract(DType::Bool, {}));
  return contents;
}

Tensor opaque_handle(DType dtype, Ref<Object> object) {
  return Tensor::handle(dtype, std::move(object), opaque_contents());
}

void check_element(const Element& element, const DTypes& types, const Shapes& shapes) {
  if (element.size() != std::ssize(types))
    invalid("an element has {} components, but must have {}", element.size(), types.size());
  for (int64_t i = 0; i < element.size(); ++i) {
    if (element[i].dtype() == types[i] && element[i].dims().fits(shapes[i])) continue;
    invalid("component {} of an element is {} of shape {}, but must be {} of shape {}", i, element[i].dtype(),
            element[i].dims(), types[i], shapes[i]);
  }
}

const Tensor& sole_scalar(const Element& element, DType dtype, std::string_view what) {
  if (element.size() != 1 || element[0].dtype() != dtype || element[0].rank() != 0)
    invalid("{} must be one scalar of dtype {}", what, dtype);
  return element[0];
}

std::vector<Element> take_elements(Iterator& input, int64_t size) {
  std::vector<Element> elements;
  elements.reserve(std::min<int64_t>(size, 1024));
  for (Element element; std::ssize(elements) < size && input.next(element);) elements.push_back(std::move(element));
  return elements;
}

Element stacked(std::span<const Element> elements) {
  const Element& first = elements.front();
  for (int64_t row = 0; const Element& element : elements) {
    if (element.size() != first.size()) invalid("cannot batch elements with different numbers of components");
    for (int64_t i = 0; i < first.size(); ++i) {
      if (element[i].dtype() == first[i].dtype() && element[i].dims() == first[i].dims()) continue;
      invalid(
          "Cannot batch tensors with different shapes in component {}. First element had shape {} and element {} "
          "had shape {}.",
          i, first[i].dims(), row, element[i].dims());
    }
    ++row;
  }
  Element batch;
  for (int64_t i = 0; i < first.size(); ++i) {
    const Tensor& joined =
        batch.emplace_back(Tensor::empty(first[i].dtype(), Dims{std::ssize(elements)} + first[i].dims()));
    int64_t size = first[i].size(), bytes = first[i].bytes();
    parallel_for(std::ssize(elements), bytes / 8, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row)
        copy_elements(joined.dtype(), joined.mutable_data() + row * bytes, elements[row][i].data(), size);
    });
  }
  return batch;
}

int64_t rows_of(const Element& batch) {
  if (batch.empty()) invalid("an element with no components has no rows");
  for (const Tensor& component : batch) {
    if (component.rank() == 0) invalid("cannot take rows of a scalar: each component must be at least 1-dimensional");
    if (component.dims()[0] != batch[0].dims()[0]) {
      invalid("all components must have the same size in the first dimension, but have shapes {} and {}",
              batch[0].dims(), component.dims());
    }
  }
  return batch[0].dims()[0];
}

Element row_of(const Element& batch, int64_t row) {
  Element element;
  for (const Tensor& component : batch) {
    int64_t size = component.size() / component.dims()[0];
    element.push_back(piece_of(component, component.dims().from(1), row * size));
  }
  return element;
}

Element rows_between(const Element& batch, int64_t begin, int64_t end) {
  Element rows;
  for (const Tensor& component : batch) {
    int64_t size = component.dims().from(1).count();
    rows.push_back(piece_of(component, component.dims().with(0, end - begin), begin * size));
  }
  return rows;
}

}  // namespace ef::data
