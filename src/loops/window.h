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

// Each channel on its own. Padding takes no part. The dtype is not a half type.
enum class Pooling { Max, Mean, Weighted };
// Only Weighted, the depthwise convolution, reads `weights`, which is [taps..., channels].
void pool(Pooling pooling, const Tensor& output, const Tensor& input, const Window& window, const Tensor& weights = {});

}  // namespace ef::loops
