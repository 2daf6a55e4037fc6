// The shared parts of element-wise ops.
#pragma once

#include "loops/elementwise.h"
#include "ops/grad.h"

namespace ef {

using loops::Formula;

// Applies a formula to all of the op's inputs.
void map_inputs(Call& k, Formula formula, const Output& output);
// The same, with an attribute as one more operand.
void map_inputs(Call& k, Formula formula, const Output& output, float parameter);

// Raises if an integer divisor holds a zero.
void check_divisor(const Site& site, const Input& divisor);

struct UnaryNames {
  std::string_view x = "x", y = "y";
};

struct Unary : Op {
  // The gradient of x, from that of y. Null if the result is a constant as far as gradients go.
  using Derivative = Value (*)(const Value& dy, const Value& x, const Value& y);

  Unary(Formula formula, DTypeSet types, Derivative derivative, UnaryNames names = {})
      : Op(derivative ? 0u : kNoGradient),
        formula(formula),
        derivative(derivative),
        T(this, "T", types),
        x(this, names.x, T),
        y(this, names.y, T) {}

  void contract(Contract& c) const override { c.set(y, c[x]); }
  void cpu(Call& k) const override { map_inputs(k, formula, y); }
  void gradient(Grad& g) const override { g.set(x, derivative(g[y], g.saved(x), g.saved(y))); }

  Formula formula;
  Derivative derivative;
  TypeAttr T;
  Input x;
  Output y;
};

struct BinaryNames {
  std::string_view x = "x", y = "y", z = "z";
};

// Broadcasts x against y.
struct Binary : Op {
  // The gradient of one operand, before it is summed back to that operand's shape.
  using Partial = Value (*)(const Value& dz, const Value& x, const Value& y, const Value& z);

  Binary(Formula formula, DTypeSet types, Partial by_x, Partial by_y, BinaryNames names = {})
      : Op(by_x ? 0u : kNoGradient),
        formula(formula),
        by_x(by_x),
        by_y(by_y),
        T(this, "T", types),
        x(this, names.x, T),
        y(this, names.y, T),
        z(this, names.z, T) {}

  void contract(Contract& c) const override { c.set(z, c.broadcast({&x, &y})); }
  void cpu(Call& k) const override { map_inputs(k, formula, z); }
  void gradient(Grad& g) const override;

  Formula formula;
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
