#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/pool.cc"
#include <hwy/foreach_target.h>

#include <vector>

#include "core/thread_pool.h"
#include "loops/formulas-inl.h"
#include "loops/window.h"

#ifndef EF_LOOPS_POOL_ONCE
#define EF_LOOPS_POOL_ONCE
namespace ef::loops {

// The taps of an axis that fall inside the input, for one output position.
struct TapRange {
  TapRange(const WindowAxis& axis, int64_t position) : origin(position * axis.stride - axis.before), end(axis.taps) {
    if (origin < 0) begin = ceil_div(-origin, axis.dilation);
    if (origin + axis.reach() > axis.input) end = std::max(begin, ceil_div(axis.input - origin, axis.dilation));
  }
  int64_t origin, begin = 0, end;
};

// One row of outputs along the last spatial axis. The window's other axes are flattened into `lines`.
struct PoolRow {
  struct Line {
    int64_t input, weights;
  };
  void* output;
  const void *input, *weights;
  std::span<const Line> lines;
  WindowAxis axis;
  int64_t channels;
};

struct PoolTable {
  void (*loops[3][kDTypeCount])(const PoolRow&);
};

}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// Computes kPixels neighbouring outputs, which have the same taps, for one vector of channels.
template <Pooling kPooling, class T, int kPixels>
HWY_INLINE void pool_pixels(const PoolRow& row, const TapRange& taps, T* out, int64_t channel, int64_t count) {
  using Limits = std::numeric_limits<T>;
  const int64_t pixel_step = row.axis.stride * row.channels, tap_step = row.axis.dilation * row.channels;
  Wide<T> totals[kPixels];
  for (auto& total : totals) {
    total = splat<T>(kPooling != Pooling::Max ? 0 : Limits::has_infinity ? -Limits::infinity() : Limits::min());
  }
  for (const PoolRow::Line& line : row.lines) {
    int64_t at = line.input + taps.origin * row.channels + taps.begin * tap_step + channel;
    for (int64_t tap = taps.begin; tap < taps.end; ++tap, at += tap_step) {
      Wide<T> weight = splat(T(1));
      if constexpr (kPooling == Pooling::Weighted) {
        weight = load(static_cast<const T*>(row.weights) + line.weights + tap * row.channels + channel, count);
      }
#pragma GCC unroll 8
      for (int p = 0; p < kPixels; ++p) {
        Wide<T> value = load(static_cast<const T*>(row.input) + at + p * pixel_step, count);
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
      totals[p] = totals[p] / splat(static_cast<T>(std::ssize(row.lines) * (taps.end - taps.begin)));
    }
    store(totals[p], out + p * row.channels + channel, count);
  }
}

template <Pooling kPooling, class T, int kPixels>
HWY_NOINLINE void pool_channels(const PoolRow& row, int64_t position) {
  TapRange taps(row.axis, position);
  T* out = static_cast<T*>(row.output) + position * row.channels;
  int64_t channel = 0;
  for (; channel + kLanes<T> <= row.channels; channel += kLanes<T>) {
    pool_pixels<kPooling, T, kPixels>(row, taps, out, channel, kLanes<T>);
  }
  if (channel < row.channels) pool_pixels<kPooling, T, kPixels>(row, taps, out, channel, row.channels % kLanes<T>);
}

template <Pooling kPooling, class T>
void pool_row(const PoolRow& row) {
  const WindowAxis& axis = row.axis;
  // The outputs from `first` to `last` have all their taps inside the input.
  int64_t room = axis.input + axis.before - axis.reach(), first = ceil_div(axis.before, axis.stride);
  int64_t last = room < 0 ? -1 : std::min(room / axis.stride, axis.output - 1);
  for (int64_t position = 0; position < axis.output;) {
    int64_t inside = position < first || !packs<T> ? 0 : last + 1 - position;
    if (inside >= 8) {
      pool_channels<kPooling, T, packs<T> ? 8 : 1>(row, std::exchange(position, position + 8));
    } else if (inside >= 3) {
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
  auto loop = loop_for(input.dtype(), loop_table().loops[static_cast<int>(pooling)]);
  int64_t channels = input.dims().back(), row_size = window.back().output * channels, cost = row_size;
  for (const WindowAxis& axis : window) cost = multiply_sizes(cost, std::min(axis.taps, axis.input));
  parallel_for(output.size() / row_size, cost / 2 + 64, [&](int64_t begin, int64_t end) {
    std::vector<PoolRow::Line> lines, inner;
    for (int64_t row = begin; row < end; ++row) {
      lines.assign(1, {0, 0});
      int64_t rest = row, input_stride = window.back().input * channels, weight_stride = window.back().taps * channels;
      for (int64_t i = window.size() - 2; i >= 0; --i) {
        const WindowAxis& axis = window[i];
        TapRange taps(axis, rest % axis.output);
        std::swap(lines, inner);
        lines.clear();
        for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
          int64_t offset = (taps.origin + tap * axis.dilation) * input_stride;
          for (auto line : inner) lines.push_back({line.input + offset, line.weights + tap * weight_stride});
        }
        rest /= axis.output;
        input_stride *= axis.input;
        weight_stride *= axis.taps;
      }
      int64_t width = size_of(input.dtype());
      loop({output.mutable_data() + row * row_size * width, input.data() + rest * input_stride * width,
            weights ? weights.data() : nullptr, lines, window.back(), channels});
    }
  });
}

}  // namespace ef::loops
#endif
