// The one order of real numbers that sorting and searching use: NaN is above everything, and -0 equals 0.
#pragma once

#include "core/scalar.h"

namespace ef::loops {

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

// An unsigned integer that compares as the number does.
template <class T>
inline KeyOf<T> key_of(T x) {
  using Key = KeyOf<T>;
  constexpr int kTopBit = 8 * sizeof(Key) - 1;
  constexpr Key kSign = Key{1} << kTopBit;
  if constexpr (is_half<T>) {
    return key_of(static_cast<float>(x));
  } else if constexpr (std::is_floating_point_v<T>) {
    Key bits = std::bit_cast<Key>(x + T(0));
    return (bits ^ (-(bits >> kTopBit) | kSign)) | -static_cast<Key>(std::isnan(x));
  } else {
    return static_cast<Key>(x) ^ (std::is_signed_v<T> ? kSign : 0);  // NOLINT(bugprone-signed-char-misuse)
  }
}

}  // namespace ef::loops
