#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/colour.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/colour.h"
#include "loops/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

template <class T>
struct Pixels {
  using V = Pack<T>;

  HWY_INLINE static V larger(V a, V b) { return select((a < b) | (b != b), b, a); }
  HWY_INLINE static V unit(V x) { return select(x < V(0), V(0), select(x > V(1), V(1), x)); }
  // The brightest and most saturated colour of a hue, which is in sixths of a turn, scaled from `low` by `range`.
  HWY_INLINE static Pixels of_hue(V hue, V low, V range) {
    return {low + range * unit(abs(hue - V(3)) - V(1)), low + range * unit(V(2) - abs(hue - V(2))),
            low + range * unit(V(2) - abs(hue - V(4)))};
  }

  HWY_INLINE Pixels recoloured(Recolouring how, V amount) const {
    if (how == Recolouring::HsvToRgb) return of_hue(a * V(6), c - b * c, b * c);
    V high = larger(a, larger(b, c)), low = -larger(-a, larger(-b, -c)), range = high - low;
    V saturation = select(high > V(0), range / high, V(0));
    if (how == Recolouring::ScaleSaturation) {
      V stretch = select(range > V(0), unit(saturation * amount) * high / range, V(0));
      return {high - (high - a) * stretch, high - (high - b) * stretch, high - (high - c) * stretch};
    }
    V slope = select(a == high, b - c, select(b == high, c - a, a - b)) / range;
    V hue = select(range > V(0), slope + select(a == high, V(0), select(b == high, V(2), V(4))), V(0)) * V(1.0 / 6);
    if (how == Recolouring::RgbToHsv) return {select(hue < V(0), hue + V(1), hue), saturation, high};
    hue = hue + amount;
    return of_hue((hue - floor(hue)) * V(6), low, range);
  }

  V a, b, c;
};

template <class T>
HWY_INLINE void recolour_pixels(Recolouring how, T* out, const T* in, int64_t count, double amount) {
  const hn::ScalableTag<T> tag;
  constexpr int64_t kStep = 3 * kLanes<T>;
  T tail[kStep] = {};
  for (int64_t i = 0; i < count; i += kStep) {
    bool whole = i + kStep <= count;
    if (!whole) std::copy(in + i, in + count, tail);
    Pixels<T> pixels;
    hn::LoadInterleaved3(tag, whole ? in + i : tail, pixels.a.raw, pixels.b.raw, pixels.c.raw);
    pixels = pixels.recoloured(how, Pack<T>(amount));
    hn::StoreInterleaved3(pixels.a.raw, pixels.b.raw, pixels.c.raw, tag, whole ? out + i : tail);
    if (!whole) std::copy_n(tail, count - i, out + i);
  }
}

void recolour_range(Recolouring how, const Tensor& output, const Tensor& input, int64_t first, int64_t count,
                    double amount) {
  input.dtype() == DType::Float32
      ? recolour_pixels(how, output.mutable_data<float>() + first, input.data<float>() + first, count, amount)
      : recolour_pixels(how, output.mutable_data<double>() + first, input.data<double>() + first, count, amount);
}

// The image is taken in tiles of whole pixels, so that the loops are long however few channels there are.
void scale_image_contrast(float* out, const float* in, int64_t count, int64_t channels, float factor) {
  constexpr int64_t kStep = kLanes<float>, kTilesPerSum = 8;  // so few that float is exact enough
  int64_t tile = channels < 64 ? channels * 64 : channels, room = tile + kStep, pixels = count / channels;
  Tensor sum_room = Tensor::zeros(DType::Float64, {room}), mean_room = Tensor::zeros(DType::Float32, {room});
  auto* sums = sum_room.mutable_data<double>();
  auto* means = mean_room.mutable_data<float>();
  int64_t first = 0;
  for (; first + kTilesPerSum * tile <= count; first += kTilesPerSum * tile) {
    for (int64_t i = 0; i < tile; i += kStep) {
      Pack<float> sum(0);
      for (int64_t j = 0; j < kTilesPerSum; ++j) sum = sum + load(in + first + j * tile + i, tile - i);
      store(sum, means + i);
    }
    for (int64_t i = 0; i < tile; ++i) sums[i] += means[i];
  }
  for (; first < count; first += tile) {
    for (int64_t i = 0, size = std::min(tile, count - first); i < size; ++i) sums[i] += in[first + i];
  }
  for (int64_t i = tile - 1; i >= channels; --i) sums[i - channels] += sums[i];
  for (int64_t i = 0; i < tile; ++i) {
    means[i] = i < channels ? static_cast<float>(sums[i] / static_cast<double>(pixels)) : means[i - channels];
  }
  for (first = 0; first < count; first += tile) {
    for (int64_t i = 0, size = std::min(tile, count - first); i < size; i += kStep) {
      Pack<float> mean = load(means + i);
      store((load(in + first + i, size - i) - mean) * splat(factor) + mean, out + first + i, size - i);
    }
  }
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

HWY_EXPORT(recolour_range);
HWY_EXPORT(scale_image_contrast);

void recolour(Recolouring how, const Tensor& output, const Tensor& input, double amount) {
  choose_target();
  parallel_for(input.size() / 3, 12, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(recolour_range)(how, output, input, 3 * begin, 3 * (end - begin), amount);
  });
}

void scale_contrast(const Tensor& output, const Tensor& input, float factor) {
  if (input.size() == 0) return;
  choose_target();
  int64_t each = input.dims().from(input.rank() - 3).count();
  parallel_for(input.size() / each, 3 * each + 1000, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * each; first < end * each; first += each) {
      HWY_DYNAMIC_DISPATCH(scale_image_contrast)(output.mutable_data<float>() + first, input.data<float>() + first,
                                                 each, input.dims().back(), factor);
    }
  });
}

}  // namespace ef::loops
#endif
