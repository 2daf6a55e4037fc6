// Discrete Fourier transforms, in O(n log n) for every length.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// The real transforms keep the n / 2 + 1 coefficients that are not mirror images. The inverses divide by n.
enum class Fourier { Forward, Inverse, FromReal, ToReal };

// Transforms one axis of a tensor that is not empty. Elements beyond those that the length `n` needs are ignored.
Tensor fft(const Tensor& input, int64_t axis, int64_t n, Fourier kind);

}  // namespace ef::loops
