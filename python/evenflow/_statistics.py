"""Reductions that are made of several ops. The half types are computed in float32."""

from typing import Any

from evenflow import dtypes
from evenflow._array import cast
from evenflow._core import Tensor, all_axes, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def _widen(x: Tensor) -> Tensor:
    return cast(x, dtypes.float32) if x.dtype in (dtypes.float16, dtypes.bfloat16) else x


def _squared_magnitude(x: Tensor) -> Tensor:
    if not x.dtype.is_complex:
        return ops.Square(x)
    return ops.Real(x * ops.Conj(x), x.dtype.real_dtype)


def _wide_variance(x: Tensor, axis: TensorLike, keepdims: bool) -> Tensor:
    if not (x.dtype.is_floating or x.dtype.is_complex):
        raise TypeError(f"Input must be either real or complex, but has dtype {x.dtype.name}")
    x, axis = _widen(x), all_axes(x) if axis is None else axis
    mean = ops.Mean(x, axis, True)
    squares = _squared_magnitude(x - mean) if x.dtype.is_complex else ops.SquaredDifference(x, mean)
    return ops.Mean(squares, axis, keepdims)


def reduce_variance(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean, along the given axes, or over everything."""
    x = convert_to_tensor(input_tensor)
    return cast(_wide_variance(x, axis, keepdims), x.dtype.real_dtype, name)


def reduce_std(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The square root of `reduce_variance`."""
    x = convert_to_tensor(input_tensor)
    return cast(ops.Sqrt(_wide_variance(x, axis, keepdims), name), x.dtype.real_dtype)


def reduce_logsumexp(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """log(sum(exp(x))) without overflow, along the given axes, or over everything."""
    given = convert_to_tensor(input_tensor)
    x, axis = _widen(given), all_axes(given) if axis is None else axis
    top = ops.Max(ops.StopGradient(x), axis, True)
    shift = ops.SelectV2(ops.IsFinite(top), top, 0)
    shifted = ops.Log(ops.Sum(ops.Exp(x - shift), axis, keepdims))
    # Summing over axes of size 1 drops them, whether or not the rank is known.
    return cast(ops.AddV2(shifted, shift if keepdims else ops.Sum(shift, axis), name), given.dtype)


def _nonzero(x: Tensor) -> Tensor:
    return ops.NotEqual(x, b"") if x.dtype == dtypes.string else cast(x, dtypes.bool)


def count_nonzero(
    input: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """How many elements are not zero, False or the empty string, along the given axes, or over everything."""
    flags = cast(_nonzero(convert_to_tensor(input)), dtypes.int64)
    return cast(ops.Sum(flags, all_axes(flags) if axis is None else axis, keepdims, name), dtype)


def zero_fraction(value: TensorLike, name: str | None = None) -> Tensor:
    """The share of the elements that are zero, as float32. It is NaN if there are none."""
    zeros = cast(~_nonzero(convert_to_tensor(value)), dtypes.float32)
    return ops.Mean(zeros, all_axes(zeros), False, name)


def l2_normalize(
    x: TensorLike, axis: TensorLike = None, epsilon: TensorLike = 1e-12, name: str | None = None, dim: TensorLike = None
) -> Tensor:
    """x / sqrt(max(sum(|x|**2), epsilon)), summing along the given axes. `dim` is the old name of `axis`."""
    if dim is not None:
        if axis is not None:
            raise ValueError("Cannot specify both 'dim' and 'axis'.")
        axis = dim
    given = convert_to_tensor(x)
    wide = _widen(given)
    total = ops.Sum(_squared_magnitude(wide), all_axes(wide) if axis is None else axis, True)
    scale = ops.Rsqrt(ops.Maximum(total, _widen(epsilon) if isinstance(epsilon, Tensor) else epsilon))
    return cast(ops.Mul(wide, cast(scale, wide.dtype), name), given.dtype)
