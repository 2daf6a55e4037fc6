"""Element-wise arithmetic and reductions. Functions of two tensors broadcast them."""

from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._namespace import fallback
from evenflow._reductions import *  # noqa: F403
from evenflow._tensor import TensorLike, is_tensor


def negative(x: TensorLike, name: str | None = None) -> Tensor:
    """-x."""
    return ops.Neg(x, name)


def sign(x: TensorLike, name: str | None = None) -> Tensor:
    """-1, 0 or 1; for a complex number, x / |x|."""
    return ops.Sign(x, name)


def square(x: TensorLike, name: str | None = None) -> Tensor:
    """x * x."""
    return ops.Square(x, name)


def sqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """The square root."""
    return ops.Sqrt(x, name)


def rsqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / sqrt(x)."""
    return ops.Rsqrt(x, name)


def reciprocal(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / x."""
    return ops.Reciprocal(x, name)


def exp(x: TensorLike, name: str | None = None) -> Tensor:
    """e to the power x."""
    return ops.Exp(x, name)


def expm1(x: TensorLike, name: str | None = None) -> Tensor:
    """exp(x) - 1, accurate for small x."""
    return ops.Expm1(x, name)


def log(x: TensorLike, name: str | None = None) -> Tensor:
    """The natural logarithm."""
    return ops.Log(x, name)


def log1p(x: TensorLike, name: str | None = None) -> Tensor:
    """log(1 + x), accurate for small x."""
    return ops.Log1p(x, name)


def sin(x: TensorLike, name: str | None = None) -> Tensor:
    """The sine."""
    return ops.Sin(x, name)


def cos(x: TensorLike, name: str | None = None) -> Tensor:
    """The cosine."""
    return ops.Cos(x, name)


def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic tangent."""
    return ops.Tanh(x, name)


def sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / (1 + exp(-x))."""
    return ops.Sigmoid(x, name)


def floor(x: TensorLike, name: str | None = None) -> Tensor:
    """The largest integer that is not above x."""
    return ops.Floor(x, name)


def ceil(x: TensorLike, name: str | None = None) -> Tensor:
    """The smallest integer that is not below x."""
    return ops.Ceil(x, name)


def rint(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest integer; halves go to the even one."""
    return ops.Rint(x, name)


def is_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether x is NaN."""
    return ops.IsNan(x, name)


def is_inf(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether x is infinite."""
    return ops.IsInf(x, name)


def is_finite(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether x is neither infinite nor NaN."""
    return ops.IsFinite(x, name)


def logical_not(x: TensorLike, name: str | None = None) -> Tensor:
    """Not x."""
    return ops.LogicalNot(x, name)


def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x - y."""
    return ops.Sub(x, y, name)


def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * y."""
    return ops.Mul(x, y, name)


def divide_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, or 0 where y is 0."""
    return ops.DivNoNan(x, y, name)


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, rounded down."""
    return ops.FloorDiv(x, y, name)


def floormod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The remainder of `floordiv`, which has the sign of y."""
    return ops.FloorMod(x, y, name)


def pow(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x to the power y."""
    return ops.Pow(x, y, name)


def maximum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The larger of x and y; NaN if either is."""
    return ops.Maximum(x, y, name)


def minimum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The smaller of x and y; NaN if either is."""
    return ops.Minimum(x, y, name)


def squared_difference(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """|x - y| squared."""
    return ops.SquaredDifference(x, y, name)


def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x == y. Unlike `==`, it raises for shapes that cannot broadcast."""
    return ops.Equal(x, y, None, name)


def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x != y. Unlike `!=`, it raises for shapes that cannot broadcast."""
    return ops.NotEqual(x, y, None, name)


def less(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x < y."""
    return ops.Less(x, y, name)


def less_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x <= y."""
    return ops.LessEqual(x, y, name)


def greater(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x > y."""
    return ops.Greater(x, y, name)


def greater_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x >= y."""
    return ops.GreaterEqual(x, y, name)


def logical_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x and y."""
    return ops.LogicalAnd(x, y, name)


def logical_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x or y."""
    return ops.LogicalOr(x, y, name)


def logical_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x or y, but not both."""
    return ops.NotEqual(x, y, None, name)


mod = floormod


def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x + y. Strings are concatenated."""
    strings = isinstance(x, str | bytes) or getattr(x, "dtype", None) is dtypes.string
    return ops.Add(x, y, name) if strings else ops.AddV2(x, y, name)


def add_n(inputs: list[TensorLike], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    if not isinstance(inputs, list | tuple) or not inputs:
        raise ValueError("Inputs must be a list of at least one Tensor.")
    return ops.AddN(inputs, name)


def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y. Integers give floats."""
    return x / y if is_tensor(x) or is_tensor(y) else convert_to_tensor(x) / y


truediv = divide


def round(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest integer; halves go to the even one."""
    x = convert_to_tensor(x)
    return x if x.dtype.is_integer else ops.Round(x, name)


def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """log(1 + exp(features))."""
    return ops.Softplus(features, name)


def abs(x: TensorLike, name: str | None = None) -> Tensor:
    """The magnitude, which is real even for a complex number."""
    x = convert_to_tensor(x)
    return ops.ComplexAbs(x, x.dtype.real_dtype, name) if x.dtype.is_complex else ops.Abs(x, name)


def real(input: TensorLike, name: str | None = None) -> Tensor:
    """The real part."""
    x = convert_to_tensor(input)
    return ops.Real(x, x.dtype.real_dtype, name) if x.dtype.is_complex else x


def imag(input: TensorLike, name: str | None = None) -> Tensor:
    """The imaginary part, which is zero for a real number."""
    x = convert_to_tensor(input)
    return ops.Imag(x, x.dtype.real_dtype, name) if x.dtype.is_complex else ops.ZerosLike(x, name)


def conj(x: TensorLike, name: str | None = None) -> Tensor:
    """The complex conjugate."""
    x = convert_to_tensor(x)
    return ops.Conj(x, name) if x.dtype.is_complex else x


def _complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """real + imag * 1j."""
    real = convert_to_tensor(real, dtype_hint=getattr(imag, "dtype", None))
    return ops.Complex(real, imag, dtypes.complex128 if real.dtype is dtypes.float64 else dtypes.complex64, name)


def _clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Tensor:
    """Limits `t` to a range."""
    return ops.Maximum(ops.Minimum(t, clip_value_max), clip_value_min, name)


__getattr__ = fallback(__name__)
