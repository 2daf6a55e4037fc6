// Counting equal values, and values that fall in the same bin.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// Numbers the distinct slices along the first axis of `slices` in order of appearance, and fills the int32 or int64
// vector `numbers` with each slice's. Gives the int64 position of each one's first appearance. NaN equals nothing.
Tensor number_distinct(const Tensor& numbers, const Tensor& slices);

// Row i of the result, of shape [rows, bins], adds up the weights of each value in the i-th of `rows` equal parts of
// `values`. Those are int32 or int64, and any outside [0, bins) are left out. Without `weights`, each counts 1. The
// result is float64 for float weights, and otherwise int64.
Tensor count_bins(const Tensor& values, const Tensor& weights, int64_t rows, int64_t bins);

// How many values are in each of `bins` equal parts of [low, high), as int64; the end bins take those beyond it. Null
// if a value is NaN.
Tensor histogram(const Tensor& values, double low, double high, int32_t bins);

}  // namespace ef::loops
