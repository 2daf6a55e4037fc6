"""Making tensors from a shape and a few numbers."""

import builtins
from typing import Any

import numpy as np

from evenflow import _core, dtypes
from evenflow._array.values import cast
from evenflow._core import EagerTensor, Tensor, convert_to_tensor, ops
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike


def _as_sizes(shape: Any) -> Any:
    """A single size stands for a vector, and an empty array of any dtype for no sizes."""
    if isinstance(shape, np.ndarray) and shape.size == 0:
        return ()
    scalar = isinstance(shape, int) or getattr(shape, "ndim", None) == 0
    return [shape] if scalar else shape


def as_counts(value: TensorLike, argument: str) -> Tensor:
    """An int32 or int64 tensor. Raises TypeError for anything but integers."""
    tensor = convert_to_tensor(value, dtype_hint=dtypes.int32 if isinstance(value, list) and not value else None)
    if not tensor.dtype.is_integer:
        raise TypeError(f"`{argument}` must hold integers, but has dtype {tensor.dtype.name}.")
    return tensor if tensor.dtype is dtypes.int32 else cast(tensor, dtypes.int64)


def fill(dims: TensorLike, value: TensorLike, name: str | None = None, layout: Any = None) -> Tensor:
    """A tensor of shape `dims` with `value` everywhere."""
    if layout is not None:
        lacks("DTensor layouts")
    return ops.Fill(_as_sizes(dims), value, name)


def zeros(shape: TensorLike, dtype: Any = dtypes.float32, name: str | None = None, layout: Any = None) -> Tensor:
    """A tensor of zeros.

    >>> zeros([2], "int32").numpy().tolist()
    [0, 0]
    """
    dtype = dtypes.as_dtype(dtype)
    return fill(shape, convert_to_tensor("" if dtype is dtypes.string else False, dtype), name or "zeros", layout)


def ones(shape: TensorLike, dtype: Any = dtypes.float32, name: str | None = None, layout: Any = None) -> Tensor:
    """A tensor of ones."""
    return fill(shape, convert_to_tensor(True, dtypes.as_dtype(dtype)), name or "ones", layout)


def zeros_like(input: TensorLike, dtype: Any = None, name: str | None = None, layout: Any = None) -> Tensor:
    """Zeros with the shape of `input`, and by default its dtype."""
    tensor = convert_to_tensor(input)
    if dtype is None and layout is None and (tensor.dtype is dtypes.variant or isinstance(tensor, EagerTensor)):
        return ops.ZerosLike(tensor, name)
    return zeros(ops.Shape(tensor, dtypes.int64), tensor.dtype if dtype is None else dtype, name, layout)


def ones_like(input: TensorLike, dtype: Any = None, name: str | None = None, layout: Any = None) -> Tensor:
    """Ones with the shape of `input`, and by default its dtype."""
    tensor = convert_to_tensor(input)
    return ones(ops.Shape(tensor, dtypes.int64), tensor.dtype if dtype is None else dtype, name, layout)


def range(
    start: TensorLike, limit: TensorLike = None, delta: TensorLike = 1, dtype: Any = None, name: str | None = "range"
) -> Tensor:
    """The numbers from `start` up to, but not including, `limit`, `delta` apart.

    >>> range(1, 2.5).numpy().tolist()
    [1.0, 2.0]
    """
    if limit is None:
        start, limit = 0, start
    bounds = [
        bound if isinstance(bound, Tensor) else convert_to_tensor(bound, dtype) for bound in (start, limit, delta)
    ]
    if dtype is None:
        dtype = max((bound.dtype for bound in bounds), key=lambda each: (each.is_floating, each.size))
    return ops.Range(*(cast(bound, dtype) for bound in bounds), name)


def linspace(
    start: TensorLike, stop: TensorLike, num: TensorLike, name: str | None = None, axis: TensorLike = 0
) -> Tensor:
    """`num` evenly spaced values along a new axis, the first exactly `start` and the last exactly `stop`.

    >>> linspace(0.0, 1.0, 3).numpy().tolist()
    [0.0, 0.5, 1.0]
    """
    first = convert_to_tensor(start)
    ends = [first, convert_to_tensor(stop, first.dtype)]
    if first.dtype.is_integer:
        ends = [cast(end, dtypes.float64 if first.dtype.size > 2 else dtypes.float32) for end in ends]
    sizes = ops.BroadcastArgs(*map(ops.Shape, ends))
    first, last = (ops.ExpandDims(ops.BroadcastTo(end, sizes), axis) for end in ends)
    count, rank = as_counts(num, "num"), ops.Rank(first)
    along = ops.Equal(range(rank), cast(axis, dtypes.int32) % rank)
    steps = ops.Reshape(range(count), ops.SelectV2(along, cast(count, dtypes.int32), 1))
    gaps = ops.Maximum(count - 1, 1)
    values = first + (last - first) / cast(gaps, first.dtype) * cast(steps, first.dtype)
    return ops.SelectV2(ops.Equal(steps, 0), first, ops.SelectV2(ops.Equal(steps, gaps), last, values), name)


def meshgrid(*args: TensorLike, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    """Each vector, repeated over the grid that they span. With "xy" indexing, the first two axes are swapped."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"`indexing` must be 'xy' or 'ij', but is {indexing!r}.")
    vectors = [convert_to_tensor(vector) for vector in args]
    axes = [*builtins.range(len(vectors))]
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    sizes = [ops.Size(vectors[axis]) for axis in axes]
    return [
        ops.BroadcastTo(ops.Reshape(vector, [-1] + [1] * (len(axes) - 1 - axis)), sizes, name)
        for vector, axis in zip(vectors, axes, strict=True)
    ]


def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike = None,
    off_value: TensorLike = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """`on_value` at each index along a new axis of size `depth`, and `off_value` elsewhere."""
    given = [convert_to_tensor(value, dtype_hint=dtype) for value in (on_value, off_value) if value is not None]
    dtype = dtypes.as_dtype(dtype if dtype is not None else given[0].dtype if given else dtypes.float32)
    if any(value.dtype is not dtype for value in given):
        raise TypeError(f"on_value and off_value must both have the dtype {dtype!r}.")
    on = convert_to_tensor(True if on_value is None else on_value, dtype)
    return ops.OneHot(
        indices, depth, on, convert_to_tensor(False if off_value is None else off_value, dtype), axis, name
    )


def sequence_mask(
    lengths: TensorLike, maxlen: TensorLike = None, dtype: Any = dtypes.bool, name: str | None = None
) -> Tensor:
    """Marks the first `lengths[...]` positions along a new last axis of size `maxlen`, by default the greatest length.

    >>> sequence_mask([1, 2]).numpy().tolist()
    [[True, False], [True, True]]
    """
    lengths = convert_to_tensor(lengths)
    size = ops.Maximum(ops.Max(lengths, _core.all_axes(lengths)), 0) if maxlen is None else convert_to_tensor(maxlen)
    if size.ndim not in (0, None):
        raise ValueError(f"`maxlen` must be a scalar, but has shape {size.shape}.")
    mask = ops.Less(range(size, dtype=size.dtype), cast(ops.ExpandDims(lengths, -1), size.dtype), name)
    return mask if dtype is None else cast(mask, dtype)
