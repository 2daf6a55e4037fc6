"""Reductions, which tf.math exports."""

from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, all_axes, ops
from evenflow._tensor import TensorLike

__all__ = [
    "argmax",
    "argmin",
    "reduce_all",
    "reduce_any",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
]


def reduce_sum(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The sum along the given axes, or over everything."""
    return ops.Sum(input_tensor, all_axes(input_tensor) if axis is None else axis, keepdims, name)


def reduce_mean(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean along the given axes, or over everything."""
    return ops.Mean(input_tensor, all_axes(input_tensor) if axis is None else axis, keepdims, name)


def reduce_prod(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The product along the given axes, or over everything."""
    return ops.Prod(input_tensor, all_axes(input_tensor) if axis is None else axis, keepdims, name)


def reduce_max(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The maximum along the given axes, or over everything."""
    return ops.Max(input_tensor, all_axes(input_tensor) if axis is None else axis, keepdims, name)


def reduce_min(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The minimum along the given axes, or over everything."""
    return ops.Min(input_tensor, all_axes(input_tensor) if axis is None else axis, keepdims, name)


def reduce_all(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Whether all are true, along the given axes, or over everything."""
    return ops.All(input_tensor, all_axes(input_tensor) if axis is None else axis, keepdims, name)


def reduce_any(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Whether any is true, along the given axes, or over everything."""
    return ops.Any(input_tensor, all_axes(input_tensor) if axis is None else axis, keepdims, name)


def argmax(
    input: TensorLike, axis: TensorLike = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The first position of the maximum along an axis; by default, the first axis."""
    return ops.ArgMax(input, 0 if axis is None else axis, output_type, name)


def argmin(
    input: TensorLike, axis: TensorLike = None, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The first position of the minimum along an axis; by default, the first axis."""
    return ops.ArgMin(input, 0 if axis is None else axis, output_type, name)
