// Special functions. They are computed one element at a time, so they are compiled for the baseline target alone.
#include <unsupported/Eigen/SpecialFunctions>

#include "loops/map-inl.h"
#include "loops/special.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {
namespace formulas {

namespace eigen = Eigen::numext;

using Slow = Scalar<kFloat, 100>;

template <class V>
inline constexpr double kTolerance = std::numeric_limits<V>::epsilon() / 2;

struct Polygamma : Slow {
  EF_OF V of(V order, V x) {
    if (order == 0) return eigen::digamma(x);
    if (!(order > 0) || order != std::floor(order)) return static_cast<V>(kNaN);
    double size = std::tgamma(order + 1.0) * special::zeta(order + 1.0, x, kTolerance<V>);
    return static_cast<V>(std::fmod(order, 2) == 1 ? size : -size);
  }
};

// clang-format off
struct Igamma : Slow {
  EF_OF V of(V a, V x) { return x == V(kInfinity) && a > 0 && a < x ? 1 : eigen::igamma(a, x); }
};
struct Igammac : Slow { EF_OF V of(V a, V x) { return eigen::igammac(a, x); } };
struct IgammaGradA : Slow { EF_OF V of(V a, V x) { return eigen::igamma_der_a(a, x); } };
struct Betainc : Slow { EF_OF V of(V a, V b, V x) { return special::betainc(a, b, x, kTolerance<V>); } };
struct Zeta : Slow { EF_OF V of(V x, V q) { return special::zeta(x, q, kTolerance<V>); } };

#define EF_FUNCTION(Name, function) struct Name : Slow { EF_OF V of(V x) { return function(x); } }
EF_FUNCTION(Dawsn, special::dawsn);
EF_FUNCTION(Expint, special::expint);
EF_FUNCTION(FresnelCos, special::fresnel_cos);
EF_FUNCTION(FresnelSin, special::fresnel_sin);
EF_FUNCTION(Spence, special::spence);
EF_FUNCTION(BesselI0, eigen::bessel_i0);
EF_FUNCTION(BesselI0e, eigen::bessel_i0e);
EF_FUNCTION(BesselI1, eigen::bessel_i1);
EF_FUNCTION(BesselI1e, eigen::bessel_i1e);
EF_FUNCTION(BesselJ0, eigen::bessel_j0);
EF_FUNCTION(BesselJ1, eigen::bessel_j1);
EF_FUNCTION(BesselK0, eigen::bessel_k0);
EF_FUNCTION(BesselK0e, eigen::bessel_k0e);
EF_FUNCTION(BesselK1, eigen::bessel_k1);
EF_FUNCTION(BesselK1e, eigen::bessel_k1e);
EF_FUNCTION(BesselY0, eigen::bessel_y0);
EF_FUNCTION(BesselY1, eigen::bessel_y1);
#undef EF_FUNCTION
// clang-format on

}  // namespace formulas

void add_special(MapTable& table) { EF_SPECIAL_FORMULAS(EF_ADD_MAPS) }

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace ef::loops {
void add_special_maps(MapTable& table) { HWY_STATIC_DISPATCH(add_special)(table); }
}  // namespace ef::loops
