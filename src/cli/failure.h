#pragma once

#include "core/error.h"

namespace ef::cli {

enum class Exit { Success, Failed, Misused, BadModel, Lacking };

// A mistake in what the command was given, as opposed to one in the model or its run.
struct Misuse : Error {
  using Error::Error;
};

template <class... Args>
[[noreturn]] void misuse(std::string_view text, const Args&... args) {
  throw Misuse(Code::InvalidArgument, format(text, args...));
}

}  // namespace ef::cli
