#include "loops/quantize.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/thread_pool.h"

namespace ef::loops {
namespace {

template <bool kHalfUp, class T>
T rounded(T x, T low, T high, T origin, T gain, T zero, T step) {
  T level = (std::max(std::min(x, high), low) - origin) * gain - zero;
  return (kHalfUp ? std::floor(level + T{0.5}) : std::nearbyint(level)) * step;
}

template <bool kHalfUp, class T>
void quantize_runs(T* to, const T* from, int64_t count, std::span<const Levels<T>> levels, int64_t run) {
  parallel_for(count, 2, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin, index = begin / run; at < end; ++index) {
      const auto [low, high, origin, gain, zero, step] = levels[index % levels.size()];
      const T* x = from + at;
      T* __restrict y = to + at;
      int64_t size = std::min(end, (index + 1) * run) - at;
      for (int64_t i = 0; i < size; ++i) y[i] = rounded<kHalfUp>(x[i], low, high, origin, gain, zero, step);
      at += size;
    }
  });
}

// Where each element has levels of its own, their fields are first laid out for vectors.
template <bool kHalfUp, class T>
void quantize_rows(T* to, const T* from, int64_t count, std::span<const Levels<T>> levels) {
  int64_t width = std::ssize(levels);
  std::vector<T> fields;
  using L = Levels<T>;
  for (auto field : {&L::low, &L::high, &L::origin, &L::gain, &L::zero, &L::step}) {
    for (const L& each : levels) fields.push_back(each.*field);
  }
  parallel_for(count / width, 3 * width, [&, width](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const T *f = fields.data(), *x = from + row * width;
      T* __restrict y = to + row * width;
      for (int64_t i = 0; i < width; ++i, ++f)
        y[i] = rounded<kHalfUp>(x[i], f[0], f[width], f[2 * width], f[3 * width], f[4 * width], f[5 * width]);
    }
  });
}

}  // namespace

template <class T>
void quantize(const Tensor& result, const Tensor& input, std::span<const Levels<T>> levels, int64_t run, bool half_up) {
  T* to = result.mutable_data<T>();
  if (input.size() == 0) return;
  if (run == 1)
    return (half_up ? quantize_rows<true, T> : quantize_rows<false, T>)(to, input.data<T>(), input.size(), levels);
  (half_up ? quantize_runs<true, T> : quantize_runs<false, T>)(to, input.data<T>(), input.size(), levels, run);
}
template void quantize(const Tensor&, const Tensor&, std::span<const Levels<float>>, int64_t, bool);
template void quantize(const Tensor&, const Tensor&, std::span<const Levels<double>>, int64_t, bool);

}  // namespace ef::loops
