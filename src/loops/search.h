// Finding where values are, or would go.
#pragma once

#include "loops/elementwise.h"

namespace ef::loops {

// For each value, how many elements of the same row of the matrix `sorted` are below it, or with `or_equal`, not above
// it, in the order of loops/order.h. `counts` is int32 or int64, and has as many elements as `values`.
void count_below(const Tensor& counts, const Tensor& sorted, const Tensor& values, bool or_equal);

// Whether all `count` scores are finite, and fewer than k of them are above `score`.
bool among_top(const float* scores, int64_t count, float score, int64_t k);

struct Extrema {
  Tensor values, positions;
};

// The Maximum or Minimum of each line along `axis`, which is not empty, and the int64 position where it first appears.
// NaN counts as either. Both results have shape `dims`.
Extrema find_extrema(Formula formula, const Tensor& input, int64_t axis, const Dims& dims);

}  // namespace ef::loops
