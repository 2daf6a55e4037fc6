// Finding where values are, or would go.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// For each value, how many elements of the same row of the matrix `sorted` are below it, or with `or_equal`, not above
// it, in the order of loops/order.h. `counts` is int32 or int64, and has as many elements as `values`.
void count_below(const Tensor& counts, const Tensor& sorted, const Tensor& values, bool or_equal);

// For each line along `axis`, the int64 position of the first element that is NaN or equals the line's in `wanted`.
// Every line has one. The dtype is not a half type.
Tensor first_positions(const Tensor& input, int64_t axis, const Tensor& wanted);

// How many of `count` scores are above `score`, or -1 if any is not finite.
int64_t count_above(const float* scores, int64_t count, float score);

}  // namespace ef::loops
