// The inner loops of the factorizations, on float32, float64 and the complex types. Nothing is conjugated unasked.
#pragma once

#include "core/dtype.h"

namespace ef::loops {

// result -= left * right, or with `assign`, result = left * right, for row-major blocks that do not overlap. Strides
// are in elements.
struct BlockProduct {
  void* result;
  const void *left, *right;
  int64_t result_stride, left_stride, right_stride;
  int64_t rows, columns, depth;
  bool assign = false;
};

struct RowUpdates {
  explicit operator bool() const { return dot != nullptr; }

  void (*product)(const BlockProduct&);
  void (*dot)(void* sum, const void* x, const void* y, int64_t count);
  void (*subtract_scaled)(void* y, const void* scale, const void* x, int64_t count);
  // (x, y) = (c x + s y, c y - conj(s) x), where c is real. Only for the complex types.
  void (*rotate)(void* x, void* y, const void* c, const void* s, int64_t count);
};

const RowUpdates& row_updates_for(DType dtype);

}  // namespace ef::loops
