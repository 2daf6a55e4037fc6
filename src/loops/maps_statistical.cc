// The error function, its inverses, and the logarithm of the gamma function with its derivative.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/maps_statistical.cc"
#include <hwy/foreach_target.h>

#include "loops/map-inl.h"
#include "loops/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
namespace formulas {

EF_OF V small_erf(V x) { return mul_add(x, fitted(x * x, fits::kErf), x); }

struct Erf : Simd<kFloat, 6> {
  EF_OF V of(V x) {
    V size = select(abs(x) > V(6), V(6), abs(x)), result = small_erf(size);
    auto tail = size > V(1);
    if constexpr (std::is_same_v<V, Pack<float>>) {  // a float's tail is short enough to fit directly
      result = select(size > V(3.92), V(1), select(tail, V(1) - fitted(size, fits::kErfcNear), result));
    } else if (any(tail)) {
      V n, q = split_exp(fitted(size, fits::kErfTail) - size * size, n);
      result = select(tail, V(1) - (q + V(1)) * power_of_two(n), result);
    }
    return copysign(result, x);
  }
};

struct Erfc : Simd<kFloat, 8> {
  EF_OF V of(V x) {
    V size = clamped(abs(x), 0, 28);
    V factor = fitted((size - V(3)) / (size + V(3)), fits::kErfc) / (size + V(0.5));
    V result = select(size < V(0.5), V(1) - small_erf(size), exp_of_doubled(exact_product(size, -size), factor));
    return select(x < V(0), V(2) - result, result);
  }
};

// erfinv(x). The caller gives 1 - x^2, which it knows more exactly than x tells.
EF_OF V inverse_erf(V x, V complement) {
  V w = -log(complement), ratio = fitted(w, fits::kErfinv);
  auto tail = w > V(6.25), far = w > V(25);
  if (any(tail)) ratio = select(tail, fitted(sqrt(w), fits::kErfinvTail), ratio);
  if (any(far)) ratio = select(far, select(w < V(kInfinity), sqrt(w) * fitted(log(w), fits::kErfinvFarTail), w), ratio);
  return x * ratio;
}

struct Erfinv : Simd<kFloat, 8> {
  EF_OF V of(V x) { return inverse_erf(x, (V(1) - x) * (V(1) + x)); }
};

struct Ndtri : Simd<kFloat, 8> {
  EF_OF V of(V p) { return V(std::numbers::sqrt2) * inverse_erf(p + p - V(1), V(4) * p * (V(1) - p)); }
};

// Both gamma functions have a fit from 1 to 3, which smaller numbers reach by one step of the recurrence.
struct Lgamma : Simd<kFloat, 10> {
  EF_OF V of(V x) {
    constexpr double kStirlingOffset = 0.41893853320467274178;  // (log(2 pi) - 1) / 2
    auto small = x < V(1), negative = x < V(0);
    V logarithm = log(x), inverse = V(1) / x;
    V near = (x - V(1)) * select(small, x, x - V(2)) * fitted(select(small, x + V(1), x), fits::kLgamma);
    V far = mul_add(inverse, fitted(inverse * inverse, fits::kStirling), V(kStirlingOffset));
    V result =
        select(x < V(3), select(small, near - logarithm, near + V(0)), mul_add(x - V(0.5), logarithm - V(1), far));
    if (!any(negative)) return result;
    int sign;
    return select(negative, each_lane(x, [&](double lane) { return lgamma_r(lane, &sign); }), result);
  }
};

struct Digamma : Simd<kFloat, 10> {
  template <class T>
  HWY_INLINE static Pack<T> of_positive(Pack<T> x) {
    using V = Pack<T>;
    constexpr T kRoot = 1.4616321449683622;
    constexpr double kRootLow = 1.4616321449683622 - kRoot + 9.549995429965697e-17;
    auto small = x < V(1);
    V inverse = V(1) / x, z = inverse * inverse, shifted = select(small, x + V(1), x);
    V near = (shifted - V(kRoot) - V(kRootLow)) * fitted(shifted, fits::kDigamma);
    V far = log(x) - mul_add(z, fitted(z, fits::kDigammaTail), inverse * V(0.5));
    return select(x < V(3), select(small, near - inverse, near), far);
  }

  EF_OF V of(V x) {
    auto reflected = x <= V(0);
    V result = of_positive(select(reflected, V(1) - x, x));
    if (!any(reflected)) return result;
    const V pi(std::numbers::pi), fraction = x - rint(x);
    auto turn = sine_cosine(pi * fraction);
    return select(reflected, select(fraction == V(0), V(kNaN), result - pi * turn.cosine / turn.sine), result);
  }
};

}  // namespace formulas

void add_statistical(MapTable& table) { EF_STATISTICAL_FORMULAS(EF_ADD_MAPS) }

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {
HWY_EXPORT(add_statistical);
void add_statistical_maps(MapTable& table) { EF_FILL_TABLE(add_statistical, table); }
}  // namespace ef::loops
#endif
