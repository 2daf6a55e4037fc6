// Special functions: the error, gamma, beta, zeta and Bessel functions, and a few integrals.
#include <cmath>
#include <numbers>

#include "ops/defs/elementwise.h"

namespace ef {
namespace {

using std::numbers::pi;

constexpr DTypeSet kFullFloats = kFloat - kHalves;

// factor * exp(rate * x^2)
Value bell(const Value& x, double factor, double rate) {
  return like(x, factor) * emit<"Exp">({like(x, rate) * x * x});
}

EF_OP_AS(Erf, Unary(Formula::Erf, kFloat, EF_DY { return dy * bell(x, 2 / std::sqrt(pi), -1); }));
EF_OP_AS(Erfc, Unary(Formula::Erfc, kFloat, EF_DY { return dy * bell(x, -2 / std::sqrt(pi), -1); }));
EF_OP_AS(Erfinv, Unary(Formula::Erfinv, kFloat, EF_DY { return dy * bell(y, std::sqrt(pi) / 2, 1); }));
EF_OP_AS(Ndtri, Unary(Formula::Ndtri, kFloat, EF_DY { return dy * bell(y, std::sqrt(2 * pi), 0.5); }));

Value trigamma(const Value& x) {
  Value wide = kHalves.has(x.dtype()) ? cast(x, DType::Float32) : x;
  return cast(emit<"Polygamma">({like(wide, 1), wide}), x.dtype());
}

EF_OP_AS(Lgamma, Unary(Formula::Lgamma, kFloat, EF_DY { return dy * emit<"Digamma">({x}); }));
EF_OP_AS(Digamma, Unary(Formula::Digamma, kFloat, EF_DY { return dy * trigamma(x); }));

// As in TensorFlow, the first operand is an order, which has no gradient.
struct OfOrder final : Binary {
  OfOrder(Formula formula, Partial partial, BinaryNames names)
      : Binary(formula, kFullFloats, partial, partial, names) {}

  void gradient(Grad& g) const override {
    g.set_broadcast(y, [&] { return by_y(g[z], g.saved(x), g.saved(y), g.saved(z)); });
  }
};
EF_OP_AS(Polygamma,
         OfOrder(Formula::Polygamma, EF_DZ { return dz * emit<"Polygamma">({x + like(x, 1), y}); }, {"a", "x"}));
EF_OP_AS(Zeta, OfOrder(Formula::Zeta, EF_DZ { return -dz * x * emit<"Zeta">({x + like(x, 1), y}); }, {"x", "q"}));

Value gamma_density(const Value& a, const Value& x) {
  return emit<"Exp">({emit<"Xlogy">({a - like(a, 1), x}) - x - emit<"Lgamma">({a})});
}

EF_OP_AS(Igamma, Binary(
                     Formula::Igamma, kFloat, EF_DZ { return dz * emit<"IgammaGradA">({x, y}); },
                     EF_DZ { return dz * gamma_density(x, y); }, {"a", "x"}));
EF_OP_AS(Igammac, Binary(
                      Formula::Igammac, kFloat, EF_DZ { return -dz * emit<"IgammaGradA">({x, y}); },
                      EF_DZ { return -dz * gamma_density(x, y); }, {"a", "x"}));

struct IgammaGradA final : Mapped {
  IgammaGradA() : Mapped(Formula::IgammaGradA) {}

  TypeAttr T{this, "T", kFloat};
  Input a{this, "a", T}, x{this, "x", T};
  Output z{this, "z", T};

  void contract(Contract& c) const override { c.set(z, c.broadcast({&a, &x})); }
};
EF_OP(IgammaGradA);

// The operands that are not scalars have one shape. Only x has a gradient.
struct Betainc final : Mapped {
  Betainc() : Mapped(Formula::Betainc) {}

  TypeAttr T{this, "T", kFullFloats};
  Input a{this, "a", T}, b{this, "b", T}, x{this, "x", T};
  Output z{this, "z", T};

  void contract(Contract& c) const override {
    Dims dims = Dims::unranked();
    for (const Input* operand : {&a, &b, &x}) {
      if (c[*operand].rank() > 0) dims = c.require(*operand, dims);
    }
    c.set(z, dims.ranked() ? dims : c.broadcast({&a, &b, &x}));
  }
  void gradient(Grad& g) const override {
    g.set_broadcast(x, [&] {
      const Value &p = g.saved(a), &q = g.saved(b), &at = g.saved(x), one = like(at, 1);
      Value log_beta = emit<"Lgamma">({p}) + emit<"Lgamma">({q}) - emit<"Lgamma">({p + q});
      return g[z] * emit<"Exp">({emit<"Xlogy">({p - one, at}) + emit<"Xlog1py">({q - one, -at}) - log_beta});
    });
  }
};
EF_OP(Betainc);

// y / x for a Bessel function of order 1, which tends to a half at 0.
Value over(const Value& y, const Value& x) {
  return select(emit<"Equal">({x, like(x, 0)}), like(x, 0.5), emit<"DivNoNan">({y, x}));
}

Value sign(const Value& x) { return emit<"Sign">({x}); }

EF_OP_AS(BesselI0, Unary(Formula::BesselI0, kFloat, EF_DY { return dy * emit<"BesselI1">({x}); }));
EF_OP_AS(BesselI1, Unary(Formula::BesselI1, kFloat, EF_DY { return dy * (emit<"BesselI0">({x}) - over(y, x)); }));
EF_OP_AS(BesselI0e, Unary(Formula::BesselI0e, kFloat, EF_DY { return dy * (emit<"BesselI1e">({x}) - sign(x) * y); }));
EF_OP_AS(BesselI1e,
         Unary(Formula::BesselI1e, kFloat, EF_DY { return dy * (emit<"BesselI0e">({x}) - sign(x) * y - over(y, x)); }));
EF_OP_AS(BesselK0, Unary(Formula::BesselK0, kFloat, EF_DY { return -dy * emit<"BesselK1">({x}); }));
EF_OP_AS(BesselK1, Unary(Formula::BesselK1, kFloat, EF_DY { return -dy * (emit<"BesselK0">({x}) + y / x); }));
EF_OP_AS(BesselK0e, Unary(Formula::BesselK0e, kFloat, EF_DY { return dy * (y - emit<"BesselK1e">({x})); }));
EF_OP_AS(BesselK1e, Unary(Formula::BesselK1e, kFloat, EF_DY { return dy * (y - y / x - emit<"BesselK0e">({x})); }));
EF_OP_AS(BesselJ0, Unary(Formula::BesselJ0, kFloat, EF_DY { return -dy * emit<"BesselJ1">({x}); }));
EF_OP_AS(BesselJ1, Unary(Formula::BesselJ1, kFloat, EF_DY { return dy * (emit<"BesselJ0">({x}) - over(y, x)); }));
EF_OP_AS(BesselY0, Unary(Formula::BesselY0, kFloat, EF_DY { return -dy * emit<"BesselY1">({x}); }));
EF_OP_AS(BesselY1, Unary(Formula::BesselY1, kFloat, EF_DY { return dy * (emit<"BesselY0">({x}) - y / x); }));

Value spence_slope(const Value& x) {
  Value rest = like(x, 1) - x;
  return select(emit<"Equal">({rest, like(x, 0)}), like(x, -1), emit<"DivNoNan">({emit<"Log">({x}), rest}));
}

EF_OP_AS(Dawsn, Unary(Formula::Dawsn, kFloat, EF_DY { return dy * (like(x, 1) - (x + x) * y); }));
EF_OP_AS(Expint, Unary(Formula::Expint, kFloat, EF_DY { return dy * emit<"Exp">({x}) / x; }));
EF_OP_AS(FresnelCos, Unary(Formula::FresnelCos, kFloat, EF_DY { return dy * emit<"Cos">({like(x, pi / 2) * x * x}); }));
EF_OP_AS(FresnelSin, Unary(Formula::FresnelSin, kFloat, EF_DY { return dy * emit<"Sin">({like(x, pi / 2) * x * x}); }));
EF_OP_AS(Spence, Unary(Formula::Spence, kFloat, EF_DY { return dy * spence_slope(x); }));

}  // namespace
}  // namespace ef
