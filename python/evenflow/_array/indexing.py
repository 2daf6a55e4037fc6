"""Finding, reading and writing elements by position."""

import builtins
from typing import Any

from evenflow import dtypes
from evenflow._array.creation import ones_like, range
from evenflow._array.joining import concat
from evenflow._array.layout import broadcast_to
from evenflow._array.shapes import positive_axis, reshape, shape
from evenflow._array.values import cast
from evenflow._core import EagerTensor, Tensor, VariableBase, convert_to_tensor, ops
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike, get_static_value


def slice(input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None) -> Tensor:
    """`size[i]` elements of each axis from `begin[i]`; a size of -1 takes the rest."""
    return ops.Slice(input_, begin, size, name)


def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """What `tensor[...]` is made of: bit i of each mask says what entry i of the bounds means."""
    if var is not None:
        lacks("the `var` argument of tf.strided_slice; use `variable[...].assign`")
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return ops.StridedSlice(input_, begin, end, ones_like(begin) if strides is None else strides, *masks, name)


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: TensorLike = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """The slices at `indices` along an axis. The first `batch_dims` axes of the two pair up.

    >>> gather([10, 20, 30], [2, 0]).numpy().tolist()
    [30, 10]
    """
    if axis is None:
        axis = batch_dims + (convert_to_tensor(indices).ndim or 0) if batch_dims < 0 else batch_dims
    if isinstance(params, VariableBase) and batch_dims == 0 and get_static_value(axis) == 0:
        return ops.ResourceGather(params, indices, params.dtype, name=name)
    return ops.GatherV2(params, indices, axis, batch_dims, name)


def gather_nd(
    params: TensorLike, indices: TensorLike, batch_dims: int = 0, name: str | None = None, bad_indices_policy: str = ""
) -> Tensor:
    """The slices whose coordinates are in the last axis of `indices`."""
    if batch_dims:
        params, indices = convert_to_tensor(params), convert_to_tensor(indices)
        params.shape[:batch_dims].assert_is_compatible_with(indices.shape[:batch_dims])
        indices = _with_batch_coordinates(indices, int(batch_dims))
    return ops.GatherNd(params, indices, bad_indices_policy, name)


def _with_batch_coordinates(indices: Tensor, batch_dims: int) -> Tensor:
    if indices.ndim is None or not 0 <= batch_dims < indices.ndim:
        raise ValueError(f"`batch_dims` is {batch_dims}, but the indices have shape {indices.shape}.")
    sizes = shape(indices)
    column = concat([sizes[:-1], [1]], 0)
    coordinates = [
        broadcast_to(reshape(range(sizes[axis], dtype=indices.dtype), [-1] + [1] * (indices.ndim - 1 - axis)), column)
        for axis in builtins.range(batch_dims)
    ]
    return concat([*coordinates, indices], -1)


def boolean_mask(
    tensor: TensorLike, mask: TensorLike, axis: TensorLike = None, name: str | None = "boolean_mask"
) -> Tensor:
    """The slices where `mask` holds. The axes that it covers, from `axis` on, become one.

    >>> boolean_mask([[1, 2], [3, 4]], [False, True]).numpy().tolist()
    [[3, 4]]
    """
    tensor, mask = convert_to_tensor(tensor), convert_to_tensor(mask)
    if not mask.ndim:
        raise ValueError(f"`mask` cannot be scalar or have an unknown rank, but has shape {mask.shape}.")
    first = 0 if axis is None else get_static_value(axis)
    if first is None:
        first = cast(axis, dtypes.int32) % ops.Rank(tensor)
    else:
        first = positive_axis(first, tensor)
        tensor.shape[first : first + mask.ndim].assert_is_compatible_with(mask.shape)
    if mask.ndim > 1 or not isinstance(mask, EagerTensor) or not isinstance(tensor, EagerTensor):
        sizes, end = ops.Shape(tensor, dtypes.int64), first + mask.ndim
        count = ops.Prod(sizes[first:end], 0, True)
        tensor = ops.Reshape(tensor, ops.ConcatV2([sizes[:first], count, sizes[end:]], 0))
        mask = ops.Reshape(mask, count)  # refuses a mask of the wrong size
    return ops.GatherV2(tensor, ops.Squeeze(ops.Where(mask), [1]), first, name=name)


def where(condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None) -> Tensor:
    """Takes from `x` where `condition` holds, and from `y` elsewhere. The three broadcast.

    Without `x` and `y`, it gives the coordinates of the elements of `condition` that are not zero, one row each.

    >>> where([0, 5, 7]).numpy().tolist()
    [[1], [2]]
    """
    if x is None and y is None:
        return ops.Where(convert_to_tensor(condition), name)
    if x is None or y is None:
        raise ValueError("x and y must both be non-None or both be None.")
    return ops.SelectV2(condition, x, y, name)


def unravel_index(indices: TensorLike, dims: TensorLike, name: str | None = None) -> Tensor:
    """The coordinates of flat positions in a tensor of shape `dims`, with one row for each axis."""
    return ops.UnravelIndex(indices, dims, name)


def scatter_nd(
    indices: TensorLike, updates: TensorLike, shape: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Zeros of this shape, with `updates` added at `indices`."""
    return ops.ScatterNd(indices, updates, shape, bad_indices_policy, name)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """A copy of `tensor`, with the slices at `indices` replaced by `updates`."""
    return ops.TensorScatterUpdate(tensor, indices, updates, name=name)


def tensor_scatter_nd_add(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """A copy of `tensor`, with `updates` added at `indices`."""
    return ops.TensorScatterAdd(tensor, indices, updates, bad_indices_policy, name)


def tensor_scatter_nd_sub(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """A copy of `tensor`, with `updates` subtracted at `indices`."""
    return ops.TensorScatterSub(tensor, indices, updates, bad_indices_policy, name)


def tensor_scatter_nd_max(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """A copy of `tensor`, with the slices at `indices` raised to at least `updates`."""
    return ops.TensorScatterMax(tensor, indices, updates, bad_indices_policy, name)


def tensor_scatter_nd_min(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """A copy of `tensor`, with the slices at `indices` lowered to at most `updates`."""
    return ops.TensorScatterMin(tensor, indices, updates, bad_indices_policy, name)


def edit_distance(hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance") -> Tensor:
    """The Levenshtein distances between the sequences along the last axis of two SparseTensors.

    With `normalize`, each is divided by the length of its `truth`.
    """
    if not all(hasattr(each, "dense_shape") for each in (hypothesis, truth)):
        raise TypeError("`hypothesis` and `truth` must be SparseTensors.")
    parts = [part for each in (hypothesis, truth) for part in (each.indices, each.values, each.dense_shape)]
    return ops.EditDistance(*parts, normalize, name)
