// Sparse tensors: a matrix of coordinates, a vector of values and a dense shape.
#include "loops/sparse.h"

#include <algorithm>

#include "core/allocator.h"
#include "core/thread_pool.h"
#include "loops/copy.h"
#include "loops/elementwise.h"
#include "loops/scatter.h"
#include "ops/defs/indexing.h"
#include "ops/defs/row_splits.h"
#include "ops/defs/sparse_entries.h"

namespace ef {
namespace {

// The gradients of values that were put at `places`, and of the default that went everywhere else.
void placement_gradient(Grad& g, const Input& values, const Input& default_value, const Value& dy,
                        const Value& places) {
  Value placed = emit<"GatherNd">({dy, places});
  g.set_broadcast(values, [&] { return placed; });
  g.set_broadcast(default_value, [&] { return emit<"TensorScatterUpdate">({dy, places, zeros_like(placed)}); });
}

// A string may be repeated more often than there is room for.
void check_room_for_copies(const Tensor& scalar, int64_t count) {
  if (scalar.dtype() == DType::String) check_room(count, std::ssize(*scalar.data<std::string>()));
}

struct SparseToDense final : Op {
  Attr<bool> validate_indices{this, "validate_indices", true};  // their order; their range is always checked
  TypeAttr T{this, "T", kPlain | kString}, Tindices{this, "Tindices", kIndex};
  Input sparse_indices{this, "sparse_indices", Tindices}, output_shape{this, "output_shape", Tindices};
  Input sparse_values{this, "sparse_values", T}, default_value{this, "default_value", T};
  Output dense{this, "dense", T};

  void contract(Contract& c) const override {
    Dims shape = c.shape(output_shape), given = c[sparse_indices];
    if (given.rank() > 2) c.fail(sparse_indices, "has shape {}, but must have rank at most 2", given);
    Dims entries = given.ranked() ? given + Dims(2 - given.rank(), 1) : Dims::unknown(2);
    if (!sizes_fit(entries[1], shape.rank()))
      c.fail(sparse_indices, "names {} axes, but output_shape is {}", entries[1], shape);
    if (c[sparse_values].rank() > 0) c.require(sparse_values, {entries[0]});
    c.require_scalar(default_value);
    c.set(dense, shape);
  }

  void cpu(Call& k) const override {
    const Dims& shape = k.dims(dense);
    int64_t count = k[sparse_indices].rank() ? k[sparse_indices].dims()[0] : 1;
    Rows places = checked_rows(k, sparse_indices, k[sparse_indices].dims().first(k[sparse_indices].rank() > 0),
                               shape.rank(), shape);
    std::span<const int64_t> offsets = places.offsets();
    if (auto at = std::ranges::adjacent_find(offsets, std::greater_equal()); k[validate_indices] && at != offsets.end())
      invalid("indices[{}] is {}", at - offsets.begin() + 1,
              at[0] == at[1] ? "repeated" : "out of order; tf.sparse.reorder sorts a sparse tensor");
    check_room_for_copies(k[default_value], shape.count());
    if (k[sparse_values].rank() == 0) check_room_for_copies(k[sparse_values], count);
    Tensor result = loops::filled(k[default_value], shape);
    const Tensor& values = k[sparse_values];
    // Indices that have been found distinct can be shared out among threads as they come.
    parallel_for(count, k[validate_indices] ? 4 : 0, [&](int64_t begin, int64_t end) {
      loops::scatter_rows(loops::Combine::Assign, result, offsets.subspan(begin, end - begin), 1,
                          values.rank() ? values.view({end - begin}, begin) : values);
    });
    k.set(dense, std::move(result));
  }

  void gradient(Grad& g) const override {
    Value places = reshape(g.saved(sparse_indices), concat({int_vector({-1}), shape_of(g.saved(output_shape))}));
    placement_gradient(g, sparse_values, default_value, g[dense], places);
  }
};
EF_OP(SparseToDense);

// Sorts the entries into row-major order. Equal coordinates keep their order.
struct SparseReorder final : Op {
  TypeAttr T{this, "T", kPlain | kString};
  Input input_indices{this, "input_indices", DType::Int64}, input_values{this, "input_values", T};
  Input input_shape{this, "input_shape", DType::Int64};
  Output output_indices{this, "output_indices", DType::Int64}, output_values{this, "output_values", T};

  void contract(Contract& c) const override {
    Dims entries = entries_shape(c, input_indices, input_values, input_shape);
    c.set(output_indices, entries);
    c.set(output_values, entries.first(1));
  }

  void cpu(Call& k) const override {
    Tensor order = row_major_order(k[input_indices]);
    k.set(output_indices, gathered(k[input_indices], order));
    k.set(output_values, gathered(k[input_values], order));
  }

  void gradient(Grad& g) const override {
    g.set(input_values, gradient_of_moves(g.saved(input_values), g[output_values], [&](const Value& positions) {
            return emit_all(*this, {g.saved(input_indices), positions, g.saved(input_shape)})[1];
          }));
  }
};
EF_OP(SparseReorder);

struct SparseReshape final : Op {
  SparseReshape() : Op(kNoGradient) {}

  Input input_indices{this, "input_indices", DType::Int64}, input_shape{this, "input_shape", DType::Int64};
  Input new_shape{this, "new_shape", DType::Int64};
  Output output_indices{this, "output_indices", DType::Int64}, output_shape{this, "output_shape", DType::Int64};

  // The new shape, with its -1 worked out.
  Dims resolved(const Site& site) const {
    Dims from = site.input(input_shape).ints(), to = site.input(new_shape).ints();
    if (std::ranges::any_of(from, [](int64_t size) { return size < 0; }))
      site.fail(input_shape, "is {}, but sizes must be >= 0", Ints(from));
    if (std::ranges::count(to, -1) > 1 || std::ranges::any_of(to, [](int64_t size) { return size < -1; }))
      site.fail(new_shape, "is {}, but sizes must be >= 0, apart from one that is -1", Ints(to));
    if (auto free = std::ranges::find(to, -1); free != to.end()) {
      int64_t others = to.with(free - to.begin(), 1).count();
      if (others > 0 && from.count() % others == 0) *free = from.count() / others;
    }
    if (to.count() != from.count()) site.fail(new_shape, "is {}, which does not fit shape {}", Ints(to), from);
    return to;
  }

  void contract(Contract& c) const override {
    Dims entries = c.require(input_indices, Dims{kUnknown} + c.with_rank(input_shape, 1));
    Dims rank = c.with_rank(new_shape, 1);
    c.set(output_indices, entries.first(1) + rank);
    if (c.value(input_shape) && c.value(new_shape)) {
      c.set_value(output_shape, Tensor::vector(DType::Int64, resolved(c)));
    } else {
      c.set(output_shape, rank);
    }
  }

  void cpu(Call& k) const override {
    Dims from = k[input_shape].ints(), to = resolved(k);
    int64_t count = k[input_indices].dims()[0];
    if (from == to) {
      k.set(output_indices, k[input_indices]);
    } else if (count > 0 && from.count() == 0) {
      k.fail(input_indices, "has {} entries, but shape {} has no elements", count, from);
    } else if (const Tensor& result = k.out(output_indices); result.size() > 0) {
      Ints strides = to.strides();
      parallel_for(count, 4 * from.rank() + 30 * to.rank(), [&](int64_t begin, int64_t end) {
        const int64_t* source = k[input_indices].data<int64_t>() + begin * from.rank();
        int64_t* target = result.mutable_data<int64_t>() + begin * to.rank();
        for (int64_t i = begin; i < end; ++i) {
          int64_t offset = 0;
          for (int64_t size : from) offset = offset * size + *source++;
          for (int64_t axis = 0; axis + 1 < to.rank(); offset %= strides[axis++]) *target++ = offset / strides[axis];
          *target++ = offset;
        }
      });
    }
    k.set(output_shape, Tensor::vector(DType::Int64, to));
  }
};
EF_OP(SparseReshape);

// Gives each empty row one entry, in its first column, and sorts the entries by row.
struct SparseFillEmptyRows final : Op {
  TypeAttr T{this, "T", kPlain | kString};
  Input indices{this, "indices", DType::Int64}, values{this, "values", T};
  Input dense_shape{this, "dense_shape", DType::Int64}, default_value{this, "default_value", T};
  Output output_indices{this, "output_indices", DType::Int64}, output_values{this, "output_values", T};
  Output empty_row_indicator{this, "empty_row_indicator", DType::Bool};
  Output reverse_index_map{this, "reverse_index_map", DType::Int64};

  void contract(Contract& c) const override {
    Dims entries = entries_shape(c, indices, values, dense_shape);
    c.require_scalar(default_value);
    if (entries[1] == 0) c.fail(dense_shape, "must not be empty");
    KnownInts sizes = c.ints(dense_shape);
    bool rows_known = sizes.sized && sizes.has(0);
    if (rows_known && sizes.values[0] < 0) c.fail(dense_shape, "has {} rows, but sizes must be >= 0", sizes.values[0]);
    c.set(output_indices, entries.with(0, kUnknown));
    c.set(output_values, {kUnknown});
    c.set(empty_row_indicator, {rows_known ? sizes.values[0] : kUnknown});
    c.set(reverse_index_map, entries.first(1));
  }

  void cpu(Call& k) const override {
    int64_t count = k[values].size(), rank = k[dense_shape].size(), rows = k[dense_shape].int_at(0), added = 0;
    const auto* index = k[indices].data<int64_t>();
    Grouping by_row(index, rank, count, rows, indices.name);
    Tensor is_empty = Tensor::empty(DType::Bool, {rows}), shifts = Tensor::empty(DType::Int64, {rows});
    const int64_t* start = by_row.starts();
    auto* empty = is_empty.mutable_data<bool>();
    auto* shift = shifts.mutable_data<int64_t>();  // how many empty rows come before each
    for (int64_t row = 0; row < rows; ++row) {
      shift[row] = added;
      added += empty[row] = start[row] == start[row + 1];
    }
    check_room_for_copies(k[default_value], count + added);
    Tensor places = Tensor::zeros(DType::Int64, {count + added, rank}), moved_to = Tensor::empty(DType::Int64, {count});
    auto *place = places.mutable_data<int64_t>(), *target = moved_to.mutable_data<int64_t>();
    // Every row is first treated as empty, which costs less than a branch that cannot be predicted.
    for (int64_t row = 0; row < rows; ++row) place[(start[row] + shift[row]) * rank] = row;
    parallel_for(count, 4 + 2 * rank, [&, rank](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) {
        int64_t entry = by_row.item(at), to = target[entry] = at + shift[index[entry * rank]];
        for (int64_t axis = 0; axis < rank; ++axis) place[to * rank + axis] = index[entry * rank + axis];
      }
    });
    Tensor filled = loops::broadcast_to(k[default_value], {count + added});
    filled.make_writable();
    loops::scatter_rows(loops::Combine::Assign, filled, std::span(target, count), 1, k[values]);
    k.set(output_indices, std::move(places));
    k.set(output_values, std::move(filled));
    k.set(empty_row_indicator, std::move(is_empty));
    k.set(reverse_index_map, std::move(moved_to));
  }

  void gradient(Grad& g) const override {
    Value places = reshape(g.saved(reverse_index_map), int_vector({-1, 1}));
    placement_gradient(g, values, default_value, g[output_values], places);
  }
};
EF_OP(SparseFillEmptyRows);

struct SparseTensorDenseMatMul final : Op {
  TypeAttr T{this, "T", loops::kSparseProductTypes | kHalves}, Tindices{this, "Tindices", kIndex, DType::Int64};
  Input a_indices{this, "a_indices", Tindices}, a_values{this, "a_values", T}, a_shape{this, "a_shape", DType::Int64};
  Input b{this, "b", T};
  Output product{this, "product", T};
  Attr<bool> adjoint_a{this, "adjoint_a", false}, adjoint_b{this, "adjoint_b", false};

  void contract(Contract& c) const override {
    c.require(a_shape, {2});
    c.require(a_indices, c.with_rank(a_values, 1) + Dims{2});
    Dims left = c.shape(a_shape).merged(Dims::unknown(2)), right = c.with_rank(b, 2);
    if (!sizes_fit(left[!c[adjoint_a]], right[c[adjoint_b]]))
      c.fail(b, "has shape {}, whose inner size does not match that of a_shape {}", right, left);
    c.set(product, {left[c[adjoint_a]], right[!c[adjoint_b]]});
  }

  void cpu(Call& k) const override {
    const Dims& dims = k.dims(product);
    auto prepared = [](const Tensor& tensor, bool adjoint) {
      return adjoint && kComplex.has(tensor.dtype()) ? loops::evaluate(loops::Formula::Conj, {tensor})
                                                     : loops::widen(tensor);
    };
    Tensor values = prepared(k[a_values], k[adjoint_a]), result = Tensor::empty(values.dtype(), dims);
    if (result.size() > 0) {
      Tensor entries = loops::cast(k[a_indices], DType::Int64);
      Tensor right = prepared(k[adjoint_b] ? loops::transposed(k[b], {1, 0}) : k[b], k[adjoint_b]);
      const int64_t *columns = entries.data<int64_t>() + !k[adjoint_a], inner = right.dims()[0];
      for (int64_t i = 0; i < values.size(); ++i) {
        if (columns[2 * i] < 0 || columns[2 * i] >= inner)
          invalid("a_indices[{}] names column {}, which is not in [0, {})", i, columns[2 * i], inner);
      }
      Grouping by_row(entries.data<int64_t>() + k[adjoint_a], 2, values.size(), dims[0], a_indices.name);
      loops::sparse_product(result, {by_row.starts(), by_row.order(), columns, values}, right);
    }
    k.set(product, loops::cast(result, k[T]));
  }

  void gradient(Grad& g) const override {
    Value dy = g[product], swap = int_vector({1, 0}), zero(Tensor::scalar(0)), one(Tensor::scalar(1));
    if (g.wants(b)) {
      Value db = emit<"SparseTensorDenseMatMul">({g.saved(a_indices), g.saved(a_values), g.saved(a_shape), dy},
                                                 {{"adjoint_a", !g[adjoint_a]}});
      g.set(b, g[adjoint_b] ? conj(emit<"Transpose">({db, swap})) : db);
    }
    if (!g.wants(a_values)) return;
    auto rows_of = [&](const Value& matrix, bool second) {
      return emit<"GatherV2">({matrix, emit<"GatherV2">({g.saved(a_indices), second ? one : zero, one}), zero});
    };
    Value right = g[adjoint_b] ? emit<"Transpose">({g.saved(b), swap}) : conj(g.saved(b));
    Value da = emit<"Sum">({rows_of(dy, g[adjoint_a]) * rows_of(right, !g[adjoint_a]), one});
    g.set(a_values, g[adjoint_a] ? conj(da) : da);
  }
};
EF_OP(SparseTensorDenseMatMul);

}  // namespace
}  // namespace ef
