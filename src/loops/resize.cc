#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/resize.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/resize.h"
#include "loops/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

HWY_INLINE Pack<float> between(Pack<float> low, Pack<float> high, float weight) {
  return mul_add(high - low, splat(weight), low);
}

void blend_rows(float* out, const float* top, const float* bottom, float weight, std::span<const Interpolation> columns,
                int64_t channels) {
  for (const Interpolation& column : columns) {
    for (int64_t c = 0; c < channels; c += kLanes<float>) {
      int64_t left = column.low * channels + c, right = column.high * channels + c, count = channels - c;
      Pack<float> upper = between(load(top + left, count), load(top + right, count), column.weight);
      Pack<float> lower = between(load(bottom + left, count), load(bottom + right, count), column.weight);
      store(between(upper, lower, weight), out + c, count);
    }
    out += channels;
  }
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

HWY_EXPORT(blend_rows);

void resize_bilinear(const Tensor& output, const Tensor& input, std::span<const Interpolation> rows,
                     std::span<const Interpolation> columns) {
  if (output.size() == 0) return;
  choose_target();
  int64_t channels = input.dims()[3], in_row = input.dims()[2] * channels, out_row = std::ssize(columns) * channels;
  parallel_for(output.size() / out_row, 2 * out_row + 16 * std::ssize(columns), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const Interpolation& row = rows[i % std::ssize(rows)];
      const float* image = input.data<float>() + i / std::ssize(rows) * input.dims()[1] * in_row;
      HWY_DYNAMIC_DISPATCH(blend_rows)(output.mutable_data<float>() + i * out_row, image + row.low * in_row,
                                       image + row.high * in_row, row.weight, columns, channels);
    }
  });
}

}  // namespace ef::loops
#endif
