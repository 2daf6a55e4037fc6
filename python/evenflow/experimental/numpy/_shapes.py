"""Asking about shapes, and rearranging the elements of one tensor."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, all_axes, ops
from evenflow._namespace import lacks
from evenflow._shape import TensorShape
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._axes import (
    Size,
    as_shape,
    axes_of,
    axis_of,
    broadcast_shape,
    flat_if_no_axis,
    rank_of,
    require_rank,
    shape_of,
    size_of,
)
from evenflow.experimental.numpy._promotion import asarray


def shape(a: TensorLike) -> TensorShape:
    """What is known of the shape."""
    return asarray(a).shape


def ndim(a: TensorLike) -> int | None:
    """The number of axes, if it is known."""
    return asarray(a).ndim


def size(x: TensorLike, axis: int | None = None) -> Size:
    """The number of elements, in all or along an axis. It is a tensor only if it is not known while tracing."""
    x = asarray(x)
    if axis is not None:
        return size_of(x, axis)
    count = x.shape.num_elements()
    return ops.Size(x, dtypes.int64) if count is None else count


def isscalar(num: Any) -> bool:
    """Whether there are no axes. Unlike NumPy, this counts tensors of rank 0, since they stand for its scalars."""
    return ndim(num) == 0


def reshape(a: TensorLike, newshape: TensorLike, order: str = "C") -> Tensor:
    """The same elements under another shape, in which one size may be -1. In order "F", the first axis runs fastest.

    >>> reshape([1, 2, 3, 4], (2, -1), "F").numpy().tolist()
    [[1, 3], [2, 4]]
    """
    if order == "F":
        return transpose(ops.Reshape(transpose(a), as_shape(newshape)[::-1]))
    if order not in ("C", "A"):
        raise ValueError(f'`order` must be "C", "F" or "A", but is {order!r}.')
    return ops.Reshape(asarray(a), as_shape(newshape))


def ravel(a: TensorLike) -> Tensor:
    """The elements in a row."""
    return ops.Reshape(asarray(a), [-1])


def flatten(a: TensorLike, order: str = "C") -> Tensor:
    """The elements in a row. In order "F", the first axis runs fastest."""
    return reshape(a, -1, "C" if order == "K" else order)


def expand_dims(a: TensorLike, axis: Any) -> Tensor:
    """Inserts axes of size 1, at these positions in the result."""
    a = asarray(a)
    if not isinstance(axis, list | tuple):
        return ops.ExpandDims(a, axis)
    padded = a[(None,) * len(axis)]
    return moveaxis(padded, range(len(axis)), axis)


def squeeze(a: TensorLike, axis: Any = None) -> Tensor:
    """Removes the given axes of size 1, or all of them."""
    a = asarray(a)
    return a if isinstance(axis, list | tuple) and not axis else tf.squeeze(a, axis)


def with_rank(a: Tensor, least: int) -> Tensor:
    """Adds leading axes of size 1 until there are at least so many."""
    if a.ndim is None:
        missing = ops.Maximum(least - ops.Rank(a), 0)
        return ops.Reshape(a, ops.ConcatV2([tf.ones([missing], dtypes.int64), shape_of(a)], 0))
    return a if a.ndim >= least else a[(None,) * (least - a.ndim)]


def _each(arrays: tuple[TensorLike, ...], change: Callable[[Tensor], Tensor]) -> Any:
    changed = [change(asarray(a)) for a in arrays]
    return changed[0] if len(changed) == 1 else changed


def atleast_1d(*arys: TensorLike) -> Any:
    """Makes scalars vectors. Several arguments give a list."""
    return _each(arys, lambda a: with_rank(a, 1))


def atleast_2d(*arys: TensorLike) -> Any:
    """Makes scalars and vectors matrices of one row. Several arguments give a list."""
    return _each(arys, lambda a: with_rank(a, 2))


def atleast_3d(*arys: TensorLike) -> Any:
    """Makes shape [n] into [1, n, 1], and [m, n] into [m, n, 1]. Several arguments give a list."""
    return _each(arys, lambda a: a if rank_of(a) >= 3 else with_rank(a, 2)[..., None])


def transpose(a: TensorLike, axes: TensorLike = None) -> Tensor:
    """Permutes the axes; by default, reverses them."""
    a = asarray(a)
    if a.ndim is not None and axes is not None and not tf.is_symbolic_tensor(axes):
        axes = axes_of(a, axes)
    return tf.transpose(a, axes)


def swapaxes(a: TensorLike, axis1: int, axis2: int) -> Tensor:
    """Exchanges two axes."""
    a = asarray(a)
    first, second = axis_of(a, axis1), axis_of(a, axis2)
    return ops.Transpose(a, [{first: second, second: first}.get(axis, axis) for axis in range(rank_of(a))])


def moveaxis(a: TensorLike, source: Any, destination: Any) -> Tensor:
    """Moves axes to new positions. The others keep their order."""
    a = asarray(a)
    source, destination = axes_of(a, source), axes_of(a, destination)
    if len(source) != len(destination):
        raise ValueError(f"`source` names {len(source)} axes, but `destination` names {len(destination)}.")
    moved = dict(zip(destination, source, strict=True))
    others = (axis for axis in range(rank_of(a)) if axis not in source)
    order = [moved[axis] if axis in moved else next(others) for axis in range(rank_of(a))]
    return a if order == sorted(order) else ops.Transpose(a, order)


def flip(m: TensorLike, axis: Any = None) -> Tensor:
    """Reverses the elements along the given axes, or along all."""
    m = asarray(m)
    return ops.ReverseV2(m, all_axes(m) if axis is None else as_shape(axis))


def flipud(m: TensorLike) -> Tensor:
    """Reverses the first axis."""
    return flip(m, 0)


def fliplr(m: TensorLike) -> Tensor:
    """Reverses the second axis."""
    return flip(m, 1)


def rot90(m: TensorLike, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Tensor:
    """Turns by `k` right angles, from the first of the axes towards the second."""
    m = asarray(m)
    require_rank(m, 2, "rot90")
    first, second = axes_of(m, axes)
    turns = int(k) % 4
    flipped = flip(m, [[], [second], [first, second], [first]][turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped


def roll(a: TensorLike, shift: TensorLike, axis: Any = None) -> Tensor:
    """Shifts the elements along axes, or in flat order. Those that leave at one end come back at the other."""
    a = asarray(a)
    if axis is None:
        return ops.Reshape(roll(ravel(a), shift, 0), shape_of(a))
    return ops.Roll(a, *broadcast_arrays(as_shape(shift), as_shape(axis)))


def broadcast_to(array: TensorLike, shape: TensorLike) -> Tensor:
    """Repeats `array` to fill `shape`."""
    return ops.BroadcastTo(asarray(array), as_shape(shape))


def broadcast_arrays(*args: TensorLike, **kwargs: Any) -> list[Tensor]:
    """The arguments, each repeated to fill the shape that they broadcast to."""
    if kwargs.pop("subok", False) or kwargs:
        lacks(f"the {next(iter(kwargs), 'subok')} argument of broadcast_arrays")
    tensors = [asarray(a) for a in args]
    if len(tensors) < 2:
        return tensors
    common = broadcast_shape(*tensors)
    return [ops.BroadcastTo(tensor, common) for tensor in tensors]


def tile(a: TensorLike, reps: TensorLike) -> Tensor:
    """Repeats `a` whole, so many times along each of the last axes."""
    reps = as_shape(reps)
    a = with_rank(asarray(a), len(reps))
    return ops.Tile(a, ops.ConcatV2([tf.ones([rank_of(a) - len(reps)], dtypes.int64), reps], 0))


def repeat(a: TensorLike, repeats: TensorLike, axis: int | None = None) -> Tensor:
    """Repeats each slice along an axis, or each element of the flattened tensor."""
    a, axis = flat_if_no_axis(with_rank(asarray(a), 1), axis)
    return tf.repeat(a, repeats, axis)
