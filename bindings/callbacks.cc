// What the runtime asks of Python: calling its functions, and naming the line that it is on.
#include "convert.h"
#include "graph/graph.h"
#include "ops/defs/host_function.h"

namespace ef::python {
namespace {

// The function takes tensors, and returns a list of tensors and Nones. Any OpError becomes the runtime's own.
Values call_python(const Object& callable, const Values& arguments) {
  HoldingGil gil;
  try {
    Values results;
    for (nb::handle result : call_or_park(kept(callable), nb::tuple(wrap_all(arguments)))) {
      results.push_back(result.is_none() ? Value() : to_value(result));
    }
    return results;
  } catch (nb::python_error& error) {
    if (!error.matches(imported<"evenflow.errors", "OpError">())) throw;
    throw_error(Code{nb::cast<int>(error.value().attr("error_code"))},
                std::string(text_of(error.value().attr("message"))));
  }
}

// The innermost frame that is not evenflow's own, as a traceback shows it.
std::string user_line() {
  if (!PyGILState_Check()) return "";
  std::string_view package = text_of(imported<"evenflow._namespace", "FOLDER">());
  auto as_object = [](auto* owned) { return nb::steal(reinterpret_cast<PyObject*>(owned)); };
  for (nb::object frame = as_object(PyThreadState_GetFrame(PyThreadState_Get())); frame;) {
    auto* raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    PyCodeObject* code = PyFrame_GetCode(raw);
    nb::object owned = as_object(code), file = checked(PyUnicode_EncodeFSDefault(code->co_filename));
    if (!text_of(file).starts_with(package))
      return format("File \"{}\", line {}", text_of(file), PyFrame_GetLineNumber(raw));
    frame = as_object(PyFrame_GetBack(raw));
  }
  return "";
}

}  // namespace

void bind_callbacks(nb::module_& module) {
  current_line = user_line;
  module.def("host_function", [](nb::handle callable) {
    return Value(Tensor::handle(DType::Variant, make<HostFunction>(call_python, keep_alive(callable)), {}));
  });
}

}  // namespace ef::python
