// Running totals along an axis.
#include "loops/scan.h"

#include <limits>

#include "ops/defs/elementwise.h"

namespace ef {
namespace {

using loops::Scan;

struct Cumulative : Op {
  Cumulative(Scan kind, DTypeSet types) : kind(kind), T(this, "T", types) {}

  Scan kind;
  TypeAttr T, Tidx{this, "Tidx", kIndex, DType::Int32};
  Input x{this, "x", T}, axis{this, "axis", Tidx};
  Output out{this, "out", T};
  Attr<bool> exclusive{this, "exclusive", false}, reverse{this, "reverse", false};

  void contract(Contract& c) const override {
    c.require_rank_at_least(x, c[x], 1);
    if (auto named = c.scalar_int(axis); named && c[x].ranked()) c.axis(axis, *named, c[x].rank());
    c.set(out, c[x]);
  }
  void cpu(Call& k) const override {
    k.set(out, loops::scan(kind, k[x], k.axis(axis, k[axis].int_at(0), k[x].rank()), k[exclusive], k[reverse]));
  }

  // For each element, the total of `terms` over the results that the element is part of.
  Value scan_back(const Op& op, const Grad& g, const Value& terms) const {
    return emit_all(op, {terms, g.saved(axis)}, {{"exclusive", g[exclusive]}, {"reverse", !g[reverse]}})[0];
  }
};

struct Cumsum final : Cumulative {
  Cumsum() : Cumulative(Scan::Sum, kNumeric) {}
  void gradient(Grad& g) const override { g.set(x, scan_back(*this, g, g[out])); }
};
EF_OP(Cumsum);

struct Cumprod final : Cumulative {
  Cumprod() : Cumulative(Scan::Product, kNumeric) {}

  // A factor is divided out of the products, unless it is zero: then they are taken again without it. That is done for
  // the first two zeros of a line, since later ones change neither the first derivative nor the second.
  void gradient(Grad& g) const override {
    const Value dy = g[out], &factors = g.saved(x), zero = like(dy, 0), one = like(dy, 1);
    auto pull_back = [&](const Value& products) { return scan_back(op_for<"Cumsum">(), g, dy * conj(products)); };
    Value is_zero = emit<"Equal">({factors, zero}), flags = cast(is_zero, DType::Int32);
    Value ordinal = flags * emit<"Cumsum">({flags, g.saved(axis)}, {{"reverse", g[reverse]}});
    Value dx = select(is_zero, zero, pull_back(g.saved(out)) / conj(select(is_zero, one, factors)));
    for (int nth : {1, 2}) {
      Value chosen = emit<"Equal">({ordinal, like(ordinal, nth)});
      dx = select(chosen, pull_back(emit_like(*this, g, {select(chosen, one, factors), g.saved(axis)})), dx);
    }
    g.set(x, dx);
  }
};
EF_OP(Cumprod);

struct CumulativeLogsumexp final : Cumulative {
  CumulativeLogsumexp() : Cumulative(Scan::LogSumExp, kFloat) {}

  // dx[i] sums dy[j] * exp(x[i] - y[j]). It is summed as logarithms, so the two signs of dy go separately.
  void gradient(Grad& g) const override {
    const Value dy = g[out], &y = g.saved(out), nothing = like(y, -std::numeric_limits<double>::infinity());
    auto positive_part = [&](const Value& weights) {
      Value counts = emit<"LogicalNot">(
          {emit<"LogicalOr">({emit<"LessEqual">({weights, like(y, 0)}), emit<"Equal">({y, nothing})})});
      Value terms = select(counts, emit<"Log">({select(counts, weights, like(y, 1))}) - y, nothing);
      return emit<"Exp">({g.saved(x) + scan_back(*this, g, terms)});
    };
    g.set(x, positive_part(dy) - positive_part(-dy));
  }
};
EF_OP(CumulativeLogsumexp);

}  // namespace
}  // namespace ef
