#pragma once

#include "core/tensor.h"

namespace ef::loops {

enum class Combine { Assign, Add, Sub, Mul, Div, Max, Min };

// Combines row i of `updates` with the `width` elements of `table` at offsets[i], in order of i. Scalar updates serve
// every element. Rows with a negative offset are skipped.
void scatter_rows(Combine combine, const Tensor& table, std::span<const int64_t> offsets, int64_t width,
                  const Tensor& updates);

}  // namespace ef::loops
