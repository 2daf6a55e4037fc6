// Counting equal values, and values that fall in the same bin.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// Numbers the distinct slices along the first axis of `slices` in order of appearance, and fills the int32 or int64
// vector `numbers` with each slice's. Gives the int64 position of each one's first appearance. NaN equals nothing.
Tensor number_distinct(const Tensor& numbers, const Tensor& slices);

// Row i of `result` adds up the weights of each value in the i-th of as many equal parts of `values`. Those are int32
// or int64, and any that are not positions in the row are left out. Without `weights`, each counts 1.
void count_bins(const Tensor& result, const Tensor& values, const Tensor& weights);

// How many values are in each of `bins` equal parts of [low, high), as int64; the end bins take those beyond it.
Tensor histogram(const Tensor& values, double low, double high, int32_t bins);

}  // namespace ef::loops
