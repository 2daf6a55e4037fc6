#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/pool.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/formulas-inl.h"
#include "loops/window_rows.h"

#ifndef EF_LOOPS_POOL_ONCE
#define EF_LOOPS_POOL_ONCE
namespace ef::loops {
struct PoolTable {
  RowLoop loops[3][kDTypeCount];
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// Computes kPixels neighbouring outputs, which have the same taps, for one vector of channels.
template <Pooling kPooling, class T, int kPixels>
HWY_INLINE void pool_pixels(const WindowRow& row, const Reach& taps, T* out, int64_t channel, int64_t count) {
  using Limits = std::numeric_limits<T>;
  const int64_t channels = row.channels, pixel_step = row.axis.stride * channels, tap_step = row.step * channels;
  Wide<T> totals[kPixels];
  for (auto& total : totals) {
    total = splat<T>(kPooling != Pooling::Max ? 0 : Limits::has_infinity ? -Limits::infinity() : Limits::min());
  }
  for (const WindowRow::Line& line : row.lines) {
    int64_t at = (line.pixel + taps.first) * channels + channel;
    for (int64_t tap = taps.tap; tap < taps.tap + taps.count; ++tap, at += tap_step) {
      Wide<T> weight = splat(T(1));
      if constexpr (kPooling == Pooling::Weighted) {
        weight = load(static_cast<const T*>(row.weights) + (line.tap + tap) * channels + channel, count);
      }
#pragma GCC unroll 8
      for (int p = 0; p < kPixels; ++p) {
        Wide<T> value = load(static_cast<const T*>(row.image) + at + p * pixel_step, count);
        if constexpr (kPooling == Pooling::Max) {
          totals[p] = formulas::Maximum::of(totals[p], value);
        } else {
          totals[p] = mul_add(value, weight, totals[p]);
        }
      }
    }
  }
#pragma GCC unroll 8
  for (int p = 0; p < kPixels; ++p) {
    if constexpr (kPooling == Pooling::Mean) {
      totals[p] = totals[p] / splat(static_cast<T>(std::ssize(row.lines) * taps.count));
    }
    store(totals[p], out + p * channels + channel, count);
  }
}

template <Pooling kPooling, class T, int kPixels>
HWY_NOINLINE void pool_channels(const WindowRow& row, int64_t position) {
  const Reach taps = row.reaches[position];
  T* out = static_cast<T*>(row.own) + position * row.channels;
  int64_t channel = 0;
  for (; channel + kLanes<T> <= row.channels; channel += kLanes<T>) {
    pool_pixels<kPooling, T, kPixels>(row, taps, out, channel, kLanes<T>);
  }
  if (channel < row.channels) pool_pixels<kPooling, T, kPixels>(row, taps, out, channel, row.channels % kLanes<T>);
}

template <Pooling kPooling, class T>
void pool_row(const WindowRow& row) {
  const int64_t width = std::ssize(row.reaches);
  for (int64_t position = 0; position < width;) {
    auto all_inside = [&](int64_t pixels) {
      return packs<T> && position + pixels <= width && row.reaches[position].count == row.axis.taps &&
             row.reaches[position + pixels - 1].count == row.axis.taps;
    };
    if (all_inside(8)) {
      pool_channels<kPooling, T, packs<T> ? 8 : 1>(row, std::exchange(position, position + 8));
    } else if (all_inside(3)) {
      pool_channels<kPooling, T, packs<T> ? 3 : 1>(row, std::exchange(position, position + 3));
    } else {
      pool_channels<kPooling, T, 1>(row, position++);
    }
  }
}

void add_pools(PoolTable& table) {
  for_each_type<(kReal & kCompiledHere) - kHalves>([&]<class T>() {
    constexpr int kType = static_cast<int>(dtype_of<T>);
    table.loops[static_cast<int>(Pooling::Max)][kType] = pool_row<Pooling::Max, T>;
    if constexpr (packs<T>) {
      table.loops[static_cast<int>(Pooling::Mean)][kType] = pool_row<Pooling::Mean, T>;
      table.loops[static_cast<int>(Pooling::Weighted)][kType] = pool_row<Pooling::Weighted, T>;
    }
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(PoolTable, add_pools)

void pool(Pooling pooling, const Tensor& output, const Tensor& input, const Window& window, const Tensor& weights) {
  if (output.size() == 0) return;
  RowLoop loop = loop_for(input.dtype(), loop_table().loops[static_cast<int>(pooling)]);
  WindowRows(WindowRows::Of::Outputs, output, input, window, weights).share([&](const WindowRow& row) { loop(row); });
}

}  // namespace ef::loops
#endif
