#pragma once

#include "core/tensor.h"

namespace ef::loops {

// Mean and SqrtN divide the sum by the count and by its square root.
enum class Fold { Sum, Mean, SqrtN, Prod, Max, Min };

// Groups of rows of `width` elements. Group i has members starts[i] to starts[i + 1].
struct Segments {
  const int64_t* starts;
  const int64_t* offsets;  // where each member's row begins; null if member j is row j
  int64_t width;
};

// A tensor of shape `dims` whose row i combines group i's rows of `data`, in order and in double precision. Where a
// group has no rows, it is the scalar `vacant`, which for sums and means is 0.
Tensor fold_segments(Fold fold, const Tensor& data, Segments segments, const Tensor& vacant, const Dims& dims);

// The same, where row j of `data` is in the group that element j of `ids` names, or in none if that is negative. The
// ids are int32 or int64, and below dims[0]. The fold is not Mean or SqrtN.
Tensor fold_unsorted(Fold fold, const Tensor& data, const Tensor& ids, const Tensor& vacant, const Dims& dims);

}  // namespace ef::loops
