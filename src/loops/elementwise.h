// Loops that compute each result from the matching elements of their operands.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// Each name has a struct in formulas-inl.h. The lists are compiled in separate files.
// clang-format off
#define EF_MATH_FORMULAS(X) \
  X(Abs) X(Neg) X(Sign) X(Square) X(Sqrt) X(Rsqrt) X(Reciprocal) X(Floor) X(Ceil) X(Round) X(Conj) \
  X(Exp) X(Expm1) X(Log) X(Log1p) X(Sin) X(Cos) X(Tanh) X(Sigmoid) X(Softplus) X(Relu) X(Relu6) X(LeakyRelu) \
  X(TanhGrad) X(SigmoidGrad) X(ReluGrad) X(Relu6Grad) X(LeakyReluGrad) X(BatchNorm) \
  X(Real) X(Imag) X(ComplexAbs) X(Complex)
#define EF_ARITHMETIC_FORMULAS(X) \
  X(Add) X(Sub) X(Mul) X(Div) X(DivNoNan) X(FloorDiv) X(FloorMod) X(Pow) X(Maximum) X(Minimum) X(SquaredDifference)
#define EF_LOGIC_FORMULAS(X) \
  X(Equal) X(NotEqual) X(Less) X(LessEqual) X(Greater) X(GreaterEqual) X(IsClose) X(IsNan) X(IsInf) X(IsFinite) \
  X(LogicalNot) X(LogicalAnd) X(LogicalOr)

enum class Formula {
#define EF_ENUMERATOR(Name) Name,
  EF_MATH_FORMULAS(EF_ENUMERATOR) EF_ARITHMETIC_FORMULAS(EF_ENUMERATOR) EF_LOGIC_FORMULAS(EF_ENUMERATOR) Count
#undef EF_ENUMERATOR
};
// clang-format on

inline constexpr int kMaxOperands = 4;

// A loop over `count` contiguous elements. Operand i is one repeated value if bit i of `repeated` is set.
// The result may overwrite an operand exactly.
struct Map {
  using Loop = void (*)(void* result, const void* const* operands, unsigned repeated, int64_t count);

  void operator()(void* result, const void* const* operands, unsigned repeated, int64_t count) const {
    narrow == DType::Invalid ? loop(result, operands, repeated, count) : widened(result, operands, repeated, count);
  }
  void operator()(void* result, const void* a, const void* b, int64_t count) const {
    const void* operands[] = {a, b};
    (*this)(result, operands, 0, count);
  }
  explicit operator bool() const { return loop != nullptr; }
  void widened(void* result, const void* const* operands, unsigned repeated, int64_t count) const;

  Loop loop = nullptr;
  DType result = DType::Invalid;
  DType narrow = DType::Invalid;  // a half type, whose operands are widened for a float loop
  int arity = 0, cost = 1;
};

// Each raises if there is no loop for the dtype.
const Map& map_of(Formula formula, DType dtype);
const Map& cast_map(DType from, DType to);
const Map& select_map(DType dtype);  // operands: a bool condition, then the two choices

// Fills `result` from operands that broadcast to its shape.
void broadcast_map(const Map& map, const Tensor& result, std::span<const Tensor* const> operands);

// For kernels that are a few maps in a row. The operands broadcast, and have one dtype.
Tensor evaluate(Formula formula, std::initializer_list<Tensor> operands);
Tensor cast(const Tensor& tensor, DType dtype);
inline Tensor number(double value, DType dtype) { return cast(Tensor::scalar(value), dtype); }
// float32 for the half types, in which nothing is accumulated; any other dtype as it is.
inline Tensor widen(const Tensor& tensor) {
  return kHalves.has(tensor.dtype()) ? cast(tensor, DType::Float32) : tensor;
}

}  // namespace ef::loops
