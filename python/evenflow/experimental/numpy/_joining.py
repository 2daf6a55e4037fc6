"""Joining, splitting and padding."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, ops
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._axes import Size, along, count_to, rank_of, require_rank, size_of
from evenflow.experimental.numpy._promotion import asarray, converted, promote
from evenflow.experimental.numpy._shapes import atleast_1d, atleast_2d, atleast_3d, broadcast_to, ravel


def _parts(arrays: Any) -> Sequence[Tensor]:
    """The items of a sequence, or the slices of one tensor, in their common dtype."""
    parts = tf.unstack(arrays) if tf.is_tensor(arrays) else list(arrays)
    if not parts:
        raise ValueError("There must be at least one array to join.")
    return promote(*parts)


def concatenate(arys: Any, axis: int | None = 0) -> Tensor:
    """Joins along an existing axis. With an axis of None, the arrays are flattened first."""
    parts = list(_parts(arys))
    return tf.concat([ravel(part) for part in parts], 0) if axis is None else tf.concat(parts, axis)


def append(arr: TensorLike, values: TensorLike, axis: int | None = None) -> Tensor:
    """`arr` followed by `values`. By default, both are flattened first."""
    return concatenate([arr, values], axis)


def stack(arrays: Any, axis: int = 0) -> Tensor:
    """Joins arrays of one shape along a new axis."""
    return ops.Pack(list(_parts(arrays)), axis)


def hstack(tup: Any) -> Tensor:
    """Joins along the second axis, or vectors end to end."""
    parts = [atleast_1d(part) for part in _parts(tup)]
    return tf.concat(parts, 0 if rank_of(parts[0]) == 1 else 1)


def vstack(tup: Any) -> Tensor:
    """Joins along the first axis. Vectors are rows."""
    return tf.concat([atleast_2d(part) for part in _parts(tup)], 0)


def dstack(tup: Any) -> Tensor:
    """Joins along the third axis, which is added if need be."""
    return tf.concat([atleast_3d(part) for part in _parts(tup)], 2)


def split(ary: TensorLike, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Cuts along an axis, into a number of equal parts or before each of the indices.

    >>> [part.numpy().tolist() for part in split([1, 2, 3, 4], [1, 3])]
    [[1], [2, 3], [4]]
    """
    ary = asarray(ary)
    if asarray(indices_or_sections).ndim != 0:
        bounds = [None, *indices_or_sections, None]
        return [along(ary, axis, slice(*pair)) for pair in itertools.pairwise(bounds)]
    sections, size = operator.index(indices_or_sections), size_of(ary, axis)
    if sections < 1 or (isinstance(size, int) and size % sections):
        raise ValueError(f"Axis {axis} of shape {ary.shape} cannot be split into {sections} equal parts.")
    return ops.Split(axis, ary, sections)


def hsplit(ary: TensorLike, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the second axis, or the only one."""
    ary = asarray(ary)
    return split(ary, indices_or_sections, 0 if rank_of(ary) == 1 else 1)


def vsplit(ary: TensorLike, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the first of at least two axes."""
    ary = asarray(ary)
    require_rank(ary, 2, "vsplit")
    return split(ary, indices_or_sections, 0)


def dsplit(ary: TensorLike, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the third axis."""
    return split(ary, indices_or_sections, 2)


def _mirrored(positions: Tensor, period: Size, fold: Size) -> Tensor:
    phase = positions % period
    return ops.Minimum(phase, fold - phase)


# For each mode of padding, the element that a position stands for, on an axis of this size.
_SOURCES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "edge": lambda positions, size: ops.Minimum(ops.Maximum(positions, 0), size - 1),
    "wrap": lambda positions, size: positions % size,
    "reflect": lambda positions, size: _mirrored(positions, ops.Maximum(2 * size - 2, 1), 2 * size - 2),
    "symmetric": lambda positions, size: _mirrored(positions, 2 * size, 2 * size - 1),
}


def _pad_with_constants(array: Tensor, widths: Tensor, constants: Tensor) -> Tensor:
    if constants.ndim == 0:
        return ops.PadV2(array, widths, constants)
    rank = rank_of(array)
    constants = broadcast_to(constants, [rank, 2])
    for axis, side in itertools.product(range(rank), range(2)):
        one_side = [[int((each, end) == (axis, side)) for end in range(2)] for each in range(rank)]
        array = ops.PadV2(array, ops.Mul(widths, one_side), constants[axis, side])
    return array


def pad(array: TensorLike, pad_width: TensorLike, mode: str, **kwargs: Any) -> Tensor:
    """Adds elements before and after each axis. `pad_width` broadcasts to a pair for each.

    The modes are "constant" (with the keyword `constant_values`), "edge", "wrap", "reflect" and "symmetric".
    """
    array = asarray(array)
    known = tf.get_static_value(pad_width := asarray(pad_width, dtypes.int64))
    if known is not None and np.any(known < 0):
        raise ValueError(f"`pad_width` must not be negative, but is {known.tolist()}.")
    widths = broadcast_to(pad_width, [rank_of(array), 2])
    if mode != "constant" and mode not in _SOURCES:
        lacks(f"the padding mode {mode!r}")
    if unknown := kwargs.keys() - ({"constant_values"} if mode == "constant" else set()):
        lacks(f"the keywords {sorted(unknown)} for the padding mode {mode!r}")
    if mode == "constant":
        return _pad_with_constants(array, widths, converted(kwargs.get("constant_values", 0), array.dtype))
    for axis in range(rank_of(array)):
        size, before, after = asarray(size_of(array, axis)), widths[axis, 0], widths[axis, 1]
        array = ops.GatherV2(array, _SOURCES[mode](count_to(before + size + after) - before, size), axis)
    return array
