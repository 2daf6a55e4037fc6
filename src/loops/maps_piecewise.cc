// The less common activations and gradients, and arithmetic with a special case.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/maps_piecewise.cc"
#include <hwy/foreach_target.h>

#include "loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
namespace formulas {

using std::ceil, std::floor;

inline constexpr double kSeluScale = 1.0507009873554804934, kSeluFloor = 1.7580993408473768599;

// clang-format off
struct Elu : Simd<kFloat, 4> { EF_OF V of(V x) { return select(x < V(0), expm1(-abs(x)), x); } };
struct Selu : Simd<kFloat, 4> { EF_OF V of(V x) { return select(x < V(0), V(kSeluFloor), V(kSeluScale)) * Elu::of(x); } };
struct Softsign : Simd<kFloat, 2> {
  EF_OF V of(V x) { return select(abs(x) == V(kInfinity), copysign(V(1), x), x / (V(1) + abs(x))); }
};

struct EluGrad : Simd<kFloat> { EF_OF V of(V dy, V y) { return select(y < V(0), dy * (y + V(1)), dy); } };
struct SeluGrad : Simd<kFloat> { EF_OF V of(V dy, V y) { return dy * select(y < V(0), y + V(kSeluFloor), V(kSeluScale)); } };
struct SoftsignGrad : Simd<kFloat, 2> { EF_OF V of(V dy, V x) { return dy / Square::of(V(1) + abs(x)); } };
struct SoftplusGrad : Simd<kFloat, 4> { EF_OF V of(V dy, V x) { return dy * Sigmoid::of(x); } };

struct MulNoNan : Simd<kInexact> { EF_OF V of(V x, V y) { return select(y == V(0), V(0), times(x, y)); } };
struct Xdivy : Simd<kInexact, 2> { EF_OF V of(V x, V y) { return select(x == V(0), V(0), x / y); } };

// A zero gradient stays zero even where the slope is infinite.
struct SqrtGrad : Simd<kInexact, 2> { EF_OF V of(V y, V dy) { return Xdivy::of(dy, conjugate(y + y)); } };
struct RsqrtGrad : Simd<kInexact> {
  EF_OF V of(V y, V dy) { return select(dy == V(0), V(0), V(-0.5) * (dy * conjugate(y)) * conjugate(y * y)); }
};
struct ReciprocalGrad : Simd<kInexact> { EF_OF V of(V y, V dy) { return MulNoNan::of(-conjugate(y * y), dy); } };

struct TruncateDiv : Simd<kReal, 2> {
  EF_OF V of(V x, V y) {
    V quotient = Div::of(x, y);
    if constexpr (std::is_integral_v<V>) return quotient;
    else return select(quotient < V(0), ceil(quotient), floor(quotient));
  }
};
struct TruncateMod : Simd<kFloat | kIndex, 4> {
  EF_OF V of(V x, V y) { return truncated_remainder(x, y); }
};
struct Clip : Simd<kNumeric> {
  EF_OF V of(V x, V low, V high) {
    if constexpr (is_complex<V>) return {of(x.real(), low.real(), high.real()), of(x.imag(), low.imag(), high.imag())};
    else return Maximum::of(Minimum::of(x, high), low);
  }
};
struct ApproximateEqual : Scalar<kFloat> { EF_OF bool of(V x, V y, V tolerance) { return abs(x - y) <= tolerance; } };
// clang-format on

}  // namespace formulas

void add_piecewise(MapTable& table) { EF_PIECEWISE_FORMULAS(EF_ADD_MAPS) }

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {
HWY_EXPORT(add_piecewise);
void add_piecewise_maps(MapTable& table) { EF_FILL_TABLE(add_piecewise, table); }
}  // namespace ef::loops
#endif
