// Writing graphs and SavedModels.
#include <fcntl.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdio>

#include "attrs.h"
#include "convert.h"
#include "graph_handle.h"
#include "model/exporter.h"

namespace ef::python {
namespace {

// Each is (name, owner, function, captured, given).
nb::list gradients_of(const Exporter& self) {
  nb::list gradients;
  for (const auto& [name, owner, function, captured, given] : self.gradients) {
    gradients.append(
        nb::make_tuple(name, owner, Closure{function}, captured, std::vector<int>(given.begin(), given.end())));
  }
  return gradients;
}

nb::bytes finish(Exporter& self, const GraphHandle& handle) {
  self.add_graph(*handle.graph);
  return to_bytes(io::serialize(std::exchange(self.message, {})));
}

void exchange_paths(const nb::bytes& first, const nb::bytes& second) {
  if (renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE) == 0) return;
  PyErr_SetFromErrnoWithFilenameObjects(PyExc_OSError, first.ptr(), second.ptr());
  throw nb::python_error();
}

}  // namespace

void bind_exports(nb::module_& module) {
  nb::class_<Exporter>(module, "Exporter")
      .def(nb::init<bool>())
      .def("add_function", [](Exporter& self, const Closure& closure) { return self.add_function(closure.function); })
      .def("gradients", gradients_of)
      .def("finish", finish);
  module.def("exchange_paths", exchange_paths);
}

}  // namespace ef::python
