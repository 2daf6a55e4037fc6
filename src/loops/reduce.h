#pragma once

#include "loops/elementwise.h"

namespace ef::loops {

// Combines the elements along each axis whose `reduced` flag is set, giving a tensor of shape `dims`. The formula is
// Add, Mul, Maximum, Minimum, LogicalAnd or LogicalOr; the dtype is not a half type. Values meet in a tree that depends
// only on the shape, so rounding error grows with the logarithm of the count.
// With `prepare`, it is that map of each element that is combined, and only the map's result must not be a half type.
Tensor reduce(Formula formula, const Tensor& input, const Ints& reduced, const Dims& dims,
              const Map* prepare = nullptr);

// Softmax, or its logarithm, along the last axis of float32 or float64 logits. `result` may be `logits`.
void softmax(const Tensor& result, const Tensor& logits, bool logarithm);

}  // namespace ef::loops
