#pragma once

#include "python.h"

namespace ef::python {

// Bytes that are equal for two calls only if the same trace serves both, with their tensors in the same places.
class CallKey {
 public:
  CallKey(PyObject* args, PyObject* kwargs);

  bool usable = true;  // false if only Python can compare some argument
  std::string bytes;
  SmallVector<nb::object, 8> tensors;  // and arrays, in order

 private:
  void add(PyObject* object, int depth);
  void add_container(PyObject* object, int depth);

  template <class T>
  void append(char tag, const T& value) {
    bytes += tag;
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
};

}  // namespace ef::python
