// Reductions of the rows that share a segment id.
#include "loops/segment.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/scalar.h"
#include "loops/reduce.h"
#include "ops/defs/composition.h"
#include "ops/defs/indexing.h"
#include "ops/defs/positions.h"
#include "ops/defs/product_of_others.h"

namespace ef {
namespace {

using loops::Fold;

constexpr bool is_extremum(Fold fold) { return fold == Fold::Max || fold == Fold::Min; }

// The result for a segment without rows. Only ops that are told the number of segments give extremes.
Tensor vacant_value(Fold fold, DType dtype, bool extreme) {
  if (!extreme || !is_extremum(fold)) return loops::number(fold == Fold::Prod, dtype);
  if (kHalves.has(dtype)) {
    double most = dtype == DType::Float16 ? 65504 : 0x1.FEp127;
    return loops::number(fold == Fold::Max ? -most : most, dtype);
  }
  Tensor value;
  dispatch<kReal - kHalves>(dtype, [&]<class T>() {
    value = Tensor::scalar(fold == Fold::Max ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max());
  });
  return value;
}

// The `num_segments` input, for the ops that have one.
struct SegmentCount {
  explicit SegmentCount(Op* op) : type(op, "Tnumsegments", kIndex, DType::Int32), input(op, "num_segments", type) {}

  int64_t read(Contract& c) const {
    auto count = c.scalar_int(input);
    if (count && *count < 0) c.fail(input, "is {}, but must be >= 0", *count);
    return count.value_or(kUnknown);
  }

  TypeAttr type;
  Input input;
};

// The gradients of the rows of `x`, which `ids` put into the segments of `y`. Rows with negative ids were dropped.
class SegmentGradient {
 public:
  SegmentGradient(const Value& ids, const Value& y, bool may_drop)
      : ids_(kIndex.has(ids.dtype()) ? ids : cast(ids, DType::Int32)), may_drop_(may_drop) {
    count_ = y.dims().ranked() && y.dims()[0] != kUnknown
                 ? Value(Tensor::scalar(y.dims()[0]))
                 : emit<"GatherV2">({shape_of(y, DType::Int64), zero(), zero()});
  }

  Value of_sum(Fold fold, const Value& dy) const {
    if (fold == Fold::Sum) return spread(dy);
    Value wide = widen(dy), ones = emit<"Fill">({shape_of(ids_, DType::Int64), constant(1, DType::Float64)});
    Value sizes = emit<"Maximum">({total<"UnsortedSegmentSum">(ones), like(ones, 1)});
    Value divisor = cast(fold == Fold::Mean ? sizes : emit<"Sqrt">({sizes}), wide.dtype());
    Value column = concat({shape_of(sizes), ones_like(slice_from(shape_of(dy), 1))});
    return spread(cast(wide / reshape(divisor, column), dy.dtype()));
  }

  Value of(Fold fold, const Value& x, const Value& y, const Value& dy) const {
    if (fold == Fold::Prod) {
      return spread(dy) * conj(product_of_others(
                              x, [&](const Value& rows) { return spread(total<"UnsortedSegmentSum">(rows)); },
                              [&](const Value& rows) { return spread(total<"UnsortedSegmentProd">(rows)); }));
    }
    if (!is_extremum(fold)) return of_sum(fold, dy);
    // Ties share equally. The divisor of a segment without rows is never used, but must not make a NaN.
    Value wide = widen(dy), chosen = cast(emit<"Equal">({x, spread(y)}), wide.dtype());
    Value ties = emit<"Maximum">({total<"UnsortedSegmentSum">(chosen), like(chosen, 1)});
    return cast(chosen * spread(wide / ties), x.dtype());
  }

 private:
  static Value zero() { return Tensor::scalar(0); }

  template <OpName kName>
  Value total(const Value& rows) const {
    return emit<kName>({rows, ids_, count_});
  }

  // Each row's segment of `segments`, or zeros if it has none.
  Value spread(const Value& segments) const {
    if (!may_drop_) return emit<"GatherV2">({segments, ids_, zero()});
    Value column = emit<"ExpandDims">({ids_, Value(Tensor::scalar(-1))});
    return emit<"GatherNd">({segments, column}, {{"bad_indices_policy", BadIndicesPolicy::Policy::Ignore}});
  }

  Value ids_, count_;
  bool may_drop_;
};

// The ids are in any order, and have the shape of the data's first axes. Rows with a negative id are dropped.
struct UnsortedSegment final : Op {
  explicit UnsortedSegment(Fold fold) : fold(fold) {}

  Fold fold;
  TypeAttr T{this, "T", is_extremum(fold) ? kReal : kNumeric};
  TypeAttr Tindices{this, "Tindices", fold == Fold::Sum ? kIndex | kInt16 : kIndex};
  Input data{this, "data", T}, segment_ids{this, "segment_ids", Tindices};
  SegmentCount count{this};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    const Dims &rows = c[data], &ids = c[segment_ids];
    int64_t segments = count.read(c);
    if (!rows.ranked() || !ids.ranked()) return void(c.set(output, Dims::unranked()));
    if (ids.rank() > rows.rank() || !ids.fits(rows.first(ids.rank())))
      c.fail(data, "has shape {}, which does not start with the shape of segment_ids, {}", rows, ids);
    c.set(output, Dims{segments} + rows.from(ids.rank()));
  }

  void cpu(Call& k) const override {
    const Dims& dims = k.dims(output);
    Tensor ids = k[Tindices] == DType::Int16 ? loops::cast(k[segment_ids], DType::Int32) : k[segment_ids];
    if (loops::reduce_all(Formula::Maximum, ids).int_at(0) >= dims[0]) {
      int64_t i = 0;
      while (i + 1 < ids.size() && ids.int_at(i) < dims[0]) ++i;
      invalid("segment_ids[{}] = {} is out of range [0, {})", i, ids.int_at(i), dims[0]);
    }
    k.set(output, loops::fold_unsorted(fold, k[data], ids, vacant_value(fold, k[T], true), dims));
  }

  void gradient(Grad& g) const override {
    const Value& y = g.saved(output);
    g.set(data, SegmentGradient(g.saved(segment_ids), y, true).of(fold, g.saved(data), y, g[output]));
  }
};
EF_OP_AS(UnsortedSegmentSum, UnsortedSegment(Fold::Sum));
EF_OP_AS(UnsortedSegmentProd, UnsortedSegment(Fold::Prod));
EF_OP_AS(UnsortedSegmentMax, UnsortedSegment(Fold::Max));
EF_OP_AS(UnsortedSegmentMin, UnsortedSegment(Fold::Min));

constexpr size_t kWorthVectors = 512;

bool ever_falls(const Tensor& vector) {
  Tensor earlier = vector.view({vector.size() - 1}), later = vector.view(earlier.dims(), 1);
  return *loops::reduce_all(Formula::LogicalOr, loops::evaluate(Formula::Less, {later, earlier})).data<bool>();
}

// The ids are an ascending vector. Without `num_segments`, the last id is the last segment.
struct SortedIds {
  SortedIds(Op* op, std::string_view type_name, DType fallback, bool counted)
      : type(op, type_name, kIndex, fallback), ids(op, "segment_ids", type) {
    if (counted) count.emplace(op);
  }

  TypeAttr type;
  Input ids;
  std::optional<SegmentCount> count;

  // The shape of the result, if there are `rows` rows to put in segments.
  Dims shape(Contract& c, const Input& data, int64_t rows) const {
    c.require_rank_at_least(data, c[data], 1);
    c.require(ids, {rows});
    return Dims{count ? count->read(c) : kUnknown} + c[data].from(1);
  }

  Tensor fold(const Call& k, Fold fold, const Tensor& data, const int64_t* offsets, Dims dims) const {
    Tensor bounds;
    dispatch<kIndex>(k[type], [&]<class Id>() {
      std::span<const Id> all(k[ids].data<Id>(), k[ids].size());
      check(k, all, dims[0]);
      if (!count) dims[0] = all.empty() ? 0 : add_sizes(all.back(), 1);
      if (dims.count() == 0) return;
      // Each run's end is written by its last row, and segments without rows then take their neighbour's.
      bounds = Tensor::zeros(DType::Int64, {add_sizes(dims[0], 1)});
      int64_t* starts = bounds.mutable_data<int64_t>();
      for (int64_t i = 0; i < std::ssize(all); ++i) starts[int64_t{all[i]} + 1] = i + 1;
      std::partial_sum(starts, starts + bounds.size(), starts, [](int64_t a, int64_t b) { return std::max(a, b); });
    });
    if (!bounds) return Tensor::empty(data.dtype(), dims);
    return loops::fold_segments(fold, data, {bounds.data<int64_t>(), offsets, dims.from(1).count()},
                                vacant_value(fold, data.dtype(), count.has_value()), dims);
  }

  template <class Id>
  void check(const Call& k, std::span<const Id> all, int64_t limit) const {
    if (all.empty()) return;
    if (all.size() < kWorthVectors || ever_falls(k[ids])) {
      auto fall = std::ranges::is_sorted_until(all);
      if (fall != all.end()) k.fail(ids, "are not increasing: {} follows {}", fall[0], fall[-1]);
    }
    if (all.front() < 0) k.fail(ids, "holds {}, but ids must be >= 0", all.front());
    if (count && all.back() >= limit) k.fail(ids, "holds {}, but num_segments is {}", all.back(), limit);
  }
};

struct Segment final : Op {
  Segment(Fold fold, bool counted) : fold(fold), segments(this, "Tindices", DType::Invalid, counted) {}

  Fold fold;
  TypeAttr T{this, "T", is_extremum(fold) ? kReal : kNumeric};
  Input data{this, "data", T};
  SortedIds segments;
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    c.set(output, segments.shape(c, data, c[data].rank() > 0 ? c[data][0] : kUnknown));
  }
  void cpu(Call& k) const override { k.set(output, segments.fold(k, fold, k[data], nullptr, k.dims(output))); }
  void gradient(Grad& g) const override {
    const Value& y = g.saved(output);
    g.set(data, SegmentGradient(g.saved(segments.ids), y, false).of(fold, g.saved(data), y, g[output]));
  }
};
EF_OP_AS(SegmentSum, Segment(Fold::Sum, false));
EF_OP_AS(SegmentMean, Segment(Fold::Mean, false));
EF_OP_AS(SegmentProd, Segment(Fold::Prod, false));
EF_OP_AS(SegmentMax, Segment(Fold::Max, false));
EF_OP_AS(SegmentMin, Segment(Fold::Min, false));
EF_OP_AS(SegmentSumV2, Segment(Fold::Sum, true));
EF_OP_AS(SegmentProdV2, Segment(Fold::Prod, true));
EF_OP_AS(SegmentMaxV2, Segment(Fold::Max, true));
EF_OP_AS(SegmentMinV2, Segment(Fold::Min, true));

// The ids are for the rows of the data that `indices` names.
struct SparseSegment final : Op {
  SparseSegment(Fold fold, bool counted) : fold(fold), segments(this, "Tsegmentids", DType::Int32, counted) {}

  Fold fold;
  TypeAttr T{this, "T", fold == Fold::Sum ? kReal : kFloat}, Tidx{this, "Tidx", kIndex, DType::Int32};
  Input data{this, "data", T}, indices{this, "indices", Tidx};
  SortedIds segments;
  Output output{this, "output", T};
  Attr<bool> sparse_gradient{this, "sparse_gradient", false};

  void contract(Contract& c) const override { c.set(output, segments.shape(c, data, c.with_rank(indices, 1)[0])); }
  void cpu(Call& k) const override {
    Rows rows = checked_rows(k, indices, k[indices].dims(), 1, k[data].dims());
    k.set(output, segments.fold(k, fold, k[data], rows.offsets().data(), k.dims(output)));
  }
  void gradient(Grad& g) const override {
    Value rows = SegmentGradient(g.saved(segments.ids), g.saved(output), false).of_sum(fold, g[output]);
    Gradient sparse{rows, g.saved(indices), shape_of(g.saved(data))};
    g[sparse_gradient] ? g.set_rows(data, std::move(sparse)) : g.set(data, sparse.dense());
  }
};
EF_OP_AS(SparseSegmentSum, SparseSegment(Fold::Sum, false));
EF_OP_AS(SparseSegmentMean, SparseSegment(Fold::Mean, false));
EF_OP_AS(SparseSegmentSqrtN, SparseSegment(Fold::SqrtN, false));
EF_OP_AS(SparseSegmentSumWithNumSegments, SparseSegment(Fold::Sum, true));
EF_OP_AS(SparseSegmentMeanWithNumSegments, SparseSegment(Fold::Mean, true));
EF_OP_AS(SparseSegmentSqrtNWithNumSegments, SparseSegment(Fold::SqrtN, true));

// That gradient as TensorFlow's graphs have it. Version 2 gives only the rows that were used, and says which.
struct SparseSegmentGrad final : Composition {
  SparseSegmentGrad(Fold fold, int version)
      : fold(fold), rows(this, version == 1 ? "output_dim0" : "dense_output_dim0", DType::Int32) {
    if (version == 2) used.emplace(this, "sorted_unique_indices", Tidx);
  }

  Fold fold;
  TypeAttr T{this, "T", kFloat}, Tidx{this, "Tidx", kIndex, DType::Int32};
  TypeAttr Tsegmentids{this, "Tsegmentids", kIndex, DType::Int32};
  Input grad{this, "grad", T}, indices{this, "indices", Tidx}, ids{this, "segment_ids", Tsegmentids}, rows;
  Output output{this, "output", T};
  std::optional<Output> used;

  void contract(Contract& c) const override {
    c.require_rank_at_least(grad, c[grad], 1);
    c.require(ids, c.with_rank(indices, 1));
    std::optional<int64_t> count = c.scalar_int(rows);
    if (count.value_or(0) < 0) c.fail(rows, "is {}, but must be >= 0", *count);
    c.set(output, c[grad].with(0, used ? kUnknown : count.value_or(kUnknown)));
    if (used) c.set(*used, {kUnknown});
  }
  void expand(Expansion& e) const override {
    Value parts = SegmentGradient(e[ids], e[grad], false).of_sum(fold, e[grad]);
    Value places = reshape(cast(e[indices], DType::Int64), int_vector({-1, 1}));
    Value count = flattened(cast(e[rows], DType::Int64));
    if (!used) {
      e.results = {emit<"ScatterNd">({places, parts, concat({count, slice_from(shape_of(parts, DType::Int64), 1)})})};
      return;
    }
    Values groups = emit_all(op_for<"_GroupEntries">(), {places, count, count, int_vector({})});
    e.results = {emit<"UnsortedSegmentSum">({parts, groups[1], size_along(groups[0], 0)}),
                 cast(flattened(groups[0]), e[Tidx])};
  }
};
EF_OP_AS(SparseSegmentSumGrad, SparseSegmentGrad(Fold::Sum, 1));
EF_OP_AS(SparseSegmentMeanGrad, SparseSegmentGrad(Fold::Mean, 1));
EF_OP_AS(SparseSegmentSqrtNGrad, SparseSegmentGrad(Fold::SqrtN, 1));
EF_OP_AS(SparseSegmentSumGradV2, SparseSegmentGrad(Fold::Sum, 2));
EF_OP_AS(SparseSegmentMeanGradV2, SparseSegmentGrad(Fold::Mean, 2));
EF_OP_AS(SparseSegmentSqrtNGradV2, SparseSegmentGrad(Fold::SqrtN, 2));

}  // namespace
}  // namespace ef
