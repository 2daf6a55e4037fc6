"""Arithmetic, rounding, and the parts of complex numbers."""

import math
from collections.abc import Iterable
from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._indexed_slices import IndexedSlices
from evenflow._shape import TensorShape
from evenflow._tensor import TensorLike, is_tensor

__all__ = [
    "abs",
    "accumulate_n",
    "add",
    "add_n",
    "angle",
    "ceil",
    "conj",
    "divide",
    "divide_no_nan",
    "floor",
    "floordiv",
    "floormod",
    "imag",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "multiply_no_nan",
    "negative",
    "nextafter",
    "polyval",
    "real",
    "reciprocal",
    "reciprocal_no_nan",
    "rint",
    "round",
    "scalar_mul",
    "sign",
    "squared_difference",
    "subtract",
    "truediv",
    "xdivy",
]


def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x + y. Strings are concatenated."""
    if not isinstance(x, Tensor):
        x = convert_to_tensor(x, dtype_hint=y.dtype if is_tensor(y) else None)
    return ops.Add(x, y, name) if x.dtype is dtypes.string else ops.AddV2(x, y, name)


def add_n(inputs: Iterable[TensorLike], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    terms = list(inputs) if isinstance(inputs, Iterable) and not is_tensor(inputs) else []
    if not terms:
        raise ValueError("Inputs must be an iterable of at least one Tensor.")
    return ops.AddN(terms, name)


def accumulate_n(
    inputs: list[TensorLike], shape: Any = None, tensor_dtype: Any = None, name: str | None = None
) -> Tensor:
    """`add_n`, which also checks the shape and dtype if they are given."""
    terms = [convert_to_tensor(term) for term in inputs] if isinstance(inputs, list | tuple) else []
    merged = TensorShape(shape)
    for term in terms:
        merged = merged.merge_with(term.shape)
        if term.dtype != terms[0].dtype:
            raise ValueError(f"Inputs must have one dtype, but have {terms[0].dtype.name} and {term.dtype.name}.")
        if tensor_dtype is not None and term.dtype != tensor_dtype:
            raise TypeError(f"tensor_dtype is {tensor_dtype}, but the inputs have dtype {term.dtype}.")
    return add_n(terms, name)


def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x - y."""
    return ops.Sub(x, y, name)


def negative(x: TensorLike, name: str | None = None) -> Tensor:
    """-x."""
    return ops.Neg(x, name)


def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * y."""
    return ops.Mul(x, y, name)


def multiply_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * y, or 0 where y is 0, even if x is infinite or NaN."""
    return ops.MulNoNan(x, y, name)


def scalar_mul(scalar: TensorLike, x: TensorLike, name: str | None = None) -> Any:
    """scalar * x. IndexedSlices stay sparse."""
    if isinstance(x, IndexedSlices):
        return IndexedSlices(scalar_mul(scalar, x.values, name), x.indices, x.dense_shape)
    x = convert_to_tensor(x)
    scalar = convert_to_tensor(scalar, x.dtype)
    if scalar.ndim != 0:
        raise ValueError(f"scalar must be a scalar, but has shape {scalar.shape}.")
    return ops.Mul(scalar, x, name)


def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y. Integers give floats."""
    return x / y if is_tensor(x) or is_tensor(y) else convert_to_tensor(x) / y


truediv = divide


def divide_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, or 0 where y is 0. Integers give floats."""
    x = convert_to_tensor(x, dtype_hint=y.dtype if is_tensor(y) else None)
    if x.dtype.is_integer:
        wide = dtypes.float32 if x.dtype.size < 4 else dtypes.float64
        x, y = ops.Cast(x, wide), ops.Cast(convert_to_tensor(y, x.dtype), wide)
    return ops.DivNoNan(x, y, name)


def xdivy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, or 0 where x is 0."""
    return ops.Xdivy(x, y, name)


def reciprocal(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / x."""
    return ops.Reciprocal(x, name)


def reciprocal_no_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / x, or 0 where x is 0."""
    return ops.DivNoNan(1, convert_to_tensor(x), name)


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, rounded down."""
    return ops.FloorDiv(x, y, name)


def floormod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The remainder of `floordiv`, which has the sign of y."""
    return ops.FloorMod(x, y, name)


mod = floormod


def maximum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The larger of x and y; NaN if either is."""
    return ops.Maximum(x, y, name)


def minimum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The smaller of x and y; NaN if either is."""
    return ops.Minimum(x, y, name)


def squared_difference(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """|x - y| squared."""
    return ops.SquaredDifference(x, y, name)


def polyval(coeffs: list[TensorLike], x: TensorLike, name: str | None = None) -> Tensor:
    """The polynomial in x with these coefficients, highest power first.

    >>> polyval([2, 0, 1], 3).numpy().item()
    19
    """
    if not isinstance(coeffs, list):
        raise ValueError(f"coeffs must be a list, but is a {type(coeffs).__name__}.")
    x = convert_to_tensor(x)
    if not coeffs:
        return ops.ZerosLike(x, name)
    total = convert_to_tensor(coeffs[0], dtype_hint=x.dtype)
    for coefficient in coeffs[1:]:
        total = ops.AddV2(coefficient, ops.Mul(total, x), name)
    return total


def nextafter(x1: TensorLike, x2: TensorLike, name: str | None = None) -> Tensor:
    """The float next to x1, in the direction of x2."""
    return ops.NextAfter(x1, x2, name)


def floor(x: TensorLike, name: str | None = None) -> Tensor:
    """The largest integer that is not above x."""
    return ops.Floor(x, name)


def ceil(x: TensorLike, name: str | None = None) -> Tensor:
    """The smallest integer that is not below x."""
    return ops.Ceil(x, name)


def rint(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest integer; halves go to the even one."""
    return ops.Rint(x, name)


def round(x: TensorLike, name: str | None = None) -> Tensor:
    """The nearest integer; halves go to the even one."""
    x = convert_to_tensor(x)
    return x if x.dtype.is_integer else ops.Round(x, name)


def sign(x: TensorLike, name: str | None = None) -> Tensor:
    """-1, 0 or 1; for a complex number, x / |x|."""
    return ops.Sign(x, name)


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


def angle(input: TensorLike, name: str | None = None) -> Tensor:
    """The argument of a complex number. For a real one, that is pi if it is negative and 0 otherwise."""
    x = convert_to_tensor(input)
    if x.dtype.is_complex:
        return ops.Angle(x, x.dtype.real_dtype, name)
    return ops.SelectV2(x < 0, convert_to_tensor(math.pi, x.dtype), 0, name)


def conj(x: TensorLike, name: str | None = None) -> Tensor:
    """The complex conjugate."""
    x = convert_to_tensor(x)
    if not x.dtype.is_numeric:
        raise TypeError(f"Expected a numeric tensor, got dtype {x.dtype!r}.")
    return ops.Conj(x, name) if x.dtype.is_complex else x


def _complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """real + imag * 1j."""
    real = convert_to_tensor(real, dtype_hint=imag.dtype if is_tensor(imag) else None)
    imag = convert_to_tensor(imag, dtype_hint=real.dtype)
    if real.dtype is not imag.dtype or real.dtype not in (dtypes.float32, dtypes.float64):
        raise TypeError(f"The parts must both be float32 or float64, but are {real.dtype.name} and {imag.dtype.name}.")
    return ops.Complex(real, imag, dtypes.complex128 if real.dtype is dtypes.float64 else dtypes.complex64, name)


def _realdiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, in the dtype of x and y."""
    return ops.RealDiv(x, y, name)


def _truncatediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x / y, rounded towards zero."""
    return ops.TruncateDiv(x, y, name)


def _truncatemod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The remainder of `truncatediv`, which has the sign of x."""
    return ops.TruncateMod(x, y, name)
