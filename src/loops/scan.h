#pragma once

#include "core/tensor.h"

namespace ef::loops {

enum class Scan { Sum, Product, LogSumExp };

// The running totals along `axis`, kept in double precision. An exclusive total leaves out the element at its place.
Tensor scan(Scan kind, const Tensor& input, int64_t axis, bool exclusive, bool reverse);

}  // namespace ef::loops
