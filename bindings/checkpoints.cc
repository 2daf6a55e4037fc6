// Reading checkpoints. The SaveV2 op writes them.
#include "convert.h"
#include "io/checkpoint.h"

namespace ef::python {
namespace {

std::vector<io::TensorName> names_in(nb::handle keys) {
  std::vector<io::TensorName> names;
  for (nb::handle key : keys) names.push_back({std::string(text_of(key))});
  return names;
}

// Each is (key, the dtype's number, sizes).
nb::list contents(const io::CheckpointReader& self) {
  nb::list tensors;
  for (const auto& [key, entry] : self.index.entries) {
    if (key[0] == '\0') continue;  // a slice of another
    tensors.append(nb::make_tuple(to_bytes(key), static_cast<int>(entry.dtype()), to_tuple(io::decode(entry.shape()))));
  }
  return tensors;
}

nb::list read(io::CheckpointReader& self, nb::handle keys) {
  std::vector<io::TensorName> names = names_in(keys);
  Values values;
  {
    Running running;
    for (Tensor& tensor : self.read_all(names)) values.emplace_back(std::move(tensor));
  }
  return wrap_all(std::move(values));
}

}  // namespace

void bind_checkpoints(nb::module_& module) {
  module.def("replace_file", [](const nb::bytes& path, const nb::bytes& contents) {
    std::string_view name = text_of(path), bytes = text_of(contents);
    Running running;
    before_long_work();
    io::replace_file(name, bytes);
  });
  nb::class_<io::CheckpointReader>(module, "CheckpointReader")
      .def("__init__", [](io::CheckpointReader* self,
                          const nb::bytes& prefix) { new (self) io::CheckpointReader(std::string(text_of(prefix))); })
      .def("contents", contents)
      .def("read", read)
      .def("verify", [](io::CheckpointReader& self, nb::handle keys) {
        std::vector<io::TensorName> names = names_in(keys);
        Running running;
        self.verify(names);
      });
}

}  // namespace ef::python
