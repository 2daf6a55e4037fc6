// TensorFlow's random streams. Philox is counter-based and every sample has its own fixed place in the stream, so lanes
// and threads change nothing.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// A position in a Philox-4x32-10 stream. Each step of the 128-bit counter gives a block of four 32-bit words.
struct Philox {
  static constexpr uint64_t kBlocksPerSample = 256;  // what TensorFlow sets aside for a sample, whatever that takes

  static Philox from_seed(uint64_t first, uint64_t second);
  Philox skipped(uint64_t blocks) const { return {key, low + blocks, high + (low + blocks < low)}; }

  uint64_t key, low, high;
};

// What a block's 16 bytes become: four floats or two doubles, unless they stay bits.
enum class Draw { Bits, Uniform, Normal };

// Draws the blocks that lie `offsets` after the stream's position. Both arrays have room for `count`, rounded up to a
// multiple of kBlockGrain.
inline constexpr int64_t kBlockGrain = 8;
void draw_blocks(Philox stream, const uint64_t* offsets, int64_t count, void* drawn, Draw draw, bool doubles);

// Each fills `result`.
void random_bits(const Tensor& result, Philox stream);     // integers of 32 or 64 bits
void random_uniform(const Tensor& result, Philox stream);  // floats in [0, 1)
void random_normal(const Tensor& result, Philox stream);
void random_truncated_normal(const Tensor& result, Philox stream);  // within two standard deviations
void random_integers(const Tensor& result, Philox stream, uint64_t low, uint64_t range);

// In these three, `result` is float64 and its shape ends with the parameters'. `counts` and `probs` have one dtype; the
// other parameters are float64.
void random_binomial(const Tensor& result, Philox stream, const Tensor& counts, const Tensor& probs);
void random_gamma(const Tensor& result, Philox stream, const Tensor& alphas);
void random_poisson(const Tensor& result, Philox stream, const Tensor& rates, double most);

// How a gamma sample moves with its alpha, while its quantile stays put.
double gamma_sample_slope(double alpha, double sample, double tolerance);

// `result` is int64 [rows, samples], and `logits` is float32 or float64 [rows, classes].
void random_categorical(const Tensor& result, Philox stream, const Tensor& logits);
// The int64 numbers below `count`, which is at least 2, in a random order.
Tensor random_permutation(Philox stream, int64_t count);

// Normal samples between bounds, as runs that each have their own parameters. Sample i of run r goes to
// r * run_stride + i * stride, if the result has such a place. All the tensors are float32, or all float64.
struct BoundedNormals {
  Tensor means, deviations, lows, highs;  // an element for each run
  int64_t length, run_stride, stride;
};
inline constexpr int64_t kMaxProposals = 1000;  // for one sample
void random_bounded_normal(const Tensor& result, Philox stream, const BoundedNormals& runs);

// Reads a stream in order, for samplers that cannot know how much of it they will need.
template <class T, Draw kDraw>
class BlockReader {
 public:
  static constexpr int kEach = 16 / sizeof(T);

  explicit BlockReader(Philox stream) : stream_(stream) {}

  // The values of the block at `offset`, valid until the next call.
  const T* at(uint64_t offset) {
    if (offset - first_ >= kBlocks) {
      uint64_t offsets[kBlocks];
      for (uint64_t i = 0; i < kBlocks; ++i) offsets[i] = offset + i;
      draw_blocks(stream_, offsets, kBlocks, values_, kDraw, sizeof(T) == 8);
      first_ = offset;
    }
    return values_ + (offset - first_) * kEach;
  }

 private:
  static constexpr uint64_t kBlocks = 32;

  Philox stream_;
  uint64_t first_ = -kBlocks;
  T values_[kBlocks * kEach];
};

}  // namespace ef::loops
