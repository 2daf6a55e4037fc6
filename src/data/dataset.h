// A dataset is one use of a dataset op, frozen with its attributes and inputs. Iterators do all the work.
#pragma once

#include <memory>

#include "core/host.h"
#include "ops/site.h"

namespace ef::data {

using Element = Tensors;

// TensorFlow's numbers for what is not a count.
inline constexpr int64_t kInfinite = -1, kUncounted = -2, kAutotune = -1;

class Dataset;
class DatasetOp;
class Pass;
class State;

// What an iterator is made for.
struct Origin {
  const Dataset& dataset;
  Pass& pass;
};

// Used by one thread at a time. Elements may come from a checkpoint, so their number, dtypes and shapes are not
// trusted.
class Iterator {
 public:
  explicit Iterator(Origin origin);
  Iterator(const Iterator&) = delete;
  virtual ~Iterator();

  // False at the end, and ever after. After an error, the next call goes on with what follows it.
  bool next(Element& element);
  // The next `size` elements stacked, or as many as are left. Gives their number.
  virtual int64_t next_batch(int64_t size, Element& batch);
  // Writes the position to `state`, or reads it from there.
  void checkpoint(State& state);

 protected:
  virtual bool advance(Element& element) = 0;
  virtual void transfer(State& state) = 0;

  const Dataset& dataset() const { return *dataset_; }
  Pass& pass() const { return *pass_; }

 private:
  Ref<const Dataset> dataset_;
  Ref<Pass> pass_;
  uint8_t calls_ = 0;
  bool ended_ = false;
};
using IteratorPtr = std::unique_ptr<Iterator>;

// The iterator of a transformation, whose op's first input is the dataset that it reads.
class Stage : public Iterator {
 public:
  explicit Stage(Origin origin);

 protected:
  void transfer(State& state) override { input_->checkpoint(state); }

  IteratorPtr input_;
};

struct Frozen {
  Attrs held_attrs;
  Tensors held_inputs;
  SmallVector<const Tensor*, 8> held_pointers;
};

class Dataset final : public Object, Frozen, public Site {
 public:
  explicit Dataset(const Site& site);

  static const Dataset& in(const Tensor& handle);

  IteratorPtr iterate(Pass& pass) const;
  const Dataset& source(int64_t position = 0) const { return in(*inputs[position]); }
  int64_t number(const Input& arg) const { return input(arg).int_at(0); }
  int64_t at_least(int64_t least, const Input& arg) const;
  bool flag(const Input& arg) const { return *input(arg).data<bool>(); }
  const std::string& text(const Input& arg) const { return *input(arg).data<std::string>(); }

  int64_t cardinality = kUncounted;
  Ref<Object> shared;       // what lasts from one iterator to the next, such as a cache
  bool calls_host = false;  // here or in an input, so making an element may block
  int64_t depth = 1, stages = 1;
};

// An input that must be a scalar.
struct Scalar : Input {
  Scalar(DatasetOp* op, std::string_view name, DType dtype = DType::Int64);
};

// TensorFlow's note of the dataset's name.
struct Metadata : Attr<std::string> {
  explicit Metadata(Op* op) : Attr(op, "metadata", "") {}
};

struct Signature {
  explicit Signature(Op* op) : types(op, "output_types"), shapes(op, "output_shapes") {}

  void check(const Site& site) const;
  // Says that `components` are the tensors of one element.
  void describe(Contract& c, const OutputList& components) const;

  Attr<DTypes> types;
  Attr<Shapes> shapes;
};

class DatasetOp : public Op {
 public:
  DatasetOp() : Op(kNeverFolded | kNoGradient) {}

  void contract(Contract& c) const override;
  void cpu(Call& k) const final;

  // Checks the values of the inputs, and says what is known of the dataset.
  virtual void prepare(Dataset&) const {}
  virtual IteratorPtr iterate(Origin origin) const = 0;
  // Saves or restores what a dataset's iterators share.
  virtual void transfer_shared(const Dataset&, State&) const {}

  Output handle{this, "handle", DType::Variant};
  std::vector<const Input*> scalars;
};

struct TypedDatasetOp : DatasetOp {
  Signature signature{this};
};

struct Transformation : TypedDatasetOp {
  Scalar input_dataset{this, "input_dataset", DType::Variant};
};

// The depth of a dataset or a bundle that holds these tensors. Raises if that is too great.
int64_t depth_around(std::span<const Tensor> held);

// A handle that says that it holds no floats, so that gradients pass it by.
Tensor opaque_handle(DType dtype, Ref<Object> object);
const Tensor& opaque_contents();

// A dataset of these elements, whose `width` components are listed one element after another.
Tensor listed_dataset(int64_t width, Tensors components);
bool is_listed(const Dataset& dataset);

int64_t bytes_in(const Element& element);
// Raises unless the element has these dtypes, and shapes that fit these.
void check_element(const Element& element, const DTypes& types, const Shapes& shapes);
// The one component of an element that must be a scalar of this dtype.
const Tensor& sole_scalar(const Element& element, DType dtype, std::string_view what);

// Adds to `elements` until there are `size`, or the input ends.
std::vector<Element> take_elements(Iterator& input, int64_t size, std::vector<Element> elements = {});
// Raises unless there is a first axis, of one size in all components, and gives that size.
int64_t rows_of(const Element& batch);
Element row_of(const Element& batch, int64_t row);
Element rows_between(const Element& batch, int64_t begin, int64_t end);

}  // namespace ef::data
