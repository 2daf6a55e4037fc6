// What ops that are made of others often need.
#pragma once

#include "ops/grad.h"

namespace ef {

struct Composition : Op {
  explicit Composition(unsigned traits = 0) : Op(traits) {}

  bool expands(const Site&) const override { return true; }
};

// Its contract is that of its parts, which it learns by applying them to descriptions. It has no list of outputs.
struct Rewritten : Composition {
  using Composition::Composition;
  void contract(Contract& c) const override;
};

inline Value int_scalar(int32_t number) { return Tensor::scalar(number); }
inline Value flattened(const Value& x) { return reshape(x, int_vector({-1})); }
inline Value rows_at(const Value& x, const Value& rows) { return emit<"GatherV2">({x, rows, int_scalar(0)}); }
// The size of an axis, which may be negative.
inline Value size_along(const Value& x, int64_t axis, DType dtype = DType::Int32) {
  int64_t rank = x.dims().rank(), size = rank == kUnknown ? kUnknown : x.dims()[axis < 0 ? axis + rank : axis];
  if (size != kUnknown) return Tensor::of_ints(dtype, {}, std::span(&size, 1));
  Value at = int_vector({axis});
  return emit<"StridedSlice">({shape_of(x, dtype), at, at, int_vector({1})}, {{"shrink_axis_mask", 1}});
}

inline Value joined(Values parts, int32_t axis) {
  if (parts.size() == 1) return parts[0];
  parts.push_back(int_scalar(axis));
  return emit_all(op_for<"ConcatV2">(), pointers_to(parts))[0];
}
inline Value stacked(const Values& parts) { return emit_all(op_for<"Pack">(), pointers_to(parts))[0]; }

}  // namespace ef
