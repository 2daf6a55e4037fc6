#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/pool.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/formulas-inl.h"
#include "loops/window_rows.h"

#ifndef EF_LOOPS_POOL_ONCE
#define EF_LOOPS_POOL_ONCE
namespace ef::loops {
// With this many channels or fewer, a vector may span several pixels, so each tap's weights are repeated to fill one.
inline constexpr int64_t kFewChannels = 8, kRepeats = 16;

struct PoolTable {
  RowLoop loops[3][kDTypeCount];
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

#define EF_EACH_TOTAL _Pragma("GCC unroll 8") for (int i = 0; i < kCount; ++i)

template <Pooling kPooling, class T>
class PoolRow {
 public:
  explicit PoolRow(const WindowRow& row)
      : row_(row),
        channels_(row.channels),
        pixel_step_(row.axis.stride * channels_),
        weight_step_(channels_ <= kFewChannels ? channels_ * kRepeats : channels_) {}

  void run() const {
    // The pixels from `first` to `last` have all their taps inside the input.
    int64_t width = std::ssize(row_.reaches), first = 0, last = width;
    for (; first < last && row_.reaches[first].count < row_.axis.taps; ++first) pixel(first);
    while (first < last && row_.reaches[last - 1].count < row_.axis.taps) pixel(--last);
    if constexpr (packs<T>) {
      int64_t each = channels_ <= kFewChannels ? std::max<int64_t>(kLanes<T> - channels_, 0) / pixel_step_ + 1 : 1;
      if (each > 1 && last - first >= 4 * each) {
        for (; first < last; first += 4 * each) narrow_pixels<4>(std::min(first, last - 4 * each), each);
      } else if (last - first >= 4) {
        for (; last - first >= 8; first += 8) pixels<8>(first);
        for (; last - first > 1; first += 4) pixels<4>(std::min(first, last - 4));  // the last may overlap
      }
    }
    for (; first < last; ++first) pixel(first);
  }

 private:
  // Pools kCount vectors that are `spacing` apart in the input. With `kOwnWeights`, their weights are too.
  template <bool kOwnWeights, bool kMindsNan = !packs<T>, int kCount>
  HWY_INLINE void pool(Wide<T> (&totals)[kCount], const Reach& taps, int64_t channel, int64_t spacing,
                       int64_t lanes) const {
    using Limits = std::numeric_limits<T>;
    constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
    const int64_t tap_step = row_.step * channels_;
    // The processor's maximum drops NaN, so sums watch for one, and then the work is done again with care.
    Wide<T> probes[4] = {splat(T(0)), splat(T(0)), splat(T(0)), splat(T(0))};
    EF_EACH_TOTAL totals[i] = splat<T>(kPooling == Pooling::Max ? kLowest : 0);
    for (const WindowRow::Line& line : row_.lines) {
      const T* input = static_cast<const T*>(row_.image) + (line.pixel + taps.first) * channels_ + channel;
      for (int64_t tap = taps.tap; tap < taps.tap + taps.count; ++tap, input += tap_step) {
        EF_EACH_TOTAL {
          Wide<T> value = load(input + i * spacing, lanes);
          if constexpr (kPooling == Pooling::Weighted) {
            const T* weights = static_cast<const T*>(row_.weights) + (line.tap + tap) * weight_step_ + channel;
            totals[i] = mul_add(value, load(weights + (kOwnWeights ? i * spacing : 0), lanes), totals[i]);
          } else if constexpr (kPooling == Pooling::Mean) {
            totals[i] = totals[i] + value;
          } else if constexpr (kMindsNan) {
            totals[i] = formulas::Maximum::of(totals[i], value);
          } else {
            totals[i] = hn::Max(totals[i].raw, value.raw);
            probes[i % 4] = probes[i % 4] + value;
          }
        }
      }
    }
    if constexpr (kPooling == Pooling::Mean) {
      EF_EACH_TOTAL totals[i] = totals[i] / splat(static_cast<T>(std::ssize(row_.lines) * taps.count));
    } else if constexpr (kPooling == Pooling::Max && !kMindsNan) {
      if (!any(formulas::is_nan((probes[0] + probes[1]) + (probes[2] + probes[3])))) return;
      pool<kOwnWeights, true>(totals, taps, channel, spacing, lanes);
    }
  }

  T* output(int64_t position) const { return static_cast<T*>(row_.own) + position * channels_; }

  template <int kCount, bool kAcrossChannels>
  HWY_INLINE void tile(int64_t position, int64_t channel, int64_t lanes) const {
    Wide<T> totals[kCount];
    pool<kAcrossChannels>(totals, row_.reaches[position], channel, kAcrossChannels ? kLanes<T> : pixel_step_, lanes);
    T* out = output(position) + channel;
    const int64_t step = kAcrossChannels ? kLanes<T> : channels_;
    EF_EACH_TOTAL store(totals[i], out + i * step, lanes);
  }

  // Neighbouring pixels that have the same taps.
  template <int kCount>
  HWY_NOINLINE void pixels(int64_t position, int64_t channel = 0) const {
    for (; channel + kLanes<T> <= channels_; channel += kLanes<T>) tile<kCount, false>(position, channel, kLanes<T>);
    if (channel < channels_) tile<kCount, false>(position, channel, channels_ % kLanes<T>);
  }

  HWY_NOINLINE void pixel(int64_t position) const {
    constexpr int kCount = packs<T> ? 4 : 8;
    int64_t channel = 0;
    for (; channel + kCount * kLanes<T> <= channels_; channel += kCount * kLanes<T>) {
      tile<kCount, true>(position, channel, kLanes<T>);
    }
    if (channel < channels_) pixels<1>(position, channel);
  }

  // Each vector holds `each` pixels, and the ones that the stride skips between them.
  template <int kCount>
  HWY_NOINLINE void narrow_pixels(int64_t position, int64_t each) const {
    const int64_t channels = channels_, pixel_step = pixel_step_, lanes = (each - 1) * pixel_step + channels;
    Wide<T> totals[kCount];
    pool<false>(totals, row_.reaches[position], 0, each * pixel_step, lanes);
    T *out = output(position), spread[kCount][kLanes<T>];
    if (pixel_step == channels) {
      EF_EACH_TOTAL store(totals[i], out + i * lanes, lanes);
      return;
    }
    EF_EACH_TOTAL store(totals[i], spread[i]);
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t n = 0; n < each; ++n) {
        EF_EACH_TOTAL out[(i * each + n) * channels + channel] = spread[i][n * pixel_step + channel];
      }
    }
  }

  const WindowRow& row_;
  int64_t channels_, pixel_step_, weight_step_;
};

template <Pooling kPooling, class T>
void pool_row(const WindowRow& row) {
  PoolRow<kPooling, T>(row).run();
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
  int64_t channels = input.dims().back();
  Tensor laid_out = weights;
  if (weights && channels <= kFewChannels) {
    Dims dims{weights.size() / channels, 1, channels};
    laid_out = broadcast_to(weights.view(dims), dims.with(1, kRepeats));
  }
  WindowRows(WindowRows::Of::Outputs, output, input, window, laid_out).share([&](const WindowRow& row) { loop(row); });
}

}  // namespace ef::loops
#endif
