// Code of the program that embeds evenflow, such as a Python function. It is held in a variant, so no file can name
// one.
#pragma once

#include "ops/value.h"

namespace ef {

struct HostFunction final : Object {
  // Applies its ops wherever this thread's go. A result is null where the host gave none.
  using Call = Values (*)(const Object& callable, const Values& arguments);

  HostFunction(Call call, Ref<Object> callable) : call(call), callable(std::move(callable)) {}
  Values operator()(const Values& arguments) const { return call(*callable, arguments); }

  const Call call;
  const Ref<Object> callable;
};

}  // namespace ef
