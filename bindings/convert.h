// Python objects as tensors, dtypes and shapes, by TensorFlow's rules.
#pragma once

#include "tensor.h"

namespace ef::python {

// The dtype that the context suggests for something that is not a tensor yet.
struct Hint {
  enum Strength {
    Weak,      // taken by Python numbers that fit it
    Strong,    // taken by NumPy arrays as well
    Required,  // anything else is an error
  };

  DType dtype = DType::Invalid;
  Strength strength = Strong;
};

Value to_value(nb::handle object, Hint hint = {});
// The dtype of a tensor or a variable, and otherwise Invalid.
DType own_dtype(nb::handle object);

DType to_dtype(nb::handle object);
nb::object from_dtype(DType dtype);
Dims to_dims(nb::handle shape);
nb::object to_tuple(const Dims& dims);  // None stands for whatever is unknown

}  // namespace ef::python

namespace nanobind::detail {

template <>
struct type_caster<ef::Value> {
  NB_TYPE_CASTER(ef::Value, const_name("Tensor"))

  template <class Flags>
  bool from_python(handle source, Flags, cleanup_list*) noexcept {
    if (!ef::python::is_tensor(source)) return false;
    value = ef::python::use(source);
    return true;
  }
  static handle from_cpp(ef::Value source, rv_policy, cleanup_list*) noexcept {
    return ef::python::guarded([&] { return ef::python::wrap(std::move(source)); });
  }
};

}  // namespace nanobind::detail
