// Rounding floats to evenly spaced levels.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// x is clamped to [low, high], and then becomes round((x - origin) * gain - zero) * step.
template <class T>
struct Levels {
  T low, high, origin, gain, zero, step;
};
inline constexpr int64_t kFields = sizeof(Levels<float>) / sizeof(float);

// Runs of `run` elements take each row of `levels` in turn, which holds Levels of the input's dtype, float32 or
// float64. Halves round up, or else to even.
void quantize(const Tensor& result, const Tensor& input, const Tensor& levels, int64_t run, bool half_up);

}  // namespace ef::loops
