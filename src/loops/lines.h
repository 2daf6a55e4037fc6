// What the loops along one axis share.
#pragma once

#include "core/scalar.h"
#include "core/tensor.h"

namespace ef::loops {

// A shape seen as [outer, length, inner]: there are outer * inner lines, whose elements are `inner` apart.
struct Lines {
  Lines(const Dims& dims, int64_t axis)
      : outer(dims.first(axis).count()), length(dims[axis]), inner(dims.from(axis + 1).count()) {}

  int64_t outer, length, inner;
};

// The type in which a running sum or product of T is kept.
template <class T>
using Accumulator =
    std::conditional_t<std::is_floating_point_v<T>, double, std::conditional_t<is_complex<T>, Complex128, T>>;

// Signed and unsigned integers add, multiply and equal alike, and so can share loops.
template <class T>
using Signless = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

}  // namespace ef::loops
