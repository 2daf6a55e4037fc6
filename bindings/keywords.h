// Matching a vectorcall's arguments to named parameters.
#pragma once

#include "python.h"

namespace ef::python {

// One entry for each parameter, null if it was left out.
using Given = SmallVector<PyObject*, 16>;

class Keywords {
 public:
  explicit Keywords(std::string_view function) : function_(function) {}

  void add(std::string_view name);
  Given bind(PyObject* const* args, int64_t positional, PyObject* keywords) const;

  std::vector<PyObject*> names;  // interned
  int64_t required = 0;

 private:
  int64_t position_of(PyObject* keyword) const;

  std::string_view function_;
};

}  // namespace ef::python
