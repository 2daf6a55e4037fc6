// Resampling of images, which are [batch, height, width, channels].
#pragma once

#include <vector>

#include "core/tensor.h"

namespace ef::loops {

// An output position lies `weight` of the way from input position `low` to `high`.
struct Interpolation {
  int64_t low, high;
  float weight;
};
using Interpolations = std::span<const Interpolation>;

// Nearest copies the pixels at `low`, in the input's dtype. Bilinear gives float32.
enum class Blend { Bilinear, Nearest };

// Single-threaded: writes a pixel of one image for each row and column.
void interpolate(Blend blend, void* out, const Tensor& input, int64_t image, Interpolations rows,
                 Interpolations columns);
void resize(Blend blend, const Tensor& output, const Tensor& input, Interpolations rows, Interpolations columns);
// The reverse of blending one row: adds each of its pixels to the four around it in a float32 image.
void spread_row(const Tensor& sums, int64_t image, const float* pixels, Interpolation row, Interpolations columns);

// For each output position along an axis, the input positions that it sums.
struct Filter {
  struct Tap {
    int64_t source;
    float weight;
  };

  // Reserves room, or raises.
  Filter(int64_t positions, int64_t taps_each);
  // The taps that were added since the last call make the next position.
  void end_position() { starts.push_back(std::ssize(taps)); }
  // The same, after scaling their weights to sum to 1.
  void end_normalized();
  int64_t size() const { return std::ssize(starts) - 1; }
  std::span<const Tap> operator[](int64_t i) const { return {taps.data() + starts[i], taps.data() + starts[i + 1]}; }
  // The filter that carries gradients back to the `sources` input positions.
  Filter transposed(int64_t sources) const;

  std::vector<Tap> taps;
  std::vector<int64_t> starts{0};
};

// `output` is float32 and not empty, and `input` has any real dtype.
void resample(const Tensor& output, const Tensor& input, const Filter& rows, const Filter& columns);

}  // namespace ef::loops
