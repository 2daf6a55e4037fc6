// Functions of one number. For complex numbers, a gradient is dy times the conjugate of the derivative.
#include <bit>
#include <cmath>

#include "ops/defs/elementwise.h"

namespace ef {
namespace {

constexpr DTypeSet kSignedNumeric = kInexact | kSigned;

Value one_minus_square(const Value& x) { return (like(x, 1) - x) * (like(x, 1) + x); }

EF_OP_AS(Abs, Unary(Formula::Abs, kFloat | kSigned, EF_DY { return dy * emit<"Sign">({x}); }));
EF_OP_AS(Neg, Unary(Formula::Neg, kSignedNumeric, EF_DY { return -dy; }));
EF_OP_AS(Sign, Unary(Formula::Sign, kSignedNumeric, EF_DY { return zeros_like(x); }));
EF_OP_AS(Square, Unary(Formula::Square, kNumeric, EF_DY { return dy * conj(x + x); }));
EF_OP_AS(Sqrt, Unary(Formula::Sqrt, kInexact, EF_DY { return emit<"SqrtGrad">({y, dy}); }));
EF_OP_AS(Rsqrt, Unary(Formula::Rsqrt, kInexact, EF_DY { return emit<"RsqrtGrad">({y, dy}); }));
EF_OP_AS(Reciprocal, Unary(Formula::Reciprocal, kInexact, EF_DY { return emit<"ReciprocalGrad">({y, dy}); }));
EF_OP_AS(Inv, Unary(Formula::Reciprocal, kInexact, EF_DY { return emit<"ReciprocalGrad">({y, dy}); }));
EF_OP_AS(Exp, Unary(Formula::Exp, kInexact, EF_DY { return dy * conj(y); }));
EF_OP_AS(Expm1, Unary(Formula::Expm1, kInexact, EF_DY { return dy * conj(emit<"Exp">({x})); }));
EF_OP_AS(Log, Unary(Formula::Log, kInexact, EF_DY { return dy / conj(x); }));
EF_OP_AS(Log1p, Unary(Formula::Log1p, kInexact, EF_DY { return dy / conj(x + like(x, 1)); }));
EF_OP_AS(Sin, Unary(Formula::Sin, kInexact, EF_DY { return dy * conj(emit<"Cos">({x})); }));
EF_OP_AS(Cos, Unary(Formula::Cos, kInexact, EF_DY { return -dy * conj(emit<"Sin">({x})); }));
EF_OP_AS(Tan, Unary(Formula::Tan, kInexact, EF_DY { return dy * conj(like(y, 1) + y * y); }));
EF_OP_AS(Asin, Unary(Formula::Asin, kInexact, EF_DY { return dy / conj(emit<"Sqrt">({one_minus_square(x)})); }));
EF_OP_AS(Acos, Unary(Formula::Acos, kInexact, EF_DY { return -dy / conj(emit<"Sqrt">({one_minus_square(x)})); }));
EF_OP_AS(Atan, Unary(Formula::Atan, kInexact, EF_DY { return dy / conj(like(x, 1) + x * x); }));
EF_OP_AS(Sinh, Unary(Formula::Sinh, kInexact, EF_DY { return dy * conj(emit<"Cosh">({x})); }));
EF_OP_AS(Cosh, Unary(Formula::Cosh, kInexact, EF_DY { return dy * conj(emit<"Sinh">({x})); }));
EF_OP_AS(Asinh, Unary(Formula::Asinh, kInexact, EF_DY { return dy / conj(emit<"Cosh">({y})); }));
EF_OP_AS(Acosh, Unary(Formula::Acosh, kInexact, EF_DY { return dy / conj(emit<"Sinh">({y})); }));
EF_OP_AS(Atanh, Unary(Formula::Atanh, kInexact, EF_DY { return dy / conj(one_minus_square(x)); }));
EF_OP_AS(Floor, Unary(Formula::Floor, kFloat, nullptr));
EF_OP_AS(Ceil, Unary(Formula::Ceil, kFloat, nullptr));
EF_OP_AS(Rint, Unary(Formula::Round, kFloat, nullptr));
EF_OP_AS(Round, Unary(Formula::Round, kFloat | kSigned, nullptr));

struct Conj final : Mapped {
  Conj() : Mapped(Formula::Conj) {}

  TypeAttr T{this, "T", kComplex, DType::Complex64};
  Input input{this, "input", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, c[input]); }
  void gradient(Grad& g) const override { g.set(input, conj(g[output])); }
};
EF_OP(Conj);

constexpr DTypeSet kParts = kFloat - kHalves;

// The attribute Tout repeats what T implies, and must agree with it.
void check_part_type(const Contract& c, const TypeAttr& part, const TypeAttr& whole) {
  if (2 * size_of(c[part]) == size_of(c[whole])) return;
  throw_dtype_error(format("the parts of a {} cannot be {}", c[whole], c[part]));
}

Value complex_of(const Value& real, const Value& imag) {
  return emit<"Complex">({real, imag},
                         {{"Tout", real.dtype() == DType::Float32 ? DType::Complex64 : DType::Complex128}});
}

// A real function of a complex number.
struct ComplexPart final : Mapped {
  ComplexPart(Formula formula, Unary::Derivative derivative, UnaryNames names = {"input", "output"})
      : Mapped(formula), derivative(derivative), x(this, names.x, T), y(this, names.y, Tout) {}

  Unary::Derivative derivative;
  TypeAttr T{this, "T", kComplex, DType::Complex64}, Tout{this, "Tout", kParts, DType::Float32};
  Input x;
  Output y;

  void contract(Contract& c) const override {
    check_part_type(c, Tout, T);
    c.set(y, c[x]);
  }
  bool only_maps(const Site&) const override { return formula != Formula::Atan2; }
  void cpu(Call& k) const override {
    if (only_maps(k)) return Mapped::cpu(k);
    k.set(y,
          loops::evaluate(formula, {loops::evaluate(Formula::Imag, {k[x]}), loops::evaluate(Formula::Real, {k[x]})}));
  }
  void gradient(Grad& g) const override { g.set(x, derivative(g[y], g.saved(x), g.saved(y))); }
};
EF_OP_AS(Real, ComplexPart(Formula::Real, EF_DY { return complex_of(dy, like(dy, 0)); }));
EF_OP_AS(Imag, ComplexPart(Formula::Imag, EF_DY { return complex_of(like(dy, 0), dy); }));
EF_OP_AS(Angle, ComplexPart(Formula::Atan2, EF_DY { return complex_of(like(dy, 0), dy) / conj(x); }));
EF_OP_AS(ComplexAbs, ComplexPart(Formula::ComplexAbs, EF_DY { return cast(dy, x.dtype()) * emit<"Sign">({x}); }, {}));

struct Complex final : Mapped {
  Complex() : Mapped(Formula::Complex) {}

  TypeAttr T{this, "T", kParts, DType::Float32}, Tout{this, "Tout", kComplex, DType::Complex64};
  Input real{this, "real", T}, imag{this, "imag", T};
  Output out{this, "out", Tout};

  void contract(Contract& c) const override {
    check_part_type(c, T, Tout);
    c.set(out, c.broadcast({&real, &imag}));
  }
  void gradient(Grad& g) const override {
    g.set_broadcast(real, [&] { return emit<"Real">({g[out]}, {{"Tout", g[T]}}); });
    g.set_broadcast(imag, [&] { return emit<"Imag">({g[out]}, {{"Tout", g[T]}}); });
  }
};
EF_OP(Complex);

// How many bits follow the point in a float, or in each part of a complex number.
int fraction_bits(DType dtype) {
  if (kHalves.has(dtype)) return dtype == DType::Float16 ? 10 : 7;
  return dtype == DType::Float32 || dtype == DType::Complex64 ? 23 : 52;
}

// Clears the bits that a narrower float has no room for, so that casting to it rounds towards zero.
template <class Float, class Bits>
Tensor cut_to(const Tensor& x, DType narrower) {
  Tensor result = x.copy();
  Bits kept = ~Bits{0} << (fraction_bits(x.dtype()) - fraction_bits(narrower));
  for (Float& value : std::span(result.mutable_data<Float>(), result.bytes() / sizeof(Float))) {
    value = std::isnan(value) ? value : std::bit_cast<Float>(std::bit_cast<Bits>(value) & kept);
  }
  return result;
}

struct Cast final : Mapped {
  Cast() : Mapped(Formula::Count, kRearranges) {}

  TypeAttr SrcT{this, "SrcT", kAny}, DstT{this, "DstT", kAny};
  Input x{this, "x", SrcT};
  Output y{this, "y", DstT};
  Attr<bool> truncate{this, "Truncate", false};

  void contract(Contract& c) const override { c.set_like(y, c.input(x)); }
  const loops::Map& map(const Site& site) const override { return loops::cast_map(site[SrcT], site[DstT]); }
  bool only_maps(const Site& site) const override { return !site[truncate] && site[SrcT] != site[DstT]; }
  void cpu(Call& k) const override {
    DType from = k[SrcT], to = k[DstT];
    bool cuts = k[truncate] && kInexact.has(from) && kInexact.has(to) && fraction_bits(to) < fraction_bits(from);
    if (!cuts) return k.set(y, loops::cast(k[x], to));
    Tensor cut = fraction_bits(from) == 52 ? cut_to<double, uint64_t>(k[x], to)
                                           : cut_to<float, uint32_t>(loops::widen(k[x]), to);
    k.set(y, loops::cast(cut, to));
  }
  void gradient(Grad& g) const override { g.set(x, cast(g[y], g[SrcT])); }
};
EF_OP(Cast);

}  // namespace
}  // namespace ef
