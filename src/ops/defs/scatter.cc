// Scatters into variables and tensors. Repeated indices combine in order. Every index is checked before the first
// write, so a failed call leaves a variable as it was.
#include "loops/scatter.h"

#include "ops/defs/elementwise.h"
#include "ops/defs/indexing.h"

namespace ef {
namespace {

using loops::Combine;

constexpr DTypeSet types_for(Combine combine) {
  if (combine == Combine::Assign) return kPlain | kString;
  return combine == Combine::Max || combine == Combine::Min ? kReal : kNumeric;
}

// Rows of the first axis. Scalar updates serve every element.
struct ResourceScatter final : Op {
  explicit ResourceScatter(Combine combine) : combine(combine) {}

  Combine combine;
  TypeAttr dtype{this, "dtype", types_for(combine)}, Tindices{this, "Tindices", kIndex};
  Variable resource{this, "resource", dtype, Access::ReadWrite};
  Input indices{this, "indices", Tindices}, updates{this, "updates", dtype};

  void contract(Contract& c) const override {
    const Dims &var = c[resource], &got = c[updates];
    c.require_rank_at_least(resource, var, 1);
    Dims want = c[indices] + var.from(1);
    if (got.rank() == 0 || got.fits(want)) return;
    c.fail(updates, "has shape {}, but indices {} into a variable {} need {}, or a scalar", got, c[indices], var, want);
  }
  void cpu(Call& k) const override {
    Rows rows = checked_rows(k, indices, k[indices].dims(), 1, k[resource].dims());
    if (combine == Combine::Div && k[indices].size() > 0) check_divisor(k, updates);
    loops::scatter_rows(combine, k.write(resource), rows.offsets(), rows.width, k[updates]);
  }
};
EF_OP_AS(ResourceScatterUpdate, ResourceScatter(Combine::Assign));
EF_OP_AS(ResourceScatterAdd, ResourceScatter(Combine::Add));
EF_OP_AS(ResourceScatterSub, ResourceScatter(Combine::Sub));
EF_OP_AS(ResourceScatterMul, ResourceScatter(Combine::Mul));
EF_OP_AS(ResourceScatterDiv, ResourceScatter(Combine::Div));
EF_OP_AS(ResourceScatterMax, ResourceScatter(Combine::Max));
EF_OP_AS(ResourceScatterMin, ResourceScatter(Combine::Min));

// The last axis of the indices holds coordinates into the first axes of the target.
struct Coordinates {
  Coordinates(Op* op, TypeAttr& Tindices, TypeAttr& T) : indices(op, "indices", Tindices), updates(op, "updates", T) {}

  Input indices, updates;

  // For a variable, TensorFlow also reads a vector of indices as a list of rows, if the updates are shaped for that.
  static bool lists_rows(const Site& site, const Dims& picks, const Dims& got, const Dims& target) {
    return !site.op.variables.empty() && picks.rank() == 1 && target.rank() > 0 && got.rank() == target.rank() &&
           picks[0] != 0;
  }

  void check(const Contract& c, const Dims& target) const {
    const Dims &picks = c[indices], &got = c[updates];
    c.require_rank_at_least(indices, picks, 1);
    if (!target.ranked() || !picks.ranked() || picks.back() == kUnknown || !got.ranked()) return;
    if (picks[0] == 0 && got.rank() > 0 && got[0] == 0) return;  // as two empty Python lists give
    bool listed = lists_rows(c, picks, got, target);
    int64_t depth = listed ? 1 : picks.back();
    if (depth > target.rank()) c.fail(indices, "names {} axes, but the target has shape {}", depth, target);
    Dims want = (listed ? picks : picks.first(picks.rank() - 1)) + target.from(depth);
    if (!got.fits(want))
      c.fail(updates, "has shape {}, but indices {} into shape {} need {}", got, picks, target, want);
  }

  Rows rows(const Call& k, const Dims& target, bool ignore_bad) const {
    const Dims& picks = k[indices].dims();
    if (k[indices].size() == 0 && k[updates].size() == 0) return {0, 0};
    if (lists_rows(k, picks, k[updates].dims(), target)) return checked_rows(k, indices, picks, 1, target, ignore_bad);
    return checked_rows(k, indices, picks.first(picks.rank() - 1), picks.back(), target, ignore_bad);
  }

  Value gather(const Grad& g, const Value& from) const {
    return emit_like(op_for<"GatherNd">(), g, {from, cast(g.saved(indices), DType::Int64)});
  }
};

struct ResourceScatterNd final : Op {
  explicit ResourceScatterNd(Combine combine) : combine(combine) {}

  Combine combine;
  TypeAttr T{this, "T", types_for(combine)}, Tindices{this, "Tindices", kIndex};
  Variable ref{this, "ref", T, Access::ReadWrite};
  Coordinates at{this, Tindices, T};
  Attr<bool> use_locking{this, "use_locking", true};  // it always locks
  BadIndicesPolicy policy{this};

  void contract(Contract& c) const override { at.check(c, c[ref]); }
  void cpu(Call& k) const override {
    Rows rows = at.rows(k, k[ref].dims(), policy.ignores(k));
    loops::scatter_rows(combine, k.write(ref), rows.offsets(), rows.width, k[at.updates]);
  }
};
EF_OP_AS(ResourceScatterNdUpdate, ResourceScatterNd(Combine::Assign));
EF_OP_AS(ResourceScatterNdAdd, ResourceScatterNd(Combine::Add));
EF_OP_AS(ResourceScatterNdSub, ResourceScatterNd(Combine::Sub));
EF_OP_AS(ResourceScatterNdMax, ResourceScatterNd(Combine::Max));
EF_OP_AS(ResourceScatterNdMin, ResourceScatterNd(Combine::Min));

// Adding bools means or.
void scatter_into(const Tensor& target, Combine combine, Rows rows, const Tensor& updates) {
  if (target.dtype() != DType::Bool || combine == Combine::Assign) {
    return loops::scatter_rows(combine, target, rows.offsets(), rows.width, updates);
  }
  loops::scatter_rows(combine == Combine::Min ? combine : Combine::Max, target.view_as(DType::UInt8, target.dims()),
                      rows.offsets(), rows.width, updates.view_as(DType::UInt8, updates.dims()));
}

struct TensorScatter final : Op {
  explicit TensorScatter(Combine combine) : combine(combine) {}

  Combine combine;
  TypeAttr T{this, "T", combine == Combine::Sub ? kNumeric : types_for(combine) | kBool};
  TypeAttr Tindices{this, "Tindices", combine == Combine::Assign ? kIndex | kInt16 | only(DType::UInt16) : kIndex};
  Input tensor{this, "tensor", T};
  Coordinates at{this, Tindices, T};
  Output output{this, "output", T};
  BadIndicesPolicy policy{this};

  void contract(Contract& c) const override {
    at.check(c, c[tensor]);
    c.set(output, c[tensor]);
  }
  void cpu(Call& k) const override {
    Rows rows = at.rows(k, k.dims(output), policy.ignores(k));
    Tensor result = k.take(tensor);
    result.make_writable();
    scatter_into(result, combine, std::move(rows), k[at.updates]);
    k.set(output, std::move(result));
  }
  void gradient(Grad& g) const override {
    const Value dy = g[output], &updates = g.saved(at.updates);
    if (combine == Combine::Max || combine == Combine::Min) return share_among_ties(g, dy);
    g.set(tensor,
          combine == Combine::Assign ? emit_like(*this, g, {dy, g.saved(at.indices), zeros_like(updates)}) : dy);
    if (g.wants(at.updates)) g.set(at.updates, combine == Combine::Sub ? -at.gather(g, dy) : at.gather(g, dy));
  }
  void share_among_ties(Grad& g, const Value& dy) const {
    auto chosen = [&](const Value& x, const Value& result) { return cast(emit<"Equal">({x, result}), g[T]); };
    Value kept = chosen(g.saved(tensor), g.saved(output));
    Value taken = chosen(g.saved(at.updates), at.gather(g, g.saved(output)));
    Value share = dy / emit_like(op_for<"TensorScatterAdd">(), g, {kept, g.saved(at.indices), taken});
    g.set(tensor, kept * share);
    g.set(at.updates, taken * at.gather(g, share));
  }
};
EF_OP_AS(TensorScatterUpdate, TensorScatter(Combine::Assign));
EF_OP_AS(TensorScatterAdd, TensorScatter(Combine::Add));
EF_OP_AS(TensorScatterSub, TensorScatter(Combine::Sub));
EF_OP_AS(TensorScatterMax, TensorScatter(Combine::Max));
EF_OP_AS(TensorScatterMin, TensorScatter(Combine::Min));

// Adds the updates into zeros.
struct ScatterNd final : Op {
  TypeAttr T{this, "T", kPlain | kString}, Tindices{this, "Tindices", kIndex | kInt16};
  Coordinates at{this, Tindices, T};
  Input shape{this, "shape", Tindices};
  Output output{this, "output", T};
  BadIndicesPolicy policy{this};

  void contract(Contract& c) const override { at.check(c, c.set(output, c.shape(shape)).dims); }
  void cpu(Call& k) const override {
    Tensor result = Tensor::zeros(k[T], k.dims(output));
    scatter_into(result, Combine::Add, at.rows(k, result.dims(), policy.ignores(k)), k[at.updates]);
    k.set(output, std::move(result));
  }
  void gradient(Grad& g) const override { g.set(at.updates, at.gather(g, g[output])); }
};
EF_OP(ScatterNd);

}  // namespace
}  // namespace ef
