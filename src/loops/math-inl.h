// Elementary functions on Packs, within a few ulp of libm over the whole range, NaN, infinities and signed zeros
// included. Highway's own are silently wrong outside a narrow domain.
#if defined(EF_LOOPS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_LOOPS_MATH_INL_H
#undef EF_LOOPS_MATH_INL_H
#else
#define EF_LOOPS_MATH_INL_H
#endif

#include <array>
#include <numbers>

#include "loops/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

template <class T>
struct Format {
  static constexpr bool kSingle = sizeof(T) == 4;
  static constexpr int kMantissaBits = kSingle ? 23 : 52, kBias = kSingle ? 127 : 1023;
  // Adding this rounds to an integer, and leaves that integer in the low bits.
  static constexpr double kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;
  // ln 2 in two parts. The first is short enough that its product with any exponent is exact.
  static constexpr double kLn2High = kSingle ? 0x1.62e4p-1 : 0x1.62e42fefp-1;
  static constexpr double kLn2Low = kSingle ? 0x1.7f7d1cf79abcap-20 : 0x1.473de6af278edp-34;
  static constexpr double kExpLimit = kSingle ? 110 : 760;  // beyond it, e^x is zero or infinite
};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// The Taylor coefficients sign^i / (first + i * step)!.
template <int kTerms>
consteval std::array<double, kTerms> inverse_factorials(int first, int step, double sign) {
  std::array<double, kTerms> terms{};
  double value = 1;
  for (int n = 1, i = 0; i < kTerms; ++i, value *= sign) {
    for (; n <= first + i * step; ++n) value /= n;
    terms[i] = value;
  }
  return terms;
}

template <class T, size_t kTerms>
HWY_INLINE Pack<T> polynomial(Pack<T> x, const std::array<double, kTerms>& coefficients) {
  Pack<T> sum(coefficients[kTerms - 1]);
#pragma GCC unroll 32
  for (size_t i = 2; i <= kTerms; ++i) sum = mul_add(sum, x, Pack<T>(coefficients[kTerms - i]));
  return sum;
}

// Calls a libm function on each lane.
template <class T, class Function>
HWY_INLINE Pack<T> each_lane(Pack<T> x, Function function) {
  T lanes[kLanes<T>];
  store(x, lanes);
  for (T& lane : lanes) lane = function(lane);
  return load(lanes);
}

// Replaces the lanes that are `rare` by what a libm function gives.
template <class T>
HWY_INLINE Pack<T> with_rare_lanes(Pack<T> result, PackMask<T> rare, T (*function)(T, T), Pack<T> x, Pack<T> y) {
  if (!any(rare)) return result;
  T xs[kLanes<T>], ys[kLanes<T>];
  store(x, xs);
  store(y, ys);
  for (int64_t i = 0; i < kLanes<T>; ++i) xs[i] = function(xs[i], ys[i]);
  return select(rare, load(xs), result);
}

// Keeps NaN, which Highway's Min and Max do not.
template <class T>
HWY_INLINE Pack<T> clamped(Pack<T> x, double low, double high) {
  using V = Pack<T>;
  return select(x < V(low), V(low), select(x > V(high), V(high), x));
}

// 2^n for an integer n within the normal exponents.
template <class T>
HWY_INLINE Pack<T> power_of_two(Pack<T> n) {
  using F = Format<T>;
  return Pack<T>::from_bits(hn::ShiftLeft<F::kMantissaBits>((n + Pack<T>(F::kRounder + F::kBias)).bits()));
}

// x * 2^n. Scaling in two steps reaches the subnormals and infinity.
template <class T>
HWY_INLINE Pack<T> times_power_of_two(Pack<T> x, Pack<T> n) {
  Pack<T> half = floor(n * Pack<T>(0.5));
  return x * power_of_two(half) * power_of_two(n - half);
}

// Splits e^x into 2^n * (1 + q), and returns q.
template <class T>
HWY_INLINE Pack<T> split_exp(Pack<T> x, Pack<T>& n) {
  using V = Pack<T>;
  using F = Format<T>;
  static constexpr auto kTaylor = inverse_factorials<(F::kSingle ? 6 : 12)>(2, 1, 1);
  n = mul_add(x, V(std::numbers::log2e), V(F::kRounder)) - V(F::kRounder);
  V r = mul_add(n, V(-F::kLn2Low), mul_add(n, V(-F::kLn2High), x));
  return mul_add(polynomial(r, kTaylor), r * r, r);
}

template <class T>
HWY_INLINE Pack<T> exp(Pack<T> x) {
  using V = Pack<T>;
  V n, q = split_exp(clamped(x, -Format<T>::kExpLimit, Format<T>::kExpLimit), n);
  return times_power_of_two(q + V(1), n);
}

template <class T>
HWY_INLINE Pack<T> expm1(Pack<T> x) {
  using V = Pack<T>;
  constexpr double kNegligibleOne = 40;
  V n, q = split_exp(clamped(x, -kNegligibleOne, kNegligibleOne), n), scale = power_of_two(n);
  V result = select(x == V(0), x, mul_add(q, scale, scale - V(1)));
  auto large = x > V(kNegligibleOne);
  return any(large) ? select(large, exp(x), result) : result;
}

// The coefficients of 2 atanh(s), from the power `first` on.
template <int kTerms>
consteval std::array<double, kTerms> atanh_series(int first) {
  std::array<double, kTerms> terms{};
  for (int i = 0; i < kTerms; ++i) terms[i] = 2.0 / (first + 2 * i);
  return terms;
}

// Splits a positive, normal, finite x into 2^n * m, with m between sqrt(1/2) and sqrt(2), and returns m.
template <class T>
HWY_INLINE Pack<T> split_binary(Pack<T> x, Pack<T>& n) {
  using V = Pack<T>;
  using F = Format<T>;
  auto one = V(1).bits();
  auto biased = hn::ShiftRight<F::kMantissaBits>(hn::Add(x.bits(), hn::Sub(one, V(std::numbers::sqrt2 / 2).bits())));
  n = V::from_bits(hn::Or(biased, V(F::kRounder).bits())) - V(F::kRounder + F::kBias);
  return V::from_bits(hn::Add(hn::Sub(x.bits(), hn::ShiftLeft<F::kMantissaBits>(biased)), one));
}

// The logarithm of a positive, normal, finite x * 2^shift.
template <class T>
HWY_INLINE Pack<T> log_of_normal(Pack<T> x, Pack<T> shift = Pack<T>(0)) {
  using V = Pack<T>;
  using F = Format<T>;
  static constexpr auto kAtanhSeries = atanh_series<(F::kSingle ? 4 : 10)>(3);
  V n, m = split_binary(x, n);
  n = n + shift;
  V f = m - V(1), s = f / (f + V(2)), z = s * s;
  V log_m = mul_add(s, mul_add(z, polynomial(z, kAtanhSeries), -f), f);
  return mul_add(n, V(F::kLn2High), mul_add(n, V(F::kLn2Low), log_m));
}

template <class T>
HWY_INLINE Pack<T> log(Pack<T> x) {
  using V = Pack<T>;
  auto tiny = x < V(std::numeric_limits<T>::min());
  if (!any(tiny | !(x < V(kInfinity)))) return log_of_normal(x);
  V result = log_of_normal(select(tiny, x * V(0x1p60), x), select(tiny, V(-60), V(0)));
  result = select(x < V(kInfinity), result, x);
  return select(x == V(0), V(-kInfinity), select(x < V(0), V(kNaN), result));
}

template <class T>
HWY_INLINE Pack<T> log1p(Pack<T> x) {
  using V = Pack<T>;
  V sum = x + V(1), lost = x - (sum - V(1));
  V correction = select((sum > V(0)) & (sum < V(kInfinity)), lost / sum, V(0));
  return select(sum == V(1), x, log(sum) + correction);
}

template <class T>
HWY_INLINE Pack<T> tanh(Pack<T> x) {
  using V = Pack<T>;
  V e = expm1(clamped(abs(x + x), 0, 40));
  return copysign(e / (e + V(2)), x);
}

template <class T>
struct SineCosine {
  static constexpr double kLimit = Format<T>::kSingle ? 0x1p13 : 0x1p23;  // beyond it the reduction is not exact
  Pack<T> sine, cosine;
};

template <class T>
HWY_INLINE SineCosine<T> sine_cosine(Pack<T> x) {
  using V = Pack<T>;
  using F = Format<T>;
  // pi/2 in parts short enough that their products with the quadrant count are exact.
  static constexpr std::array<double, 4> kQuarterTurn =
      F::kSingle ? std::array{0x1.92p0, 0x1.fb4p-12, 0x1.444p-24, 0x1.68c234p-39}
                 : std::array{0x1.921fb548p0, -0x1.de973dc8p-31, -0x1.9d9cceb8p-62, -0x1.1fc8f8cbb5bf7p-93};
  static constexpr auto kSine = inverse_factorials<(F::kSingle ? 4 : 8)>(3, 2, -1);
  static constexpr auto kCosine = inverse_factorials<(F::kSingle ? 5 : 9)>(2, 2, -1);
  V rounded = mul_add(x, V(2 * std::numbers::inv_pi), V(F::kRounder)), quadrants = rounded - V(F::kRounder), r = x;
  for (double part : kQuarterTurn) r = mul_add(quadrants, V(-part), r);
  V z = r * r, sine = mul_add(-z * r, polynomial(z, kSine), r), cosine = mul_add(-z, polynomial(z, kCosine), V(1));

  // The low two bits of the quadrant count swap and negate the pair.
  constexpr int kBits = 8 * sizeof(T);
  auto low = hn::ShiftLeft<kBits - 1>(rounded.bits());
  auto high = hn::And(hn::ShiftLeft<kBits - 2>(rounded.bits()), V(-0.0).bits());
  auto odd = V::from_bits(hn::Or(low, V(1).bits())) < V(0);
  return {V::from_bits(hn::Xor(select(odd, cosine, sine).bits(), high)),
          V::from_bits(hn::Xor(select(odd, sine, cosine).bits(), hn::Xor(high, low)))};
}

template <class T>
HWY_INLINE Pack<T> sin(Pack<T> x) {
  Pack<T> result = select(x == Pack<T>(0), x, sine_cosine(x).sine);
  auto far = abs(x) > Pack<T>(SineCosine<T>::kLimit);
  return any(far) ? select(far, each_lane(x, static_cast<T (*)(T)>(std::sin)), result) : result;
}

template <class T>
HWY_INLINE Pack<T> cos(Pack<T> x) {
  Pack<T> result = sine_cosine(x).cosine;
  auto far = abs(x) > Pack<T>(SineCosine<T>::kLimit);
  return any(far) ? select(far, each_lane(x, static_cast<T (*)(T)>(std::cos)), result) : result;
}

template <class T>
HWY_INLINE Pack<T> fmod(Pack<T> x, Pack<T> y) {
  using V = Pack<T>;
  V size = abs(x), step = abs(y), steps = floor(size / step);
  // A fused multiply-add gives the remainder exactly, once a quotient that was rounded up has been taken down.
  steps = select(mul_add(-steps, step, size) < V(0), steps - V(1), steps);
  auto exact = (steps < V(Format<T>::kRounder)) & (step < V(kInfinity));
  if constexpr (!HWY_NATIVE_FMA) exact = exact & (size < step);
  return with_rare_lanes<T>(copysign(mul_add(-steps, step, size), x), !exact, std::fmod, x, y);
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
