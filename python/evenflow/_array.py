"""Making, reshaping, joining and indexing tensors."""

import builtins
from typing import Any

import numpy as np

from evenflow import _core, dtypes
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, VariableBase, convert_to_tensor, ops
from evenflow._namespace import lacks
from evenflow._shape import TensorShape
from evenflow._tensor import TensorLike, get_static_value
from evenflow.nest import map_structure


def _as_sizes(shape: Any) -> Any:
    """A single size stands for a vector."""
    scalar = isinstance(shape, int) or getattr(shape, "ndim", None) == 0
    return [shape] if scalar else shape


def fill(dims: TensorLike, value: TensorLike, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of shape `dims` with `value` everywhere."""
    return ops.Fill(dims, value, name)


def zeros(shape: TensorLike, dtype: Any = dtypes.float32, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of zeros.

    >>> zeros([2], "int32").numpy().tolist()
    [0, 0]
    """
    dtype = dtypes.as_dtype(dtype)
    return ops.Fill(
        _as_sizes(shape), convert_to_tensor("" if dtype is dtypes.string else False, dtype), name or "zeros"
    )


def ones(shape: TensorLike, dtype: Any = dtypes.float32, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of ones."""
    return ops.Fill(_as_sizes(shape), convert_to_tensor(True, dtype), name or "ones")


def zeros_like(input: TensorLike, dtype: Any = None, name: str | None = None, layout: None = None) -> Tensor:
    """Zeros with the shape of `input`, and by default its dtype."""
    tensor = convert_to_tensor(input)
    if tensor.dtype is dtypes.variant:
        return ops.ZerosLike(tensor, name)
    return zeros(_sizes_of(tensor), dtype or tensor.dtype, name)


def ones_like(input: TensorLike, dtype: Any = None, name: str | None = None, layout: None = None) -> Tensor:
    """Ones with the shape of `input`, and by default its dtype."""
    tensor = convert_to_tensor(input)
    return ones(_sizes_of(tensor), dtype or tensor.dtype, name)


def _sizes_of(tensor: Tensor) -> Any:
    return tensor.shape._dims if tensor.shape.is_fully_defined() else ops.Shape(tensor, dtypes.int64)


def range(
    start: TensorLike, limit: TensorLike = None, delta: TensorLike = 1, dtype: Any = None, name: str | None = "range"
) -> Tensor:
    """The numbers from `start` up to, but not including, `limit`, `delta` apart.

    >>> range(1, 2.5).numpy().tolist()
    [1.0, 2.0]
    """
    if limit is None:
        start, limit = 0, start
    bounds = [convert_to_tensor(bound, dtype_hint=dtype) for bound in (start, limit, delta)]
    dtype = dtype or max((bound.dtype for bound in bounds), key=lambda each: (each.is_floating, each.size))
    return ops.Range(*(cast(bound, dtype) for bound in bounds), name)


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
    dtype = dtypes.as_dtype(dtype or (given[0].dtype if given else dtypes.float32))
    if any(value.dtype is not dtype for value in given):
        raise TypeError(f"on_value and off_value must both have the dtype {dtype!r}.")
    on = convert_to_tensor(True if on_value is None else on_value, dtype)
    return ops.OneHot(
        indices, depth, on, convert_to_tensor(False if off_value is None else off_value, dtype), axis, name
    )


def cast(x: TensorLike, dtype: Any, name: str | None = None) -> Tensor:
    """Converts to another dtype. Floats are truncated towards zero to make integers."""
    if type(dtype) is not dtypes.DType:
        dtype = dtypes.as_dtype(dtype)
    if isinstance(x, CompositeTensor) and hasattr(x, "values"):
        return x._with_components((cast(x.values, dtype, name), *x._components()[1:]))  # type: ignore[return-value]
    tensor = convert_to_tensor(x)
    return tensor if tensor.dtype is dtype else ops.Cast(tensor, dtype, None, name)


def bitcast(input: TensorLike, type: Any, name: str | None = None) -> Tensor:
    """The same bytes under another dtype. A change of width adds or removes a last axis."""
    return ops.Bitcast(input, type, name)


def identity(input: TensorLike, name: str | None = None) -> Any:
    """A tensor with the same value."""
    if isinstance(input, CompositeTensor):
        return map_structure(lambda part: None if part is None else ops.Identity(part), input, expand_composites=True)
    return ops.Identity(input, name)


def identity_n(input: list[TensorLike], name: str | None = None) -> list[Tensor]:
    """Tensors with the same values."""
    return ops.IdentityN(input, name)


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    """The same value, as a constant as far as gradients go."""
    return ops.StopGradient(input, name)


def ensure_shape(x: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """`x`, checked against `shape` when it is computed."""
    return ops.EnsureShape(x, TensorShape(shape), name)


def shape(input: TensorLike, out_type: Any = None, name: str | None = None) -> Tensor:
    """The sizes of the axes, as a vector."""
    return ops.Shape(input, out_type, name)


def size(input: TensorLike, out_type: Any = None, name: str | None = None) -> Tensor:
    """The number of elements."""
    return ops.Size(input, out_type, name)


def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """The number of axes."""
    return ops.Rank(input, name)


def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """The same elements under another shape, in which one size may be -1."""
    return ops.Reshape(tensor, shape, name)


def expand_dims(input: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Inserts an axis of size 1."""
    return ops.ExpandDims(input, axis, name)


def squeeze(input: TensorLike, axis: Any = None, name: str | None = None) -> Tensor:
    """Removes the given axes of size 1, or all of them."""
    return ops.Squeeze(input, [axis] if isinstance(axis, int | np.integer) else axis, name)


def transpose(
    a: TensorLike, perm: TensorLike = None, conjugate: bool = False, name: str | None = "transpose"
) -> Tensor:
    """Permutes the axes; by default, reverses them."""
    tensor = convert_to_tensor(a)
    if conjugate and tensor.dtype.is_complex:
        tensor = ops.Conj(tensor)
    return ops.Transpose(tensor, _core.all_axes(tensor)[::-1] if perm is None else perm, name)


def reverse(tensor: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Reverses the order of the elements along each of the axes."""
    return ops.ReverseV2(tensor, axis, name)


def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """Repeats `input` to fill `shape`, by NumPy's rule."""
    return ops.BroadcastTo(input, shape, name)


def tile(input: TensorLike, multiples: TensorLike, name: str | None = None) -> Tensor:
    """Repeats `input` whole, `multiples[i]` times along axis i."""
    return ops.Tile(input, multiples, name)


def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Adds `paddings[i] = (before, after)` elements along axis i: a constant, or a REFLECT or SYMMETRIC mirror."""
    if mode.upper() in ("REFLECT", "SYMMETRIC"):
        return ops.MirrorPad(tensor, paddings, mode.upper(), name)
    if mode.upper() != "CONSTANT":
        raise ValueError(f"`mode` must be CONSTANT, REFLECT or SYMMETRIC, but is {mode!r}.")
    if isinstance(constant_values, int) and constant_values == 0:
        return ops.Pad(tensor, paddings, name)
    return ops.PadV2(tensor, paddings, constant_values, name)


def concat(values: Any, axis: TensorLike, name: str | None = "concat") -> Tensor:
    """Joins tensors along an existing axis."""
    if not isinstance(values, list | tuple):
        values = [values]
    return ops.Identity(values[0], name) if len(values) == 1 else ops.ConcatV2(values, axis, name)


def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors of one shape along a new axis."""
    if axis == 0:
        return convert_to_tensor(values, name=name)
    return ops.Pack(list(values), axis, name)


def unstack(value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack") -> list[Tensor]:
    """The slices along an axis, whose size must be known or given as `num`."""
    tensor = convert_to_tensor(value)
    if num is None:
        if tensor.ndim is not None and not -tensor.ndim <= axis < tensor.ndim:
            raise ValueError(f"Argument `axis` = {axis} not in range [{-tensor.ndim}, {tensor.ndim})")
        if (num := tensor.shape[axis]) is None:
            raise ValueError(f"Cannot infer argument `num` from shape {tensor.shape}")
    return ops.Unpack(tensor, num, axis, name)


def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """Cuts along an axis, into a number of equal parts or into parts of the given sizes."""
    if isinstance(num_or_size_splits, int | np.integer):
        return ops.Split(axis, value, num_or_size_splits, name)
    sizes = convert_to_tensor(num_or_size_splits)
    if sizes.ndim == 0:
        raise ValueError("`num_or_size_splits` must be a Python int, or a vector of sizes.")
    if num is None and (num := sizes.shape[0]) is None:
        raise ValueError(f"Cannot infer argument `num` from shape {sizes.shape}")
    return ops.SplitV(value, sizes, axis, num, name)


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
    validate_indices: None = None,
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
        indices = _with_batch_coordinates(convert_to_tensor(indices), batch_dims)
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


def scatter_nd(
    indices: TensorLike, updates: TensorLike, shape: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Zeros of this shape, with `updates` added at `indices`."""
    return ops.ScatterNd(indices, updates, shape, bad_indices_policy, name)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """A copy of `tensor`, with the slices at `indices` replaced by `updates`."""
    return ops.TensorScatterUpdate(tensor, indices, updates, bad_indices_policy, name)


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


def where(condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None) -> Tensor:
    """Takes from `x` where `condition` holds, and from `y` elsewhere. The three broadcast."""
    if x is None and y is None:
        lacks("tf.where with one argument")
    if x is None or y is None:
        raise ValueError("x and y must both be non-None or both be None.")
    return ops.SelectV2(condition, x, y, name)
