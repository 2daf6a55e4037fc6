"""Picking elements: by index, by condition and by diagonal."""

from collections.abc import Sequence
from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._axes import Size, flat_if_no_axis, rank_of, require_rank, size_of, sizes_of
from evenflow.experimental.numpy._creation import tri, zeros
from evenflow.experimental.numpy._elementwise import refuse_out
from evenflow.experimental.numpy._logic import truth
from evenflow.experimental.numpy._promotion import asarray, converted, promote
from evenflow.experimental.numpy._reductions import sum
from evenflow.experimental.numpy._shapes import moveaxis, ravel, with_rank


def as_indices(indices: TensorLike) -> Tensor:
    """Integers as int64. An empty list has no dtype of its own, and counts too."""
    tensor = asarray(indices)
    if not (tensor.dtype.is_integer or tensor.dtype.is_bool or tensor.shape.num_elements() == 0):
        raise IndexError(f"Indices must be integers or booleans, but are {tensor.dtype.name}.")
    return converted(tensor, dtypes.int64)


def from_front(indices: Tensor, size: Size) -> Tensor:
    """Negative indices count from the end. Those that are out of range stay so, for the gather to refuse."""
    return ops.SelectV2(indices < 0, indices + size, indices)


def take(a: TensorLike, indices: TensorLike, axis: int | None = None, out: None = None, mode: str = "clip") -> Tensor:
    """The slices at `indices` along an axis. For those out of range, the modes are "clip", "wrap" and "raise"."""
    refuse_out(out)
    a, axis = flat_if_no_axis(asarray(a), axis)
    indices, size = as_indices(indices), size_of(a, axis)
    if mode == "clip":
        indices = ops.Maximum(ops.Minimum(indices, size - 1), 0)
    elif mode == "wrap":
        indices = indices % size
    elif mode == "raise":
        indices = from_front(indices, size)
    else:
        raise ValueError(f'`mode` must be "clip", "wrap" or "raise", but is {mode!r}.')
    return ops.GatherV2(a, indices, axis)


def take_along_axis(arr: TensorLike, indices: TensorLike, axis: int | None) -> Tensor:
    """Looks up each line of `indices` along the axis in the matching line of `arr`. The other axes broadcast.

    >>> take_along_axis([[1, 2], [3, 4]], [[1], [0]], 1).numpy().tolist()
    [[2], [3]]
    """
    arr, axis = flat_if_no_axis(asarray(arr), axis)
    indices = as_indices(indices)
    if rank_of(indices) != rank_of(arr):
        raise ValueError(f"`indices` has shape {indices.shape}, but needs as many axes as `arr`, of shape {arr.shape}.")
    arr, indices = moveaxis(arr, axis, -1), moveaxis(indices, axis, -1)
    indices = from_front(indices, size_of(arr, -1))
    if not arr.shape[:-1].is_fully_defined() or arr.shape[:-1] != indices.shape[:-1]:
        lines = ops.BroadcastArgs(*(ops.Shape(each, dtypes.int64)[:-1] for each in (arr, indices)))
        arr, indices = (ops.BroadcastTo(each, ops.ConcatV2([lines, sizes_of(each)[-1:]], 0)) for each in (arr, indices))
    last = rank_of(arr) - 1
    return moveaxis(ops.GatherV2(arr, indices, last, last), -1, axis)


def nonzero(a: TensorLike) -> tuple[Tensor, ...]:
    """The coordinates of the elements that are not zero, as a vector for each axis."""
    a = with_rank(truth(a), 1)
    return tuple(ops.Unpack(ops.Where(a), rank_of(a), 1))


def compress(condition: TensorLike, a: TensorLike, axis: int | None = None) -> Tensor:
    """The slices along an axis for which the vector `condition` holds. It may be shorter than the axis."""
    condition = asarray(condition)
    if rank_of(condition) != 1:
        raise ValueError(f"`condition` must be a vector, but has shape {condition.shape}.")
    a, axis = flat_if_no_axis(with_rank(asarray(a), 1), axis)
    return ops.GatherV2(a, nonzero(condition)[0], axis)


def where(condition: TensorLike, x: TensorLike = None, y: TensorLike = None) -> Any:
    """Takes from `x` where `condition` holds, and from `y` elsewhere. Without them, it is `nonzero`."""
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError("Either both of `x` and `y` must be given, or neither.")
    return ops.SelectV2(truth(condition), *promote(x, y))


def select(condlist: Sequence[TensorLike], choicelist: Sequence[TensorLike], default: TensorLike = 0) -> Tensor:
    """For each element, the choice whose condition is the first to hold, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(f"select needs a choice for each condition, but got {len(choicelist)} for {len(condlist)}.")
    *choices, result = promote(*choicelist, default)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = ops.SelectV2(truth(condition), choice, result)
    return result


def diagonal(a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The diagonals of the matrices in two axes, along a new last axis. A positive offset is above the main one."""
    a = asarray(a)
    require_rank(a, 2, "diagonal")
    matrices = moveaxis(a, (axis1, axis2), (-2, -1))
    if offset:  # slicing lets a diagonal beyond the corner be empty
        matrices = matrices[..., offset:] if offset > 0 else matrices[..., -offset:, :]
    return ops.MatrixDiagPartV3(matrices, 0, zeros((), a.dtype))


def trace(a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Tensor:
    """The sum along a diagonal."""
    a = asarray(a, dtype)
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype if a.dtype.is_bool else a.dtype)


def diagflat(v: TensorLike, k: int = 0) -> Tensor:
    """A square matrix with the elements of `v` on its `k`th diagonal."""
    v = ravel(v)
    return ops.MatrixDiagV3(v, k, -1, -1, zeros((), v.dtype))


def diag(v: TensorLike, k: int = 0) -> Tensor:
    """The `k`th diagonal of a matrix, or the matrix that has a vector as that diagonal."""
    v = asarray(v)
    if rank_of(v) not in (1, 2):
        raise ValueError(f"diag needs a vector or a matrix, but got shape {v.shape}.")
    return diagflat(v, k) if v.ndim == 1 else diagonal(v, k)


def _on_or_below(m: Tensor, k: TensorLike) -> Tensor:
    return tri(size_of(m, -1 if m.ndim == 1 else -2), size_of(m, -1), k, dtypes.bool)


def tril(m: TensorLike, k: TensorLike = 0) -> Tensor:
    """The matrices with zeros above their `k`th diagonal."""
    m = asarray(m)
    return ops.SelectV2(_on_or_below(m, k), m, zeros((), m.dtype))


def triu(m: TensorLike, k: TensorLike = 0) -> Tensor:
    """The matrices with zeros below their `k`th diagonal."""
    m = asarray(m)
    return ops.SelectV2(_on_or_below(m, k - 1), zeros((), m.dtype), m)
