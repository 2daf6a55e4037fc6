#pragma once

#include "core/tensor.h"

namespace ef::loops {

// An output position lies `weight` of the way from input position `low` to `high`.
struct Interpolation {
  int64_t low, high;
  float weight;
};

// Both are float32 [batch, height, width, channels]. There is one interpolation per output row, and per column.
void resize_bilinear(const Tensor& output, const Tensor& input, std::span<const Interpolation> rows,
                     std::span<const Interpolation> columns);

}  // namespace ef::loops
