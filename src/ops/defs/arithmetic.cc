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
  bool only_maps(const Site& site) const override {
    const Tensor& divisor = site.input(y);
    return !kInteger.has(site[T]) || (divisor.concrete() && divisor.size() == 1 && divisor.int_at(0) != 0);
  }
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
EF_OP_AS(TruncateDiv, Division(Formula::TruncateDiv, kReal, nullptr, nullptr));

constexpr Binary::Partial kByModulus = EF_DZ { return -dz * emit<"TruncateDiv">({x, y}); };

EF_OP_AS(Mod, Division(Formula::TruncateMod, kFloat | kIndex, kSame, kByModulus));
EF_OP_AS(TruncateMod, Division(Formula::TruncateMod, kFloat | kIndex, kSame, kByModulus));
EF_OP_AS(MulNoNan, Binary(
                       Formula::MulNoNan, kInexact, EF_DZ { return emit<"MulNoNan">({dz, conj(y)}); },
                       EF_DZ { return emit<"MulNoNan">({conj(x), dz}); }));
EF_OP_AS(DivNoNan, Binary(
                       Formula::DivNoNan, kInexact, EF_DZ { return emit<"DivNoNan">({dz, conj(y)}); },
                       EF_DZ { return -dz * conj(emit<"DivNoNan">({z, y})); }));

// The next three are x * f(y), but 0 at x = 0 whatever f(y) is. Their slope in x is f(y), even at x = 0, unless f(y)
// is not `defined` there. This gives 1 where the slope is f(y), and 0 elsewhere.
Value sloped(const Value& x, const Value& defined) {
  return cast(emit<"LogicalOr">({emit<"NotEqual">({x, like(x, 0)}), defined}), x.dtype());
}

Value has_logarithm(const Value& x) {
  return kComplex.has(x.dtype()) ? emit<"NotEqual">({x, like(x, 0)}) : emit<"Greater">({x, like(x, 0)});
}

EF_OP_AS(Xlogy,
         Binary(
             Formula::Xlogy, kInexact, EF_DZ { return dz * conj(emit<"Xlogy">({sloped(x, has_logarithm(y)), y})); },
             EF_DZ { return dz * conj(emit<"Xdivy">({x, y})); }));
EF_OP_AS(Xlog1py, Binary(
                      Formula::Xlog1py, kInexact,
                      EF_DZ { return dz * conj(emit<"Xlog1py">({sloped(x, has_logarithm(y + like(y, 1))), y})); },
                      EF_DZ { return dz * conj(emit<"Xdivy">({x, y + like(y, 1)})); }));
EF_OP_AS(Xdivy, Binary(
                    Formula::Xdivy, kInexact,
                    EF_DZ { return dz * conj(emit<"Xdivy">({sloped(x, emit<"NotEqual">({y, like(y, 0)})), y})); },
                    EF_DZ { return -dz * conj(emit<"Xdivy">({z, y})); }));

// The first operand, here x, is the ordinate.
EF_OP_AS(Atan2, Binary(
                    Formula::Atan2, kFloat, EF_DZ { return dz * y / (x * x + y * y); },
                    EF_DZ { return -dz * x / (x * x + y * y); }, {"y", "x", "z"}));

// x^0 is flat in x even at 0, so the exponent is kept away from the 0 * inf that y - 1 would give.
Value power_by_base(const Value& dz, const Value& x, const Value& y, const Value&) {
  Value lower = select(emit<"Equal">({y, like(y, 0)}), like(y, 0), y - like(y, 1));
  return dz * conj(y * emit<"Pow">({x, lower}));
}

Value power_by_exponent(const Value& dz, const Value& x, const Value&, const Value& z) {
  return dz * conj(z * emit<"Log">({select(has_logarithm(x), x, like(x, 1))}));
}

struct Pow final : Binary {
  Pow() : Binary(Formula::Pow, kInexact | kSigned, power_by_base, power_by_exponent) {}

  const loops::Map& map(const Site& site) const override {
    const Tensor& power = site.input(y);
    bool squares = power.rank() == 0 && kReal.has(site[T]) && *loops::cast(power, DType::Float64).data<double>() == 2;
    return loops::map_of(squares ? Formula::Square : formula, site[T]);
  }
  bool only_maps(const Site& site) const override {
    return !kSigned.has(site[T]) && (site.input(y).concrete() || site.input(y).rank() > 0);
  }
  void cpu(Call& k) const override {
    if (kSigned.has(k[T]) && k.dims(z).count() > 0) check_exponents(k);
    Binary::cpu(k);
  }

  void check_exponents(const Call& k) const {
    dispatch<kSigned>(k[T], [&]<class Int>() {
      if (std::ranges::min(std::span(k[y].data<Int>(), k[y].size())) >= 0) return;
      k.fail(y, "holds a negative number: Integers to negative integer powers are not allowed");
    });
  }
};
EF_OP(Pow);

// If the limits cross, the lower one wins.
struct ClipByValue final : Mapped {
  ClipByValue() : Mapped(Formula::Clip) {}

  TypeAttr T{this, "T", kNumeric};
  Input t{this, "t", T}, low{this, "clip_value_min", T}, high{this, "clip_value_max", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims dims = c[t];
    for (const Input* limit : {&low, &high}) {
      if (c[*limit].rank() > 0) dims = c.require(*limit, dims);
    }
    c.set(output, dims);
  }
  void gradient(Grad& g) const override {
    Value dy = g[output], zero = like(dy, 0), under = emit<"Minimum">({g.saved(t), g.saved(high)});
    Value raised = emit<"Less">({under, g.saved(low)}), lowered = emit<"Greater">({g.saved(t), g.saved(high)});
    Value rest = select(raised, zero, dy);
    g.set(t, select(lowered, zero, rest));
    g.set_broadcast(low, [&] { return select(raised, dy, zero); });
    g.set_broadcast(high, [&] { return select(lowered, rest, zero); });
  }
};
EF_OP(ClipByValue);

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
