// The Python types Tensor and VariableBase.
#pragma once

#include "python.h"

namespace ef::python {

// A variable is the same, with its handle as the value.
struct PyTensor {
  PyObject base;
  Value value;
  PyObject *attributes, *weak_references;
};

inline PyTypeObject *eager_type, *symbolic_type, *variable_type;

inline bool is_tensor(nb::handle object) {
  return Py_TYPE(object.ptr()) == eager_type || Py_TYPE(object.ptr()) == symbolic_type;
}
inline bool is_variable(nb::handle object) { return PyObject_TypeCheck(object.ptr(), variable_type); }
inline Value& value_in(nb::handle tensor) { return reinterpret_cast<PyTensor*>(tensor.ptr())->value; }

// A tensor's value as an op's argument. A graph needs to tell it from a plain constant.
inline const Value& use(nb::handle tensor) {
  Value& value = value_in(tensor);
  if (value.id == 0 && context().builder) value.identify();
  return value;
}

const Value& handle_of(nb::handle variable);
Value read_variable(nb::handle variable);

nb::object wrap(Value value);
nb::list wrap_all(Values values);

// Applies an op on Python's behalf, and gives its one result.
nb::object apply_one(const Op& op, const Attrs& attrs, Args args, std::string_view name);

// The slots for arithmetic, comparison and indexing, which tensors and variables share.
std::vector<PyType_Slot> operator_slots();
nb::object subscript(nb::handle tensor, nb::handle key);
// Assigns to `variable[key]`.
void assign_subscript(nb::handle variable, nb::handle key, nb::handle value);

}  // namespace ef::python
