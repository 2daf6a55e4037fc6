// Datasets of tensors, of ranges and of what functions generate.
#include <algorithm>

#include "data/pass.h"
#include "data/state.h"
#include "loops/elementwise.h"
#include "ops/emit.h"

namespace ef::data {
namespace {

// The iterator of a dataset whose elements can be had by number.
class Counting : public Iterator {
 public:
  using Iterator::Iterator;

 protected:
  virtual Element at(int64_t index) const = 0;
  // Passes over up to `most` elements, and gives the first one's number.
  int64_t claim(int64_t& most) {
    most = std::min(most, count() - index_);
    return std::exchange(index_, index_ + most);
  }

 private:
  int64_t count() const { return dataset().cardinality == kInfinite ? INT64_MAX : dataset().cardinality; }
  bool advance(Element& element) final {
    if (index_ == count()) return false;
    element = at(index_++);
    return true;
  }
  void transfer(State& state) final { state.number(index_, 0, count()); }

  int64_t index_ = 0;
};

// Its elements are runs of the dataset's inputs.
class Listing final : public Counting {
 public:
  Listing(Origin origin, Inputs components, int64_t width) : Counting(origin), components_(components), width_(width) {}

 private:
  Element at(int64_t index) const override {
    Element element;
    for (const Tensor* component : components_.subspan(index * width_, width_)) element.push_back(*component);
    return element;
  }

  Inputs components_;
  int64_t width_;
};

struct OfTensors : DatasetOp {
  Attr<DTypes> Toutput_types{this, "Toutput_types"};
  InputList components{this, "components", Toutput_types};
  Attr<Shapes> output_shapes{this, "output_shapes"};
  Metadata metadata{this};
};

struct TensorDataset final : OfTensors {
  void prepare(Dataset& d) const override { d.cardinality = 1; }
  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Listing>(o, o.dataset.inputs, o.dataset.count(components));
  }
};
EF_OP(TensorDataset);

struct ListedDataset final : DatasetOp {
  Attr<DTypes> T{this, "T"};
  Scalar width{this, "width"};
  InputList components{this, "components", T};

  void prepare(Dataset& d) const override { d.cardinality = d.count(components) / d.at_least(1, width); }
  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Listing>(o, o.dataset.list(components), o.dataset.number(width));
  }
};
EF_OP_AS(_ListedDataset, ListedDataset);

Element inputs_of(const Dataset& dataset) {
  Element element;
  for (const Tensor* input : dataset.inputs) element.push_back(*input);
  return element;
}

class Slicing final : public Counting {
 public:
  explicit Slicing(Origin origin) : Counting(origin), whole_(inputs_of(origin.dataset)) {}

  int64_t next_batch(int64_t size, Element& batch) override {
    int64_t first = claim(size);
    if (size > 0) batch = rows_between(whole_, first, first + size);
    return size;
  }

 private:
  Element at(int64_t index) const override { return row_of(whole_, index); }

  Element whole_;
};

struct TensorSliceDataset final : OfTensors {
  Attr<bool> is_files{this, "is_files", false}, replicate_on_split{this, "replicate_on_split", false};

  void prepare(Dataset& d) const override { d.cardinality = rows_of(inputs_of(d)); }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Slicing>(o); }
};
EF_OP(TensorSliceDataset);

class Ranging final : public Counting {
 public:
  Ranging(Origin origin, int64_t start, int64_t step, DType dtype)
      : Counting(origin), start_(start), step_(step), dtype_(dtype) {}

  int64_t next_batch(int64_t size, Element& batch) override {
    int64_t first = claim(size);
    batch = numbers(first, {size});
    return size;
  }

 private:
  Element at(int64_t index) const override { return numbers(index, {}); }
  Element numbers(int64_t first, const Dims& dims) const {
    Tensor wide = Tensor::empty(DType::Int64, dims);
    for (int64_t& value : std::span(wide.mutable_data<int64_t>(), wide.size())) value = start_ + step_ * first++;
    Element element;
    element.push_back(dtype_ == DType::Int64 ? std::move(wide) : loops::cast(wide, dtype_));
    return element;
  }

  int64_t start_, step_;
  DType dtype_;
};

struct RangeDataset final : TypedDatasetOp {
  Scalar start{this, "start"}, stop{this, "stop"}, step{this, "step"};
  Metadata metadata{this};
  Attr<bool> replicate_on_split{this, "replicate_on_split", false};

  void prepare(Dataset& d) const override {
    if (d[signature.types].size() != 1 || !kReal.has(d[signature.types][0]))
      d.fail(signature.types, "must be one of {}", kReal);
    int64_t from = d.number(start), to = d.number(stop), stride = d.number(step);
    if (stride == 0) d.fail(step, "must be a non-zero integer");
    // Unsigned, since the distance may not fit in 63 bits.
    auto distance = static_cast<uint64_t>(stride > 0 ? to - from : from - to);
    uint64_t count = (distance - 1) / static_cast<uint64_t>(stride > 0 ? stride : -stride) + 1;
    d.cardinality =
        (stride > 0 ? from >= to : from <= to) ? 0 : static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX));
    if (d.cardinality > 0 && to == (stride > 0 ? INT64_MAX : INT64_MIN)) d.cardinality = kInfinite;
  }
  IteratorPtr iterate(Origin o) const override {
    const Dataset& d = o.dataset;
    return std::make_unique<Ranging>(o, d.number(start), d.number(step), d[signature.types][0]);
  }
};
EF_OP(RangeDataset);

class Generating final : public Iterator {
 public:
  Generating(Origin origin, Bound start, Bound step, Bound finish)
      : Iterator(origin), start_(start), step_(step), finish_(finish) {}
  ~Generating() override {
    try {
      finish();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell
    }
  }

 private:
  bool advance(Element& element) override {
    if (!state_) state_ = start_({});
    try {
      element = step_(*state_);
      return true;
    } catch (const Error& error) {
      if (error.code != Code::OutOfRange) throw;
    }
    finish();
    return false;
  }
  void finish() {
    if (auto state = std::exchange(state_, std::nullopt)) finish_(*state);
  }
  void transfer(State&) override {
    fail(Code::FailedPrecondition,
         "an iterator over a generator cannot be saved, since its position is outside evenflow");
  }

  Bound start_, step_, finish_;
  std::optional<Element> state_;
};

struct GeneratorDataset final : TypedDatasetOp {
  FunctionArg start{this, "init_func", "init_func_other_args", "Tinit_func_args"};
  FunctionArg step{this, "next_func", "next_func_other_args", "Tnext_func_args"};
  FunctionArg finish{this, "finalize_func", "finalize_func_other_args", "Tfinalize_func_args"};
  Metadata metadata{this};

  IteratorPtr iterate(Origin o) const override {
    return std::make_unique<Generating>(o, Bound(o, start), Bound(o, step), Bound(o, finish));
  }
};
EF_OP(GeneratorDataset);

}  // namespace

Tensor listed_dataset(int64_t width, Tensors components) {
  const Op& op = op_for<"_ListedDataset">();
  components.insert(0, Tensor::scalar(width));
  Tensors made;
  execute(Site(op, op.defaults, pointers_to(components)), made);
  return made[0];
}

bool is_listed(const Dataset& dataset) { return &dataset.op == &op_for<"_ListedDataset">(); }

}  // namespace ef::data
