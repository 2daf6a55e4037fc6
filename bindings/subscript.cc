// tensor[key], as the arguments of a strided slice.
#include <algorithm>

#include "arrays.h"
#include "convert.h"

namespace ef::python {
namespace {

class Subscript {
 public:
  explicit Subscript(nb::handle key) {
    if (PyTuple_Check(key.ptr()) || PyList_Check(key.ptr())) {
      for (nb::handle entry : nb::tuple(key)) add(entry.ptr());
    } else {
      add(key.ptr());
    }
  }

  // The op's inputs are the target, the three bounds and then `value`, if any.
  nb::object apply(const Op& op, const Value& target, const Value* value) const {
    static const int first_mask = op_for<"StridedSlice">().find_attr("begin_mask")->slot;
    Attrs attrs = op.defaults;
    for (int i = 0; i < kMasks; ++i) attrs[first_mask + i] = masks_[i];
    Value begin = bounds(0), end = bounds(1), strides = bounds(2);
    const Value* args[] = {&target, &begin, &end, &strides, value};
    if (!value) return apply_one(op, attrs, std::span(args, 4), "strided_slice");
    Values none;
    Running running;
    ef::apply(op, attrs, args, none);
    return {};
  }

 private:
  enum Mask { kBegin, kEnd, kEllipsis, kNewAxis, kShrink, kMasks };  // in the order of the ops' attributes
  struct Computed {
    int side;
    int64_t position;
    Value value;
  };

  void add(PyObject* entry) {
    if (numbers_[0].size() == 62) raise(PyExc_ValueError, "an index may have at most 62 entries");
    int64_t bit = int64_t{1} << numbers_[0].size();
    for (int side : {0, 1, 2}) numbers_[side].push_back(side == 2);
    if (PySlice_Check(entry)) {
      auto* slice = reinterpret_cast<PySliceObject*>(entry);
      slice->start == Py_None ? void(masks_[kBegin] |= bit) : set(0, slice->start);
      slice->stop == Py_None ? void(masks_[kEnd] |= bit) : set(1, slice->stop);
      if (slice->step != Py_None) set(2, slice->step);
    } else if (entry == Py_None || entry == Py_Ellipsis) {
      masks_[entry == Py_None ? kNewAxis : kEllipsis] |= bit;
    } else {
      masks_[kShrink] |= bit;
      set(0, entry);
      numbers_[1].back() = numbers_[0].back() + 1;
    }
  }

  void set(int side, PyObject* bound) {
    if (DType dtype = own_dtype(bound); dtype != DType::Invalid) {
      Value value = to_value(bound);
      if (!kSigned.has(dtype) || !value.dims().fits({})) refuse(bound);
      if (!value.symbolic()) return void(numbers_[side].back() = value.tensor.int_at(0));
      return computed_.push_back({side, numbers_[side].size() - 1, std::move(value)});
    }
    if (!PyIndex_Check(bound) || PyBool_Check(bound)) refuse(bound);
    numbers_[side].back() = PyNumber_AsSsize_t(bound, nullptr);
    if (PyErr_Occurred()) PyErr_Clear(), refuse(bound);
  }

  [[noreturn]] static void refuse(PyObject* bound) {
    raise(PyExc_TypeError,
          "Only integers, slices (`:`), ellipsis (`...`), tf.newaxis (`None`) and scalar tf.int32/tf.int64 tensors are "
          "valid indices, got {}",
          brief(bound));
  }

  Value bounds(int side) const {
    const Ints& numbers = numbers_[side];
    if (std::ranges::count(computed_, side, &Computed::side) == 0) return Tensor::vector(DType::Int64, numbers);
    Values items;
    for (int64_t number : numbers) items.push_back(Tensor::scalar(number));
    for (const Computed& bound : computed_) {
      if (bound.side == side) items[bound.position] = cast(bound.value, DType::Int64);
    }
    return emit_all(op_for<"Pack">(), pointers_to(items))[0];
  }

  Ints numbers_[3];  // begin, end and strides
  int64_t masks_[kMasks] = {};
  std::vector<Computed> computed_;
};

bool is_mask(nb::handle key) {
  if (is_array(key)) return from_array(key).dtype() == DType::Bool;
  return !PySlice_Check(key.ptr()) && (PyBool_Check(key.ptr()) || own_dtype(key) == DType::Bool);
}

}  // namespace

nb::object subscript(nb::handle tensor, nb::handle key) {
  if (is_mask(key)) return nb::module_::import_("evenflow").attr("boolean_mask")(tensor, key);
  const Op& op = op_for<"StridedSlice">();
  return is_tensor(tensor) ? Subscript(key).apply(op, use(tensor), nullptr)
                           : Subscript(key).apply(op, read_variable(tensor), nullptr);
}

void assign_subscript(nb::handle variable, nb::handle key, nb::handle value) {
  const Value& handle = handle_of(variable);
  Value assigned = to_value(value, {own_dtype(variable), Hint::Required});
  Subscript(key).apply(op_for<"ResourceStridedSliceAssign">(), handle, &assigned);
}

}  // namespace ef::python
