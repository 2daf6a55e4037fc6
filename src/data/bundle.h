#pragma once

#include "core/tensor.h"

namespace ef::data {

// Tensors that travel as one variant: an optional value, or a ragged tensor.
struct Bundle final : Object {
  enum Kind { kAbsent, kPresent, kRagged };

  Bundle(Kind kind, Tensors tensors);

  Kind kind;
  Tensors tensors;
  int64_t depth = 1;  // of bundles within bundles
};

}  // namespace ef::data
