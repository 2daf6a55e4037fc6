// Comparisons, boolean algebra and selection.
#include "ops/defs/elementwise.h"

namespace ef {
namespace {

struct Comparison : Mapped {
  Comparison(Formula formula, DTypeSet types) : Mapped(formula, kNoGradient), T(this, "T", types) {}

  TypeAttr T;
  Input x{this, "x", T}, y{this, "y", T};
  Output z{this, "z", DType::Bool};

  void contract(Contract& c) const override { c.set(z, c.broadcast({&x, &y})); }
};
EF_OP_AS(Less, Comparison(Formula::Less, kReal));
EF_OP_AS(LessEqual, Comparison(Formula::LessEqual, kReal));
EF_OP_AS(Greater, Comparison(Formula::Greater, kReal));
EF_OP_AS(GreaterEqual, Comparison(Formula::GreaterEqual, kReal));

// Whether every pair of shapes that fit these two can broadcast.
bool surely_broadcast(const Dims& a, const Dims& b) {
  if (a.rank() == 0 || b.rank() == 0) return true;
  if (!a.ranked() || !b.ranked()) return false;
  for (int64_t i = 1; i <= std::min(a.size(), b.size()); ++i) {
    int64_t ours = a[a.size() - i], theirs = b[b.size() - i];
    if (ours != 1 && theirs != 1 && (ours == kUnknown || theirs == kUnknown)) return false;
  }
  return true;
}

// Without incompatible_shape_error, which is how == and != call it, shapes that cannot broadcast are simply unequal.
struct Equality final : Comparison {
  explicit Equality(Formula formula) : Comparison(formula, kPlain | kString) {}

  Attr<bool> incompatible_shape_error{this, "incompatible_shape_error", true};

  void contract(Contract& c) const override {
    if (c[incompatible_shape_error]) return Comparison::contract(c);
    Dims dims = c[x];
    if (!broadcast_with(dims, c[y])) return c.set_value(z, Tensor::scalar(formula == Formula::NotEqual));
    c.set(z, surely_broadcast(c[x], c[y]) ? dims : Dims::unranked());
  }
  void cpu(Call& k) const override { k.specs[0].value ? k.set(z, k.specs[0].value) : Comparison::cpu(k); }
};
EF_OP_AS(Equal, Equality(Formula::Equal));
EF_OP_AS(NotEqual, Equality(Formula::NotEqual));

// NumPy's isclose in one pass: |x - y| <= atol + rtol * |y|.
struct IsClose final : Comparison {
  IsClose() : Comparison(Formula::IsClose, kInexact) {}

  Input rtol{this, "rtol", T}, atol{this, "atol", T};

  void contract(Contract& c) const override {
    Comparison::contract(c);
    c.require_scalar(rtol);
    c.require_scalar(atol);
  }
};
EF_OP_AS(_IsClose, IsClose);

struct ApproximateEqual final : Comparison {
  ApproximateEqual() : Comparison(Formula::ApproximateEqual, kFloat - kHalves) {}

  Attr<float> tolerance{this, "tolerance", 1e-5f};

  void contract(Contract& c) const override { c.set(z, c.require(y, c[x])); }
  Tensor parameter(const Site& site) const override { return loops::number(site[tolerance], site[T]); }
};
EF_OP(ApproximateEqual);

struct Predicate final : Mapped {
  explicit Predicate(Formula formula) : Mapped(formula, kNoGradient) {}

  TypeAttr T{this, "T", kFloat};
  Input x{this, "x", T};
  Output y{this, "y", DType::Bool};

  void contract(Contract& c) const override { c.set(y, c[x]); }
};
EF_OP_AS(IsNan, Predicate(Formula::IsNan));
EF_OP_AS(IsInf, Predicate(Formula::IsInf));
EF_OP_AS(IsFinite, Predicate(Formula::IsFinite));

struct LogicalNot final : Mapped {
  LogicalNot() : Mapped(Formula::LogicalNot) {}

  Input x{this, "x", DType::Bool};
  Output y{this, "y", DType::Bool};

  void contract(Contract& c) const override { c.set(y, c[x]); }
};
EF_OP(LogicalNot);

struct Connective final : Mapped {
  explicit Connective(Formula formula) : Mapped(formula) {}

  Input x{this, "x", DType::Bool}, y{this, "y", DType::Bool};
  Output z{this, "z", DType::Bool};

  void contract(Contract& c) const override { c.set(z, c.broadcast({&x, &y})); }
};
EF_OP_AS(LogicalAnd, Connective(Formula::LogicalAnd));
EF_OP_AS(LogicalOr, Connective(Formula::LogicalOr));

// The condition chooses between whole tensors, rows or elements. Nothing broadcasts.
struct Select final : Op {
  TypeAttr T{this, "T", kPlain | kString};
  Input condition{this, "condition", DType::Bool}, x{this, "t", T}, y{this, "e", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims dims = c.require(y, c[x]);
    if (c[condition].rank() == 1 && dims.rank() > 1) {
      dims = dims.with(0, c.require(condition, dims.first(1))[0]);
    } else if (c[condition].rank() > 1 || (c[condition].rank() == 1 && dims.ranked())) {
      dims = c.require(condition, dims);
    }
    c.set(output, dims);
  }
  void cpu(Call& k) const override {
    if (k[condition].rank() == 0) return k.set(output, *k[condition].data<bool>() ? k[x] : k[y]);
    Tensor spread = k[condition].view(k[condition].dims() + Dims(k[x].rank() - k[condition].rank(), 1));
    const Tensor* operands[] = {&spread, &k[x], &k[y]};
    loops::broadcast_map(loops::select_map(k[T]), k.out(output), operands);
  }
  void gradient(Grad& g) const override {
    Value dy = g[output], zeros = zeros_like(dy);
    if (g.wants(x)) g.set(x, emit<"Select">({g.saved(condition), dy, zeros}));
    if (g.wants(y)) g.set(y, emit<"Select">({g.saved(condition), zeros, dy}));
  }
};
EF_OP(Select);

struct SelectV2 final : Mapped {
  SelectV2() : Mapped(Formula::Count) {}

  TypeAttr T{this, "T", kPlain | kString};
  Input condition{this, "condition", DType::Bool}, t{this, "t", T}, e{this, "e", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, c.broadcast({&condition, &t, &e})); }
  const loops::Map& map(const Site& site) const override { return loops::select_map(site[T]); }
  void gradient(Grad& g) const override {
    Value dy = g[output], zero = like(dy, 0);
    g.set_broadcast(t, [&] { return select(g.saved(condition), dy, zero); });
    g.set_broadcast(e, [&] { return select(g.saved(condition), zero, dy); });
  }
};
EF_OP(SelectV2);

}  // namespace
}  // namespace ef
