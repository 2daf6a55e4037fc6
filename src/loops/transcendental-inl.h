// The rest of the elementary functions on Packs, held to the same standard as those in math-inl.h.
#if defined(EF_LOOPS_TRANSCENDENTAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_LOOPS_TRANSCENDENTAL_INL_H
#undef EF_LOOPS_TRANSCENDENTAL_INL_H
#else
#define EF_LOOPS_TRANSCENDENTAL_INL_H
#endif

#include "loops/fits.h"
#include "loops/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

template <class T, size_t kShort, size_t kLong>
HWY_INLINE Pack<T> fitted(Pack<T> x, const fits::Fit<kShort, kLong>& fit) {
  if (fit.centre != 0) x = x - Pack<T>(fit.centre);
  if constexpr (Format<T>::kSingle) {
    return polynomial(x, fit.for_float);
  } else {
    return polynomial(x, fit.for_double);
  }
}

template <class T>
HWY_INLINE PackMask<T> has_sign_bit(Pack<T> x) {
  return copysign(Pack<T>(1), x) < Pack<T>(0);
}

// A number held to twice the precision, as a sum.
template <class T>
struct Doubled {
  Pack<T> high, low;
};

// `large` is zero, or has at least the exponent of `small`.
template <class T>
HWY_INLINE Doubled<T> exact_sum(Pack<T> large, Pack<T> small) {
  Pack<T> sum = large + small;
  return {sum, small - (sum - large)};
}

template <class T>
HWY_INLINE Doubled<T> exact_product(Pack<T> a, Pack<T> b) {
  Pack<T> product = a * b;
#if HWY_NATIVE_FMA
  return {product, mul_add(a, b, -product)};
#else
  // Dekker's method: the products of halves are exact.
  const Pack<T> splitter(Format<T>::kSingle ? 0x1p12 + 1 : 0x1p27 + 1);
  Pack<T> a_high = a * splitter - (a * splitter - a), b_high = b * splitter - (b * splitter - b);
  Pack<T> a_low = a - a_high, b_low = b - b_high;
  return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
#endif
}

// The logarithm of a positive, normal, finite x, as 2 atanh(s) = 2s + 2s^3/3 + ... The first two terms are doubled.
template <class T>
HWY_INLINE Doubled<T> doubled_log(Pack<T> x) {
  using V = Pack<T>;
  using F = Format<T>;
  static constexpr auto kRest = atanh_series<(F::kSingle ? 5 : 11)>(5);
  constexpr T kTwoThirds = T{2} / 3;
  constexpr double kTwoThirdsLow = F::kSingle ? -0x1p-24 / 3 : 0x1p-53 / 3;
  V n, m = split_binary(x, n), f = m - V(1);
  Doubled<T> divisor = exact_sum(V(1), m);
  V inverse = V(1) / divisor.high, s = f * inverse;
  Doubled<T> back = exact_product(s, divisor.high), z = exact_product(s, s), cube = exact_product(z.high, s);
  V s_low = mul_add(-s, divisor.low, f - back.high - back.low) * inverse;
  Doubled<T> second = exact_product(cube.high, V(kTwoThirds)), head = exact_sum(s + s, second.high);
  V low = mul_add(mul_add(z.low, s, cube.low), V(kTwoThirds), mul_add(cube.high, V(kTwoThirdsLow), second.low));
  low = mul_add(s_low + s_low, mul_add(z.high, z.high, z.high) + V(1), low) + head.low;
  head = exact_sum(head.high, mul_add(cube.high * z.high, polynomial(z.high, kRest), low));
  Doubled<T> whole = exact_sum(n * V(F::kLn2High), head.high);
  return exact_sum(whole.high, mul_add(n, V(F::kLn2Low), whole.low + head.low));
}

// factor * e^x. It is so nearly exact before its last rounding that powers such as 10^3 come out whole.
template <class T>
HWY_INLINE Pack<T> exp_of_doubled(Doubled<T> x, Pack<T> factor = Pack<T>(1)) {
  using V = Pack<T>;
  using F = Format<T>;
  static constexpr auto kTaylor = inverse_factorials<(F::kSingle ? 7 : 13)>(2, 1, 1);
  V high = clamped(x.high, -F::kExpLimit, F::kExpLimit), low = select(high == x.high, x.low, V(0));
  V n = mul_add(high, V(std::numbers::log2e), V(F::kRounder)) - V(F::kRounder);
  Doubled<T> r = exact_sum(mul_add(n, V(-F::kLn2High), high), mul_add(n, V(-F::kLn2Low), low));
  Doubled<T> head = exact_sum(V(1), r.high);
  V rest = mul_add(polynomial(r.high, kTaylor), r.high * r.high, mul_add(r.low, head.high, head.low));
  return times_power_of_two((head.high + rest) * factor, n);
}

template <class T>
HWY_INLINE Pack<T> pow(Pack<T> x, Pack<T> y) {
  using V = Pack<T>;
  V size = abs(x);
  Doubled<T> logarithm = doubled_log(size), exponent = exact_product(logarithm.high, y);
  V result = exp_of_doubled<T>({exponent.high, mul_add(logarithm.low, y, exponent.low)});
  auto zero = size == V(0), negative = has_sign_bit(x);
  if (any(zero | negative)) {
    result = select(zero, select(y > V(0), V(0), select(y < V(0), V(kInfinity), V(1))), result);
    auto whole = floor(y) == y, odd = whole & (floor(y * V(0.5)) * V(2) != y);
    result = select(negative & odd, -result, select((x < V(0)) & !whole, V(kNaN), result));
  }
  auto usual = (zero | (size >= V(std::numeric_limits<T>::min()))) & (size < V(kInfinity)) & (abs(y) < V(0x1p100));
  return with_rare_lanes<T>(result, !usual, std::pow, x, y);
}

template <class T>
HWY_INLINE Pack<T> tan(Pack<T> x) {
  SineCosine<T> both = sine_cosine(x);
  Pack<T> result = select(x == Pack<T>(0), x, both.sine / both.cosine);
  auto far = abs(x) > Pack<T>(SineCosine<T>::kLimit);
  return any(far) ? select(far, each_lane(x, static_cast<T (*)(T)>(std::tan)), result) : result;
}

template <class T>
HWY_INLINE Pack<T> atan2(Pack<T> y, Pack<T> x) {
  using V = Pack<T>;
  using std::numbers::pi;
  auto steep = abs(y) > abs(x);
  V rise = select(steep, abs(x), abs(y)), run = select(steep, abs(y), abs(x)), sum = rise + run;
  auto turned = rise > run * V(std::numbers::sqrt2 - 1);  // then the angle is measured from the diagonal
  V t = select(turned, rise - run, rise) / select(turned, sum, select(run == V(0), V(1), run)), z = t * t;
  V angle = mul_add(t * z, fitted(z, fits::kAtan), t) + select(turned, V(pi / 4), V(0));
  angle = select(steep, V(pi / 2) - angle, angle);
  angle = copysign(select(has_sign_bit(x), V(pi) - angle, angle), y);
  auto subnormal = (run < V(std::numeric_limits<T>::min())) & (run > V(0));
  return with_rare_lanes<T>(angle, subnormal | !(sum < V(kInfinity)), std::atan2, y, x);
}

template <class T>
HWY_INLINE Pack<T> atan(Pack<T> x) {
  return atan2(x, Pack<T>(1));
}

// asin(|x|) up to a half. Beyond that, where it turns steep, acos(|x|) / 2.
template <class T>
HWY_INLINE Pack<T> folded_asin(Pack<T> x, PackMask<T> beyond) {
  using V = Pack<T>;
  V z = select(beyond, (V(1) - abs(x)) * V(0.5), x * x), s = select(beyond, sqrt(z), abs(x));
  return mul_add(s * z, fitted(z, fits::kAsin), s);
}

template <class T>
HWY_INLINE Pack<T> asin(Pack<T> x) {
  using V = Pack<T>;
  auto beyond = abs(x) > V(0.5);
  V angle = folded_asin(x, beyond);
  return copysign(select(beyond, mul_add(angle, V(-2), V(std::numbers::pi / 2)), angle), x);
}

template <class T>
HWY_INLINE Pack<T> acos(Pack<T> x) {
  using V = Pack<T>;
  auto beyond = abs(x) > V(0.5);
  V angle = copysign(folded_asin(x, beyond), x);
  return select(beyond, angle + angle + select(x < V(0), V(std::numbers::pi), V(0)), V(std::numbers::pi / 2) - angle);
}

// Where e^-|x| is negligible, replaces `result` by e^|x| / 2, which is finite a little further than e^|x|.
template <class T>
HWY_INLINE Pack<T> with_half_exp(Pack<T> result, Pack<T> x) {
  using V = Pack<T>;
  auto large = abs(x) > V(40);
  return any(large) ? select(large, exp_of_doubled<T>({abs(x), V(0)}, V(0.5)), result) : result;
}

template <class T>
HWY_INLINE Pack<T> sinh(Pack<T> x) {
  using V = Pack<T>;
  V e = expm1(clamped(abs(x), 0, 40));
  return copysign(with_half_exp((e + e / (e + V(1))) * V(0.5), x), x);
}

template <class T>
HWY_INLINE Pack<T> cosh(Pack<T> x) {
  using V = Pack<T>;
  V e = exp(abs(x));
  return with_half_exp(mul_add(e, V(0.5), V(0.5) / e), x);
}

// log(1 + excess), where `excess` is x + sqrt(x^2 +- 1) - 1. For a large x, whose square may overflow, it is log(2x).
template <class T>
HWY_INLINE Pack<T> hyperbolic_angle(Pack<T> x, Pack<T> excess) {
  using V = Pack<T>;
  auto large = x > V(0x1p60);
  return log1p(select(large, x, excess)) + select(large, V(std::numbers::ln2), V(0));
}

template <class T>
HWY_INLINE Pack<T> asinh(Pack<T> x) {
  using V = Pack<T>;
  return copysign(hyperbolic_angle(abs(x), abs(x) + x * x / (V(1) + sqrt(mul_add(x, x, V(1))))), x);
}

template <class T>
HWY_INLINE Pack<T> acosh(Pack<T> x) {
  using V = Pack<T>;
  V t = x - V(1);
  return select(x < V(1), V(kNaN), hyperbolic_angle(x, t + sqrt(mul_add(t, t, t + t))));
}

template <class T>
HWY_INLINE Pack<T> atanh(Pack<T> x) {
  using V = Pack<T>;
  V size = abs(x);
  return copysign(log1p((size + size) / (V(1) - size)) * V(0.5), x);
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
