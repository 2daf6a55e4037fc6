// The C++ type of each dtype's elements, and dispatch from a dtype to that type.
#pragma once

#include <bit>
#include <complex>
#include <type_traits>

#include "core/dtype.h"
#include "core/error.h"

namespace ef {

// Storage only: arithmetic on the two 16-bit floats happens in float. Conversions round to nearest even, and are free
// of branches so that loops over them vectorise.
struct Half {
  uint16_t bits;

  Half() = default;
  explicit Half(float value) {
    uint32_t all = std::bit_cast<uint32_t>(value), magnitude = all & 0x7FFFFFFF;
    // Adding 0.5 leaves a subnormal result, rounded, in the low bits.
    uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) - 0x3F000000;
    uint32_t normal = (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    uint32_t beyond = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
    uint32_t rounded = magnitude >= 0x47800000 ? beyond : magnitude < 0x38800000 ? subnormal : normal;
    bits = static_cast<uint16_t>(rounded | (all >> 16 & 0x8000));
  }
  explicit operator float() const {
    uint32_t magnitude = bits & 0x7FFFu;
    uint32_t subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f);
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000);
    return std::bit_cast<float>((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000u) << 16);
  }
};

struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    uint32_t all = std::bit_cast<uint32_t>(value);
    bits = static_cast<uint16_t>((value != value ? all | 0x400000 : all + 0x7FFF + (all >> 16 & 1)) >> 16);
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

// clang-format off
template <> inline constexpr DType dtype_of<Half> = DType::Float16;
template <> inline constexpr DType dtype_of<BFloat16> = DType::BFloat16;
template <> inline constexpr DType dtype_of<Complex64> = DType::Complex64;
template <> inline constexpr DType dtype_of<Complex128> = DType::Complex128;
// clang-format on

template <class T>
inline constexpr bool is_complex = kComplex.has(dtype_of<T>);
template <class T>
inline constexpr bool is_half = kHalves.has(dtype_of<T>);

template <class... Types>
struct TypeList {};
using ScalarTypes = TypeList<float, double, int32_t, int64_t, bool, int8_t, int16_t, uint8_t, uint16_t, uint32_t,
                             uint64_t, Half, BFloat16, Complex64, Complex128, std::string>;

// Calls `visit.operator()<T>()` for the element type of each dtype in kSet.
template <DTypeSet kSet, class Visit>
void for_each_type(Visit&& visit) {
  auto one = [&]<class T>() {
    if constexpr (kSet.has(dtype_of<T>)) visit.template operator()<T>();
  };
  [&]<class... Types>(TypeList<Types...>) { (one.template operator()<Types>(), ...); }(ScalarTypes());
}

// Calls `visit.operator()<T>()` for the element type of `dtype`. Only the types in kSet are compiled.
template <DTypeSet kSet, class Visit>
void dispatch(DType dtype, Visit&& visit) {
  if (!kSet.has(dtype)) fail(Code::Unimplemented, "there is no kernel for {}", dtype);
  for_each_type<kSet>([&]<class T>() {
    if (dtype == dtype_of<T>) visit.template operator()<T>();
  });
}

}  // namespace ef
