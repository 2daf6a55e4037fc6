#pragma once

#include "loops/random.h"

namespace ef {

// A stream, one 32-bit word at a time.
class Words {
 public:
  explicit Words(loops::Philox stream) : blocks_(stream) {}

  uint32_t next() {
    uint64_t word = used_++;
    return blocks_.at(word / 4)[word % 4];
  }
  float next_float() { return static_cast<float>(next() & 0x7FFFFF) * 0x1p-23f; }
  double next_double() {
    uint64_t high = next() & 0xFFFFF;
    return static_cast<double>(high << 32 | next()) * 0x1p-52;
  }
  // Rejects the values that would favour small results.
  template <class T>
  T below(T limit) {
    T biased = -limit % limit;
    for (;;) {
      T bits = next();
      if constexpr (sizeof(T) == 8) bits |= T{next()} << 32;
      if (bits >= biased) return bits % limit;
    }
  }

 private:
  loops::BlockReader<uint32_t, loops::Draw::Bits> blocks_;
  uint64_t used_ = 0;
};

}  // namespace ef
