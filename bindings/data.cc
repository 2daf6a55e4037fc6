// What tf.data needs beyond its ops: a quick step for eager loops, iterator checkpoints, and an orderly exit.
#include "convert.h"
#include "data/iterator.h"
#include "data/read_ahead.h"

namespace ef::python {
namespace {

using data::IteratorResource;

nb::object next_element(const Value& iterator) {
  data::Element element;
  bool found = (Running(), IteratorResource::in(iterator.tensor).next(element));
  if (!found) return nb::none();
  nb::list tensors;
  for (Tensor& component : element) tensors.append(wrap(std::move(component)));
  return tensors;
}

}  // namespace

void bind_data(nb::module_& module) {
  module.def("next_element", next_element);
  module.def("dismiss_data_threads", [] {
    Running running;
    data::dismiss_threads();
  });
  module.def("save_iterator", [](const Value& iterator) -> Value {
    Running running;
    return Tensor::scalar(IteratorResource::in(iterator.tensor).save());
  });
  module.def("prepare_iterator_restore", [](const Value& iterator, const Value& state) -> Value {
    const Tensor& saved = state.tensor;
    if (!saved.concrete() || saved.dtype() != DType::String || saved.size() != 1)
      fail(Code::DataLoss, "an iterator's state must be one string, not {} of shape {}", saved.dtype(), saved.dims());
    Running running;
    auto prepared = IteratorResource::in(iterator.tensor).prepare_restore(*saved.data<std::string>());
    return data::opaque_handle(DType::Variant, std::move(prepared));
  });
  module.def("restore_iterator", [](const Value& iterator, const Value& prepared) {
    Running running;
    IteratorResource::in(iterator.tensor).restore(prepared.tensor);
  });
}

}  // namespace ef::python
