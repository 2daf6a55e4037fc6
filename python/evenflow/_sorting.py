"""Sorting, selecting and searching. NaN is above every number, and equal values keep their order."""

import operator
from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike, get_static_value


def _sorted(values: TensorLike, axis: TensorLike, direction: str, name: str | None) -> tuple[Tensor, Tensor]:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"Argument `direction` should be one of ASCENDING, DESCENDING, not {direction!r}")
    if not isinstance(axis, int):
        known = get_static_value(convert_to_tensor(axis))
        if known is None or known.ndim != 0:
            raise ValueError(f"Argument `axis` must be a constant scalar, not {axis}")
        axis = operator.index(known)
    return ops._Sort(values, axis, direction == "DESCENDING", name)


def sort(values: TensorLike, axis: TensorLike = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    """The values in order along an axis.

    >>> sort([2.0, float("nan"), 1.0]).numpy().tolist()
    [1.0, 2.0, nan]
    """
    return _sorted(values, axis, direction, name)[0]


def argsort(
    values: TensorLike,
    axis: TensorLike = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The int32 positions that put the values in order along an axis. The sort is stable whether asked to be or not."""
    return _sorted(values, axis, direction, name)[1]


def top_k(
    input: TensorLike, k: TensorLike = 1, sorted: bool = True, index_type: Any = dtypes.int32, name: str | None = None
) -> Any:
    """The `values` and `indices` of the k largest along the last axis. They are always sorted, largest first."""
    return ops.TopKV2(input, k, sorted, index_type, name)


def in_top_k(targets: TensorLike, predictions: TensorLike, k: TensorLike, name: str | None = None) -> Tensor:
    """For each row of predictions, whether fewer than k of its scores beat that of its target."""
    return ops.InTopKV2(predictions, targets, k, name)


def approx_max_k(
    operand: TensorLike,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> Any:
    """The `values` and `indices` of the k largest along an axis. They are exact, which meets any recall target."""
    return ops.ApproxTopK(
        operand, k, reduction_dimension, recall_target, True, reduction_input_size_override, aggregate_to_topk, name
    )


def approx_min_k(
    operand: TensorLike,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> Any:
    """The `values` and `indices` of the k smallest along an axis. They are exact, which meets any recall target."""
    return ops.ApproxTopK(
        operand, k, reduction_dimension, recall_target, False, reduction_input_size_override, aggregate_to_topk, name
    )


def _as_matrix(x: Tensor) -> Tensor:
    if x.shape.rank == 2:
        return x
    if x.shape.rank == 1:
        return ops.ExpandDims(x, 0)
    shape = ops.Shape(x, dtypes.int64)
    return ops.Reshape(x, [ops.Prod(shape[:-1], 0), shape[-1]])


def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go in the matching sorted row: to the left of equal elements, or to their right."""
    if side not in ("left", "right"):
        raise ValueError(f"Argument `side` must be either 'right' or 'left', not {side!r}")
    sequence = convert_to_tensor(sorted_sequence)
    values = convert_to_tensor(values, dtype_hint=sequence.dtype)
    search = ops.LowerBound if side == "left" else ops.UpperBound
    return ops.Reshape(search(_as_matrix(sequence), _as_matrix(values), out_type), ops.Shape(values), name)


def _neighbours(x: TensorLike) -> tuple[Tensor, Tensor]:
    flat = ops.Reshape(x, [-1])
    return flat[:-1], flat[1:]


def is_non_decreasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element, in row-major order, is at least the one before it."""
    return ops.All(ops.LessEqual(*_neighbours(x)), 0, False, name)


def is_strictly_increasing(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether each element, in row-major order, is above the one before it."""
    return ops.All(ops.Less(*_neighbours(x)), 0, False, name)
