// Loading GraphDefs and SavedModels.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "attrs.h"
#include "convert.h"
#include "graph_handle.h"
#include "model/saved_model.h"

namespace ef::python {
namespace {

struct ModelHandle {
  Ref<SavedModel> model;
};

// Each is (kind, identifier, children, value).
nb::list objects_of(const ModelHandle& self) {
  constexpr const char* kKinds[] = {"container", "variable", "constant", "signature", "unsupported"};
  nb::list objects;
  for (const SavedObject& object : self.model->objects) {
    objects.append(nb::make_tuple(kKinds[static_cast<int>(object.kind)], object.identifier, object.children,
                                  object.value ? wrap(object.value) : nb::none()));
  }
  return objects;
}

nb::dict specs_by_name(const Strings& names, const Tensors& descriptions) {
  nb::dict specs;
  for (int64_t i = 0; const Tensor& description : descriptions) {
    specs[names[i++].c_str()] = nb::make_tuple(to_tuple(description.dims()), from_dtype(description.dtype()));
  }
  return specs;
}

nb::tuple signature_of(const ModelHandle& self, int object) {
  Signature signature = self.model->signature(object);
  return nb::make_tuple(
      Closure{signature.function, signature.captures}, specs_by_name(signature.input_names, signature.inputs),
      specs_by_name(signature.output_names, signature.outputs), signature.positional, signature.variables);
}

}  // namespace

void bind_models(nb::module_& module) {
  nb::class_<ModelHandle>(module, "SavedModel")
      .def(
          "__init__",
          [](ModelHandle* self, const nb::bytes& folder, const std::optional<Strings>& tags) {
            std::string path(text_of(folder));
            Running running;
            before_long_work();
            new (self) ModelHandle{make<SavedModel>(path, tags)};
          },
          nb::arg(), nb::arg().none())
      .def_prop_ro("tensorflow_version", [](const ModelHandle& self) { return self.model->tensorflow_version; })
      .def("objects", objects_of)
      .def("signature", signature_of);
}

}  // namespace ef::python
