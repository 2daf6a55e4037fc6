// The common element-wise formulas. V is a Pack for the floats of a Simd formula, and a scalar otherwise.
// The half types use the float formula. Integers wrap, and a zero divisor is refused before a loop runs.
#if defined(EF_LOOPS_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_LOOPS_FORMULAS_INL_H
#undef EF_LOOPS_FORMULAS_INL_H
#else
#define EF_LOOPS_FORMULAS_INL_H
#endif

#include "loops/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::loops::HWY_NAMESPACE::formulas {

using std::abs, std::cos, std::exp, std::log, std::sin, std::sqrt, std::tanh;

template <DTypeSet kSet, int kRelativeCost, bool kOnPacks>
struct Traits {
  static constexpr DTypeSet kTypes = kSet;
  static constexpr int kCost = kRelativeCost;
  static constexpr bool kPacked = kOnPacks;
};
template <DTypeSet kSet, int kCost = 1>
using Simd = Traits<kSet, kCost, true>;
// For formulas that change the element type, which the compiler vectorises, and those that call libm.
template <DTypeSet kSet, int kCost = 1>
using Scalar = Traits<kSet, kCost, false>;

// clang-format off
#define EF_OF template <class V> HWY_INLINE static

template <class V> HWY_INLINE V conjugate(V x) { if constexpr (is_complex<V>) return std::conj(x); else return x; }
template <class V> HWY_INLINE auto is_nan(V x) { return x != x; }  // NOLINT(misc-redundant-expression)

// std::complex's own * and / call the library to recover infinities, which keeps a loop from being vectorised.
template <class V> HWY_INLINE V times(V x, V y) {
  if constexpr (!is_complex<V>) return x * y;
  else return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
}
// No square of a float overflows a double.
HWY_INLINE double squared_size(Complex64 x) { return double{x.real()} * x.real() + double{x.imag()} * x.imag(); }

struct Abs : Simd<kFloat | kSigned> { EF_OF V of(V x) { return abs(x); } };
struct Neg : Simd<kInexact | kSigned> { EF_OF V of(V x) { return -x; } };
struct Square : Simd<kNumeric> { EF_OF V of(V x) { return times(x, x); } };
struct Sqrt : Simd<kInexact, 2> { EF_OF V of(V x) { return sqrt(x); } };
struct Rsqrt : Simd<kInexact, 3> { EF_OF V of(V x) { return V(1) / sqrt(x); } };
struct Reciprocal : Simd<kInexact, 2> { EF_OF V of(V x) { return V(1) / x; } };
struct Floor : Simd<kFloat> { EF_OF V of(V x) { return floor(x); } };
struct Ceil : Simd<kFloat> { EF_OF V of(V x) { return ceil(x); } };
struct Round : Simd<kFloat | kSigned> {
  EF_OF V of(V x) { if constexpr (std::is_integral_v<V>) return x; else return rint(x); }
};
struct Sign : Simd<kInexact | kSigned> {
  EF_OF V of(V x) {
    if constexpr (is_complex<V>) return x == V(0) ? V(0) : x / abs(x);
    else return select(x > V(0), V(1), select(x < V(0), V(-1), x));
  }
};

struct Exp : Simd<kInexact, 3> { EF_OF V of(V x) { return exp(x); } };
struct Log : Simd<kInexact, 3> { EF_OF V of(V x) { return log(x); } };
struct Sin : Simd<kInexact, 4> { EF_OF V of(V x) { return sin(x); } };
struct Cos : Simd<kInexact, 4> { EF_OF V of(V x) { return cos(x); } };
struct Tanh : Simd<kInexact, 4> { EF_OF V of(V x) { return tanh(x); } };
struct Expm1 : Simd<kInexact, 3> {
  EF_OF V of(V x) {
    if constexpr (is_complex<V>) {
      auto half_sine = sin(x.imag() / 2);
      return {std::expm1(x.real()) * cos(x.imag()) - 2 * half_sine * half_sine, exp(x.real()) * sin(x.imag())};
    } else {
      return expm1(x);
    }
  }
};
struct Log1p : Simd<kInexact, 4> {
  EF_OF V of(V x) {
    if constexpr (is_complex<V>) {
      if (!(abs(x) < 0.5)) return log(V(1) + x);
      return {std::log1p(x.real() * (2 + x.real()) + x.imag() * x.imag()) / 2, std::atan2(x.imag(), 1 + x.real())};
    } else {
      return log1p(x);
    }
  }
};

struct Sigmoid : Simd<kInexact, 4> {
  EF_OF V of(V x) {
    if constexpr (is_complex<V>) {
      return V(1) / (V(1) + exp(-x));
    } else {
      V small = exp(-abs(x));
      return select(x < V(0), small, V(1)) / (V(1) + small);
    }
  }
};
struct Relu : Simd<kReal> { EF_OF V of(V x) { return select(x <= V(0), V(0), x); } };
struct Relu6 : Simd<kReal> { EF_OF V of(V x) { return select(x > V(6), V(6), Relu::of(x)); } };
struct LeakyRelu : Simd<kFloat> { EF_OF V of(V x, V alpha) { return select(x > V(0), x, x * alpha); } };
struct Softplus : Simd<kFloat, 6> { EF_OF V of(V x) { return Relu::of(x) + log1p(exp(-abs(x))); } };
struct BatchNorm : Simd<kFloat> { EF_OF V of(V x, V mean, V gain, V offset) { return mul_add(x - mean, gain, offset); } };

struct TanhGrad : Simd<kInexact> { EF_OF V of(V y, V dy) { return dy * (V(1) - y * y); } };
struct SigmoidGrad : Simd<kInexact> { EF_OF V of(V y, V dy) { return dy * y * (V(1) - y); } };
struct ReluGrad : Simd<kReal> { EF_OF V of(V dy, V x) { return select(x > V(0), dy, V(0)); } };
struct Relu6Grad : Simd<kReal> { EF_OF V of(V dy, V x) { return select(x < V(6), ReluGrad::of(dy, x), V(0)); } };
struct LeakyReluGrad : Simd<kFloat> { EF_OF V of(V dy, V x, V alpha) { return select(x > V(0), dy, dy * alpha); } };

struct Conj : Scalar<kComplex> { EF_OF V of(V x) { return conjugate(x); } };
struct Real : Scalar<kComplex> { EF_OF auto of(V x) { return x.real(); } };
struct Imag : Scalar<kComplex> { EF_OF auto of(V x) { return x.imag(); } };
struct ComplexAbs : Scalar<kComplex, 2> {
  EF_OF auto of(V x) {
    if constexpr (std::is_same_v<V, Complex128>) {
      return abs(x);
    } else {
      bool infinite = (abs(x.real()) == kInfinity) | (abs(x.imag()) == kInfinity);
      return static_cast<float>(infinite ? kInfinity : sqrt(squared_size(x)));
    }
  }
};
struct Complex : Scalar<kSimdFloats> { EF_OF auto of(V real, V imag) { return std::complex<V>(real, imag); } };

struct Add : Simd<kNumeric | kString> { EF_OF V of(const V& x, const V& y) { return x + y; } };
struct Sub : Simd<kNumeric> { EF_OF V of(V x, V y) { return x - y; } };
struct Mul : Simd<kNumeric> { EF_OF V of(V x, V y) { return times(x, y); } };
struct Div : Simd<kNumeric, 2> {
  EF_OF V of(V x, V y) {
    // Dividing the most negative integer by -1 would trap. Doubles divide short integers exactly, and in vectors.
    if constexpr (std::is_same_v<V, int64_t>) {
      return y == -1 ? -x : x / y;
    } else if constexpr (kSigned.has(dtype_of<V>)) {
      auto quotient = static_cast<int32_t>(static_cast<double>(x) / (y + 2 * (y == -1)));
      return y == -1 ? -quotient : quotient;
    } else {
      return x / y;
    }
  }
};
struct DivNoNan : Simd<kInexact, 2> { EF_OF V of(V x, V y) { return select(y == V(0), V(0), x / y); } };
struct FloorDiv : Simd<kReal, 4> {
  EF_OF V of(V x, V y) {
    V quotient = Div::of(x, y);
    if constexpr (std::is_integral_v<V>) return quotient - (V(quotient * y) != x && (x < 0) != (y < 0));
    else return floor(quotient);
  }
};
// What is left after dividing towards zero, exactly. It has the sign of x.
EF_OF V truncated_remainder(V x, V y) {
  if constexpr (std::is_integral_v<V>) return x - Div::of(x, y) * y; else return fmod(x, y);
}
struct FloorMod : Simd<kReal, 4> {
  EF_OF V of(V x, V y) {
    V rest = truncated_remainder(x, y);
    return select(((rest < V(0)) & (y > V(0))) | ((rest > V(0)) & (y < V(0))), V(rest + y), rest);
  }
};
struct Maximum : Simd<kReal> { EF_OF V of(V x, V y) { return select((x > y) | is_nan(x), x, y); } };
struct Minimum : Simd<kReal> { EF_OF V of(V x, V y) { return select((x < y) | is_nan(x), x, y); } };
struct SquaredDifference : Simd<kInexact | kIndex> { EF_OF V of(V x, V y) { return conjugate(V(x - y)) * (x - y); } };

struct Equal : Scalar<kPlain | kString> { EF_OF bool of(const V& x, const V& y) { return x == y; } };
struct NotEqual : Scalar<kPlain | kString> { EF_OF bool of(const V& x, const V& y) { return x != y; } };
struct Less : Scalar<kReal> { EF_OF bool of(V x, V y) { return x < y; } };
struct LessEqual : Scalar<kReal> { EF_OF bool of(V x, V y) { return x <= y; } };
struct Greater : Scalar<kReal> { EF_OF bool of(V x, V y) { return x > y; } };
struct GreaterEqual : Scalar<kReal> { EF_OF bool of(V x, V y) { return x >= y; } };
struct IsNan : Scalar<kFloat> { EF_OF bool of(V x) { return is_nan(x); } };
struct IsInf : Scalar<kFloat> { EF_OF bool of(V x) { return abs(x) == V(kInfinity); } };
struct IsFinite : Scalar<kFloat> { EF_OF bool of(V x) { return abs(x) < V(kInfinity); } };
struct IsClose : Scalar<kInexact> {
  EF_OF bool of(V x, V y, V relative, V absolute) {
    auto size = abs(y);
    return (x == y) | ((abs(x - y) <= std::real(absolute) + std::real(relative) * size) & IsFinite::of(size));
  }
};
struct LogicalNot : Scalar<kBool> { EF_OF bool of(V x) { return x ^ 1; } };
struct LogicalAnd : Scalar<kBool> { EF_OF bool of(V x, V y) { return x & y; } };
struct LogicalOr : Scalar<kBool> { EF_OF bool of(V x, V y) { return x | y; } };

// clang-format on

}  // namespace ef::loops::HWY_NAMESPACE::formulas
HWY_AFTER_NAMESPACE();

#endif
