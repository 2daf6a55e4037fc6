// Loading TensorFlow 2 SavedModels.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "attrs.h"
#include "convert.h"
#include "model/saved_model.h"

namespace ef::python {
namespace {

struct ModelHandle {
  Ref<SavedModel> model;
};

nb::list values_of(const ModelHandle& self) {
  nb::list values;
  for (const SavedObject& object : self.model->objects) values.append(object.value ? wrap(object.value) : nb::none());
  return values;
}

Tensors described_by(nb::handle specs) {
  Tensors tensors;
  for (nb::handle spec : specs)
    tensors.push_back(Tensor::abstract(to_dtype(spec.attr("dtype")), to_dims(spec.attr("shape"))));
  return tensors;
}

Closure bind(const ModelHandle& self, const std::string& name, nb::handle inputs, nb::handle outputs) {
  Signature bound = self.model->bind(name, described_by(inputs), described_by(outputs));
  return {bound.function, bound.captures};
}

void note_defaults(const ModelHandle& self, nb::handle strings) {
  Tensor tensor = to_value(strings).tensor;
  if (tensor.dtype() != DType::String) return;
  self.model->note_defaults({tensor.data<std::string>(), tensor.data<std::string>() + tensor.size()});
}

}  // namespace

void bind_models(nb::module_& module) {
  nb::class_<ModelHandle>(module, "SavedModel")
      .def(
          "__init__",
          [](ModelHandle* self, const nb::bytes& folder, const std::optional<Strings>& tags, bool partial, bool skip) {
            std::string path(text_of(folder));
            Running running;
            before_long_work();
            Restoring restoring = skip ? Restoring::Nothing : partial ? Restoring::WhatIsThere : Restoring::All;
            new (self) ModelHandle{make<SavedModel>(path, tags, restoring)};
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("versions",
           [](const ModelHandle& self) {
             return std::pair(self.model->tensorflow_version, self.model->tensorflow_git_version);
           })
      .def("object_graph", [](const ModelHandle& self) { return to_bytes(self.model->object_graph()); })
      .def("values", values_of)
      .def("note_defaults", note_defaults)
      .def("bind", bind);
}

}  // namespace ef::python
