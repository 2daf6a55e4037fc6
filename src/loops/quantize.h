// Rounding floats to evenly spaced levels.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// x is clamped to [low, high], and then becomes round((x - origin) * gain - zero) * step.
template <class T>
struct Levels {
  T low, high, origin, gain, zero, step;
};

// Runs of `run` elements take each of the levels in turn. Halves round up, or else to even. T is float or double.
template <class T>
void quantize(const Tensor& result, const Tensor& input, std::span<const Levels<T>> levels, int64_t run, bool half_up);

}  // namespace ef::loops
