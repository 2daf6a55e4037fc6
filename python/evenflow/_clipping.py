"""Limiting values and norms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evenflow import dtypes
from evenflow._core import Tensor, all_axes, convert_to_tensor, ops
from evenflow._indexed_slices import IndexedSlices
from evenflow._tensor import TensorLike
from evenflow.math import add_n


def _values(t: TensorLike) -> Tensor:
    """The elements that a tensor or IndexedSlices holds."""
    return convert_to_tensor(t.values if isinstance(t, IndexedSlices) else t)


def _replaced(t: TensorLike, values: Tensor) -> Any:
    """`values` in the form of `t`. Raises ValueError if broadcasting has changed their shape."""
    original = t.values if isinstance(t, IndexedSlices) else t
    if not values.shape.is_compatible_with(original.shape):
        raise ValueError(f"Shapes {original.shape} and {values.shape} are incompatible")
    return IndexedSlices(values, t.indices, t.dense_shape) if isinstance(t, IndexedSlices) else values


def _operand(t: TensorLike) -> Any:
    """`t` as a tensor, or as IndexedSlices of one."""
    return IndexedSlices(_values(t), t.indices, t.dense_shape) if isinstance(t, IndexedSlices) else _values(t)


def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Any:
    """Limits `t` to a range. The limits broadcast to its shape, and if they cross, the lower one wins."""
    t = _operand(t)
    if isinstance(clip_value_min, int | float) and isinstance(clip_value_max, int | float):
        return _replaced(t, ops.ClipByValue(_values(t), clip_value_min, clip_value_max, name))
    return _replaced(t, ops.Maximum(ops.Minimum(_values(t), clip_value_max), clip_value_min, name))


def clip_by_norm(t: TensorLike, clip_norm: TensorLike, axes: TensorLike = None, name: str | None = None) -> Any:
    """Scales `t` down where its Euclidean norm along `axes`, or over everything, is above `clip_norm`."""
    t = _operand(t)
    values = _values(t)
    squares = ops.Sum(values * values, all_axes(values) if axes is None else axes, True)
    # The square root never sees a zero, where its gradient is infinite.
    positive = squares > 0
    norm = ops.SelectV2(positive, ops.Sqrt(ops.SelectV2(positive, squares, 1)), squares)
    limit = ops.Maximum(convert_to_tensor(clip_norm, values.dtype), 0)
    return _replaced(t, values * ops.DivNoNan(limit, ops.Maximum(norm, limit), name))


def clip_by_global_norm(
    t_list: Sequence[TensorLike], clip_norm: TensorLike, use_norm: TensorLike = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """Scales all the tensors alike, so that their joint norm is at most `clip_norm`, and gives that norm as it was.

    None stays None. If the norm is not finite, every result is NaN.
    """
    if not isinstance(t_list, Sequence) or isinstance(t_list, str | bytes):
        raise TypeError(f"t_list must be a sequence of tensors, but is a {type(t_list).__name__}.")
    items = [None if t is None else _operand(t) for t in t_list]
    if use_norm is None:
        parts = [_values(t) for t in items if t is not None]
        use_norm = ops.Sqrt(add_n([ops.Sum(part * part, all_axes(part)) for part in parts]) if parts else 0.0)
    norm = convert_to_tensor(use_norm)
    scale = ops.AddV2(ops.RealDiv(clip_norm, ops.Maximum(norm, clip_norm)), norm - norm, name)
    return [None if t is None else _replaced(t, _values(t) * scale) for t in items], norm


def _limit_in(source: dtypes.DType, limit: Any, own_limit: Any) -> Any:
    """The number of dtype `source` that is furthest towards `limit` without passing it."""
    exact = int if source.is_integer else float
    if abs(int(own_limit)) <= abs(int(limit)):
        return exact(own_limit)
    near = np.array(exact(limit)).astype(source.as_numpy_dtype)
    return exact(np.nextafter(near, np.zeros_like(near)) if abs(int(exact(near))) > abs(int(limit)) else near)


def saturate_cast(value: TensorLike, dtype: Any, name: str | None = None) -> Tensor:
    """Casts, after limiting the values to the range of `dtype`.

    >>> saturate_cast([-5, 300], "uint8").numpy().tolist()
    [0, 255]
    """
    value, dtype = convert_to_tensor(value), dtypes.as_dtype(dtype)
    source, target = value.dtype.real_dtype, dtype.real_dtype
    if source.is_floating and target.is_integer and source.size >= 4 and target.size >= 4:
        return ops.Cast(value, dtype, None, name)  # which saturates, and reaches limits that the float cannot hold
    low, high = _limit_in(source, target.min, source.min), _limit_in(source, target.max, source.max)
    if value.dtype.is_complex:
        low, high = complex(low, low), complex(high, high)
    return ops.Cast(ops.ClipByValue(value, low, high), dtype, None, name)
