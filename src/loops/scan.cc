#include "loops/scan.h"

#include <algorithm>
#include <cmath>

#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "loops/lines.h"

namespace ef::loops {
namespace {

template <class T>
struct RunningSum {
  static constexpr int kCost = 3;
  void add(T x) { total += x; }
  T value() const { return static_cast<T>(total); }

  Accumulator<T> total = 0;
};

template <class T>
struct RunningProduct {
  static constexpr int kCost = 3;
  void add(T x) { total *= static_cast<Accumulator<T>>(x); }
  T value() const { return static_cast<T>(total); }

  Accumulator<T> total = 1;
};

// The sum of exponentials is exp(top) * (1 + rest), which cannot overflow.
template <class T>
struct RunningLogSumExp {
  static constexpr int kCost = 60;
  void add(T x) {
    double ratio = x == top ? 1 : std::exp(-std::abs(x - top));
    rest = x > top ? (1 + rest) * ratio : rest + ratio;
    top = std::max(top, x);
  }
  T value() const { return top + std::log1p(static_cast<T>(rest)); }

  T top = -std::numeric_limits<T>::infinity();
  double rest = 0;
};

// Scans `width` neighbouring lines together.
template <class Running, int64_t kMostWidth, class T>
void scan_lines(T* __restrict out, const T* __restrict in, int64_t length, int64_t step, int64_t width,
                bool exclusive) {
  Running totals[kMostWidth];
  if constexpr (kMostWidth == 1) width = 1;
  int64_t lead = exclusive ? step : 0;
  if (exclusive) std::fill_n(out, width, Running().value());
  for (int64_t at = 0, left = length - exclusive; left > 0; --left, at += step) {
    for (int64_t i = 0; i < width; ++i) {
      totals[i].add(in[at + i]);
      out[at + lead + i] = totals[i].value();
    }
  }
}

template <class Running, class T>
void scan_all(T* out, const T* in, Lines lines, bool exclusive, bool reverse) {
  constexpr int64_t kBlock = 256, kFew = 16;
  int64_t blocks = ceil_div(lines.inner, kBlock), step = reverse ? -lines.inner : lines.inner;
  auto loop = lines.inner == 1      ? scan_lines<Running, 1, T>
              : lines.inner <= kFew ? scan_lines<Running, kFew, T>
                                    : scan_lines<Running, kBlock, T>;
  int64_t cost = Running::kCost * lines.length * std::min(lines.inner, kBlock);
  parallel_for(lines.outer * blocks, cost, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin, outer = begin / blocks, column = begin % blocks * kBlock; item < end; ++item) {
      int64_t start = (outer * lines.length + (reverse ? lines.length - 1 : 0)) * lines.inner + column;
      loop(out + start, in + start, lines.length, step, std::min(kBlock, lines.inner - column), exclusive);
      if ((column += kBlock) >= lines.inner) column = 0, ++outer;
    }
  });
}

}  // namespace

Tensor scan(Scan kind, const Tensor& input, int64_t axis, bool exclusive, bool reverse) {
  if (input.size() == 0) return input;
  Tensor x = widen(input), result = Tensor::empty(x.dtype(), x.dims());
  dispatch<kNumeric - kHalves>(x.dtype(), [&]<class Number>() {
    using T = Signless<Number>;
    auto run = kind == Scan::Sum ? scan_all<RunningSum<T>, T> : scan_all<RunningProduct<T>, T>;
    if constexpr (std::is_floating_point_v<T>) {
      if (kind == Scan::LogSumExp) run = scan_all<RunningLogSumExp<T>, T>;
    }
    run(result.mutable_data<T>(), x.data<T>(), Lines(x.dims(), axis), exclusive, reverse);
  });
  return cast(result, input.dtype());
}

}  // namespace ef::loops
