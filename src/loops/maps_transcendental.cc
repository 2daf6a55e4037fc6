// Powers, and the trigonometric and hyperbolic functions. Complex numbers go to libm.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/maps_transcendental.cc"
#include <hwy/foreach_target.h>

#include "loops/map-inl.h"
#include "loops/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
namespace formulas {

using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh, std::cosh, std::sinh, std::tan;

// clang-format off
struct Tan : Simd<kInexact, 6> { EF_OF V of(V x) { return tan(x); } };
struct Asin : Simd<kInexact, 4> { EF_OF V of(V x) { return asin(x); } };
struct Acos : Simd<kInexact, 4> { EF_OF V of(V x) { return acos(x); } };
struct Atan : Simd<kInexact, 5> { EF_OF V of(V x) { return atan(x); } };
struct Atan2 : Simd<kFloat, 5> { EF_OF V of(V y, V x) { return atan2(y, x); } };
struct Sinh : Simd<kInexact, 5> { EF_OF V of(V x) { return sinh(x); } };
struct Cosh : Simd<kInexact, 5> { EF_OF V of(V x) { return cosh(x); } };
struct Asinh : Simd<kInexact, 8> { EF_OF V of(V x) { return asinh(x); } };
struct Acosh : Simd<kInexact, 8> { EF_OF V of(V x) { return acosh(x); } };
struct Atanh : Simd<kInexact, 6> { EF_OF V of(V x) { return atanh(x); } };
struct Xlogy : Simd<kInexact, 4> { EF_OF V of(V x, V y) { return select(x == V(0), V(0), x * log(y)); } };
struct Xlog1py : Simd<kInexact, 5> { EF_OF V of(V x, V y) { return select(x == V(0), V(0), x * Log1p::of(y)); } };
// clang-format on

struct Pow : Simd<kInexact | kSigned, 12> {
  EF_OF V of(V x, V y) {
    if constexpr (std::is_integral_v<V>) {
      V product = 1;
      for (; y > 0; y /= 2, x *= x) product *= y % 2 ? x : 1;
      return product;
    } else if constexpr (is_complex<V>) {
      return y == V(0) ? V(1) : std::pow(x, y);
    } else {
      return pow(x, y);
    }
  }
};

}  // namespace formulas

void add_transcendental(MapTable& table) { EF_TRANSCENDENTAL_FORMULAS(EF_ADD_MAPS) }

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {
HWY_EXPORT(add_transcendental);
void add_transcendental_maps(MapTable& table) { EF_FILL_TABLE(add_transcendental, table); }
}  // namespace ef::loops
#endif
