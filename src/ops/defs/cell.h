// What the fused recurrent cells share.
#pragma once

#include "ops/defs/composition.h"
#include "ops/defs/elementwise.h"

namespace ef {

inline Value times_matrix(const Value& x, const Value& matrix, bool transposed = false) {
  return emit<"MatMul">({x, matrix}, {{"transpose_b", transposed}});
}
inline Values split_columns(const Value& x, int64_t parts) {
  return emit_all(op_for<"Split">(), {int_scalar(1), x}, {{"num_split", parts}});
}
// The part of a matrix along `axis` that belongs to the input, and the part for the `cells` states that follows it.
inline Values split_off_state(const Value& x, const Value& cells, int32_t axis) {
  return emit_all(op_for<"SplitV">(), {x, stacked({int_scalar(-1), cells}), int_scalar(axis)}, {{"num_split", 2}});
}
inline Value sigmoid(const Value& x) { return emit<"Sigmoid">({x}); }
inline Value tanh(const Value& x) { return emit<"Tanh">({x}); }
inline Value through_sigmoid(const Value& y, const Value& dy) { return emit<"SigmoidGrad">({y, dy}); }
inline Value through_tanh(const Value& y, const Value& dy) { return emit<"TanhGrad">({y, dy}); }

// Step `t` of a computed sequence.
inline Value step_of(const Value& sequence, int64_t t) {
  Dims dims = sequence.dims().from(1);
  return sequence.tensor.view(dims, t * dims.count());
}
inline void put_step(const Tensor& sequence, int64_t t, const Value& step) {
  copy_elements(step.dtype(), sequence.mutable_data() + t * step.tensor.bytes(), step.tensor.data(),
                step.tensor.size());
}
// The first steps, with the batches of each end to end.
inline Value rows_of(const Tensor& sequence, int64_t steps) {
  return sequence.view({steps * sequence.dims()[1], sequence.dims()[2]});
}

}  // namespace ef
