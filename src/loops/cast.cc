#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loops/cast.cc"
#include <hwy/foreach_target.h>

#include "loops/map-inl.h"

#ifndef EF_LOOPS_CAST_ONCE
#define EF_LOOPS_CAST_ONCE
namespace ef::loops {
struct CastTable {
  Map casts[kDTypeCount][kDTypeCount], selects[kDTypeCount];
};
}  // namespace ef::loops
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE {

// C++ leaves floats outside an integer's range undefined, and processors differ. Here they saturate, and NaN is 0.
// Types narrower than int32 wrap from there, as in TensorFlow and NumPy.
template <class To, class From>
HWY_INLINE To float_to_integer(From x) {
  if constexpr (sizeof(To) < 4) {
    return static_cast<To>(float_to_integer<int32_t>(x));
  } else {
    using Limits = std::numeric_limits<To>;
    constexpr From kLow = static_cast<From>(Limits::min()),
                   kBeyond = static_cast<From>(To{1} << (Limits::digits - 1)) * 2;
    To inside = static_cast<To>(((x >= kLow) & (x < kBeyond)) ? x : From(0));
    return x >= kBeyond ? Limits::max() : x < kLow ? Limits::min() : inside;
  }
}

template <class To>
struct CastTo {
  static constexpr bool kPacked = false;

  template <class From>
  HWY_INLINE static To of(From x) {
    if constexpr (std::is_same_v<From, To>) {
      return x;
    } else if constexpr (is_half<From>) {
      return of(static_cast<float>(x));
    } else if constexpr (std::is_same_v<To, bool>) {
      return x != From(0);
    } else if constexpr (is_complex<From> && !is_complex<To>) {
      return of(x.real());
    } else if constexpr (is_half<To>) {
      return To(static_cast<float>(x));
    } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
      return float_to_integer<To>(x);
    } else {
      return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
    }
  }
};

struct Select {
  static constexpr bool kPacked = false;

  template <class T>
  HWY_INLINE static T of(uint8_t condition, const T& yes, const T& no) {
    return condition ? yes : no;
  }
};

void add_casts(CastTable& table) {
  constexpr DTypeSet kTypes = (kCompiledHere | kHalves | only(DType::UInt8)) & kPlain;
  for_each_type<kTypes>([&]<class From>() {
    for_each_type<kTypes>([&]<class To>() {
      Map& map = table.casts[static_cast<int>(dtype_of<From>)][static_cast<int>(dtype_of<To>)];
      map = {MapLoop<CastTo<To>, To, From>::run, dtype_of<To>, DType::Invalid, 1};
    });
  });
  // Selecting only moves elements, so types of one width share a loop.
  for_each_type<kPlain | kString>([&]<class T>() {
    using Bits = std::conditional_t<(sizeof(T) > 8), T, hwy::UnsignedFromSize<std::min(sizeof(T), size_t{8})>>;
    table.selects[static_cast<int>(dtype_of<T>)] = {MapLoop<Select, Bits, bool, Bits, Bits>::run, dtype_of<T>,
                                                    DType::Invalid, 3};
  });
}

}  // namespace ef::loops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::loops {

EF_LOOP_TABLE(CastTable, add_casts)

const Map& cast_map(DType from, DType to) {
  const Map& map = loop_table().casts[static_cast<int>(from)][static_cast<int>(to)];
  if (!map) fail(Code::Unimplemented, "Cast {} to {} is not supported", from, to);
  return map;
}

const Map& select_map(DType dtype) { return loop_for(dtype, loop_table().selects); }

}  // namespace ef::loops
#endif
