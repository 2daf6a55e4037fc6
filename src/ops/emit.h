// Applying ops by name from C++, as gradients and compositions do.
#pragma once

#include "ops/value.h"

namespace ef {

struct NamedAttr {
  std::string_view name;
  AttrValue value;
};
using NamedAttrs = std::initializer_list<NamedAttr>;

// Lets a list of arguments be written as {a, b} without copying them.
struct ArgRef {
  ArgRef(const Value& value) : pointer(&value) {}
  const Value* pointer;
};

template <size_t kSize>
struct OpName {
  constexpr OpName(const char (&name)[kSize]) {
    for (size_t i = 0; i < kSize; ++i) text[i] = name[i];
  }
  char text[kSize];
};

// Looks the name up once.
template <OpName kName>
const Op& op_for() {
  static const Op& op = op_named(kName.text);
  return op;
}

Attrs make_attrs(const Op& op, NamedAttrs attrs);
Values emit_all(const Op& op, Args args, NamedAttrs attrs = {});
Values emit_all(const Op& op, std::initializer_list<ArgRef> args, NamedAttrs attrs = {});
// Applies `op` with the attributes of `like` that it has too.
Value emit_like(const Op& op, const Site& like, std::initializer_list<ArgRef> args);

// Applies an op and gives its first result.
template <OpName kName>
Value emit(std::initializer_list<ArgRef> args, NamedAttrs attrs = {}) {
  return std::move(emit_all(op_for<kName>(), args, attrs)[0]);
}

Value operator+(const Value& x, const Value& y);
Value operator-(const Value& x, const Value& y);
Value operator*(const Value& x, const Value& y);
Value operator/(const Value& x, const Value& y);
Value operator-(const Value& x);

// What a resource holds, where that is known; any other tensor is itself.
const Tensor& described(const Tensor& x);

Value constant(double number, DType dtype);
Value int_vector(const Ints& values, DType dtype = DType::Int32);
Value cast(const Value& x, DType dtype);
Value conj(const Value& x);
Value select(const Value& condition, const Value& yes, const Value& no);
Value zeros_like(const Value& x);  // for a resource, like its variable
Value ones_like(const Value& x);

// These give constants where the answer is known already. For a resource, `shape_of` is its variable's.
Value shape_of(const Value& x, DType dtype = DType::Int32);
Value rank_of(const Value& x);
Value reshape(const Value& x, const Value& shape);
Value concat(std::initializer_list<Value> vectors);
Value slice_from(const Value& vector, int64_t begin);

// Sums a gradient over the axes along which `x` was broadcast.
Value unbroadcast(const Value& gradient, const Value& x);

}  // namespace ef
