// Files, and the descriptors of the protocol buffers.
#include <nanobind/stl/string.h>

#include "io/protos.h"
#include "python.h"

namespace ef::python {
namespace {

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

nb::list to_list(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_bytes(text));
  return list;
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("descriptors_for", [](const std::string& name) { return to_list(io::descriptors_for(name)); });
}

}  // namespace ef::python
