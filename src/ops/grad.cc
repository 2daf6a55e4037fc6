#include "ops/grad.h"

namespace ef {
namespace {

Value coordinates(const Gradient& rows) {
  return emit<"ExpandDims">({cast(rows.indices, rows.dense_shape.dtype()), Value(Tensor::scalar(-1))});
}

}  // namespace

Value Gradient::dense() const {
  return indices ? emit<"ScatterNd">({coordinates(*this), values, dense_shape}) : values;
}

Gradient operator+(const Gradient& a, const Gradient& b) {
  if (a.indices && b.indices) {
    return {concat({a.values, b.values}), concat({a.indices, cast(b.indices, a.indices.dtype())}), a.dense_shape};
  }
  if (a.values.dtype() == DType::Variant) return {emit<"AddN">({a.values, b.values})};
  if (!a.indices && !b.indices) return {a.values + b.values};
  const Gradient &whole = a.indices ? b : a, &rows = a.indices ? a : b;
  return {emit<"TensorScatterAdd">({whole.values, coordinates(rows), rows.values})};
}

Value Grad::of(const Output& output, int64_t index) const {
  int64_t at = output_position(output) + index;
  return incoming[at] ? incoming[at].dense() : zeros_like(results[at]);
}

Value gradient_of_moves(const Value& x, const Value& dy, FunctionRef<Value(const Value&)> move) {
  Value shape = shape_of(x, DType::Int64), size = emit<"Prod">({shape, int_vector({0})});
  Value positions = emit<"Range">({constant(0, DType::Int64), size, constant(1, DType::Int64)});
  Value sources = reshape(move(reshape(positions, shape)), int_vector({-1, 1}));
  return reshape(emit<"ScatterNd">({sources, reshape(dy, int_vector({-1})), reshape(size, int_vector({1}))}), shape);
}

}  // namespace ef
