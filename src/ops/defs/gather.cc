// Gathers from tensors and variables.
#include "loops/copy.h"
#include "ops/defs/indexing.h"

namespace ef {
namespace {

// Takes slices along `axis`. The first `batch_dims` axes of the indices pair up with those of the source.
struct AxisGather {
  int64_t axis, batch_dims;

  Dims shape(const Contract& c, const Dims& source, const Input& indices) const {
    const Dims& picks = c[indices];
    if (!source.ranked() || !picks.ranked()) return Dims::unranked();
    if (batch_dims > axis) invalid("batch_dims is {}, but must not exceed the axis, {}", batch_dims, axis);
    Dims batch = source.first(batch_dims);
    if (!batch.fits(picks.first(batch_dims))) {
      c.fail(indices, "has shape {}, but must begin with the batch {}", picks, batch);
    }
    return batch.merged(picks.first(batch_dims)) + source.between(batch_dims, axis) + picks.from(batch_dims) +
           source.from(axis + 1);
  }

  void run(const Call& k, const Tensor& result, const Tensor& source, const Input& indices) const {
    const Dims& dims = source.dims();
    Rows picked = checked_rows(k, indices, k[indices].dims(), 1, dims.from(axis));
    if (result.size() == 0) return;
    int64_t planes = dims.first(axis).count(), batches = dims.first(batch_dims).count();
    if (planes == 1) return loops::gather_rows(result, source, picked.offsets(), picked.width);
    loops::gather_planes(result, source, picked.offsets(), picked.width, planes, batches);
  }

  // Rows of the first axis give a sparse gradient, so that an embedding table's is the size of the batch.
  void gradient(Grad& g, const Input& source, const Value& indices, const Value& dy) const {
    if (axis == 0) {
      Value shape = shape_of(g.saved(source)), flat = reshape(indices, int_vector({-1}));
      if (flat.dtype() == DType::Int16) flat = cast(flat, DType::Int32);
      return g.set_rows(source, {reshape(dy, concat({shape_of(flat), slice_from(shape, 1)})), flat, shape});
    }
    g.set(source, dense_gradient(g.saved(source), indices, Tensor::scalar(axis), batch_dims, dy));
  }

  // Gathers the numbers of the slices, up to and including `axis`, to learn where each slice of `dy` belongs.
  static Value dense_gradient(const Value& source, const Value& indices, const Value& axis, int64_t batch_dims,
                              const Value& dy) {
    Value shape = shape_of(source, DType::Int64), zero = int_vector({0}), last = constant(-1, DType::Int32);
    Value end = emit<"FloorMod">({cast(axis, DType::Int32), emit<"Size">({shape})}) + int_vector({1});
    Value outer = emit<"Slice">({shape, zero, end}), inner = emit<"Slice">({shape, end, int_vector({-1})});
    Value count = emit<"Prod">({outer, zero});
    Value numbers = reshape(emit<"Range">({constant(0, DType::Int64), count, constant(1, DType::Int64)}), outer);
    Value rows = emit<"GatherV2">({numbers, indices, last}, {{"batch_dims", batch_dims}});
    Value flat = concat({reshape(count, int_vector({1})), inner});
    return reshape(emit<"ScatterNd">({emit<"ExpandDims">({rows, last}), dy, flat}), shape);
  }
};

int64_t checked_batch_dims(const Site& site, const Attr<int64_t>& batch_dims, const Input& indices) {
  int64_t count = site[batch_dims], rank = site.input(indices).rank();
  if (rank == kUnknown || count == 0) return count;
  if (count < -rank || count > rank) site.fail(batch_dims, "is {}, but the indices have rank {}", count, rank);
  return count < 0 ? count + rank : count;
}

struct GatherV2 final : Op {
  GatherV2() : Op(kRearranges) {}

  TypeAttr Tparams{this, "Tparams", kAny}, Tindices{this, "Tindices", kIndex | kInt16}, Taxis{this, "Taxis", kIndex};
  Input params{this, "params", Tparams}, indices{this, "indices", Tindices}, axis{this, "axis", Taxis};
  Output output{this, "output", Tparams};
  Attr<int64_t> batch_dims{this, "batch_dims", 0};

  AxisGather gather(const Site& site) const {
    int64_t named = site.input(axis).int_at(0), rank = site.input(params).rank();
    return {rank == kUnknown ? named : site.axis(axis, named, rank), checked_batch_dims(site, batch_dims, indices)};
  }

  void contract(Contract& c) const override {
    c.require_rank_at_least(params, c[params], 1);
    if (c.scalar_int(axis)) return void(c.set(output, gather(c).shape(c, c[params], indices)));
    int64_t added = c[indices].rank() - 1 - checked_batch_dims(c, batch_dims, indices);
    c.set(output,
          c[params].ranked() && c[indices].ranked() ? Dims::unknown(c[params].rank() + added) : Dims::unranked());
  }
  void cpu(Call& k) const override { gather(k).run(k, k.out(output), k[params], indices); }
  void gradient(Grad& g) const override {
    if (g.input(axis).concrete()) return gather(g).gradient(g, params, g.saved(indices), g[output]);
    g.set(params,
          AxisGather::dense_gradient(g.saved(params), g.saved(indices), g.saved(axis), g[batch_dims], g[output]));
  }
};
EF_OP(GatherV2);

struct Gather final : Op {
  Gather() : Op(kRearranges) {}

  Attr<bool> validate_indices{this, "validate_indices", true};  // they always are
  TypeAttr Tparams{this, "Tparams", kAny}, Tindices{this, "Tindices", kIndex};
  Input params{this, "params", Tparams}, indices{this, "indices", Tindices};
  Output output{this, "output", Tparams};
  static constexpr AxisGather kRows{0, 0};

  void contract(Contract& c) const override {
    c.require_rank_at_least(params, c[params], 1);
    c.set(output, kRows.shape(c, c[params], indices));
  }
  void cpu(Call& k) const override { kRows.run(k, k.out(output), k[params], indices); }
  void gradient(Grad& g) const override { kRows.gradient(g, params, g.saved(indices), g[output]); }
};
EF_OP(Gather);

struct ResourceGather final : Op {
  Attr<int64_t> batch_dims{this, "batch_dims", 0};
  Attr<bool> validate_indices{this, "validate_indices", true};  // they always are
  TypeAttr dtype{this, "dtype", kAny}, Tindices{this, "Tindices", kIndex};
  Variable resource{this, "resource", dtype, Access::Read};
  Input indices{this, "indices", Tindices};
  Output output{this, "output", dtype};

  AxisGather gather(const Site& site) const {
    int64_t count = checked_batch_dims(site, batch_dims, indices);
    return {count, count};
  }

  void contract(Contract& c) const override {
    c.require_rank_at_least(resource, c[resource], std::min(gather(c).axis, kMaxRank) + 1);
    c.set(output, gather(c).shape(c, c[resource], indices));
  }
  void cpu(Call& k) const override { gather(k).run(k, k.out(output), k[resource], indices); }
  void gradient(Grad& g) const override { gather(g).gradient(g, resource, g.saved(indices), g[output]); }
};
EF_OP(ResourceGather);

// The last axis of the indices holds coordinates into the first axes of the source.
Dims gather_nd_shape(const Contract& c, const Dims& source, const Input& indices) {
  const Dims& picks = c[indices];
  c.require_rank_at_least(indices, picks, 1);
  if (!source.ranked() || !picks.ranked() || picks.back() == kUnknown) return Dims::unranked();
  if (picks.back() > source.rank()) c.fail(indices, "names {} axes, but the source has shape {}", picks.back(), source);
  return picks.first(picks.rank() - 1) + source.from(picks.back());
}

void gather_nd(const Call& k, const Tensor& result, const Tensor& source, const Input& indices, bool ignore_bad) {
  const Dims& picks = k[indices].dims();
  if (result.size() == 0 && picks.back() == 0) return;
  Rows rows = checked_rows(k, indices, picks.first(picks.rank() - 1), picks.back(), source.dims(), ignore_bad);
  loops::gather_rows(result, source, rows.offsets(), rows.width);
}

void gather_nd_gradient(Grad& g, const Input& source, const Input& indices, const Value& dy) {
  Value picks = cast(g.saved(indices), DType::Int64);
  g.set(source, emit_like(op_for<"ScatterNd">(), g, {picks, dy, shape_of(g.saved(source), DType::Int64)}));
}

struct GatherNd final : Op {
  TypeAttr Tparams{this, "Tparams", kAny}, Tindices{this, "Tindices", kIndex | kInt16};
  Input params{this, "params", Tparams}, indices{this, "indices", Tindices};
  Output output{this, "output", Tparams};
  BadIndicesPolicy policy{this};

  void contract(Contract& c) const override { c.set(output, gather_nd_shape(c, c[params], indices)); }
  void cpu(Call& k) const override { gather_nd(k, k.out(output), k[params], indices, policy.ignores(k)); }
  void gradient(Grad& g) const override { gather_nd_gradient(g, params, indices, g[output]); }
};
EF_OP(GatherNd);

struct ResourceGatherNd final : Op {
  TypeAttr dtype{this, "dtype", kAny}, Tindices{this, "Tindices", kIndex};
  Variable resource{this, "resource", dtype, Access::Read};
  Input indices{this, "indices", Tindices};
  Output output{this, "output", dtype};

  void contract(Contract& c) const override { c.set(output, gather_nd_shape(c, c[resource], indices)); }
  void cpu(Call& k) const override { gather_nd(k, k.out(output), k[resource], indices, false); }
  void gradient(Grad& g) const override { gather_nd_gradient(g, resource, indices, g[output]); }
};
EF_OP(ResourceGatherNd);

}  // namespace
}  // namespace ef
