// What the ops that resample images share.
#pragma once

#include <cmath>

#include "loops/resize.h"
#include "ops/grad.h"

namespace ef {

// The shape of a batch of images, which must have pixels.
Dims images_shape(const Contract& c, const Input& images);
// A height and a width, both positive.
Dims image_size(Contract& c, const Input& size);
// The height and width of a batch of images.
Value image_size_of(const Value& images);

// The position in [0, size) that is closest to a whole number, which may be huge or NaN.
inline int64_t clamp_position(float position, int64_t size) {
  return position > 0 ? std::min(static_cast<int64_t>(std::min(position, 0x1p62f)), size - 1) : 0;
}

inline loops::Interpolation interpolation_at(float position, int64_t size) {
  float floor = std::floor(position);
  return {clamp_position(floor, size), clamp_position(std::ceil(position), size), position - floor};
}

}  // namespace ef
