// Dividing items into rows, as ragged and sparse tensors do.
#pragma once

#include "ops/grad.h"

namespace ef {

// Row splits as int64, checked to rise from 0 to `items`, unless that is kUnknown.
Tensor checked_splits(const Site& site, const Input& splits, int64_t items, int64_t index = 0);

// The items of row r are item(starts[r]) to item(starts[r + 1] - 1), in their original order.
struct Grouping {
  // Item i is in row keys[i * stride], which must be in [0, rows). `what` names the keys if one is not.
  Grouping(const int64_t* keys, int64_t stride, int64_t items, int64_t rows, std::string_view what);

  const int64_t* starts() const { return starts_.data<int64_t>(); }
  // Null if the keys were sorted.
  const int64_t* order() const { return order_ ? order_.data<int64_t>() : nullptr; }
  int64_t item(int64_t at) const { return order_ ? order_.data<int64_t>()[at] : at; }

 private:
  Tensor starts_, order_;
};

// Row splits in the dtype that an op gives them.
Tensor narrowed_splits(const Tensor& splits, DType dtype);

}  // namespace ef
