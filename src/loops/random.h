// TensorFlow's random streams. Philox is counter-based and every sample has its own fixed place in the stream, so lanes
// and threads change nothing.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// A position in a Philox-4x32-10 stream. Each step of the 128-bit counter gives a block of four 32-bit words.
struct Philox {
  static Philox from_seed(uint64_t first, uint64_t second);
  Philox skipped(uint64_t blocks) const { return {key, low + blocks, high + (low + blocks < low)}; }

  uint64_t key, low, high;
};

// Each fills `result`.
void random_bits(const Tensor& result, Philox stream);     // integers of 32 or 64 bits
void random_uniform(const Tensor& result, Philox stream);  // floats in [0, 1)
void random_normal(const Tensor& result, Philox stream);
void random_integers(const Tensor& result, Philox stream, uint64_t low, uint64_t range);

// `counts` and `probs` have one shape and dtype, and `result` is float64 with that shape at its end.
void random_binomial(const Tensor& result, Philox stream, const Tensor& counts, const Tensor& probs);

}  // namespace ef::loops
