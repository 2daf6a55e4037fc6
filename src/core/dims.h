#pragma once

#include <string>

#include "core/small_vector.h"

namespace ef {

using Ints = SmallVector<int64_t, 6>;

inline constexpr int64_t kUnknown = -1;
inline constexpr int64_t kMaxRank = 254;  // TensorFlow's limit

// A shape. Before a graph runs, any size may be kUnknown, and so may the rank.
class Dims : public Ints {
 public:
  using Ints::Ints;
  Dims() {}
  Dims(Ints sizes) : Ints(std::move(sizes)) {}
  static Dims unranked();
  static Dims unknown(int64_t rank) { return rank == kUnknown ? unranked() : Dims(rank, kUnknown); }

  bool ranked() const { return ranked_; }
  int64_t rank() const { return ranked_ ? size() : kUnknown; }
  bool known() const { return ranked_ && !contains(kUnknown); }
  // The number of elements, or kUnknown. Raises if the sizes cannot be multiplied in 63 bits.
  int64_t count() const;

  Dims first(int64_t axes) const { return between(0, axes); }
  Dims from(int64_t axis) const { return between(axis, size()); }
  Dims between(int64_t begin, int64_t end) const;
  Dims with(int64_t axis, int64_t size) const;
  Ints strides() const;  // row-major, in elements

  // Whether some shape matches both; `merged` is then what the two say together.
  bool fits(const Dims& other) const;
  Dims merged(const Dims& other) const;
  // The most specific shape that covers both.
  Dims relaxed(const Dims& other) const;

  bool operator==(const Dims& other) const { return ranked_ == other.ranked_ && Ints::operator==(other); }

 private:
  bool ranked_ = true;
};

Dims operator+(const Dims& outer, const Dims& inner);

// Broadcasts `shape` against `other` by NumPy's rule. False if they cannot be.
bool broadcast_with(Dims& shape, const Dims& other);

inline bool sizes_fit(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }
inline int64_t merge_sizes(int64_t a, int64_t b) { return a == kUnknown ? b : a; }
// Arithmetic on sizes: kUnknown spreads, and overflow raises.
int64_t add_sizes(int64_t a, int64_t b);
int64_t multiply_sizes(int64_t a, int64_t b);
inline int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0); }

std::string printable(const Dims& dims);
std::string printable(const Ints& values);

}  // namespace ef
