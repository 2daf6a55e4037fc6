// What the gradients of products share.
#pragma once

#include "ops/defs/elementwise.h"

namespace ef {

// For each element of `x`, the product of the others in its group, without dividing by a zero. `sum` and `product`
// give each element that of its whole group.
inline Value product_of_others(const Value& x, FunctionRef<Value(const Value&)> sum,
                               FunctionRef<Value(const Value&)> product) {
  const Value zero = like(x, 0), one = like(x, 1), is_zero = emit<"Equal">({x, zero});
  Value nonzero = select(is_zero, one, x), count = sum(cast(is_zero, DType::Int32));
  // Among the zeros, the product of the other zeros: exact, with its derivative, for up to two of them.
  Value among_zeros = select(emit<"Equal">({count, like(count, 1)}), one,
                             select(emit<"Equal">({count, like(count, 2)}), sum(select(is_zero, x, zero)) - x, zero));
  return product(nonzero) / nonzero * select(is_zero, among_zeros, product(select(is_zero, x, one)));
}

}  // namespace ef
