// Operations that slide a window over channels-last images: [batch, positions..., channels].
#pragma once

#include "core/tensor.h"

namespace ef::loops {

struct WindowAxis {
  int64_t input, output, taps, stride, dilation, before;  // `before` is the padding ahead of the first input
  int64_t reach() const { return (taps - 1) * dilation + 1; }
};
using Window = SmallVector<WindowAxis, 3>;

// In these three, the dtype is one of kProductTypes and the filter is [taps..., input channels / groups, outputs].
// Each fills its first argument.
void convolve(const Tensor& output, const Tensor& input, const Tensor& filter, const Window& window);
void convolve_to_input(const Tensor& input, const Tensor& output, const Tensor& filter, const Window& window);
void convolve_to_filter(const Tensor& filter, const Tensor& input, const Tensor& output, const Window& window);

// The rest take each channel on its own, and no half type. Padding takes no part. Weights are [taps..., channels].

// Only Weighted, the depthwise convolution, reads `weights`.
enum class Pooling { Max, Mean, Weighted };
void pool(Pooling pooling, const Tensor& output, const Tensor& input, const Window& window, const Tensor& weights = {});
// The transposes of Weighted pooling, or without `weights`, of Mean. Each fills its first argument.
void pool_to_input(const Tensor& input, const Tensor& output, const Window& window, const Tensor& weights = {});
void pool_to_weights(const Tensor& weights, const Tensor& input, const Tensor& output, const Window& window);

// Fills `peaks` with the greatest of each window, after adding any weights, and gives where it first occurs: an int64
// offset into its own image or into the weights. A window that is all padding gives the lowest number, and -1.
enum class PeakOffset { InImage, InWeights };
Tensor find_peaks(const Tensor& peaks, const Tensor& input, const Window& window, const Tensor& weights = {},
                  PeakOffset offset = PeakOffset::InImage);
// For each of `images` equal parts: sums `values` into zeros at `offsets`, or reads the values there.
void add_at_peaks(const Tensor& result, const Tensor& values, const Tensor& offsets, int64_t images);
void read_at_peaks(const Tensor& result, const Tensor& values, const Tensor& offsets, int64_t images);

// Sums, for each float, those within `radius` of it along the last axis.
void sum_neighbours(const Tensor& output, const Tensor& input, int64_t radius);

}  // namespace ef::loops
