// The Bessel functions, integrals without a closed form, and the special functions of several numbers.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/maps_special.cc"
#include <hwy/foreach_target.h>

#include <utility>

#include "loops/map-inl.h"
#include "loops/special.h"
#include "loops/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
namespace formulas {

using std::numbers::inv_pi, std::numbers::pi;

// These only call a function for each element, so the baseline target alone compiles them.
using OneByOne = Scalar<HWY_TARGET == HWY_STATIC_TARGET ? kFloat : DTypeSet(), 100>;

template <class V>
inline constexpr double kTolerance = std::numeric_limits<V>::epsilon() / 2;

// clang-format off
struct Igamma : OneByOne { EF_OF V of(V a, V x) { return special::IncompleteGamma<V>::lower(a, x); } };
struct Igammac : OneByOne { EF_OF V of(V a, V x) { return special::IncompleteGamma<V>::upper(a, x); } };
struct IgammaGradA : OneByOne { EF_OF V of(V a, V x) { return special::IncompleteGamma<V>::slope_in_a(a, x); } };
struct Betainc : OneByOne { EF_OF V of(V a, V b, V x) { return special::betainc(a, b, x, kTolerance<V>); } };
struct Zeta : OneByOne { EF_OF V of(V x, V q) { return special::zeta(x, q, kTolerance<V>); } };
struct Polygamma : OneByOne { EF_OF V of(V order, V x) { return special::polygamma(order, x, kTolerance<V>); } };
// clang-format on

// The rest have one fit near zero, and another, in a power of 1 / x, beyond it.
using Fitted = Simd<kFloat, 12>;

// A loop uses its formula twice, so inlining these would double the build for nothing.
#define EF_LONG      \
  template <class V> \
  HWY_NOINLINE static

// factor * e^x, finite wherever the product is.
EF_OF V times_exp(V factor, V x) {
  V root = exp(x * V(0.5));
  return select(x == V(kInfinity), x, root * factor * root);
}

// The power series of a Bessel function of order 0, which is even, or 1, which is odd.
template <int kOrder, class V, class Even, class Odd>
HWY_INLINE V series(V x, const Even& even, const Odd& odd) {
  return kOrder == 0 ? fitted(x * x, even) : x * fitted(x * x, odd);
}

template <int kOrder, class V, class Zeroth, class First>
HWY_INLINE V tail(V inverse, const Zeroth& zeroth, const First& first) {
  return kOrder == 0 ? fitted(inverse, zeroth) : fitted(inverse, first);
}

template <int kOrder, bool kScaled>
struct BesselI : Fitted {
  EF_LONG V of(V x) {
    V size = abs(x), inverse = V(1) / size, near = series<kOrder>(size, fits::kI0, fits::kI1);
    V far = tail<kOrder>(inverse, fits::kI0Tail, fits::kI1Tail) * sqrt(inverse);
    V result = select(size > V(8), kScaled ? far : times_exp(far, size), kScaled ? near * exp(-size) : near);
    return kOrder == 0 ? result : copysign(result, x);
  }
};

template <int kOrder, bool kScaled>
struct BesselK : Fitted {
  EF_LONG V of(V x) {
    V inverse = V(1) / x, first_kind = series<kOrder>(x, fits::kI0, fits::kI1);
    V near = series<kOrder>(x, fits::kK0, fits::kK1) - (log(x) - V(std::numbers::ln2)) * first_kind;
    if (kOrder == 1) near = select(x == V(0), V(kInfinity), inverse - near);
    V far = tail<kOrder>(inverse, fits::kK0Tail, fits::kK1Tail) * sqrt(inverse);
    return select(x > V(2), kScaled ? far : far * exp(-x), kScaled ? near * exp(x) : near);
  }
};

// J, or Y if `second_kind`, for a large positive x, where it is a wave that slowly dies away.
template <int kOrder, class V>
HWY_NOINLINE V bessel_wave(V x, bool second_kind) {
  V inverse = V(1) / x, z = inverse * inverse, sine = sin(x), cosine = cos(x);
  V p = tail<kOrder>(z, fits::kP0, fits::kP1), q = tail<kOrder>(z, fits::kQ0, fits::kQ1) * inverse;
  // The cosine and sine of x - pi/4, times sqrt(2). Order 1 lags by a quarter turn, and so does the second kind.
  V along = sine + cosine, across = sine - cosine;
  for (int lag = 0; lag < kOrder + second_kind; ++lag) across = -std::exchange(along, across);
  return select(x == V(kInfinity), V(0), (p * along - q * across) * sqrt(inverse * V(inv_pi)));
}

template <int kOrder>
struct BesselJ : Fitted {
  EF_LONG V of(V x) {
    V far = bessel_wave<kOrder>(abs(x), false);
    return select(abs(x) > V(5), kOrder == 0 ? far : far * copysign(V(1), x), series<kOrder>(x, fits::kJ0, fits::kJ1));
  }
};

template <int kOrder>
struct BesselY : Fitted {
  EF_LONG V of(V x) {
    V first_kind = series<kOrder>(x, fits::kJ0, fits::kJ1);
    V near = (log(x) - V(std::numbers::ln2)) * first_kind - series<kOrder>(x, fits::kY0, fits::kY1);
    if (kOrder == 1) near = select(x == V(0), V(-kInfinity), near - V(1) / x);
    return select(x > V(5), bessel_wave<kOrder>(x, true), near * V(2 * inv_pi));
  }
};

using BesselI0 = BesselI<0, false>;
using BesselI1 = BesselI<1, false>;
using BesselI0e = BesselI<0, true>;
using BesselI1e = BesselI<1, true>;
using BesselK0 = BesselK<0, false>;
using BesselK1 = BesselK<1, false>;
using BesselK0e = BesselK<0, true>;
using BesselK1e = BesselK<1, true>;
using BesselJ0 = BesselJ<0>;
using BesselJ1 = BesselJ<1>;
using BesselY0 = BesselY<0>;
using BesselY1 = BesselY<1>;

struct Dawsn : Fitted {
  EF_LONG V of(V x) {
    V z = x * x, inverse = V(1) / x;
    V far = select(z > V(16), fitted(inverse * inverse, fits::kDawsonTail), fitted(abs(x), fits::kDawsonMiddle));
    return select(z > V(4), inverse * far, x * exp(-z) * fitted(z, fits::kDawson));
  }
};

struct Expint : Fitted {
  EF_LONG V of(V x) {
    V inverse = V(1) / x, near = mul_add(x, fitted(x, fits::kExpint), log(x) + V(std::numbers::egamma));
    V far = select(x > V(16), fitted(inverse, fits::kExpintTail), fitted(inverse, fits::kExpintMiddle));
    return select(x > V(4), times_exp(inverse * far, x), near);
  }
};

template <bool kSine>
struct Fresnel : Fitted {
  EF_LONG V of(V x) {
    V size = clamped(abs(x), 0, 0x1p56), inverse = V(1) / size, u = inverse * inverse, z = size * size;
    V near = kSine ? size * z * fitted(z * z, fits::kFresnelSin) : size * fitted(z * z, fits::kFresnelCos);
    V f = inverse * fitted(u * u, fits::kFresnelF), g = inverse * u * fitted(u * u, fits::kFresnelG);
    auto square = exact_product(size, size);
    auto phase = sine_cosine((within_a_turn(square.high) + within_a_turn(square.low)) * V(pi / 2));
    V wave = kSine ? f * phase.cosine + g * phase.sine : g * phase.cosine - f * phase.sine;
    return copysign(select(size > V(2), V(0.5) - wave, near), x);
  }
  EF_OF V within_a_turn(V quarter_turns) { return quarter_turns - V(4) * rint(quarter_turns * V(0.25)); }
};
using FresnelCos = Fresnel<false>;
using FresnelSin = Fresnel<true>;

// Li2(1 - x). Its series is in log(x), so x is first inverted if above 2, and then reflected if below a half.
struct Spence : Fitted {
  EF_LONG V of(V x) {
    auto inverted = x > V(2), reflected = inverted | (x < V(0.5));
    V logarithm = select(inverted, -log(x), log(x));
    V u = V(0) - select(reflected, log1p(-select(inverted, V(1) / x, x)), logarithm);
    V result = mul_add(u * u, mul_add(u, fitted(u * u, fits::kDilogarithm), V(-0.25)), u);
    result = select(reflected, V(pi * pi / 6) + select(u == V(0), u, logarithm * u) - result, result);
    return select(inverted, logarithm * logarithm * V(-0.5) - result, result);
  }
};

#undef EF_LONG

}  // namespace formulas

void add_special(MapTable& table) { EF_SPECIAL_FORMULAS(EF_ADD_MAPS) }

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {
HWY_EXPORT(add_special);
void add_special_maps(MapTable& table) { EF_FILL_TABLE(add_special, table); }
}  // namespace ef::loops
#endif
