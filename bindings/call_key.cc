#include "call_key.h"

#include "arrays.h"
#include "tensor.h"

namespace ef::python {

CallKey::CallKey(PyObject* args, PyObject* kwargs) {
  bytes.reserve(128);
  add_container(args, 0);
  if (kwargs && PyDict_GET_SIZE(kwargs) > 0) add_container(kwargs, 0);
}

void CallKey::add(PyObject* object, int depth) {
  int overflow = 0;
  if (Py_TYPE(object) == eager_type) {
    const Tensor& tensor = value_in(object).tensor;
    usable &= !kHandle.has(tensor.dtype());
    append('T', tensor.dtype());
    bytes += static_cast<char>(tensor.rank());
    bytes.append(reinterpret_cast<const char*>(tensor.dims().data()), tensor.rank() * sizeof(int64_t));
    tensors.push_back(nb::borrow(object));
  } else if (is_array(object)) {
    bytes += 'T';
    describe_array(object, bytes);
    tensors.push_back(nb::borrow(object));
  } else if (PyTuple_Check(object) || PyList_CheckExact(object) || PyDict_CheckExact(object)) {
    add_container(object, depth + 1);
  } else if (PyFloat_CheckExact(object)) {
    append('f', PyFloat_AS_DOUBLE(object));
  } else if (PyLong_CheckExact(object)) {
    append('i', PyLong_AsLongLongAndOverflow(object, &overflow));
    usable &= overflow == 0;
  } else if (PyUnicode_CheckExact(object) || PyBytes_CheckExact(object)) {
    append(PyBytes_Check(object) ? 'b' : 's', text_of(object).size());
    bytes += text_of(object);
  } else {
    // The function forgets its calls when such an object dies, so an address is never mistaken for another object's.
    usable &= PyBool_Check(object) || object == Py_None || is_variable(object) ||
              Py_TYPE(object)->tp_richcompare == PyBaseObject_Type.tp_richcompare;
    append('o', reinterpret_cast<uintptr_t>(object));
  }
}

void CallKey::add_container(PyObject* object, int depth) {
  constexpr int kMaxDepth = 32;
  usable &= depth < kMaxDepth;
  append('(', reinterpret_cast<uintptr_t>(Py_TYPE(object)));
  if (PyDict_Check(object)) {
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t position = 0; usable && PyDict_Next(object, &position, &key, &value);) {
      add(key, depth);
      add(value, depth);
    }
  } else {
    for (Py_ssize_t i = 0; usable && i < PySequence_Fast_GET_SIZE(object); ++i)
      add(PySequence_Fast_GET_ITEM(object, i), depth);
  }
  bytes += ')';
}

}  // namespace ef::python
