#pragma once

#include "core/tensor.h"

namespace ef::loops {

// A matrix whose row r has the entries order[starts[r]] to order[starts[r + 1] - 1]. Entry i is values[i], in column
// columns[2 * i]. `order` is null if the entries are in order already.
struct SparseRows {
  const int64_t *starts, *order, *columns;
  Tensor values;
};

inline constexpr DTypeSet kSparseProductTypes = (kInexact - kHalves) | kIndex;

// Sets `product`, which is not empty, to `left` times `right`.
void sparse_product(const Tensor& product, const SparseRows& left, const Tensor& right);

}  // namespace ef::loops
