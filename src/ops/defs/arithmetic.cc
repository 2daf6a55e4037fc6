// Functions of two numbers, which broadcast.
#include <algorithm>

#include "core/scalar.h"
#include "ops/defs/elementwise.h"
#include "ops/defs/list.h"

namespace ef {
namespace {

constexpr Binary::Partial kSame = EF_DZ { return dz; };

EF_OP_AS(Add, Binary(Formula::Add, kNumeric | kString, kSame, kSame));
EF_OP_AS(AddV2, Binary(Formula::Add, kNumeric, kSame, kSame));
EF_OP_AS(Sub, Binary(Formula::Sub, kNumeric, kSame, EF_DZ { return -dz; }));
EF_OP_AS(Mul, Binary(Formula::Mul, kNumeric, EF_DZ { return dz * conj(y); }, EF_DZ { return dz * conj(x); }));
EF_OP_AS(SquaredDifference,
         Binary(
             Formula::SquaredDifference, kInexact | kIndex, EF_DZ { return (dz + conj(dz)) * (x - y); },
             EF_DZ { return (dz + conj(dz)) * (y - x); }));

// At a tie, x takes the gradient.
EF_OP_AS(Maximum, Binary(
                      Formula::Maximum, kReal, EF_DZ { return select(emit<"GreaterEqual">({x, y}), dz, like(dz, 0)); },
                      EF_DZ { return select(emit<"GreaterEqual">({x, y}), like(dz, 0), dz); }));
EF_OP_AS(Minimum, Binary(
                      Formula::Minimum, kReal, EF_DZ { return select(emit<"LessEqual">({x, y}), dz, like(dz, 0)); },
                      EF_DZ { return select(emit<"LessEqual">({x, y}), like(dz, 0), dz); }));

struct Division final : Binary {
  using Binary::Binary;
  void cpu(Call& k) const override {
    if (k.dims(z).count() > 0) check_divisor(k, y);
    Binary::cpu(k);
  }
};

constexpr Binary::Partial kByDividend = EF_DZ { return dz / conj(y); };
constexpr Binary::Partial kByDivisor = EF_DZ { return -dz * conj(z / y); };

EF_OP_AS(Div, Division(Formula::Div, kNumeric, kByDividend, kByDivisor));
EF_OP_AS(RealDiv, Division(Formula::Div, kNumeric, kByDividend, kByDivisor));
EF_OP_AS(FloorDiv, Division(Formula::FloorDiv, kReal, nullptr, nullptr));
EF_OP_AS(FloorMod, Division(Formula::FloorMod, kReal, kSame, EF_DZ { return -dz * emit<"FloorDiv">({x, y}); }));
EF_OP_AS(DivNoNan, Binary(
                       Formula::DivNoNan, kInexact, EF_DZ { return emit<"DivNoNan">({dz, conj(y)}); },
                       EF_DZ { return -dz * conj(emit<"DivNoNan">({z, y})); }));

// x^0 is flat in x even at 0, so the exponent is kept away from the 0 * inf that y - 1 would give.
Value power_by_base(const Value& dz, const Value& x, const Value& y, const Value&) {
  Value lower = select(emit<"Equal">({y, like(y, 0)}), like(y, 0), y - like(y, 1));
  return dz * conj(y * emit<"Pow">({x, lower}));
}

Value power_by_exponent(const Value& dz, const Value& x, const Value&, const Value& z) {
  Value zero = like(x, 0), has_log = kComplex.has(x.dtype()) ? emit<"NotEqual">({x, zero}) : emit<"Greater">({x, zero});
  return dz * conj(z * emit<"Log">({select(has_log, x, like(x, 1))}));
}

struct Pow final : Binary {
  Pow() : Binary(Formula::Pow, kInexact | kSigned, power_by_base, power_by_exponent) {}

  void cpu(Call& k) const override {
    if (kSigned.has(k[T]) && k.dims(z).count() > 0) check_exponents(k);
    bool squares = k[y].rank() == 0 && kReal.has(k[T]) && *loops::cast(k[y], DType::Float64).data<double>() == 2;
    if (!squares) return Binary::cpu(k);
    loops::broadcast_map(loops::map_of(Formula::Square, k[T]), k.out(z), k.inputs.first(1));
  }

  void check_exponents(const Call& k) const {
    dispatch<kSigned>(k[T], [&]<class Int>() {
      if (std::ranges::min(std::span(k[y].data<Int>(), k[y].size())) >= 0) return;
      k.fail(y, "holds a negative number: Integers to negative integer powers are not allowed");
    });
  }
};
EF_OP(Pow);

struct AddN final : Op {
  Count N{this, "N", 1};
  TypeAttr T{this, "T", kNumeric | kVariant};
  InputList terms{this, "inputs", T, N};
  Output sum{this, "sum", T};

  void contract(Contract& c) const override {
    Dims dims = c[terms];
    for (int64_t i = 1; i < c.count(terms); ++i) dims = c.require(terms, dims, i);
    c.set(sum, dims).contents = c[T] == DType::Variant ? c.input(terms).contents() : Tensor();
  }
  void cpu(Call& k) const override {
    if (k[T] == DType::Variant) return k.set(sum, add_lists(k.inputs));
    if (k.inputs.size() == 1) return k.set(sum, k[terms]);
    Tensor total = loops::evaluate(Formula::Add, {loops::widen(*k.inputs[0]), loops::widen(*k.inputs[1])});
    for (const Tensor* term : k.inputs.subspan(2)) {
      Tensor wide = loops::widen(*term);
      const Tensor* operands[] = {&total, &wide};
      loops::broadcast_map(loops::map_of(Formula::Add, total.dtype()), total, operands);
    }
    k.set(sum, loops::cast(total, k[T]));
  }
  void gradient(Grad& g) const override {
    Value dy = g[sum];
    for (int64_t i = 0; i < g.count(terms); ++i) g.set(terms, dy, i);
  }
};
EF_OP(AddN);

}  // namespace
}  // namespace ef
