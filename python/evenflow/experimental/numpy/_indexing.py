"""NumPy's advanced indexing: subscripts that hold arrays of integers or masks."""

from typing import Any

import numpy as np

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, ops
from evenflow.experimental.numpy._axes import rank_of, size_of
from evenflow.experimental.numpy._promotion import asarray
from evenflow.experimental.numpy._selection import as_indices, from_front, nonzero
from evenflow.experimental.numpy._shapes import broadcast_arrays, moveaxis

_sliced = Tensor.__getitem__  # the native one, which the switch to NumPy's behaviour replaces


def _is_slicing(entry: Any) -> bool:
    return entry is None or entry is Ellipsis or type(entry) is slice


def _is_basic(entry: Any) -> bool:
    if type(entry) is int or _is_slicing(entry) or isinstance(entry, np.integer):
        return True
    return isinstance(entry, Tensor) and entry.ndim == 0 and entry.dtype._kind == "i"


def _axes_taken(entry: Any) -> int:
    if isinstance(entry, Tensor):
        return rank_of(entry) if entry.dtype.is_bool else 1
    return int(type(entry) is slice)


def _check_mask(mask: Tensor, a: Tensor, first: int) -> None:
    for axis in range(rank_of(mask)):
        got, needed = size_of(mask, axis), size_of(a, first + axis)
        message = f"A mask of shape {mask.shape} does not match the axes that it indexes."
        if isinstance(got, Tensor) or isinstance(needed, Tensor):
            tf.debugging.assert_equal(asarray(got), asarray(needed), message)
        elif got != needed:
            raise IndexError(f"{message} Its axis {axis} has size {got}, but needs {needed}.")


def _slice_first(a: Tensor, entries: list[Any]) -> tuple[Tensor, dict[int, Tensor]]:
    """Applies the slices and new axes, and gives the indices that remain, by the axis of that result."""
    taken = sum(map(_axes_taken, entries))
    if a.ndim is not None and taken > a.ndim:
        raise IndexError(f"{taken} axes were indexed, but the tensor has shape {a.shape}.")
    if sum(entry is Ellipsis for entry in entries) > 1:
        raise IndexError("An index can have only one ellipsis.")
    basic: list[Any] = []
    arrays: dict[int, Tensor] = {}
    for entry in entries:
        if entry is Ellipsis:
            basic += [slice(None)] * (rank_of(a) - taken)
        elif isinstance(entry, Tensor):
            arrays[len(basic)] = entry
            basic += [slice(None)] * _axes_taken(entry) or [None]  # a scalar mask selects from a new axis
        else:
            basic.append(entry)
    a = _sliced(a, tuple(basic))
    indices: dict[int, Tensor] = {}
    for axis, array in arrays.items():
        if array.dtype.is_bool:
            _check_mask(array, a, axis)
            indices.update(enumerate(nonzero(array), axis))
        else:
            indices[axis] = from_front(array, size_of(a, axis))
    return a, indices


def _as_entry(entry: Any) -> Any:
    if _is_slicing(entry):
        return entry
    tensor = asarray(entry)
    return tensor if tensor.dtype is dtypes.bool else as_indices(tensor)


def subscript(a: Tensor, key: Any) -> Tensor:
    """`a[key]`, as NumPy means it.

    >>> subscript(asarray([[1, 2], [3, 4]]), ([1, 0], -1)).numpy().tolist()
    [4, 2]
    """
    several = isinstance(key, tuple) or (isinstance(key, list) and any(map(_is_slicing, key)))
    entries = key if several else (key,)
    if all(map(_is_basic, entries)):
        return _sliced(a, key)
    entries = [_as_entry(entry) for entry in entries]
    a, indices = _slice_first(a, entries)
    axes = list(indices)
    if len(axes) == 1:
        return ops.GatherV2(a, indices[axes[0]], axes[0])
    coordinates = ops.Pack(broadcast_arrays(*indices.values()), -1)
    picked = ops.GatherNd(a if axes == list(range(len(axes))) else moveaxis(a, axes, range(len(axes))), coordinates)
    # The axes of the indices come first, unless the indices stood side by side: then they take their place.
    places = [place for place, entry in enumerate(entries) if isinstance(entry, Tensor)]
    if axes[0] == 0 or places[-1] - places[0] >= len(places):
        return picked
    count = rank_of(coordinates) - 1
    return moveaxis(picked, range(count), range(axes[0], axes[0] + count))
