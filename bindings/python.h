// What all the bindings share: the GIL, errors, and calls back into the package.
//
// The eager path uses CPython's own slots and vectorcall, since a call must cost less than NumPy's. The rest is
// nanobind.
#pragma once

#include <nanobind/nanobind.h>
#include <structmember.h>

#include "core/host.h"
#include "ops/emit.h"

namespace nb = nanobind;

namespace ef::python {

// While it lives, the runtime may release the GIL, and Ctrl-C is noticed. No Python object may be touched meanwhile.
class Running final : public Host {
 public:
  // Graphs rely on the GIL while they are built.
  Running() : outer_(std::exchange(current_host, context().builder ? nullptr : this)) {}
  Running(const Running&) = delete;
  ~Running() {
    current_host = outer_;
    if (released_) take_gil();
  }

 private:
  void before_long_work() override;
  void check_interrupt() override;
  void take_gil();

  Host* outer_;
  PyThreadState* released_ = nullptr;
  int64_t next_check_ = 0;
};

// Lets any thread run Python code for as long as it lives, wherever the runtime was.
class HoldingGil {
 public:
  HoldingGil();
  HoldingGil(const HoldingGil&) = delete;
  ~HoldingGil();

 private:
  PyGILState_STATE state_;
  Host* host_;
};

// Sets the Python exception for the C++ one in flight.
void raise_in_python() noexcept;

// For slots, which must not throw. `body` returns an nb::object.
template <class Body>
PyObject* guarded(Body body) noexcept try {
  return body().release().ptr();
} catch (...) {
  raise_in_python();
  return nullptr;
}

template <class... Args>
[[noreturn, gnu::cold]] void raise(PyObject* type, std::string_view text, const Args&... args) {
  std::string message = format(text, args...);
  PyErr_SetObject(type, nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace")).ptr());
  throw nb::python_error();
}

// Owns a new reference, or throws the exception that null stands for.
inline nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

// An attribute of a module, imported on first use and kept for good.
template <OpName kModule, OpName kName>
nb::handle imported() {
  static PyObject* found = nullptr;  // a guarded static could deadlock, as importing lets other threads run
  if (!found) found = nb::object(nb::module_::import_(kModule.text).attr(kName.text)).release().ptr();
  return found;
}

// At most a line of an object's repr, for messages.
std::string brief(nb::handle object);
// The bytes of a bytes object, or of a str in UTF-8.
std::string_view text_of(nb::handle object);
inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
inline bool is_text(nb::handle object) { return PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr()); }

// Keeps a Python object alive, and may be dropped on any thread.
Ref<Object> keep_alive(nb::handle object);
nb::handle kept(const Object& keeper);
// For any thread, though the interpreter may end during the call.
nb::object call_or_park(nb::handle callable, const nb::tuple& arguments);

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

void bind_tensors(nb::module_& module);
void bind_conversions(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_files(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_tapes(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_checkpoints(nb::module_& module);
void bind_callbacks(nb::module_& module);
void bind_exports(nb::module_& module);
void bind_models(nb::module_& module);
void bind_data(nb::module_& module);
void bind_sessions(nb::module_& module);

}  // namespace ef::python
