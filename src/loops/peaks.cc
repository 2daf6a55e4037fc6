// Where each window's maximum is: the basis of max pooling's gradients and of morphological dilation.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/peaks.cc"
#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/simd-inl.h"
#include "loops/window_rows.h"

#ifndef EF_LOOPS_PEAKS_ONCE
#define EF_LOOPS_PEAKS_ONCE
namespace ef::loops {
struct PeakTable {
  void (*loops[kDTypeCount])(const WindowRow&, int64_t* offsets, PeakOffset);
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// The number of a pixel or a tap, for each lane. Floats carry it as bits, so that one mask selects both.
template <class T>
struct Places {
  using Number = int64_t;
  using Lanes = int64_t;
  HWY_INLINE static Lanes all(int64_t place) { return place; }
  HWY_INLINE static void write(Lanes lanes, Number* to) { *to = lanes; }
};
template <std::floating_point T>
struct Places<T> {
  using Number = hwy::MakeUnsigned<T>;
  using Lanes = Pack<T>;
  using Tag = typename Lanes::BitsTag;
  HWY_INLINE static Lanes all(int64_t place) { return Lanes::from_bits(hn::Set(Tag(), static_cast<Number>(place))); }
  HWY_INLINE static void write(Lanes lanes, Number* to) { hn::StoreU(lanes.bits(), Tag(), to); }
};

template <class T>
HWY_INLINE void find_in_lanes(const WindowRow& row, const Reach& reach, bool in_weights, T* peaks, int64_t* offsets,
                              int64_t channel, int64_t count) {
  using Limits = std::numeric_limits<T>;
  const int64_t channels = row.channels;
  const T *image = static_cast<const T*>(row.image), *weights = static_cast<const T*>(row.weights);
  Wide<T> best = splat<T>(Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
  auto place = Places<T>::all(0);
  // Going backwards, an equal value or a NaN replaces the best, so the first one wins.
  for (auto line = row.lines.rbegin(); line != row.lines.rend(); ++line) {
    for (int64_t n = reach.count; n-- > 0;) {
      int64_t pixel = line->pixel + reach.first + n * row.step, tap = line->tap + reach.tap + n;
      Wide<T> value = load(image + pixel * channels + channel, count);
      if (weights) value = value + load(weights + tap * channels + channel, count);
      auto wins = (value >= best) | (value != value);  // NOLINT(misc-redundant-expression)
      best = select(wins, value, best);
      place = select(wins, Places<T>::all(in_weights ? tap : pixel), place);
    }
  }
  store(best, peaks + channel, count);
  typename Places<T>::Number places[kLanes<T>];
  Places<T>::write(place, places);
  for (int64_t i = 0; i < count; ++i) offsets[channel + i] = places[i] * channels + channel + i;
}

template <class T>
void find_in_row(const WindowRow& given, int64_t* offsets, PeakOffset offset) {
  const WindowRow row = given;  // a copy cannot alias the results, so it stays in registers
  const bool in_weights = offset == PeakOffset::InWeights;
  T* peaks = static_cast<T*>(row.own);
  for (const Reach reach : row.reaches) {
    if (reach.count == 0 || row.lines.empty()) {
      std::fill_n(peaks, row.channels, std::numeric_limits<T>::lowest());
      std::fill_n(offsets, row.channels, -1);
    } else {
      int64_t channel = 0, rest = row.channels % kLanes<T>;
      for (; channel < row.channels - rest; channel += kLanes<T>) {
        find_in_lanes(row, reach, in_weights, peaks, offsets, channel, kLanes<T>);
      }
      if (rest > 0) find_in_lanes(row, reach, in_weights, peaks, offsets, channel, rest);
    }
    peaks += row.channels;
    offsets += row.channels;
  }
}

void add_peak_finders(PeakTable& table) {
  constexpr DTypeSet kTypes = kBaseline ? kReal - kHalves : kSimdFloats;
  for_each_type<kTypes>([&]<class T>() { table.loops[static_cast<int>(dtype_of<T>)] = find_in_row<T>; });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(PeakTable, add_peak_finders)

Tensor find_peaks(const Tensor& peaks, const Tensor& input, const Window& window, const Tensor& weights,
                  PeakOffset offset) {
  Tensor offsets = Tensor::empty(DType::Int64, peaks.dims());
  if (peaks.size() == 0) return offsets;
  int64_t channels = peaks.dims().back(), row_size = window.back().output * channels;
  if (std::max(input.size() / input.dims()[0], weights ? weights.size() : 0) / channels > UINT32_MAX) {
    fail(Code::Unimplemented, "evenflow lacks this op for images or filters of over {} pixels", UINT32_MAX);
  }
  auto loop = loop_for(input.dtype(), loop_table().loops);
  WindowRows rows(WindowRows::Of::Outputs, peaks, input, window, weights);
  rows.cost *= 3;
  rows.share([&](const WindowRow& row) { loop(row, offsets.mutable_data<int64_t>() + row.index * row_size, offset); });
  return offsets;
}

void add_at_peaks(const Tensor& result, const Tensor& values, const Tensor& offsets, int64_t images) {
  if (result.size() == 0) return;
  int64_t image_size = result.size() / images, count = values.size() / images;
  dispatch<kReal - kHalves>(result.dtype(), [&]<class T>() {
    parallel_for(images, image_size + 4 * count, [&, count](int64_t begin, int64_t end) {
      for (int64_t image = begin; image < end; ++image) {
        T* sums = result.mutable_data<T>() + image * image_size;
        const T* value = values.data<T>() + image * count;
        std::memset(sums, 0, image_size * sizeof(T));
        for (int64_t at : std::span(offsets.data<int64_t>() + image * count, count)) {
          if (at >= 0) sums[at] += *value;
          ++value;
        }
      }
    });
  });
}

void read_at_peaks(const Tensor& result, const Tensor& values, const Tensor& offsets, int64_t images) {
  if (result.size() == 0) return;
  int64_t image_size = values.size() / images, count = result.size() / images;
  dispatch<kReal - kHalves>(result.dtype(), [&]<class T>() {
    parallel_for(images, 4 * count, [&](int64_t begin, int64_t end) {
      for (int64_t image = begin; image < end; ++image) {
        T* out = result.mutable_data<T>() + image * count;
        const T* from = values.data<T>() + image * image_size;
        for (int64_t at : std::span(offsets.data<int64_t>() + image * count, count)) *out++ = at < 0 ? 0 : from[at];
      }
    });
  });
}

}  // namespace ef::loops
#endif
