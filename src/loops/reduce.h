#pragma once

#include "loops/elementwise.h"

namespace ef::loops {

// Maps of one operand, in order. Only the first changes the dtype.
using Preparation = std::span<const Map* const>;

// Combines the elements along each axis whose `reduced` flag is set, giving a tensor of shape `dims`. The formula is
// Add, Mul, Maximum, Minimum, LogicalAnd or LogicalOr; the dtype is not a half type. Values meet in a tree that depends
// only on the shape, so rounding error grows with the logarithm of the count.
// With `prepare`, each element first goes through those maps, and it is their result that must not be a half type.
Tensor reduce(Formula formula, const Tensor& input, const Ints& reduced, const Dims& dims, Preparation prepare = {});

// The same, over every axis.
inline Tensor reduce_all(Formula formula, const Tensor& input) {
  return reduce(formula, input, Ints(input.rank(), 1), {});
}

// A complex tensor as a real one, with a new last axis for the two parts.
inline Tensor as_parts(const Tensor& x) {
  return x.view_as(x.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64, x.dims() + Dims{2});
}

// Softmax, or its logarithm, along the last axis of float32 or float64 logits. `result` may be `logits`.
void softmax(const Tensor& result, const Tensor& logits, bool logarithm);

}  // namespace ef::loops
