#pragma once

#include "loops/elementwise.h"

namespace ef::loops {

// Combines the elements along each axis whose `reduced` flag is set, giving a tensor of shape `dims`. The formula is
// Add, Mul, Maximum, Minimum, LogicalAnd or LogicalOr; the dtype is not a half type. Values meet in a tree that depends
// only on the shape, so rounding error grows with the logarithm of the count.
Tensor reduce(Formula formula, const Tensor& input, const Ints& reduced, const Dims& dims);

// Softmax, or its logarithm, along the last axis of float32 or float64 logits. `result` may be `logits`.
void softmax(const Tensor& result, const Tensor& logits, bool logarithm);

}  // namespace ef::loops
