// Transformations that join elements along a first axis, or cut them apart there.
#include <algorithm>
#include <functional>

#include "data/pass.h"
#include "data/state.h"
#include "loops/copy.h"

namespace ef::data {
namespace {

int64_t batches_in(int64_t elements, int64_t size, bool drops_remainder) {
  return elements < 0 ? elements : drops_remainder ? elements / size : ceil_div(elements, size);
}

class Batching final : public Stage {
 public:
  using Join = std::function<Element(std::span<const Element>)>;

  // With no `join`, elements are stacked.
  Batching(Origin origin, int64_t size, bool drops_remainder, Join join = {})
      : Stage(origin), size_(size), least_(drops_remainder ? size : 1), join_(std::move(join)) {}

 private:
  bool advance(Element& batch) override {
    if (!join_) return input_->next_batch(size_, batch) >= least_;
    std::vector<Element> elements = take_elements(*input_, size_);
    if (std::ssize(elements) < least_) return false;
    batch = join_(elements);
    return true;
  }

  int64_t size_, least_;
  Join join_;
};

struct Batch final : Transformation {
  explicit Batch(bool parallel)
      : calls(parallel ? std::make_unique<Scalar>(this, "num_parallel_calls") : nullptr),
        deterministic(parallel ? std::make_unique<Attr<std::string>>(this, "deterministic", "default") : nullptr) {}

  Scalar batch_size{this, "batch_size"};
  std::unique_ptr<Scalar> calls;  // a hint, since large batches are copied by the thread pool anyway
  std::unique_ptr<Attr<std::string>> deterministic;
  Scalar drop_remainder{this, "drop_remainder", DType::Bool};
  Attr<bool> parallel_copy{this, "parallel_copy", false};
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    d.cardinality = batches_in(d.source().cardinality, d.at_least(1, batch_size), d.flag(drop_remainder));
  }
  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Batching>(o, o.dataset.number(batch_size), o.dataset.flag(drop_remainder));
  }
};
EF_OP_AS(BatchDatasetV2, Batch(false));
EF_OP_AS(ParallelBatchDataset, Batch(true));

// The shape that holds one component of each element: `wanted`, with the longest size wherever that has -1.
Dims covering_shape(std::span<const Element> elements, int64_t component, const Ints& wanted) {
  Dims dims = wanted;
  for (const Element& element : elements) {
    const Dims& own = element[component].dims();
    if (own.size() != wanted.size()) {
      invalid(
          "All elements in a batch must have the same rank as the padded shape for component {}: got shape {}, "
          "but the padded shape is {}",
          component, own, wanted);
    }
    for (int64_t axis = 0; axis < own.size(); ++axis) {
      if (wanted[axis] != kUnknown && own[axis] > wanted[axis]) {
        fail(Code::DataLoss, "Attempted to pad to a smaller size than the input element: shape {} to {}", own, wanted);
      }
      dims[axis] = std::max(dims[axis], own[axis]);
    }
  }
  return dims;
}

void check_sizes(const Dataset& d, const Input& arg, const Tensor& sizes) {
  if (sizes.rank() != 1 || std::ranges::any_of(sizes.ints(), [](int64_t size) { return size < kUnknown; }))
    d.fail(arg, "must be vectors of sizes that are -1 or more");
}

struct PaddedBatchDatasetV2 final : DatasetOp {
  Attr<DTypes> Toutput_types{this, "Toutput_types"};
  Count N{this, "N", 1};
  Scalar input_dataset{this, "input_dataset", DType::Variant}, batch_size{this, "batch_size"};
  InputList padded_shapes{this, "padded_shapes", DType::Int64, N},
      padding_values{this, "padding_values", Toutput_types};
  Scalar drop_remainder{this, "drop_remainder", DType::Bool};
  Attr<bool> parallel_copy{this, "parallel_copy", false};
  Attr<Shapes> output_shapes{this, "output_shapes"};
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    if (d.count(padded_shapes) != d.count(padding_values))
      d.fail(padding_values, "has {} values for {} shapes", d.count(padding_values), d.count(padded_shapes));
    for (const Tensor* sizes : d.list(padded_shapes)) check_sizes(d, padded_shapes, *sizes);
    for (const Tensor* value : d.list(padding_values)) {
      if (value->rank() != 0) d.fail(padding_values, "must be scalars, but one has shape {}", value->dims());
    }
    d.cardinality = batches_in(d.source().cardinality, d.at_least(1, batch_size), d.flag(drop_remainder));
  }

  Element join(const Dataset& d, std::span<const Element> elements) const {
    Inputs borders = d.list(padding_values);
    for (const Element& element : elements) {
      if (!std::ranges::equal(element, borders, {}, &Tensor::dtype, &Tensor::dtype))
        d.fail(padding_values, "must have the dtypes of the elements' components");
    }
    Element batch;
    for (int64_t i = 0; i < std::ssize(borders); ++i) {
      Dims dims = covering_shape(elements, i, d.input(padded_shapes, i).ints());
      const Tensor& joined = batch.emplace_back(loops::filled(*borders[i], Dims{std::ssize(elements)} + dims));
      for (int64_t offset = 0; const Element& element : elements) {
        const Tensor& part = element[i];
        if (part.rank() <= 1 || part.dims().from(1) == dims.from(1)) {
          copy_elements(part.dtype(), joined.mutable_data() + offset * size_of(part.dtype()), part.data(), part.size());
        } else {
          loops::copy_region(joined, {part.dims(), dims.strides(), offset}, part, loops::Region(part.dims()));
        }
        offset += dims.count();
      }
    }
    return batch;
  }

  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Batching>(o, o.dataset.number(batch_size), o.dataset.flag(drop_remainder),
                                      [this, &d = o.dataset](auto elements) { return join(d, elements); });
  }
};
EF_OP(PaddedBatchDatasetV2);

// Cuts its input's batches into pieces of the sizes listed, in rotation. With none listed, it gives single rows.
class Recutting final : public Stage {
 public:
  Recutting(Origin origin, Ints sizes, bool drops_remainder)
      : Stage(origin), sizes_(std::move(sizes)), drops_remainder_(drops_remainder) {}

 private:
  bool advance(Element& element) override {
    if (sizes_.empty()) return has_rows() && (element = row_of(batch_, used_++), true);
    int64_t wanted = sizes_[turn_], found = 0;
    std::vector<Element> pieces;
    while ((pieces.empty() || found < wanted) && has_rows()) {
      int64_t count = std::min(wanted - found, rows_ - used_);
      pieces.push_back(rows_between(batch_, used_, used_ + count));
      used_ += count;
      found += count;
    }
    if (pieces.empty() || (drops_remainder_ && found < wanted)) return false;
    turn_ = (turn_ + 1) % sizes_.size();
    element = pieces.size() == 1 ? std::move(pieces[0]) : joined(pieces, found);
    return true;
  }

  bool has_rows() {
    while (used_ == rows_) {
      used_ = rows_ = 0;
      if (!input_->next(batch_)) return false;
      rows_ = rows_of(batch_);
    }
    return true;
  }

  static Element joined(const std::vector<Element>& pieces, int64_t rows) {
    DTypes types;
    Shapes shapes;
    for (const Tensor& first : pieces[0]) {
      types.push_back(first.dtype());
      shapes.push_back(first.dims().with(0, kUnknown));
    }
    for (const Element& piece : pieces) check_element(piece, types, shapes);
    Element batch;
    for (size_t i = 0; i < types.size(); ++i) {
      SmallVector<const Tensor*, 8> parts;
      for (const Element& piece : pieces) parts.push_back(&piece[i]);
      loops::concatenate(batch.emplace_back(Tensor::empty(types[i], shapes[i].with(0, rows))), parts, 0);
    }
    return batch;
  }

  void transfer(State& state) override {
    Element rest = used_ < rows_ ? rows_between(batch_, used_, rows_) : Element();
    state.element(rest);
    if (state.restoring() && !rest.empty()) rows_ = rows_of(batch_ = std::move(rest));
    state.number(turn_, 0, std::max<int64_t>(sizes_.size() - 1, 0));
    Stage::transfer(state);
  }

  Ints sizes_;
  bool drops_remainder_;
  Element batch_;
  int64_t rows_ = 0, used_ = 0, turn_ = 0;
};

struct UnbatchDataset final : Transformation {
  Metadata metadata{this};

  void prepare(Dataset& d) const override {
    const Dataset& source = d.source();
    const AttrDef* shapes = source.op.find_attr("output_shapes");
    if (source.cardinality == kInfinite) d.cardinality = kInfinite;
    if (!shapes || source.cardinality < 0) return;
    for (const Dims& dims : source.attrs[shapes->slot].as<Shapes>()) {
      if (dims.rank() > 0 && dims[0] != kUnknown) d.cardinality = multiply_sizes(source.cardinality, dims[0]);
    }
  }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Recutting>(o, Ints(), false); }
};
EF_OP(UnbatchDataset);

struct RebatchDatasetV2 final : Transformation {
  Input batch_sizes{this, "batch_sizes", DType::Int64};
  Scalar drop_remainder{this, "drop_remainder", DType::Bool};

  void prepare(Dataset& d) const override {
    Ints sizes = d.input(batch_sizes).ints();
    if (d.input(batch_sizes).rank() > 1 || sizes.empty() || std::ranges::min(sizes) < 0 || std::ranges::max(sizes) == 0)
      d.fail(batch_sizes, "is {}, but must be a scalar or a vector of sizes that are not all 0", sizes);
  }
  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Recutting>(o, o.dataset.input(batch_sizes).ints(), o.dataset.flag(drop_remainder));
  }
};
EF_OP(RebatchDatasetV2);

}  // namespace
}  // namespace ef::data
