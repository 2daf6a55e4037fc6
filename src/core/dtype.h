#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace ef {

// The numbers are TensorFlow's.
enum class DType : uint8_t {
  Invalid = 0,
  Float32 = 1,
  Float64 = 2,
  Int32 = 3,
  UInt8 = 4,
  Int16 = 5,
  Int8 = 6,
  String = 7,
  Complex64 = 8,
  Int64 = 9,
  Bool = 10,
  BFloat16 = 14,
  UInt16 = 17,
  Complex128 = 18,
  Float16 = 19,
  Resource = 20,
  Variant = 21,
  UInt32 = 22,
  UInt64 = 23,
};
inline constexpr int kDTypeCount = 24;

struct DTypeSet {
  uint32_t bits = 0;
  constexpr bool has(DType dtype) const { return bits >> static_cast<int>(dtype) & 1; }
  constexpr DTypeSet operator|(DTypeSet other) const { return {bits | other.bits}; }
  constexpr DTypeSet operator&(DTypeSet other) const { return {bits & other.bits}; }
  constexpr DTypeSet operator-(DTypeSet other) const { return {bits & ~other.bits}; }
};

constexpr DTypeSet only(DType dtype) { return {1u << static_cast<int>(dtype)}; }

inline constexpr DTypeSet kBool = only(DType::Bool), kString = only(DType::String), kVariant = only(DType::Variant);
inline constexpr DTypeSet kInt32 = only(DType::Int32), kInt64 = only(DType::Int64), kIndex = kInt32 | kInt64;
inline constexpr DTypeSet kInt16 = only(DType::Int16), kSigned = only(DType::Int8) | kInt16 | kIndex;
inline constexpr DTypeSet kWideUnsigned = only(DType::UInt32) | only(DType::UInt64);
inline constexpr DTypeSet kInteger = kSigned | only(DType::UInt8) | only(DType::UInt16) | kWideUnsigned;
inline constexpr DTypeSet kHalves = only(DType::Float16) | only(DType::BFloat16);
inline constexpr DTypeSet kFloat = kHalves | only(DType::Float32) | only(DType::Float64);
inline constexpr DTypeSet kComplex = only(DType::Complex64) | only(DType::Complex128), kInexact = kFloat | kComplex;
inline constexpr DTypeSet kReal = kInteger | kFloat, kNumeric = kReal | kComplex;
inline constexpr DTypeSet kPlain = kNumeric | kBool;  // elements that are only bytes
inline constexpr DTypeSet kHandle = only(DType::Resource) | kVariant, kAny = kPlain | kString | kHandle;

// Bytes per element. Strings are std::string objects; resources and variants are Ref<Object>.
constexpr int64_t size_of(DType dtype) {
  constexpr uint8_t kSizes[kDTypeCount] = {
      0, 4, 8, 4, 1, 2, 1, sizeof(std::string), 8, 8, 1, 0, 0, 0, 2, 0, 0, 2, 16, 2, sizeof(void*), sizeof(void*),
      4, 8};
  return kSizes[static_cast<int>(dtype)];
}

// The dtype with TensorFlow's number `number`; raises for the ones that evenflow lacks.
DType dtype_from_number(int64_t number);

std::string_view printable(DType dtype);
std::string printable(DTypeSet set);

template <class T>
inline constexpr DType dtype_of = DType::Invalid;
// clang-format off
template <> inline constexpr DType dtype_of<bool> = DType::Bool;
template <> inline constexpr DType dtype_of<int8_t> = DType::Int8;
template <> inline constexpr DType dtype_of<int16_t> = DType::Int16;
template <> inline constexpr DType dtype_of<int32_t> = DType::Int32;
template <> inline constexpr DType dtype_of<int64_t> = DType::Int64;
template <> inline constexpr DType dtype_of<uint8_t> = DType::UInt8;
template <> inline constexpr DType dtype_of<uint16_t> = DType::UInt16;
template <> inline constexpr DType dtype_of<uint32_t> = DType::UInt32;
template <> inline constexpr DType dtype_of<uint64_t> = DType::UInt64;
template <> inline constexpr DType dtype_of<float> = DType::Float32;
template <> inline constexpr DType dtype_of<double> = DType::Float64;
template <> inline constexpr DType dtype_of<std::string> = DType::String;
// clang-format on

}  // namespace ef
