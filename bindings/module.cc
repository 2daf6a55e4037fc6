#include <nanobind/stl/string.h>

#include "core/thread_pool.h"
#include "python.h"

NB_MODULE(_core, module) {
  using namespace ef::python;
  nb::set_leak_warnings(false);  // programs keep models in globals to the end
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const ef::Error&) {
      raise_in_python();
    } catch (const std::bad_alloc&) {
      raise_in_python();
    }
  });
  bind_conversions(module);
  bind_tensors(module);
  bind_dlpack(module);
  bind_files(module);
  bind_ops(module);
  bind_graphs(module);
  bind_tapes(module);
  bind_functions(module);
  bind_checkpoints(module);
  bind_callbacks(module);
  bind_models(module);
  bind_exports(module);
  bind_data(module);
  module.def("thread_count", ef::thread_count);
  bind_sessions(module);
  module.def("set_thread_count", ef::set_thread_count);
}
