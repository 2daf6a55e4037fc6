#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/quantize.cc"
#include "loops/quantize.h"

#include <hwy/foreach_target.h>

#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/simd-inl.h"

#ifndef EF_LOOPS_QUANTIZE_ONCE
#define EF_LOOPS_QUANTIZE_ONCE
namespace ef::loops {
// `levels` is one for all the elements, or else a row of `count` for each field.
using QuantizeLoop = void (*)(void* to, const void* from, const void* levels, int64_t count, bool half_up);
struct QuantizeTable {
  QuantizeLoop alike[kDTypeCount], apart[kDTypeCount];
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

template <class T, bool kApart>
void quantize_span(void* to, const void* from, const void* levels, int64_t count, bool half_up) {
  const auto* fields = static_cast<const T*>(levels);
  Pack<T> field[kFields];
  for (int64_t i = 0; i < kFields && !kApart; ++i) field[i] = splat(fields[i]);
  for (int64_t at = 0; at < count; at += kLanes<T>) {
    for (int64_t i = 0; i < kFields && kApart; ++i) field[i] = load(fields + i * count + at, count - at);
    const auto& [low, high, origin, gain, zero, step] = field;
    Pack<T> x = load(static_cast<const T*>(from) + at, count - at);
    Pack<T> level = (select(x > high, high, select(x < low, low, x)) - origin) * gain - zero;
    store((half_up ? floor(level + Pack<T>(0.5)) : rint(level)) * step, static_cast<T*>(to) + at, count - at);
  }
}

void add_quantizers(QuantizeTable& table) {
  for_each_type<kSimdFloats>([&]<class T>() {
    table.alike[static_cast<int>(dtype_of<T>)] = quantize_span<T, false>;
    table.apart[static_cast<int>(dtype_of<T>)] = quantize_span<T, true>;
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(QuantizeTable, add_quantizers)

void quantize(const Tensor& result, const Tensor& input, const Tensor& levels, int64_t run, bool half_up) {
  if (input.size() == 0) return;
  int64_t channels = levels.dims()[0], bytes = size_of(input.dtype());
  auto apply = [&](QuantizeLoop loop, int64_t at, int64_t count, const char* fields) {
    loop(result.mutable_data() + at * bytes, input.data() + at * bytes, fields, count, half_up);
  };
  if (run == 1) {
    Tensor by_field = transposed(levels, {1, 0});
    QuantizeLoop loop = loop_for(input.dtype(), loop_table().apart);
    return parallel_for(input.size() / channels, 2 * channels + 8, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) apply(loop, row * channels, channels, by_field.data());
    });
  }
  QuantizeLoop loop = loop_for(input.dtype(), loop_table().alike);
  parallel_for(input.size(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin / run; index * run < end; ++index) {
      int64_t first = std::max(begin, index * run), last = std::min(end, (index + 1) * run);
      apply(loop, first, last - first, levels.data() + index % channels * kFields * bytes);
    }
  });
}

}  // namespace ef::loops
#endif
