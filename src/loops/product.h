// The one matrix product, behind matmul and every convolution. It reaches each row of the left side through an offset,
// so a convolution's patches are read in place.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// The dtypes that `multiply` takes. Callers cast the others to one of these.
inline constexpr DTypeSet kProductTypes = (kInexact - kHalves) | kIndex;

// The rows of the left side and of the result form one grid, with strides of their own, in elements.
struct RowGrid {
  Dims dims;
  Ints left_strides, result_strides;
};

// Each row is made of runs: `length` elements, `step` apart, from each offset in `starts`.
struct RowRuns {
  std::span<const int64_t> starts;
  int64_t length, step = 1;
  int64_t depth() const { return std::ssize(starts) * length; }
};

// A depth x columns matrix inside a tensor.
struct RightSide {
  const Tensor& tensor;
  int64_t offset, depth_stride, column_stride, columns;
};

// Writes the contiguous columns of each result row. The bits do not depend on the thread count.
void multiply(void* result, const void* left, const RowGrid& rows, const RowRuns& runs, const RightSide& right);

}  // namespace ef::loops
