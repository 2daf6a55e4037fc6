// The one exception type. Input never reaches an assert or an abort.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>

namespace ef {

// The numbers are TensorFlow's status codes.
enum class Code {
  Cancelled = 1,
  Unknown = 2,
  InvalidArgument = 3,
  DeadlineExceeded = 4,
  NotFound = 5,
  AlreadyExists = 6,
  PermissionDenied = 7,
  ResourceExhausted = 8,
  FailedPrecondition = 9,
  Aborted = 10,
  OutOfRange = 11,
  Unimplemented = 12,
  Internal = 13,
  Unavailable = 14,
  DataLoss = 15,
  Unauthenticated = 16,
};

struct Error : std::exception {
  Error(Code code, std::string message) : code(code), message(std::move(message)) {}
  const char* what() const noexcept override { return message.c_str(); }

  Code code;
  std::string message;
  bool names_op = false, names_node = false;
  // TensorFlow's Python API reports a mistake found while tracing as TypeError or ValueError.
  bool about_dtype = false, while_tracing = false;
};

// How a message argument prints. Shapes and dtypes add overloads.
template <class T>
const T& printable(const T& value) {
  return value;
}

template <class... Args>
std::string format(std::string_view text, const Args&... args) {
  return [&](const auto&... shown) { return fmt::vformat(text, fmt::make_format_args(shown...)); }(printable(args)...);
}

[[noreturn]] void throw_error(Code code, std::string message);
[[noreturn]] void throw_dtype_error(std::string message);

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Code code, std::string_view text, const Args&... args) {
  throw_error(code, ef::format(text, args...));
}

template <class... Args>
[[noreturn, gnu::cold]] void invalid(std::string_view text, const Args&... args) {
  fail(Code::InvalidArgument, text, args...);
}

}  // namespace ef
