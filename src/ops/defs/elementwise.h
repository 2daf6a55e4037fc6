// The shared parts of element-wise ops.
#pragma once

#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {

using loops::Formula;

// An op whose kernel is one loop over its inputs, which broadcast. Plans run neighbouring ones together.
struct Mapped : Op {
  explicit Mapped(Formula formula, unsigned traits = 0) : Op(traits), formula(formula) {}

  void cpu(Call& k) const override;
  // It takes as many of the inputs as it has operands for.
  virtual const loops::Map& map(const Site& site) const { return loops::map_of(formula, site.inputs[0]->dtype()); }
  // One more operand, made from an attribute.
  virtual Tensor parameter(const Site&) const { return {}; }
  // False where the kernel does more than that loop, such as check the values.
  virtual bool only_maps(const Site&) const { return true; }

  Formula formula;
};

// Raises if an integer divisor holds a zero.
void check_divisor(const Site& site, const Input& divisor);

struct UnaryNames {
  std::string_view x = "x", y = "y";
};

struct Unary : Mapped {
  // The gradient of x, from that of y. Null if the result is a constant as far as gradients go.
  using Derivative = Value (*)(const Value& dy, const Value& x, const Value& y);

  Unary(Formula formula, DTypeSet types, Derivative derivative, UnaryNames names = {})
      : Mapped(formula, derivative ? 0u : kNoGradient),
        derivative(derivative),
        T(this, "T", types),
        x(this, names.x, T),
        y(this, names.y, T) {}

  void contract(Contract& c) const override { c.set(y, c[x]); }
  void gradient(Grad& g) const override { g.set(x, derivative(g[y], g.saved(x), g.saved(y))); }

  Derivative derivative;
  TypeAttr T;
  Input x;
  Output y;
};

struct BinaryNames {
  std::string_view x = "x", y = "y", z = "z";
};

// Broadcasts x against y.
struct Binary : Mapped {
  // The gradient of one operand, before it is summed back to that operand's shape.
  using Partial = Value (*)(const Value& dz, const Value& x, const Value& y, const Value& z);

  Binary(Formula formula, DTypeSet types, Partial by_x, Partial by_y, BinaryNames names = {})
      : Mapped(formula, by_x ? 0u : kNoGradient),
        by_x(by_x),
        by_y(by_y),
        T(this, "T", types),
        x(this, names.x, T),
        y(this, names.y, T),
        z(this, names.z, T) {}

  void contract(Contract& c) const override { c.set(z, c.broadcast({&x, &y})); }
  void gradient(Grad& g) const override;

  Partial by_x, by_y;
  TypeAttr T;
  Input x, y;
  Output z;
};

// The parameter lists of a Derivative and a Partial.
#define EF_DY []([[maybe_unused]] const Value& dy, [[maybe_unused]] const Value& x, [[maybe_unused]] const Value& y)
#define EF_DZ                                                                                            \
  []([[maybe_unused]] const Value& dz, [[maybe_unused]] const Value& x, [[maybe_unused]] const Value& y, \
     [[maybe_unused]] const Value& z)

// A constant of the dtype of `like`.
inline Value like(const Value& like, double number) { return constant(number, like.dtype()); }

}  // namespace ef
