// What the ops on batches of matrices share.
#pragma once

#include "core/thread_pool.h"
#include "loops/elementwise.h"
#include "loops/factor.h"
#include "ops/grad.h"

namespace ef {

// A shape, read as matrices in the last two axes. `batch` is unranked if the shape is.
struct Matrices {
  explicit Matrices(const Dims& dims);
  Dims with(const Dims& inner) const { return batch.ranked() ? batch + inner : batch; }
  int64_t shorter() const { return rows == kUnknown || columns == kUnknown ? kUnknown : std::min(rows, columns); }

  Dims batch;
  int64_t rows = kUnknown, columns = kUnknown;
};

Matrices matrices(const Contract& c, const Input& input);
Matrices square_matrices(const Contract& c, const Input& input);
// The shape of x in `matrix * x = rhs`, where `left` describes `matrix`.
Dims solution_shape(const Contract& c, const Matrices& left, const Input& rhs, bool broadcasts = false);

Tensor swap_last_axes(const Tensor& tensor);
// The tensor in a dtype that can be factored, and perhaps its adjoint.
Tensor factorable(const Tensor& tensor, bool adjoint = false);

// Calls `task(begin, end)` on ranges of the batch of a tensor that is not empty, for work that is cubic in the sizes.
void share_matrices(const Tensor& tensor, int64_t weight, RangeTask task);

// For gradients and compositions. The names of the products say which side is taken as its adjoint.
Value times(const Value& a, const Value& b);
Value adjoint_times(const Value& a, const Value& b);
Value times_adjoint(const Value& a, const Value& b);
Value adjoint_of(const Value& x);
Value band(const Value& x, int below, int above);
Value diagonal_of(const Value& x);
Value diagonal_matrix(const Value& x);
Value with_diagonal(const Value& x, const Value& diagonal);
Value expand_axis(const Value& x, int axis);
Value sum_axis(const Value& x, int axis);
// The real part, in the same dtype.
Value real_part(const Value& x);
// The size of an axis counted from the end, as a vector of one int32.
Value size_of_axis(const Value& x, int axis);

}  // namespace ef
