// Loops that compute each result from the matching elements of their operands.
#pragma once

#include "core/tensor.h"

namespace ef::loops {

// Each list is compiled in its own maps_*.cc. Each name has a struct there or, if loops share it, in formulas-inl.h.
// clang-format off
#define EF_MATH_FORMULAS(X) \
  X(Abs) X(Neg) X(Sign) X(Square) X(Sqrt) X(Rsqrt) X(Reciprocal) X(Floor) X(Ceil) X(Round) X(Conj) \
  X(Exp) X(Expm1) X(Log) X(Log1p) X(Sin) X(Cos) X(Tanh) X(Sigmoid) X(Softplus) X(Relu) X(Relu6) X(LeakyRelu) \
  X(TanhGrad) X(SigmoidGrad) X(ReluGrad) X(Relu6Grad) X(LeakyReluGrad) X(BatchNorm) \
  X(Real) X(Imag) X(ComplexAbs) X(Complex)
#define EF_ARITHMETIC_FORMULAS(X) \
  X(Add) X(Sub) X(Mul) X(Div) X(DivNoNan) X(FloorDiv) X(FloorMod) X(Maximum) X(Minimum) X(SquaredDifference)
#define EF_LOGIC_FORMULAS(X) \
  X(Equal) X(NotEqual) X(Less) X(LessEqual) X(Greater) X(GreaterEqual) X(IsClose) X(IsNan) X(IsInf) X(IsFinite) \
  X(LogicalNot) X(LogicalAnd) X(LogicalOr)
#define EF_TRANSCENDENTAL_FORMULAS(X) \
  X(Pow) X(Tan) X(Asin) X(Acos) X(Atan) X(Atan2) X(Sinh) X(Cosh) X(Asinh) X(Acosh) X(Atanh) X(Xlogy) X(Xlog1py)
#define EF_STATISTICAL_FORMULAS(X) X(Erf) X(Erfc) X(Erfinv) X(Ndtri) X(Lgamma) X(Digamma)
#define EF_PIECEWISE_FORMULAS(X) \
  X(Elu) X(Selu) X(Softsign) X(EluGrad) X(SeluGrad) X(SoftsignGrad) X(SoftplusGrad) X(SqrtGrad) X(RsqrtGrad) \
  X(ReciprocalGrad) X(MulNoNan) X(Xdivy) X(TruncateDiv) X(TruncateMod) X(Clip) X(ApproximateEqual)
#define EF_BIT_FORMULAS(X) \
  X(BitwiseAnd) X(BitwiseOr) X(BitwiseXor) X(Invert) X(LeftShift) X(RightShift) X(PopulationCount) X(NextAfter)
#define EF_SPECIAL_FORMULAS(X) \
  X(Igamma) X(Igammac) X(IgammaGradA) X(Betainc) X(Polygamma) X(Zeta) X(Dawsn) X(Expint) X(FresnelCos) X(FresnelSin) \
  X(Spence) X(BesselI0) X(BesselI0e) X(BesselI1) X(BesselI1e) X(BesselJ0) X(BesselJ1) X(BesselK0) X(BesselK0e) \
  X(BesselK1) X(BesselK1e) X(BesselY0) X(BesselY1)

enum class Formula {
#define EF_ENUMERATOR(Name) Name,
  EF_MATH_FORMULAS(EF_ENUMERATOR) EF_ARITHMETIC_FORMULAS(EF_ENUMERATOR) EF_LOGIC_FORMULAS(EF_ENUMERATOR)
  EF_TRANSCENDENTAL_FORMULAS(EF_ENUMERATOR) EF_STATISTICAL_FORMULAS(EF_ENUMERATOR) EF_PIECEWISE_FORMULAS(EF_ENUMERATOR)
  EF_BIT_FORMULAS(EF_ENUMERATOR) EF_SPECIAL_FORMULAS(EF_ENUMERATOR) Count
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
