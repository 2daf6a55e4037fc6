#include "ops/defs/matrices.h"

#include "loops/copy.h"

#include "ops/defs/composition.h"

namespace ef {
namespace {

Ints last_axes_swapped(int64_t rank) {
  Ints order;
  for (int64_t axis = 0; axis < rank; ++axis) order.push_back(axis);
  std::swap(order[rank - 2], order.back());
  return order;
}

}  // namespace

Matrices::Matrices(const Dims& dims) : batch(dims.ranked() ? dims.first(dims.rank() - 2) : dims) {
  if (dims.ranked()) rows = dims[dims.rank() - 2], columns = dims.back();
}

Matrices matrices(const Contract& c, const Input& input) {
  c.require_rank_at_least(input, c[input], 2);
  return Matrices(c[input]);
}

Matrices square_matrices(const Contract& c, const Input& input) {
  Matrices m = matrices(c, input);
  if (!sizes_fit(m.rows, m.columns)) c.fail(input, "has shape {}, but its matrices must be square", c[input]);
  m.rows = m.columns = merge_sizes(m.rows, m.columns);
  return m;
}

Dims solution_shape(const Contract& c, const Matrices& left, const Input& rhs, bool broadcasts) {
  Matrices right = matrices(c, rhs);
  bool fits = broadcasts ? broadcast_with(right.batch, left.batch) : right.batch.fits(left.batch);
  if (!fits || !sizes_fit(left.rows, right.rows)) {
    c.fail(rhs, "has shape {}, but must have {} rows and a batch that matches {}", c[rhs], left.rows, left.batch);
  }
  if (!broadcasts) right.batch = right.batch.merged(left.batch);
  return right.with({left.columns, right.columns});
}

Tensor swap_last_axes(const Tensor& tensor) { return loops::transposed(tensor, last_axes_swapped(tensor.rank())); }

Tensor factorable(const Tensor& tensor, bool adjoint) {
  Tensor wide = loops::widen(tensor);
  if (!adjoint) return wide;
  wide = swap_last_axes(wide);
  return kComplex.has(wide.dtype()) ? loops::evaluate(loops::Formula::Conj, {wide}) : wide;
}

void share_matrices(const Tensor& tensor, int64_t weight, RangeTask task) {
  Matrices m(tensor.dims());
  parallel_for(m.batch.count(), m.rows * m.columns * (m.shorter() / 8 + 8) * weight + 100, task);
}

Value times(const Value& a, const Value& b) { return emit<"BatchMatMulV2">({a, b}); }
Value adjoint_times(const Value& a, const Value& b) { return emit<"BatchMatMulV2">({a, b}, {{"adj_x", true}}); }
Value times_adjoint(const Value& a, const Value& b) { return emit<"BatchMatMulV2">({a, b}, {{"adj_y", true}}); }

Value adjoint_of(const Value& x) {
  if (!x.dims().ranked()) {
    Value batch = emit<"Range">({int_scalar(0), rank_of(x) - int_scalar(2), int_scalar(1)});
    return conj(emit<"Transpose">({x, concat({batch, rank_of(x) - int_vector({1, 2})})}));
  }
  return conj(emit<"Transpose">({x, int_vector(last_axes_swapped(x.dims().rank()))}));
}

Value band(const Value& x, int below, int above) {
  return emit<"MatrixBandPart">({x, int_scalar(below), int_scalar(above)});
}

Value diagonal_of(const Value& x) {
  return emit<"MatrixDiagPartV3">({x, int_scalar(0), Value(Tensor::zeros(x.dtype(), {}))});
}

Value diagonal_matrix(const Value& x) {
  return emit<"MatrixDiagV3">({x, int_scalar(0), int_scalar(-1), int_scalar(-1), Value(Tensor::zeros(x.dtype(), {}))});
}

Value with_diagonal(const Value& x, const Value& diagonal) {
  return emit<"MatrixSetDiagV3">({x, diagonal, int_scalar(0)});
}

Value expand_axis(const Value& x, int axis) { return emit<"ExpandDims">({x, int_scalar(axis)}); }

Value sum_axis(const Value& x, int axis) { return emit<"Sum">({x, int_scalar(axis)}); }

Value real_part(const Value& x) { return kComplex.has(x.dtype()) ? (x + conj(x)) * constant(0.5, x.dtype()) : x; }

Value size_of_axis(const Value& x, int axis) {
  return emit<"GatherV2">({shape_of(x), rank_of(x) + int_vector({axis}), int_scalar(0)});
}

}  // namespace ef
