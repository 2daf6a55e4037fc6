"""Asking for shapes, and changing them."""

import operator
from itertools import zip_longest
from typing import Any

import numpy as np

from evenflow import dtypes
from evenflow._array.values import cast
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, ops
from evenflow._shape import TensorShape
from evenflow._tensor import TensorLike


def positive_axis(axis: int, tensor: Tensor) -> int:
    """Counts a negative axis from the end. Raises ValueError if the tensor has no such axis, or may not have."""
    axis, rank = operator.index(axis), tensor.ndim
    if rank is None and axis >= 0:
        return axis
    if rank is None or not -rank <= axis < rank:
        raise ValueError(f"Argument `axis` = {axis} not in range for a tensor of shape {tensor.shape}.")
    return axis % rank


def _sparse_shape(input: Any, out_type: Any) -> Tensor | None:
    """The shape that a SparseTensor or IndexedSlices stands for; None for any other value."""
    sizes = getattr(input, "dense_shape", None) if isinstance(input, CompositeTensor) else None
    return None if sizes is None else cast(sizes, out_type or dtypes.int32)


def shape(input: TensorLike, out_type: Any = None, name: str | None = None) -> Tensor:
    """The sizes of the axes, as a vector."""
    sizes = _sparse_shape(input, out_type)
    return ops.Shape(input, out_type, name) if sizes is None else sizes


def shape_n(input: list[TensorLike], out_type: Any = dtypes.int32, name: str | None = None) -> list[Tensor]:
    """The shape of each of several tensors of one dtype."""
    return ops.ShapeN(input, out_type, name)


def size(input: TensorLike, out_type: Any = None, name: str | None = None) -> Tensor:
    """The number of elements."""
    sizes = _sparse_shape(input, out_type)
    return ops.Size(input, out_type, name) if sizes is None else ops.Prod(sizes, 0, name=name)


def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """The number of axes."""
    sizes = _sparse_shape(input, dtypes.int64)
    return ops.Rank(input, name) if sizes is None else ops.Size(sizes, name=name)


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    """The TensorShape that two broadcast to, as far as it is known. Raises ValueError if they cannot."""
    shapes = TensorShape(shape_x), TensorShape(shape_y)
    if not all(shapes):
        return TensorShape(None)
    sizes = []
    for pair in zip_longest(*(each.as_list()[::-1] for each in shapes), fillvalue=1):
        stated = set(pair) - {1, None}
        if len(stated) > 1:
            raise ValueError(f"Incompatible shapes for broadcasting: {shapes[0]} and {shapes[1]}.")
        sizes.append(stated.pop() if stated else None if None in pair else 1)
    return TensorShape(sizes[::-1])


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    """The shape that two shapes, given as vectors, broadcast to."""
    return ops.BroadcastArgs(shape_x, shape_y)


def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """The same elements under another shape, in which one size may be -1."""
    return ops.Reshape(tensor, shape, name)


def expand_dims(input: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Inserts an axis of size 1."""
    return ops.ExpandDims(input, axis, name)


def squeeze(input: TensorLike, axis: Any = None, name: str | None = None) -> Tensor:
    """Removes the given axes of size 1, or all of them."""
    return ops.Squeeze(input, [axis] if isinstance(axis, int | np.integer) else axis, name)
