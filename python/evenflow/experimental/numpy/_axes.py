"""Ranks, axes and sizes, some of which are known only when a traced function runs."""

import functools
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from evenflow import dtypes
from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._promotion import asarray

Size: TypeAlias = Any
"""An int, or a scalar int64 tensor."""


def rank_of(a: Tensor) -> int:
    """The number of axes, for the functions that cannot be traced without it."""
    if a.ndim is None:
        raise ValueError(f"This function needs to know the rank of {a!r}. Use tf.ensure_shape or an input signature.")
    return a.ndim


def require_rank(a: Tensor, least: int, function: str) -> None:
    """Refuses a tensor that is known to have too few axes."""
    if a.ndim is not None and a.ndim < least:
        raise ValueError(f"{function} needs at least {least} axes, but got shape {a.shape}.")


def axis_of(a: Tensor, axis: Any) -> int:
    """The axis, counted from the front."""
    return normalize_axis_index(operator.index(axis), rank_of(a))


def axes_of(a: Tensor, axes: Any) -> tuple[int, ...]:
    """One axis or several distinct ones, counted from the front."""
    return normalize_axis_tuple(np.asarray(axes).tolist(), rank_of(a))  # type: ignore[call-overload,unused-ignore]


def size_of(a: Tensor, axis: int) -> Size:
    """The size of one axis."""
    size = None if a.ndim is None else a.shape[axis_of(a, axis)]
    return ops.Shape(a, dtypes.int64)[axis] if size is None else size


def sizes_of(a: Tensor) -> list[Size]:
    """The size of each axis."""
    return [size_of(a, axis) for axis in range(rank_of(a))]


def shape_of(a: Tensor) -> TensorLike:
    """The shape, as an argument for an op. The rank need not be known."""
    return ops.Shape(a, dtypes.int64) if a.ndim is None else sizes_of(a)


def as_shape(shape: TensorLike) -> Tensor:
    """A shape as the caller wrote it, where a single size stands for a vector."""
    sizes = asarray(shape)
    if not sizes.dtype.is_integer and sizes.shape != [0]:
        raise TypeError(f"A shape is made of integers, but got {shape!r}.")
    sizes = asarray(sizes, dtypes.int64)
    return ops.Reshape(sizes, [-1]) if not sizes.ndim else sizes


def broadcast_shape(*tensors: Tensor) -> TensorLike:
    """The shape that the tensors broadcast to."""
    return functools.reduce(ops.BroadcastArgs, [ops.Shape(tensor, dtypes.int64) for tensor in tensors])


def count_to(limit: TensorLike) -> Tensor:
    """0, 1, ... limit - 1, as int64."""
    return ops.Range(0, asarray(limit, dtypes.int64), 1)


def along(a: Tensor, axis: int, key: Any) -> Tensor:
    """Slices one axis, even when the rank is not known."""
    if a.ndim is not None:
        axis = axis_of(a, axis)
    whole = (slice(None),)
    return a[(*whole * axis, key) if axis >= 0 else (..., key, *whole * (-axis - 1))]


def flat_if_no_axis(a: Tensor, axis: Any) -> tuple[Tensor, Any]:
    """The tensor and the axis to work along: an axis of None means all the elements, in a row."""
    return (ops.Reshape(a, [-1]), 0) if axis is None else (a, axis)
