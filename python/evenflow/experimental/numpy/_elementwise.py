"""Arithmetic on each element. Functions of two tensors promote and broadcast them."""

import math
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, ops
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._promotion import (
    as_inexact,
    asarray,
    common_dtype,
    converted,
    is_inexact,
    overflows,
    promote,
)
from evenflow.experimental.numpy._shapes import broadcast_arrays

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Unary(Protocol):
    def __call__(self, x: TensorLike) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x1: TensorLike, x2: TensorLike) -> Tensor: ...


def named(function: _Function, name: str, doc: str) -> _Function:
    """Gives a function that was made from a table its public name and its docstring."""
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "evenflow.experimental.numpy", doc
    return function


def unary(name: str, compute: Any, doc: str, convert: Any = as_inexact) -> Unary:
    """A function of one tensor. By default, integers and booleans become float64 first."""

    def function(x: TensorLike) -> Tensor:
        return compute(convert(x))

    return named(function, name, doc)


def binary(name: str, compute: Any, doc: str, convert: Any = promote, on_bools: Any = None) -> Binary:
    """A function of two tensors, which `convert` brings to one dtype. Booleans may have an op of their own."""

    def function(x1: TensorLike, x2: TensorLike) -> Tensor:
        x1, x2 = convert(x1, x2)
        return on_bools(x1, x2) if on_bools and x1.dtype is dtypes.bool else compute(x1, x2)

    return named(function, name, doc)


def _number(x: TensorLike) -> Tensor:
    x = asarray(x)
    return ops.Cast(x, dtypes.int8) if x.dtype is dtypes.bool else x


def _numbers(x1: TensorLike, x2: TensorLike) -> Any:
    return map(_number, promote(x1, x2))


def _inexacts(x1: TensorLike, x2: TensorLike) -> Any:
    return map(as_inexact, promote(x1, x2, widen=True))


def _quotient_operands(x1: TensorLike, x2: TensorLike) -> Any:
    dtype = common_dtype(x1, x2)
    if not is_inexact(dtype):
        dtype = dtypes.float32 if dtype.is_integer and dtype.size < 4 else dtypes.float64
    return converted(x1, dtype), converted(x2, dtype)


def _logarithm(base: float) -> Callable[[Tensor], Tensor]:
    return lambda x: ops.RealDiv(ops.Log(x), math.log(base))


def _absolute(x: Tensor) -> Tensor:
    return x if x.dtype.is_bool or x.dtype.is_unsigned else tf.abs(x)


def _reciprocal(x: Tensor) -> Tensor:
    return ops.Reciprocal(x) if is_inexact(x.dtype) else ops.TruncateDiv(converted(1, x.dtype), x)


def _sinc(x: Tensor) -> Tensor:
    zero = ops.Equal(x, 0)
    turned = ops.Mul(ops.SelectV2(zero, 1, x), math.pi)
    return ops.SelectV2(zero, 1, ops.Sin(turned) / turned)


def _hypot(x: Tensor, y: Tensor) -> Tensor:
    wide = dtypes.float64 if x.dtype is dtypes.float64 else dtypes.float32
    return converted(tf.abs(tf.complex(converted(x, wide), converted(y, wide))), x.dtype)  # squares would overflow


def _heaviside(x: Tensor, at_zero: Tensor) -> Tensor:
    return ops.SelectV2(ops.Equal(x, 0), at_zero, ops.Maximum(ops.Sign(x), 0))


def _log_of_sum(log_base: float) -> Callable[[Tensor, Tensor], Tensor]:
    def compute(x: Tensor, y: Tensor) -> Tensor:
        ordered = x > y
        high, low = ops.SelectV2(ordered, x, y), ops.SelectV2(ordered, y, x)
        gap = ops.SelectV2(ops.Equal(high, low) & ops.IsInf(high), 0, low - high)
        return high + ops.RealDiv(ops.Log1p(ops.Exp(ops.Mul(gap, log_base))), log_base)

    return compute


def _or_one(divisor: Tensor) -> Tensor:
    return ops.SelectV2(ops.Equal(divisor, 0), 1, divisor)


def _gcd(x: Tensor, y: Tensor) -> Tensor:
    if not x.dtype.is_integer:
        raise ValueError(f"gcd and lcm need integers, but got {x.dtype.name}.")

    def euclid(x: Tensor, y: Tensor) -> list[Tensor]:
        return [ops.SelectV2(ops.Equal(y, 0), x, y), x % _or_one(y)]

    return _absolute(tf.while_loop(lambda _, y: tf.reduce_any(ops.NotEqual(y, 0)), euclid, broadcast_arrays(x, y))[0])


sin = unary("sin", ops.Sin, "The sine.")
cos = unary("cos", ops.Cos, "The cosine.")
tan = unary("tan", ops.Tan, "The tangent.")
sinh = unary("sinh", ops.Sinh, "The hyperbolic sine.")
cosh = unary("cosh", ops.Cosh, "The hyperbolic cosine.")
tanh = unary("tanh", ops.Tanh, "The hyperbolic tangent.")
arcsin = unary("arcsin", ops.Asin, "The inverse sine.")
arccos = unary("arccos", ops.Acos, "The inverse cosine.")
arctan = unary("arctan", ops.Atan, "The inverse tangent.")
arcsinh = unary("arcsinh", ops.Asinh, "The inverse hyperbolic sine.")
arccosh = unary("arccosh", ops.Acosh, "The inverse hyperbolic cosine.")
arctanh = unary("arctanh", ops.Atanh, "The inverse hyperbolic tangent.")
sinc = unary("sinc", _sinc, "sin(pi x) / (pi x), which is 1 at 0.")
deg2rad = unary("deg2rad", lambda x: ops.Mul(x, math.pi / 180), "Degrees as radians.")
rad2deg = unary("rad2deg", lambda x: ops.Mul(x, 180 / math.pi), "Radians as degrees.")
exp = unary("exp", ops.Exp, "e to the power x.")
exp2 = unary("exp2", lambda x: ops.Pow(converted(2, x.dtype), x), "2 to the power x.")
expm1 = unary("expm1", ops.Expm1, "exp(x) - 1, accurate for small x.")
log = unary("log", ops.Log, "The natural logarithm.")
log2 = unary("log2", _logarithm(2), "The logarithm to base 2.")
log10 = unary("log10", _logarithm(10), "The logarithm to base 10.")
log1p = unary("log1p", ops.Log1p, "log(1 + x), accurate for small x.")
sqrt = unary("sqrt", ops.Sqrt, "The square root.")
cbrt = unary("cbrt", lambda x: ops.Sign(x) * ops.Pow(ops.Abs(x), 1 / 3), "The real cube root.")
floor = unary("floor", ops.Floor, "The largest integer that is not above x.")
ceil = unary("ceil", ops.Ceil, "The smallest integer that is not below x.")
fix = unary("fix", lambda x: ops.SelectV2(x < 0, ops.Ceil(x), ops.Floor(x)), "The nearest integer towards zero.")

absolute = unary("absolute", _absolute, "The magnitude, which is real even for a complex number.", asarray)
conjugate = unary("conjugate", tf.math.conj, "The complex conjugate.", asarray)
positive = unary("positive", ops.Identity, "+x.", asarray)
negative = unary("negative", lambda x: 0 - x if x.dtype.is_unsigned else -x, "-x.", asarray)
square = unary("square", ops.Square, "x * x.", _number)
reciprocal = unary("reciprocal", _reciprocal, "1 / x. For integers, it is rounded towards zero.", _number)

add = binary("add", tf.add, "x1 + x2.", on_bools=ops.LogicalOr)
subtract = binary("subtract", ops.Sub, "x1 - x2.")
multiply = binary("multiply", ops.Mul, "x1 * x2.", on_bools=ops.LogicalAnd)
maximum = binary("maximum", ops.Maximum, "The larger of the two; NaN if either is.", on_bools=ops.LogicalOr)
minimum = binary("minimum", ops.Minimum, "The smaller of the two; NaN if either is.", on_bools=ops.LogicalAnd)
true_divide = binary("true_divide", ops.RealDiv, "x1 / x2. Integers give floats.", _quotient_operands)
floor_divide = binary("floor_divide", ops.FloorDiv, "x1 / x2, rounded down.", _numbers)
remainder = binary("remainder", ops.FloorMod, "The remainder of `floor_divide`, which has the sign of x2.", _numbers)
power = binary("power", ops.Pow, "x1 to the power x2.", _numbers)
gcd = binary("gcd", _gcd, "The greatest common divisor.")
lcm = binary("lcm", lambda x, y: _absolute(x // _or_one(_gcd(x, y)) * y), "The least common multiple.")

float_power = binary("float_power", ops.Pow, "x1 to the power x2. Integers give floats.", _inexacts)
arctan2 = binary("arctan2", ops.Atan2, "The angle of the point (x2, x1).", _inexacts)
hypot = binary("hypot", _hypot, "The distance of the point (x1, x2) from the origin.", _inexacts)
heaviside = binary("heaviside", _heaviside, "0 where x1 is negative, 1 where it is positive, and x2 at 0.", _inexacts)
logaddexp = binary("logaddexp", _log_of_sum(1), "log(exp(x1) + exp(x2)), without overflow.", _inexacts)
logaddexp2 = binary("logaddexp2", _log_of_sum(math.log(2)), "log2(2**x1 + 2**x2), without overflow.", _inexacts)
nextafter = binary("nextafter", ops.NextAfter, "The float next to x1, in the direction of x2.", _inexacts)


def divmod(x1: TensorLike, x2: TensorLike) -> tuple[Tensor, Tensor]:
    """`floor_divide` and its remainder."""
    return floor_divide(x1, x2), remainder(x1, x2)


def sign(x: TensorLike, out: None = None, where: None = None, **kwargs: Any) -> Tensor:
    """-1, 0 or 1; for a complex number, x / |x|."""
    refuse_out(out)
    if where is not None or kwargs:
        lacks(f"the {next(iter(kwargs), 'where')} argument of sign")
    x = asarray(x)
    return ops.Minimum(x, 1) if x.dtype.is_unsigned else ops.Sign(x)


def refuse_out(out: Any) -> None:
    """Tensors never change, so nothing can be written to NumPy's `out`."""
    if out is not None:
        raise ValueError("The `out` argument is not supported, since tensors cannot be written to.")


def real(val: TensorLike) -> Tensor:
    """The real part."""
    return tf.math.real(asarray(val))


def imag(val: TensorLike) -> Tensor:
    """The imaginary part, which is zero for a real number."""
    return tf.math.imag(asarray(val))


def angle(z: TensorLike, deg: bool = False) -> Tensor:
    """The angle from the positive real axis, in radians or degrees."""
    z = as_inexact(z)
    radians = ops.Atan2(imag(z), real(z))
    return rad2deg(radians) if deg else radians


def around(a: TensorLike, decimals: int = 0) -> Tensor:
    """Rounds to so many decimal places, or if negative, to tens, hundreds and so on. Halves go to the even digit.

    >>> around([15, 25, 26], -1).numpy().tolist()
    [20, 20, 30]
    """
    a = asarray(a)
    if a.dtype.is_complex:
        return tf.complex(around(real(a), decimals), around(imag(a), decimals))
    if decimals == 0 or (decimals > 0 and not a.dtype.is_floating):
        return ops.Rint(a) if a.dtype.is_floating else a
    wide = a if a.dtype is dtypes.float32 else converted(a, dtypes.float64)
    there, back = (ops.Mul, ops.RealDiv) if decimals > 0 else (ops.RealDiv, ops.Mul)
    scale = 10.0 ** abs(int(decimals))
    return converted(back(ops.Rint(there(wide, scale)), scale), a.dtype)


def clip(a: TensorLike, a_min: TensorLike, a_max: TensorLike) -> Tensor:
    """Limits `a` to a range. One of the bounds may be None."""
    if a_min is None and a_max is None:
        raise ValueError("Only one of `a_min` and `a_max` may be None.")
    a = asarray(a)
    a = converted(a, common_dtype(a, *(bound for bound in (a_min, a_max) if bound is not None)))
    if a_min is not None and not (overflows(a_min, a.dtype) and a_min < 0):
        a = maximum(a, a_min)
    if a_max is not None and not (overflows(a_max, a.dtype) and a_max > 0):
        a = minimum(a, a_max)
    return a
