// The values of an op's attributes.
#pragma once

#include <bit>
#include <vector>

#include "core/tensor.h"
#include "ops/function.h"

namespace ef {

enum class AttrKind : uint8_t {
  Unset,
  Int,
  Float,
  Bool,
  Type,
  Choice,  // a string from a fixed list, held as its index
  String,
  Shape,
  Tensor,
  Function,
  IntList,
  FloatList,
  TypeList,
  ShapeList,
  StringList,
  FunctionList,
};

// As TensorFlow's op definitions spell it.
constexpr std::string_view kind_name(AttrKind kind) {
  constexpr std::string_view kNames[] = {
      "unset",  "int",  "float",     "bool",        "type",       "string",      "string",       "shape",
      "tensor", "func", "list(int)", "list(float)", "list(type)", "list(shape)", "list(string)", "list(func)"};
  return kNames[static_cast<int>(kind)];
}

using DTypes = std::vector<DType>;
using Floats = std::vector<float>;
using Shapes = std::vector<Dims>;
using Strings = std::vector<std::string>;
using FunctionPtr = Ref<const Function>;
using Functions = std::vector<FunctionPtr>;

template <class T>
inline constexpr AttrKind kind_of = std::is_enum_v<T> ? AttrKind::Choice : AttrKind::Unset;
// clang-format off
template <> inline constexpr AttrKind kind_of<int> = AttrKind::Int;
template <> inline constexpr AttrKind kind_of<int64_t> = AttrKind::Int;
template <> inline constexpr AttrKind kind_of<float> = AttrKind::Float;
template <> inline constexpr AttrKind kind_of<bool> = AttrKind::Bool;
template <> inline constexpr AttrKind kind_of<DType> = AttrKind::Type;
template <> inline constexpr AttrKind kind_of<std::string> = AttrKind::String;
template <> inline constexpr AttrKind kind_of<Dims> = AttrKind::Shape;
template <> inline constexpr AttrKind kind_of<Tensor> = AttrKind::Tensor;
template <> inline constexpr AttrKind kind_of<FunctionPtr> = AttrKind::Function;
template <> inline constexpr AttrKind kind_of<Ints> = AttrKind::IntList;
template <> inline constexpr AttrKind kind_of<Floats> = AttrKind::FloatList;
template <> inline constexpr AttrKind kind_of<DTypes> = AttrKind::TypeList;
template <> inline constexpr AttrKind kind_of<Shapes> = AttrKind::ShapeList;
template <> inline constexpr AttrKind kind_of<Strings> = AttrKind::StringList;
template <> inline constexpr AttrKind kind_of<Functions> = AttrKind::FunctionList;
// clang-format on

// Numbers are held in place and anything larger is shared, so copying an op's attributes never allocates.
class AttrValue {
 public:
  AttrValue() = default;
  template <class T>
    requires(kind_of<T> != AttrKind::Unset)
  AttrValue(T value) : kind_(kind_of<T>) {
    if constexpr (std::is_same_v<T, float>) {
      number_ = std::bit_cast<int32_t>(value);
    } else if constexpr (std::is_scalar_v<T>) {
      number_ = static_cast<int64_t>(value);
    } else {
      boxed_ = make<Boxed<T>>(std::move(value));
    }
  }

  AttrKind kind() const { return kind_; }

  template <class T>
  std::conditional_t<std::is_scalar_v<T>, T, const T&> as() const {
    if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(static_cast<int32_t>(number_));
    } else if constexpr (std::is_scalar_v<T>) {
      return static_cast<T>(number_);
    } else {
      return static_cast<const Boxed<T>&>(*boxed_).value;
    }
  }

 private:
  template <class T>
  struct Boxed final : Object {
    explicit Boxed(T value) : value(std::move(value)) {}
    T value;
  };

  AttrKind kind_ = AttrKind::Unset;
  int64_t number_ = 0;
  Ref<Object> boxed_;
};

// The functions that a value holds, if any.
inline std::span<const FunctionPtr> functions_in(const AttrValue& value) {
  if (value.kind() == AttrKind::Function) return {&value.as<FunctionPtr>(), 1};
  return value.kind() == AttrKind::FunctionList ? value.as<Functions>() : std::span<const FunctionPtr>();
}

// By slot, in the order that the op declares them.
using Attrs = SmallVector<AttrValue, 8>;

}  // namespace ef
