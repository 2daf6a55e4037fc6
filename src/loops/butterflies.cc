#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/butterflies.cc"
#include <hwy/foreach_target.h>

#include <tuple>

#include "loops/butterflies.h"
#include "loops/simd-inl.h"

#ifndef EF_LOOPS_BUTTERFLIES_ONCE
#define EF_LOOPS_BUTTERFLIES_ONCE
namespace ef::loops {
using ButterflyTable = std::tuple<Butterflies<float>, Butterflies<double>>;
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

#define EF_UNROLLED _Pragma("GCC unroll 5")

// V is a real number, or a Pack of them.
template <class V>
struct Phasor {
  HWY_INLINE Phasor operator+(Phasor z) const { return {re + z.re, im + z.im}; }
  HWY_INLINE Phasor operator-(Phasor z) const { return {re - z.re, im - z.im}; }
  HWY_INLINE Phasor operator*(Phasor z) const { return {re * z.re - im * z.im, mul_add(re, z.im, im * z.re)}; }
  HWY_INLINE Phasor plus_i(Phasor z) const { return {re - z.im, im + z.re}; }
  HWY_INLINE Phasor minus_i(Phasor z) const { return {re + z.im, im - z.re}; }
  HWY_INLINE Phasor plus_scaled(Phasor z, V scale) const {
    return {mul_add(z.re, scale, re), mul_add(z.im, scale, im)};
  }

  V re, im;
};

// The transform of `radix` points: 2, 4 or an odd number. kRadix is 0 if it is known only at run time.
template <int kRadix, class V>
HWY_INLINE void butterfly(int radix, Phasor<V>* x, Phasor<V>* y, const Phasor<V>* roots) {
  if constexpr (kRadix == 2) {
    y[0] = x[0] + x[1], y[1] = x[0] - x[1];
  } else if constexpr (kRadix == 4) {
    Phasor<V> a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = x[1] - x[3];
    y[0] = a + c, y[1] = b.minus_i(d), y[2] = a - c, y[3] = b.plus_i(d);
  } else {
    const int half = radix / 2;
    y[0] = x[0];
    _Pragma("GCC unroll 2") for (int j = 1; j <= half; ++j) {
      Phasor<V> sum = x[j] + x[radix - j];
      x[radix - j] = x[j] - x[radix - j];
      y[0] = y[0] + (x[j] = sum);
    }
    _Pragma("GCC unroll 2") for (int k = 1; k <= half; ++k) {
      Phasor<V> even = x[0], odd{V(0), V(0)};
      _Pragma("GCC unroll 2") for (int j = 1, turn = k; j <= half; ++j) {
        even = even.plus_scaled(x[j], roots[turn].re);
        odd = odd.plus_scaled(x[radix - j], roots[turn].im);
        turn += turn + k < radix ? k : k - radix;
      }
      y[k] = even.plus_i(odd), y[radix - k] = even.minus_i(odd);
    }
  }
}

template <class R, class V, int kRadix>
HWY_NOINLINE void run_pass(const Pass<R>& pass) {
  constexpr int kRoom = kRadix ? kRadix : kMaxRadix;
  constexpr int64_t kWidth = sizeof(V) / sizeof(R);
  const int radix = kRadix ? kRadix : static_cast<int>(pass.radix);
  const auto [from, to, _, groups, run, table, step] = pass;
  Phasor<V> roots[kRoom], twiddles[kRoom], x[kRoom], y[kRoom];
  for (int j = 0; j < radix; ++j) roots[j] = {V(table[2 * j * groups * step]), V(table[2 * j * groups * step + 1])};
  for (int64_t group = 0; group < groups; ++group) {
    EF_UNROLLED for (int j = 1; j < radix; ++j) {
      twiddles[j] = {V(table[2 * j * group * step]), V(table[2 * j * group * step + 1])};
    }
    for (int64_t done = 0; done < run; done += kWidth) {
      int64_t lane = std::min(done, run - kWidth);  // the last vector overlaps the one before
      EF_UNROLLED for (int j = 0; j < radix; ++j) {
        int64_t at = (j * groups + group) * run + lane;
        if constexpr (kWidth > 1) {
          x[j] = {load(from.re + at), load(from.im + at)};
        } else {
          x[j] = {from.re[at], from.im[at]};
        }
      }
      butterfly<kRadix>(radix, x, y, roots);
      EF_UNROLLED for (int j = 0; j < radix; ++j) {
        Phasor<V> z = j == 0 || group == 0 ? y[j] : y[j] * twiddles[j];
        int64_t at = (group * radix + j) * run + lane;
        if constexpr (kWidth > 1) {
          store(z.re, to.re + at), store(z.im, to.im + at);
        } else {
          to.re[at] = z.re, to.im[at] = z.im;
        }
      }
    }
  }
}

template <class R, class V = Pack<R>>
void any_pass(const Pass<R>& pass) {
  if constexpr (!std::is_same_v<R, V>) {
    if (pass.run < kLanes<R>) return any_pass<R, R>(pass);
  }
  if (pass.radix == 4) return run_pass<R, V, 4>(pass);
  if (pass.radix == 2) return run_pass<R, V, 2>(pass);
  if (pass.radix == 3) return run_pass<R, V, 3>(pass);
  if (pass.radix == 5) return run_pass<R, V, 5>(pass);
  run_pass<R, V, 0>(pass);
}

void add_butterflies(ButterflyTable& table) {
  table = {{kLanes<float>, any_pass<float>}, {kLanes<double>, any_pass<double>}};
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(ButterflyTable, add_butterflies)

template <class R>
const Butterflies<R>& butterflies() {
  return std::get<Butterflies<R>>(loop_table());
}
template const Butterflies<float>& butterflies();
template const Butterflies<double>& butterflies();

}  // namespace ef::loops
#endif
