// Sorting and selecting along the last axis, in the order of loops/order.h.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

inline constexpr int64_t kMostSorted = UINT32_MAX;  // the longest row

// Fills each row of `values` with the largest of that row of `input`, in descending order, and `positions`, which has
// 32-bit elements, with where they were. Equal values keep their order.
void top_k(const Tensor& values, const Tensor& positions, const Tensor& input);

// Fills `values` with the element of each row that has `above` others before it in descending order.
void nth_largest(const Tensor& values, const Tensor& input, int64_t above);

}  // namespace ef::loops
