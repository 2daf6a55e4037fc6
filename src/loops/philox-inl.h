// Philox-4x32-10 (Salmon and others, 2011), one block per 64-bit lane.
#if defined(EF_LOOPS_PHILOX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_LOOPS_PHILOX_INL_H
#undef EF_LOOPS_PHILOX_INL_H
#else
#define EF_LOOPS_PHILOX_INL_H
#endif

#include "loops/math-inl.h"
#include "loops/random.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

using U64Tag = hn::ScalableTag<uint64_t>;
using U64s = hn::Vec<U64Tag>;

// The four words of a block. Each is the low half of its lane; the high half is arbitrary.
struct PhiloxBlocks {
  U64s words[4];
};

HWY_INLINE U64s join_words(U64s low, U64s high) {
  return hn::Or(hn::And(low, hn::Set(U64Tag(), 0xFFFFFFFF)), hn::ShiftLeft<32>(high));
}

HWY_INLINE U64s multiply_words(U64s word, uint32_t factor) {
  const hn::ScalableTag<uint32_t> halves;
  return hn::MulEven(hn::BitCast(halves, word), hn::Set(halves, factor));
}

// The blocks that lie `offsets` after the stream's position.
HWY_INLINE PhiloxBlocks philox(const Philox& stream, U64s offsets) {
  const U64Tag tag;
  U64s low = hn::Add(hn::Set(tag, stream.low), offsets);
  U64s high = hn::Sub(hn::Set(tag, stream.high), hn::VecFromMask(tag, hn::Lt(low, offsets)));
  U64s a = low, b = hn::ShiftRight<32>(low), c = high, d = hn::ShiftRight<32>(high);
  auto key_low = static_cast<uint32_t>(stream.key), key_high = static_cast<uint32_t>(stream.key >> 32);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round, key_low += 0x9E3779B9, key_high += 0xBB67AE85) {
    U64s first = multiply_words(a, 0xD2511F53), second = multiply_words(c, 0xCD9E8D57);
    a = hn::Xor(hn::ShiftRight<32>(second), hn::Xor(b, hn::Set(tag, key_low)));
    c = hn::Xor(hn::ShiftRight<32>(first), hn::Xor(d, hn::Set(tag, key_high)));
    b = second;
    d = first;
  }
  return {{a, b, c, d}};
}

// Random mantissa bits under the exponent of 1 give [1, 2).
template <class T>
HWY_INLINE Pack<T> unit_interval(hn::Vec<typename Pack<T>::BitsTag> bits) {
  auto mantissa = hn::Set(typename Pack<T>::BitsTag(), (1ULL << Format<T>::kMantissaBits) - 1);
  return Pack<T>::from_bits(hn::Or(hn::And(bits, mantissa), Pack<T>(1).bits())) - Pack<T>(1);
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
