// Changes to the colours of pixels, whose channels are the last axis.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

enum class Recolouring { RgbToHsv, HsvToRgb, ShiftHue, ScaleSaturation };

// Both are float32 or float64, with three channels. Only the last two recolourings use `amount`.
void recolour(Recolouring how, const Tensor& output, const Tensor& input, double amount);

// Scales each channel's distance from its mean over an image. Both are float32 [..., height, width, channels].
void scale_contrast(const Tensor& output, const Tensor& input, float factor);

}  // namespace ef::loops
