#include "python.h"

#include <unistd.h>

#include <ctime>

namespace ef::python {
namespace {

int64_t coarse_millis() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

void raise_error(const Error& error) {
  nb::object message =
      checked(PyUnicode_DecodeUTF8(error.message.data(), std::ssize(error.message), "backslashreplace"));
  if (error.while_tracing && (error.code == Code::InvalidArgument || error.code == Code::DataLoss)) {
    return PyErr_SetObject(error.about_dtype ? PyExc_TypeError : PyExc_ValueError, message.ptr());
  }
  nb::object type = imported<"evenflow.errors", "exception_type_from_error_code">()(static_cast<int>(error.code));
  PyErr_SetObject(type.ptr(), type(nb::none(), nb::none(), message).ptr());
}

// At exit, Python ends a daemon thread that asks for the GIL by unwinding its stack, which would abort the process in a
// destructor. Such a thread waits here for the end instead.
[[noreturn]] void park() {
  for (;;) pause();
}

template <class Acquire>
auto acquire_or_park(Acquire acquire) try {
  return acquire();
} catch (...) {
  park();
}

// Once the interpreter has begun to shut down, it cannot take on a thread that it does not know.
PyGILState_STATE enter_python() {
  if (!PyGILState_GetThisThreadState() && !Py_IsInitialized()) park();
  return acquire_or_park(PyGILState_Ensure);
}

// Python would otherwise make and destroy its record of one of our threads at each call, with any `threading.local`.
struct ThreadStateKeeper {
  ThreadStateKeeper() { PyGILState_Ensure(); }
  ThreadStateKeeper(const ThreadStateKeeper&) = delete;
  ~ThreadStateKeeper() {
    PyGILState_STATE state = enter_python();
    PyGILState_Release(PyGILState_LOCKED);
    PyGILState_Release(state);
  }
};

class Kept final : public Object {
 public:
  explicit Kept(nb::handle object) : object_(object.inc_ref().ptr()) {}
  ~Kept() override {
    if (!nb::is_alive()) return;
    HoldingGil gil;
    Py_DECREF(object_);
  }
  nb::handle object() const { return object_; }

 private:
  PyObject* object_;
};

}  // namespace

HoldingGil::HoldingGil() : host_(std::exchange(current_host, nullptr)) {
  bool is_new = !PyGILState_GetThisThreadState();
  state_ = enter_python();
  if (is_new) {
    thread_local ThreadStateKeeper keeper;
  }
}

HoldingGil::~HoldingGil() {
  current_host = host_;
  PyGILState_Release(state_);
}

nb::object call_or_park(nb::handle callable, const nb::tuple& arguments) {
  return checked(acquire_or_park([&] { return PyObject_CallObject(callable.ptr(), arguments.ptr()); }));
}

void Running::before_long_work() {
  if (!released_) released_ = PyEval_SaveThread();
}

void Running::take_gil() {
  acquire_or_park([&] { PyEval_RestoreThread(std::exchange(released_, nullptr)); });
}

void Running::check_interrupt() {
  constexpr int64_t kMillisBetweenChecks = 20;
  int64_t now = coarse_millis();
  if (next_check_ == 0) next_check_ = now + 1;
  if (now < next_check_) return;
  bool first = !released_;
  next_check_ = now + kMillisBetweenChecks;
  if (first) return before_long_work();
  take_gil();
  current_host = nullptr;  // a signal handler is Python code, which needs the GIL throughout
  std::optional<nb::python_error> interrupt;
  if (PyErr_CheckSignals() < 0) interrupt.emplace();
  current_host = this;
  before_long_work();
  if (interrupt) throw nb::python_error(std::move(*interrupt));
}

void raise_in_python() noexcept {
  if (!std::current_exception()) park();  // not a C++ exception, so it is that unwinding
  try {
    try {
      throw;
    } catch (const Error& error) {
      raise_error(error);
    } catch (const std::bad_alloc&) {
      raise_error({Code::ResourceExhausted, "OOM when allocating working memory"});
    }
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::cast_error&) {
    PyErr_SetString(PyExc_TypeError, "an argument has the wrong type");
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

std::string brief(nb::handle object) {
  constexpr size_t kLongest = 100;
  std::string text(text_of(nb::repr(object)));
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

std::string_view text_of(nb::handle object) {
  if (PyBytes_Check(object.ptr())) return {PyBytes_AS_STRING(object.ptr()), size_t(PyBytes_GET_SIZE(object.ptr()))};
  if (!PyUnicode_Check(object.ptr())) raise(PyExc_TypeError, "expected a string, but got {}", brief(object));
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (!text) throw nb::python_error();
  return {text, static_cast<size_t>(size)};
}

Ref<Object> keep_alive(nb::handle object) { return make<Kept>(object); }

nb::handle kept(const Object& keeper) { return static_cast<const Kept&>(keeper).object(); }

}  // namespace ef::python
