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
    if (!batch.fits(picks.first(batch_dims)))
      c.fail(indices, "has shape {}, but must begin with the batch {}", picks, batch);
    return batch.merged(picks.first(batch_dims)) + source.between(batch_dims, axis) + picks.from(batch_dims) +
           source.from(axis + 1);
  }

  void run(const Call& k, const Tensor& result, const Tensor& source, const Input& indices) const {
    const Dims& dims = source.dims();
    Rows picked = checked_rows(k, indices, k[indices].dims(), 1, dims.from(axis));
    if (result.size() == 0) return;
    int64_t planes = dims.first(axis).count(), batches = dims.first(batch_dims).count();
    if (planes == 1) return loops::gather_rows(result, source, picked.offsets(), picked.width);
    Rows rows(result.size() / picked.width, picked.width);
    int64_t each = k[indices].size() / batches, *offset = rows.offsets().data();
    for (int64_t plane = 0; plane < planes; ++plane) {
      const int64_t* picks = picked.offsets().data() + plane / (planes / batches) * each;
      for (int64_t i = 0, start = plane * dims[axis] * rows.width; i < each; ++i) *offset++ = start + picks[i];
    }
    loops::gather_rows(result, source, rows.offsets(), rows.width);
  }

  // Rows of the first axis give a sparse gradient, so that an embedding table's is the size of the batch.
  void gradient(Grad& g, const Input& source, const Value& indices, const Value& dy) const {
    if (axis == 0) {
      Value shape = shape_of(g.saved(source)), flat = reshape(indices, int_vector({-1}));
      return g.set_rows(source, {reshape(dy, concat({shape_of(flat), slice_from(shape, 1)})), flat, shape});
    }
    g.set(source, gradient_of_moves(g.saved(source), dy, [&](const Value& positions) {
            return emit<"GatherV2">({positions, indices, Value(Tensor::scalar(axis))}, {{"batch_dims", batch_dims}});
          }));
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
    c.set(output, c.scalar_int(axis) ? gather(c).shape(c, c[params], indices) : Dims::unranked());
  }
  void cpu(Call& k) const override { gather(k).run(k, k.out(output), k[params], indices); }
  void gradient(Grad& g) const override {
    if (g.input(axis).concrete()) return gather(g).gradient(g, params, g.saved(indices), g[output]);
    g.set(params, gradient_of_moves(g.saved(params), g[output], [&](const Value& positions) {
            return emit_like(*this, g, {positions, g.saved(indices), g.saved(axis)});
          }));
  }
};
EF_OP(GatherV2);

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
    c.require_rank_at_least(resource, c[resource], gather(c).axis + 1);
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
