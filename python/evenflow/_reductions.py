"""Reductions and scans. `__all__` adds their relatives from other modules, and tf.math exports them all."""

from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, all_axes, ops
from evenflow._counting import bincount, confusion_matrix
from evenflow._segments import (
    segment_max,
    segment_mean,
    segment_min,
    segment_prod,
    segment_sum,
    unsorted_segment_max,
    unsorted_segment_mean,
    unsorted_segment_min,
    unsorted_segment_prod,
    unsorted_segment_sqrt_n,
    unsorted_segment_sum,
)
from evenflow._sorting import approx_max_k, approx_min_k, in_top_k, is_non_decreasing, is_strictly_increasing, top_k
from evenflow._statistics import (
    count_nonzero,
    l2_normalize,
    reduce_logsumexp,
    reduce_std,
    reduce_variance,
    zero_fraction,
)
from evenflow._tensor import TensorLike

__all__ = [
    "approx_max_k",
    "approx_min_k",
    "argmax",
    "argmin",
    "bincount",
    "confusion_matrix",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_logsumexp",
    "in_top_k",
    "is_non_decreasing",
    "is_strictly_increasing",
    "l2_normalize",
    "reduce_all",
    "reduce_any",
    "reduce_euclidean_norm",
    "reduce_logsumexp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_std",
    "reduce_sum",
    "reduce_variance",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_sum",
    "top_k",
    "unsorted_segment_max",
    "unsorted_segment_mean",
    "unsorted_segment_min",
    "unsorted_segment_prod",
    "unsorted_segment_sqrt_n",
    "unsorted_segment_sum",
    "zero_fraction",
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


def reduce_euclidean_norm(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The square root of the sum of squared magnitudes, along the given axes, or over everything."""
    return ops.EuclideanNorm(input_tensor, all_axes(input_tensor) if axis is None else axis, keepdims, name)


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


def cumsum(
    x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Running sums. With `exclusive`, each leaves out its own element; with `reverse`, they start from the end."""
    return ops.Cumsum(x, axis, exclusive, reverse, name)


def cumprod(
    x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Running products, with the options of `cumsum`."""
    return ops.Cumprod(x, axis, exclusive, reverse, name)


def cumulative_logsumexp(
    x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """log(cumsum(exp(x))), without overflow."""
    return ops.CumulativeLogsumexp(x, axis, exclusive, reverse, name)
