// TensorFlow 1's TensorArray: a resource whose elements are each written once. A `flow` is a scalar that only puts the
// ops in order. (tf.TensorArray is made of tensor lists instead.)
#include <map>

#include "core/allocator.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {
namespace {

constexpr DTypeSet kElements = kPlain | kString;

struct TensorArray final : Object {
  TensorArray(DType dtype, Dims element) : dtype(dtype), element(std::move(element)) {}

  int64_t size() const { return std::ssize(items); }

  void resize(int64_t count) {
    check_room(count - size(), sizeof(Tensor));
    items.resize(count);
  }

  void check_write(int64_t index, const Dims& dims) const {
    if (index < 0 || (index >= size() && !grows))
      invalid("Tried to write to index {} but array is not resizeable and size is: {}", index, size());
    if (!dims.fits(element)) invalid("index {} would get shape {}, but elements have shape {}", index, dims, element);
    if (index >= size() || !items[index]) return;
    if (order == 0) invalid("Could not write to TensorArray index {} because it has already been written to", index);
    if (!(items[index].dims() == dims))
      invalid("index {} has shape {}, so shape {} cannot be added to it", index, items[index].dims(), dims);
  }

  void write(int64_t index, const Tensor& value) {
    if (index >= size()) resize(index + 1);
    if (uniform) element = value.dims();
    Tensor& item = items[index];
    item = item && item.concrete() ? loops::evaluate(loops::Formula::Add, {item, value}) : value.owned();
  }

  // An element that was never written is zeros, if its shape can be told.
  Tensor peek(int64_t index, const Dims& stated) const {
    if (index < 0 || index >= size()) invalid("Tried to read from index {} but array size is: {}", index, size());
    const Tensor& item = items[index];
    if (item && item.concrete()) return item;
    if (item && order == 0)
      invalid("Could not read index {} twice because it was cleared after a previous read", index);
    Dims dims = item ? item.dims() : element.fits(stated) ? element.merged(stated) : stated;
    if (!dims.known()) invalid("index {} has not been written, and the element shape {} is not known", index, dims);
    return Tensor::zeros(dtype, dims);
  }

  void after_read(int64_t index) {
    if (clears && items[index]) items[index] = items[index].description();
  }

  Mutex mutex;
  const DType dtype;
  Dims element;
  std::vector<Tensor> items;  // null until written, and abstract where only the shape is known
  bool grows = false, clears = true, uniform = false;
  int order = 0;  // of the gradient that it holds. Writes to a gradient add up
  std::map<std::string, Tensor> gradients;
};

Tensor flow() { return Tensor::scalar(0.0f); }

// TensorFlow's handle has two elements, so a graph that is saved for it must not say that this is a scalar.
Dims handle_shape() { return Dims::unranked(); }

struct TensorArrayV3 final : Op {
  TensorArrayV3() : Op(kNeverFolded | kNoGradient) {}

  TypeAttr dtype{this, "dtype", kElements};
  Attr<Dims> element_shape{this, "element_shape", Dims::unranked()};
  Attr<bool> dynamic_size{this, "dynamic_size", false}, clear_after_read{this, "clear_after_read", true};
  Attr<bool> identical_element_shapes{this, "identical_element_shapes", false};
  Attr<std::string> tensor_array_name{this, "tensor_array_name", ""};
  Input size{this, "size", DType::Int32};
  Output handle{this, "handle", DType::Resource}, flow_out{this, "flow", DType::Float32};

  void contract(Contract& c) const override {
    if (int64_t count = c.scalar_int(size).value_or(0); count < 0) c.fail(size, "is {}, but must be >= 0", count);
    c.set(handle, handle_shape());
    c.set(flow_out, {});
  }
  void cpu(Call& k) const override {
    auto array = make<TensorArray>(k[dtype], k[element_shape]);
    array->resize(k[size].int_at(0));
    array->grows = k[dynamic_size], array->clears = k[clear_after_read], array->uniform = k[identical_element_shapes];
    k.set(handle, Tensor::handle(DType::Resource, std::move(array), {}));
    k.set(flow_out, flow());
  }
};
EF_OP(TensorArrayV3);

// Even a read is a write, since it may clear the element.
struct ArrayOp : Op {
  ArrayOp() : Op(kNeverFolded) {}

  Input handle{this, "handle", DType::Resource};

  virtual void use(Call& k, TensorArray& array) const = 0;

  Effects effects(const Site&) const final { return {.writes = {0}}; }
  void cpu(Call& k) const final {
    auto* array = k[handle].object<TensorArray>();
    if (!array) k.fail(handle, "is not a handle to a TensorArray");
    Lock lock(array->mutex);
    use(k, *array);
  }
  void check_dtype(const Call& k, const TensorArray& array, DType dtype) const {
    if (dtype != array.dtype) k.fail(handle, "holds {}, but the op has {}", array.dtype, dtype);
  }
};

struct ReadingOp : ArrayOp {
  TypeAttr dtype{this, "dtype", kElements};
  Output value{this, "value", dtype};

  // Clears the elements only once `join` has accepted them.
  void read(Call& k, TensorArray& array, const Ints& indices, const Dims& stated,
            FunctionRef<Tensor(Inputs)> join) const {
    check_dtype(k, array, k[dtype]);
    Tensors items;
    for (int64_t index : indices) items.push_back(array.peek(index, stated));
    k.set(value, join(pointers_to(items)));
    for (int64_t index : indices) array.after_read(index);
  }
};

struct TensorArrayReadV3 final : ReadingOp {
  Input index{this, "index", DType::Int32}, flow_in{this, "flow_in", DType::Float32};

  void contract(Contract& c) const override {
    c.require_scalar(index);
    c.set(value, Dims::unranked());
  }
  void use(Call& k, TensorArray& array) const override {
    read(k, array, {k[index].int_at(0)}, Dims::unranked(), [](Inputs items) { return *items[0]; });
  }
};
EF_OP(TensorArrayReadV3);

// Joins items whose shapes from axis `first` on are all `dims`, along a first axis of this length.
Tensor joined(DType dtype, Inputs items, int64_t length, Dims dims, int64_t first) {
  for (const Tensor* item : items) {
    if (!dims.fits(item->dims().from(first)))
      invalid("an element has shape {}, which does not match {}", item->dims(), dims);
    dims = item->dims().from(first);
  }
  if (!dims.known()) invalid("there are no elements, and the element shape {} is not fully known", dims);
  Tensor result = Tensor::empty(dtype, Dims{length} + dims);
  if (result.size() > 0) loops::concatenate(result, items, 0);
  return result;
}

struct TensorArrayGatherV3 final : ReadingOp {
  Input indices{this, "indices", DType::Int32}, flow_in{this, "flow_in", DType::Float32};
  Attr<Dims> element_shape{this, "element_shape", Dims::unranked()};

  void contract(Contract& c) const override { c.set(value, c.with_rank(indices, 1) + c[element_shape]); }
  void use(Call& k, TensorArray& array) const override {
    const Dims& stated = k[element_shape];
    if (!stated.fits(array.element)) k.fail(element_shape, "is {}, but elements have shape {}", stated, array.element);
    read(k, array, k[indices].ints(), stated,
         [&](Inputs items) { return joined(array.dtype, items, std::ssize(items), stated.merged(array.element), 0); });
  }
};
EF_OP(TensorArrayGatherV3);

struct TensorArrayConcatV3 final : ReadingOp {
  Input flow_in{this, "flow_in", DType::Float32};
  Output lengths{this, "lengths", DType::Int64};
  Attr<Dims> element_shape_except0{this, "element_shape_except0", Dims::unranked()};

  void contract(Contract& c) const override {
    c.set(value, Dims{kUnknown} + c[element_shape_except0]);
    c.set(lengths, {kUnknown});
  }
  void use(Call& k, TensorArray& array) const override {
    Ints all, rows;
    while (all.size() < array.size()) all.push_back(all.size());
    read(k, array, all, Dims::unranked(), [&](Inputs items) {
      int64_t total = 0;
      for (const Tensor* item : items) {
        if (item->rank() == 0) k.fail(handle, "holds a scalar at index {}, but must hold vectors or more", rows.size());
        total = add_sizes(total, rows.emplace_back(item->dims()[0]));
      }
      return joined(array.dtype, items, total, k[element_shape_except0], 1);
    });
    k.set(lengths, Tensor::vector(DType::Int64, rows));
  }
};
EF_OP(TensorArrayConcatV3);

struct WritingOp : ArrayOp {
  TypeAttr T{this, "T", kElements};
  Output flow_out{this, "flow_out", DType::Float32};

  void write(Call& k, TensorArray& array, const Ints& indices, FunctionRef<Tensor(int64_t)> item_at) const {
    check_dtype(k, array, k[T]);
    if (array.order > 0 && !kNumeric.has(array.dtype)) k.fail(handle, "holds {}, which cannot be added", array.dtype);
    Tensors items;
    for (int64_t index : indices) array.check_write(index, items.emplace_back(item_at(items.size())).dims());
    for (int64_t i = 0; i < items.size(); ++i) array.write(indices[i], items[i]);
    k.set(flow_out, flow());
  }
};

struct TensorArrayWriteV3 final : WritingOp {
  Input index{this, "index", DType::Int32}, value{this, "value", T}, flow_in{this, "flow_in", DType::Float32};

  void contract(Contract& c) const override {
    c.require_scalar(index);
    c.set(flow_out, {});
  }
  void use(Call& k, TensorArray& array) const override {
    write(k, array, {k[index].int_at(0)}, [&](int64_t) { return k[value]; });
  }
};
EF_OP(TensorArrayWriteV3);

struct TensorArrayScatterV3 final : WritingOp {
  Input indices{this, "indices", DType::Int32}, value{this, "value", T}, flow_in{this, "flow_in", DType::Float32};

  void contract(Contract& c) const override {
    c.require_rank_at_least(value, c[value], 1);
    c.require(indices, {c[value].ranked() ? c[value][0] : kUnknown});
    c.set(flow_out, {});
  }
  void use(Call& k, TensorArray& array) const override {
    Dims dims = k[value].dims().from(1);
    write(k, array, k[indices].ints(), [&](int64_t i) { return k[value].view(dims, i * dims.count()); });
  }
};
EF_OP(TensorArrayScatterV3);

struct TensorArraySplitV3 final : WritingOp {
  Input value{this, "value", T}, lengths{this, "lengths", DType::Int64}, flow_in{this, "flow_in", DType::Float32};

  void contract(Contract& c) const override {
    c.require_rank_at_least(value, c[value], 1);
    c.with_rank(lengths, 1);
    c.set(flow_out, {});
  }
  void use(Call& k, TensorArray& array) const override {
    const Dims& dims = k[value].dims();
    Ints all, starts{0};
    for (int64_t length : k[lengths].ints()) {
      if (length < 0) k.fail(lengths, "holds {}, but must be >= 0", length);
      all.push_back(all.size());
      starts.push_back(add_sizes(starts.back(), length));
    }
    if (starts.back() != dims[0]) k.fail(lengths, "add up to {}, but value has shape {}", starts.back(), dims);
    if (all.size() != array.size() && !array.grows)
      k.fail(lengths, "has {} elements, but the array has {}", all.size(), array.size());
    write(k, array, all, [&](int64_t i) {
      return k[value].view(dims.with(0, starts[i + 1] - starts[i]), starts[i] * dims.from(1).count());
    });
  }
};
EF_OP(TensorArraySplitV3);

struct TensorArraySizeV3 final : ArrayOp {
  Input flow_in{this, "flow_in", DType::Float32};
  Output size{this, "size", DType::Int32};

  void contract(Contract& c) const override { c.set(size, {}); }
  void use(Call& k, TensorArray& array) const override {
    k.set(size, Tensor::of_ints(DType::Int32, {}, Ints{array.size()}));
  }
};
EF_OP(TensorArraySizeV3);

struct TensorArrayCloseV3 final : ArrayOp {
  void contract(Contract&) const override {}
  void use(Call&, TensorArray& array) const override { array.items.clear(); }
};
EF_OP(TensorArrayCloseV3);

// The array in which one differentiation, named `source`, gathers this array's gradient.
struct TensorArrayGradV3 final : ArrayOp {
  Input flow_in{this, "flow_in", DType::Float32};
  Output grad_handle{this, "grad_handle", DType::Resource}, flow_out{this, "flow_out", DType::Float32};
  Attr<std::string> source{this, "source"};

  void contract(Contract& c) const override {
    c.set(grad_handle, handle_shape());
    c.set(flow_out, {});
  }
  void use(Call& k, TensorArray& array) const override {
    if (array.order == kMaxFunctionNesting) k.fail(handle, "holds a gradient of order {} already", array.order);
    Tensor& gradient = array.gradients[k[source]];
    if (!gradient) {
      auto made = make<TensorArray>(array.dtype, array.element);
      made->order = array.order + 1;
      for (const Tensor& item : array.items) made->items.push_back(item ? item.description() : item);
      gradient = Tensor::handle(DType::Resource, std::move(made), {});
    }
    k.set(grad_handle, gradient);
    k.set(flow_out, flow());
  }
};
EF_OP(TensorArrayGradV3);

}  // namespace
}  // namespace ef
