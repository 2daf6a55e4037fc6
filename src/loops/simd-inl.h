// Pack<T>: a Highway vector with the operators of a scalar, so that one formula serves both.
// Like every -inl.h file, this one is compiled once per SIMD target.
#if defined(EF_LOOPS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_LOOPS_SIMD_INL_H
#undef EF_LOOPS_SIMD_INL_H
#else
#define EF_LOOPS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/scalar.h"
#include "loops/target.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The rarer dtypes are compiled for the baseline target alone, which halves the build.
inline constexpr DTypeSet kSimdFloats = kFloat - kHalves;
inline constexpr bool kBaseline = HWY_TARGET == HWY_STATIC_TARGET;  // NOLINT(misc-redundant-expression)
inline constexpr DTypeSet kCompiledHere = kBaseline ? kAny : kSimdFloats | kIndex | kBool;
inline constexpr int kRegisters = HWY_ARCH_ARM || HWY_MAX_BYTES == 64 ? 32 : 16;

template <class T>
struct Pack {
  using Tag = hn::ScalableTag<T>;
  using BitsTag = hn::RebindToUnsigned<Tag>;

  Pack() = default;
  HWY_INLINE Pack(hn::Vec<Tag> lanes) : raw(lanes) {}
  HWY_INLINE explicit Pack(double value) : raw(hn::Set(Tag(), static_cast<T>(value))) {}
  HWY_INLINE static Pack from_bits(hn::Vec<BitsTag> bits) { return hn::BitCast(Tag(), bits); }
  HWY_INLINE hn::Vec<BitsTag> bits() const { return hn::BitCast(BitsTag(), raw); }

  hn::Vec<Tag> raw;
};

template <class T>
struct PackMask {
  hn::Mask<hn::ScalableTag<T>> raw;
};

// Floats go through Packs. Other types stay scalar, and their loops are left to the compiler.
template <class T>
inline constexpr bool packs = std::is_floating_point_v<T>;
template <class T>
using Wide = std::conditional_t<packs<T>, Pack<T>, T>;
template <class T>
inline constexpr int64_t kLanes = sizeof(Wide<T>) / sizeof(T);

// clang-format off
template <class T> HWY_INLINE Pack<T> operator+(Pack<T> a, Pack<T> b) { return hn::Add(a.raw, b.raw); }
template <class T> HWY_INLINE Pack<T> operator-(Pack<T> a, Pack<T> b) { return hn::Sub(a.raw, b.raw); }
template <class T> HWY_INLINE Pack<T> operator*(Pack<T> a, Pack<T> b) { return hn::Mul(a.raw, b.raw); }
template <class T> HWY_INLINE Pack<T> operator/(Pack<T> a, Pack<T> b) { return hn::Div(a.raw, b.raw); }
template <class T> HWY_INLINE Pack<T> operator-(Pack<T> a) { return hn::Neg(a.raw); }
template <class T> HWY_INLINE PackMask<T> operator<(Pack<T> a, Pack<T> b) { return {hn::Lt(a.raw, b.raw)}; }
template <class T> HWY_INLINE PackMask<T> operator<=(Pack<T> a, Pack<T> b) { return {hn::Le(a.raw, b.raw)}; }
template <class T> HWY_INLINE PackMask<T> operator>(Pack<T> a, Pack<T> b) { return b < a; }
template <class T> HWY_INLINE PackMask<T> operator>=(Pack<T> a, Pack<T> b) { return b <= a; }
template <class T> HWY_INLINE PackMask<T> operator==(Pack<T> a, Pack<T> b) { return {hn::Eq(a.raw, b.raw)}; }
template <class T> HWY_INLINE PackMask<T> operator!=(Pack<T> a, Pack<T> b) { return {hn::Not(hn::Eq(a.raw, b.raw))}; }
template <class T> HWY_INLINE PackMask<T> operator!(PackMask<T> a) { return {hn::Not(a.raw)}; }
template <class T> HWY_INLINE PackMask<T> operator&(PackMask<T> a, PackMask<T> b) { return {hn::And(a.raw, b.raw)}; }
template <class T> HWY_INLINE PackMask<T> operator|(PackMask<T> a, PackMask<T> b) { return {hn::Or(a.raw, b.raw)}; }
template <class T> HWY_INLINE bool any(PackMask<T> a) { return !hn::AllFalse(hn::ScalableTag<T>(), a.raw); }
template <class T> HWY_INLINE Pack<T> abs(Pack<T> a) { return hn::Abs(a.raw); }
template <class T> HWY_INLINE Pack<T> sqrt(Pack<T> a) { return hn::Sqrt(a.raw); }
template <class T> HWY_INLINE Pack<T> floor(Pack<T> a) { return hn::Floor(a.raw); }
template <class T> HWY_INLINE Pack<T> copysign(Pack<T> a, Pack<T> sign) { return hn::CopySign(a.raw, sign.raw); }
// Highway's SSSE3 rounding loses the sign of a zero.
template <class T> HWY_INLINE Pack<T> signed_as(Pack<T> a, Pack<T> b) { return HWY_TARGET == HWY_SSSE3 ? copysign(a, b) : a; }
template <class T> HWY_INLINE Pack<T> ceil(Pack<T> a) { return signed_as<T>(hn::Ceil(a.raw), a); }
template <class T> HWY_INLINE Pack<T> rint(Pack<T> a) { return signed_as<T>(hn::Round(a.raw), a); }
// clang-format on

template <class T>
HWY_INLINE Pack<T> select(PackMask<T> condition, Pack<T> yes, Pack<T> no) {
  return hn::IfThenElse(condition.raw, yes.raw, no.raw);
}
template <class T>
HWY_INLINE T select(bool condition, T yes, T no) {
  return condition ? yes : no;
}

template <class T>
HWY_INLINE Pack<T> mul_add(Pack<T> a, Pack<T> b, Pack<T> c) {
  return hn::MulAdd(a.raw, b.raw, c.raw);
}
template <class T>
HWY_INLINE T mul_add(T a, T b, T c) {
  return a * b + c;
}

template <class T>
HWY_INLINE T sum_of_lanes(Pack<T> a) {
  return hn::GetLane(hn::SumOfLanes(hn::ScalableTag<T>(), a.raw));
}

template <class T>
HWY_INLINE Wide<T> splat(T value) {
  if constexpr (packs<T>) {
    return hn::Set(hn::ScalableTag<T>(), value);
  } else {
    return value;
  }
}

template <class T>
HWY_INLINE Wide<T> load(const T* from) {
  if constexpr (packs<T>) {
    return hn::LoadU(hn::ScalableTag<T>(), from);
  } else {
    return *from;
  }
}

template <class T>
HWY_INLINE void store(Wide<T> value, T* to) {
  if constexpr (packs<T>) {
    hn::StoreU(value.raw, hn::ScalableTag<T>(), to);
  } else {
    *to = value;
  }
}

// These two touch at most `count` elements; missing lanes load as zero. AVX2 and later mask without faulting.
template <class T>
HWY_INLINE Wide<T> load(const T* from, int64_t count) {
  if constexpr (packs<T>) {
    if (count < kLanes<T>) {
      if constexpr (HWY_MAX_BYTES >= 32) {
        const hn::ScalableTag<T> tag;
        return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
      }
      T lanes[kLanes<T>] = {};
      std::memcpy(lanes, from, count * sizeof(T));
      return load(lanes);
    }
  }
  return load(from);
}

template <class T>
HWY_INLINE void store(Wide<T> value, T* to, int64_t count) {
  if constexpr (packs<T>) {
    if (count < kLanes<T>) {
      if constexpr (HWY_MAX_BYTES >= 32) {
        const hn::ScalableTag<T> tag;
        return hn::BlendedStore(value.raw, hn::FirstN(tag, count), tag, to);
      }
      T lanes[kLanes<T>];
      store(value, lanes);
      std::memcpy(to, lanes, count * sizeof(T));
      return;
    }
  }
  store(value, to);
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
