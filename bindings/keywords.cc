#include "keywords.h"

#include <algorithm>

namespace ef::python {

void Keywords::add(std::string_view name) {
  names.push_back(checked(PyUnicode_InternFromString(std::string(name).c_str())).release().ptr());
}

Given Keywords::bind(PyObject* const* args, int64_t positional, PyObject* keywords) const {
  if (positional > std::ssize(names))
    raise(PyExc_TypeError, "{}() takes at most {} arguments", function_, names.size());
  Given given(std::ssize(names), nullptr);
  std::copy_n(args, positional, given.data());
  for (int64_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* keyword = PyTuple_GET_ITEM(keywords, i);
    if (std::exchange(given[position_of(keyword)], args[positional + i])) {
      raise(PyExc_TypeError, "{}() got multiple values for {}", function_, brief(keyword));
    }
  }
  for (int64_t i = positional; i < required; ++i) {
    if (!given[i]) raise(PyExc_TypeError, "{}() is missing the required argument {}", function_, brief(names[i]));
  }
  return given;
}

int64_t Keywords::position_of(PyObject* keyword) const {
  auto found = std::ranges::find(names, keyword);
  if (found == names.end()) {
    found = std::ranges::find_if(names, [&](PyObject* name) { return PyUnicode_Compare(name, keyword) == 0; });
  }
  if (found == names.end())
    raise(PyExc_TypeError, "{}() got an unexpected keyword argument {}", function_, brief(keyword));
  return found - names.begin();
}

}  // namespace ef::python
