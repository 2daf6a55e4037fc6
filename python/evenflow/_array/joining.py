"""Joining tensors, and cutting them apart."""

from typing import Any

import numpy as np

from evenflow._array.shapes import positive_axis
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def concat(values: Any, axis: TensorLike, name: str | None = "concat") -> Tensor:
    """Joins tensors along an existing axis."""
    if not isinstance(values, list | tuple):
        values = [values]
    return ops.Identity(values[0], name) if len(values) == 1 else ops.ConcatV2(values, axis, name)


def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors of one shape along a new axis."""
    if axis == 0:
        return convert_to_tensor(values, name=name)
    items = list(values)
    rank = convert_to_tensor(items[0]).ndim if items else None
    if rank is not None and not -rank - 1 <= axis <= rank:
        raise ValueError(f"Argument `axis` = {axis} not in range [{-rank - 1}, {rank + 1})")
    return ops.Pack(items, axis, name)


def parallel_stack(values: Any, name: str | None = "parallel_stack") -> Tensor:
    """Joins tensors of one shape along a new first axis."""
    return ops.Pack(list(values), 0, name)


def unstack(value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack") -> list[Tensor]:
    """The slices along an axis, whose size must be known or given as `num`."""
    tensor = convert_to_tensor(value)
    if num is None and (num := tensor.shape[positive_axis(axis, tensor)]) is None:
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


def dynamic_partition(
    data: TensorLike, partitions: TensorLike, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """Deals the slices of `data` out to `num_partitions` tensors, each to the one that `partitions` names."""
    return ops.DynamicPartition(data, partitions, num_partitions, name)


def dynamic_stitch(indices: list[TensorLike], data: list[TensorLike], name: str | None = None) -> Tensor:
    """Merges slices: `result[indices[m][i]] = data[m][i]`. Where indices repeat, the last one wins."""
    if len(indices) != len(data):
        raise ValueError(f"`indices` has {len(indices)} tensors, so `data` must too, but has {len(data)}.")
    return ops.DynamicStitch(indices, data, name)
