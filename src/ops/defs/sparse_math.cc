// Arithmetic on sparse tensors. Two ops work out which entries meet, and dense ops do the rest.
#include "ops/defs/composition.h"
#include "ops/defs/elementwise.h"
#include "ops/defs/sparse_entries.h"

namespace ef {
namespace {

// Drops some axes from the coordinates, or with keep_dims zeroes them. Gives the distinct results in row-major order,
// which of them each entry has, and their dense shape. The entries may be two tensors', whose shapes must be equal.
struct GroupEntries final : Op {
  GroupEntries() : Op(kNoGradient) {}

  Input indices{this, "indices", DType::Int64}, shape{this, "shape", DType::Int64};
  Input other_shape{this, "other_shape", DType::Int64}, axes{this, "axes", DType::Int32};
  Output groups{this, "groups", DType::Int64}, ids{this, "ids", DType::Int64};
  Output grouped_shape{this, "grouped_shape", DType::Int64};
  Attr<bool> keep_dims{this, "keep_dims", true};

  void contract(Contract& c) const override {
    Dims entries = c.require(indices, Dims{kUnknown} + c.require(other_shape, c.with_rank(shape, 1)));
    int64_t rank = c[keep_dims] ? entries[1] : kUnknown;
    c.set(groups, {kUnknown, rank});
    c.set(ids, entries.first(1));
    c.set(grouped_shape, {rank});
  }

  void cpu(Call& k) const override {
    Ints sizes = k[shape].ints(), dropped(sizes.size(), 0), sources, new_sizes;
    if (!(sizes == k[other_shape].ints()))
      invalid("the tensors have shapes {} and {}, but must have the same shape", sizes, k[other_shape].ints());
    check_inside(k[indices], k[shape]);
    for (int64_t axis : k[axes].ints()) dropped[k.axis(axes, axis, sizes.size())] = 1;
    for (int64_t axis = 0; axis < sizes.size(); ++axis) {
      if (dropped[axis] && !k[keep_dims]) continue;
      sources.push_back(dropped[axis] ? -1 : axis);
      new_sizes.push_back(dropped[axis] ? 1 : sizes[axis]);
    }
    int64_t count = k[indices].dims()[0], rank = sources.size(), distinct = 0;
    auto* id = k.out(ids).mutable_data<int64_t>();
    Tensor keys = k[axes].size() > 0 ? projected(k[indices], sources) : k[indices], order = row_major_order(keys);
    Tensor firsts = Tensor::empty(DType::Int64, {count, rank});
    int64_t* next = firsts.mutable_data<int64_t>();
    const int64_t *all = keys.data<int64_t>(), *entries = order ? order.data<int64_t>() : nullptr;
    for (int64_t at = 0, previous = 0; at < count; ++at) {
      int64_t entry = entries ? entries[at] : at;
      const int64_t *key = all + entry * rank, *last = all + std::exchange(previous, entry) * rank;
      bool is_new = at == 0;
      for (int64_t axis = 0; axis < rank; ++axis) is_new |= (next[axis] = key[axis]) != last[axis];
      next += is_new * rank;
      id[entry] = (distinct += is_new) - 1;
    }
    k.set(groups, firsts.view({distinct, rank}));
    k.set(grouped_shape, Tensor::vector(DType::Int64, new_sizes));
  }

  // The columns that `sources` names, where -1 gives zeros.
  static Tensor projected(const Tensor& matrix, const Ints& sources) {
    Tensor result = Tensor::empty(DType::Int64, {matrix.dims()[0], sources.size()});
    const auto* row = matrix.data<int64_t>();
    for (auto *to = result.mutable_data<int64_t>(), *end = to + result.size(); to < end; row += matrix.dims()[1]) {
      for (int64_t source : sources) *to++ = source < 0 ? 0 : row[source];
    }
    return result;
  }
};
EF_OP_AS(_GroupEntries, GroupEntries);

// Where each entry's partner is among the elements of a dense tensor, which has the sparse one's shape or broadcasts.
struct EntryOffsets final : Op {
  EntryOffsets() : Op(kNoGradient) {}

  Input indices{this, "indices", DType::Int64}, shape{this, "shape", DType::Int64};
  Input dense_shape{this, "dense_shape", DType::Int64};
  Output offsets{this, "offsets", DType::Int64};
  Attr<bool> broadcasts{this, "broadcasts", false};

  void contract(Contract& c) const override {
    c.with_rank(dense_shape, 1);
    c.set(offsets, c.require(indices, Dims{kUnknown} + c.with_rank(shape, 1)).first(1));
  }
  void cpu(Call& k) const override {
    check_inside(k[indices], k[shape]);
    Dims sparse = k[shape].ints(), dense = k[dense_shape].ints(), both = sparse;
    if (dense.contains(kUnknown) || (k[broadcasts] ? !broadcast_with(both, dense) || both != sparse : dense != sparse))
      invalid("the dense tensor has shape {}, which does not fit the sparse one's shape {}", dense, sparse);
    dense = Dims(sparse.rank() - dense.rank(), 1) + dense;
    Ints strides = dense.strides();
    for (int64_t axis = 0; axis < dense.rank(); ++axis) strides[axis] *= dense[axis] != 1;
    const auto* index = k[indices].data<int64_t>();
    const Tensor& result = k.out(offsets);
    for (int64_t& offset : std::span(result.mutable_data<int64_t>(), result.size())) {
      int64_t sum = 0;
      for (int64_t stride : strides) sum += *index++ * stride;
      offset = sum;
    }
  }
};
EF_OP_AS(_EntryOffsets, EntryOffsets);

struct Groups {
  Groups(const Value& indices, const Value& shape, const Value& other_shape, const Value& axes, bool keep_dims = true)
      : parts(emit_all(op_for<"_GroupEntries">(), {indices, shape, other_shape, axes}, {{"keep_dims", keep_dims}})) {}

  Value sum(const Value& values) const { return fold(op_for<"UnsortedSegmentSum">(), values); }
  Value fold(const Op& op, const Value& values) const {
    return emit_all(op, {values, ids, size_along(indices, 0, DType::Int64)})[0];
  }

  Values parts;
  Value indices = parts[0], ids = parts[1], shape = parts[2];
};

// An op with a result wherever either of two tensors has an entry.
struct OnUnion : Composition {
  explicit OnUnion(DTypeSet types) : T(this, "T", types) {}

  TypeAttr T;
  SparseInput a{this, {"a_indices", "a_values", "a_shape"}, T}, b{this, {"b_indices", "b_values", "b_shape"}, T};

  int64_t checked_rank(const Contract& c) const {
    b.check(c);
    return c.require(b.indices, {kUnknown, a.check(c)[1]})[1];
  }
  Groups united(const Expansion& e) const {
    return {concat({e[a.indices], e[b.indices]}), e[a.shape], e[b.shape], int_vector({})};
  }
};

// Two entries whose sum is less than `thresh` in size are dropped.
struct SparseAdd final : OnUnion {
  SparseAdd() : OnUnion(kNumeric) {}

  TypeAttr Treal{this, "Treal", kReal};
  Input thresh{this, "thresh", Treal};
  SparseOutput sum{this, T, {"sum_indices", "sum_values", "sum_shape"}};

  void contract(Contract& c) const override {
    c.require_scalar(thresh);
    sum.declare(c, checked_rank(c));
  }
  void expand(Expansion& e) const override {
    Groups groups = united(e);
    Value terms = concat({e[a.values], e[b.values]}), totals = groups.sum(terms);
    e.results = {groups.indices, totals, groups.shape};
    if (e[thresh].tensor.concrete() && *loops::cast(e[thresh].tensor, DType::Float64).data<double>() <= 0) return;
    Value size = kComplex.has(e[T]) ? emit<"ComplexAbs">({cast(totals, DType::Complex128)}, {{"Tout", DType::Float64}})
                                    : emit<"Abs">({cast(totals, DType::Float64)});
    Value counts = groups.sum(ones_like(groups.ids));
    Value small = emit<"LogicalAnd">(
        {emit<"Less">({size, cast(e[thresh], DType::Float64)}), emit<"Greater">({counts, like(counts, 1)})});
    Value kept = flattened(emit<"Where">({emit<"LogicalNot">({small})}));
    e.results = {rows_at(groups.indices, kept), rows_at(totals, kept), groups.shape};
  }
};
EF_OP(SparseAdd);

struct SparseSparseExtreme final : OnUnion {
  explicit SparseSparseExtreme(std::string_view choice) : OnUnion(kReal), choice(choice) {}

  std::string_view choice;
  Output output_indices{this, "output_indices", DType::Int64}, output_values{this, "output_values", T};

  void contract(Contract& c) const override {
    c.set(output_indices, {kUnknown, checked_rank(c)});
    c.set(output_values, {kUnknown});
  }
  void expand(Expansion& e) const override {
    Groups groups = united(e);
    const Value &x = e[a.values], &y = e[b.values];
    Value left = groups.sum(concat({x, zeros_like(y)})), right = groups.sum(concat({zeros_like(x), y}));
    e.results = {groups.indices, emit_all(op_named(choice), {left, right})[0]};
  }
};
EF_OP_AS(SparseSparseMaximum, SparseSparseExtreme("Maximum"));
EF_OP_AS(SparseSparseMinimum, SparseSparseExtreme("Minimum"));

// Only entries count. Where there is none, a dense result is zero.
struct SparseReduce final : Composition {
  SparseReduce(std::string_view fold, DTypeSet types, bool stays_sparse) : fold(fold), T(this, "T", types) {
    stays_sparse ? void(sparse.emplace(this, T)) : void(dense.emplace(this, "output", T));
  }

  std::string_view fold;
  TypeAttr T;
  SparseInput input{this, {"input_indices", "input_values", "input_shape"}, T};
  Input reduction_axes{this, "reduction_axes", DType::Int32};
  Attr<bool> keep_dims{this, "keep_dims", false};
  std::optional<SparseOutput> sparse;
  std::optional<Output> dense;

  void contract(Contract& c) const override {
    int64_t given = input.check(c)[1], rank = c[keep_dims] && given <= kMaxRank ? given : kUnknown;
    sparse ? sparse->declare(c, rank) : void(c.set(*dense, Dims::unknown(rank)));
  }
  void expand(Expansion& e) const override {
    Groups groups(e[input.indices], e[input.shape], e[input.shape], e[reduction_axes], e[keep_dims]);
    Value folded = groups.fold(op_named(fold), e[input.values]);
    e.results = {groups.indices, folded, groups.shape};
    if (dense) e.results = {emit<"SparseToDense">({groups.indices, groups.shape, folded, like(folded, 0)})};
  }
};
EF_OP_AS(SparseReduceSum, SparseReduce("UnsortedSegmentSum", kNumeric, false));
EF_OP_AS(SparseReduceSumSparse, SparseReduce("UnsortedSegmentSum", kNumeric, true));
EF_OP_AS(SparseReduceMax, SparseReduce("UnsortedSegmentMax", kReal, false));
EF_OP_AS(SparseReduceMaxSparse, SparseReduce("UnsortedSegmentMax", kReal, true));

struct SparseSoftmax final : Composition {
  TypeAttr T{this, "T", kFloat};
  SparseInput input{this, {"sp_indices", "sp_values", "sp_shape"}, T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    Dims entries = input.check(c);
    if (entries[1] == 0 || entries[1] == 1) c.fail(input.shape, "has {} sizes, but must have 2 or more", entries[1]);
    c.set(output, entries.first(1));
  }
  void expand(Expansion& e) const override {
    Groups rows(e[input.indices], e[input.shape], e[input.shape], int_vector({-1}), false);
    Value peaks = rows.fold(op_for<"UnsortedSegmentMax">(), emit<"StopGradient">({e[input.values]}));
    Value powers = emit<"Exp">({e[input.values] - rows_at(peaks, rows.ids)});
    e.results = {powers / rows_at(rows.sum(powers), rows.ids)};
  }
};
EF_OP(SparseSoftmax);

// Combines each entry with the dense element in its place.
struct SparseDenseCwise final : Composition {
  explicit SparseDenseCwise(std::string_view combine) : combine(combine) {}

  std::string_view combine;
  TypeAttr T{this, "T", kNumeric};
  SparseInput sparse{this, {"sp_indices", "sp_values", "sp_shape"}, T};
  Input dense{this, "dense", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override { c.set(output, sparse.check(c).first(1)); }
  void expand(Expansion& e) const override {
    Value offsets = emit<"_EntryOffsets">({e[sparse.indices], e[sparse.shape], shape_of(e[dense], DType::Int64)},
                                          {{"broadcasts", true}});
    e.results = emit_all(op_named(combine), {e[sparse.values], rows_at(flattened(e[dense]), offsets)});
  }
};
EF_OP_AS(SparseDenseCwiseAdd, SparseDenseCwise("AddV2"));
EF_OP_AS(SparseDenseCwiseMul, SparseDenseCwise("Mul"));
EF_OP_AS(SparseDenseCwiseDiv, SparseDenseCwise("Div"));

struct SparseTensorDenseAdd final : Composition {
  TypeAttr T{this, "T", kNumeric}, Tindices{this, "Tindices", kIndex};
  Input a_indices{this, "a_indices", Tindices}, a_values{this, "a_values", T}, a_shape{this, "a_shape", Tindices};
  Input b{this, "b", T};
  Output output{this, "output", T};

  void contract(Contract& c) const override {
    entries_shape(c, a_indices, a_values, a_shape);
    c.set(output, c[b]);
  }
  void expand(Expansion& e) const override {
    Value shape = shape_of(e[b], DType::Int64);
    Value offsets = emit<"_EntryOffsets">({cast(e[a_indices], DType::Int64), cast(e[a_shape], DType::Int64), shape});
    Value sum = emit<"TensorScatterAdd">({flattened(e[b]), reshape(offsets, int_vector({-1, 1})), e[a_values]});
    e.results = {reshape(sum, shape)};
  }
};
EF_OP(SparseTensorDenseAdd);

}  // namespace
}  // namespace ef
