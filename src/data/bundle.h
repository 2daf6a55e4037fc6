#pragma once

#include "data/dataset.h"

namespace ef::data {

// Tensors that travel as one variant: an optional value, or a ragged tensor.
struct Bundle final : Object {
  enum Kind { kAbsent, kPresent, kRagged };

  Bundle(Kind kind, Tensors tensors) : kind(kind), tensors(std::move(tensors)), depth(depth_around(this->tensors)) {}

  Kind kind;
  Tensors tensors;
  int64_t depth;
};

}  // namespace ef::data
