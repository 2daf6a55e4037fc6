"""Joining, repeating, masking and reshaping."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import evenflow as tf
from evenflow._core import ops
from evenflow._tensor import TensorLike
from evenflow.ragged._index import expand_dims, subscript, take_rows
from evenflow.ragged._math import require_same_rows
from evenflow.ragged._rows import as_indices, count_to, require, splits_of_ids, splits_of_lengths
from evenflow.ragged._tensor import RaggedTensor, partitioned
from evenflow.ragged._values import axis_of, converted, nrows_of, ragged_rank_of, ranked


def _alike(values: Any) -> list[Any]:
    """The values as tensors of one rank, in the dtype of those that have one."""
    values = values if isinstance(values, list | tuple) else [values]
    if not values:
        raise ValueError("There must be at least one tensor to join.")
    hint = next((value.dtype for value in values if tf.is_tensor(value)), None)
    parts = [converted(value, hint) for value in values]
    for part in parts:
        part.shape.assert_has_rank(ranked(parts[0]))
    return parts


def _across_values(join: Callable[[list[Any], int], Any], parts: list[Any], axis: int) -> Any:
    """Joins along an axis that lies within the values of tensors with the same rows."""
    for part in parts[1:]:
        require_same_rows(parts[0], part)
    return parts[0].with_values(join([part.values for part in parts], axis - 1))


def _joined(parts: list[Any], axis: int) -> Any:
    if not any(map(ragged_rank_of, parts)):
        return tf.concat(parts, axis)
    dtype = next(part.row_splits.dtype for part in parts if isinstance(part, RaggedTensor))
    parts = [partitioned(part, 1, dtype).with_row_splits_dtype(dtype) for part in parts]
    if axis > 1:
        return _across_values(_joined, parts, axis)
    lengths = tf.concat([part.row_lengths() for part in parts], 0)
    uniform = len({part._static_length() for part in parts}) == 1 and parts[0]._static_length() is not None
    values = _joined([part.values for part in parts], 0)
    rows = RaggedTensor(values, splits_of_lengths(lengths), parts[0].uniform_row_length if uniform else None)
    if axis == 0:
        return rows
    count = parts[0].nrows()
    require(tf.equal([part.nrows() for part in parts], count), "The tensors must have the same number of rows")
    by_turns = tf.reshape(count_to(count)[:, None] + tf.range(len(parts), dtype=dtype) * count, [-1])
    rows = take_rows(rows, by_turns)
    return RaggedTensor(rows.values, rows.row_splits[:: len(parts)])


def concat(values: Sequence[Any], axis: int, name: str | None = None) -> Any:
    """`tf.concat`, where any of the values may be ragged."""
    parts = _alike(values)
    return _joined(parts, axis_of(parts[0], axis))


def _with_ragged_axes(value: Any) -> Any:
    """The same tensor, with no partition that is bound to be uniform."""
    return RaggedTensor(_with_ragged_axes(value.values), value.row_splits) if ragged_rank_of(value) else value


def stack(values: Sequence[Any], axis: int = 0, name: str | None = None) -> Any:
    """Stacks tensors of one rank along a new axis. Their sizes may differ.

    >>> stack([tf.constant([1, 2]), tf.constant([3])])
    <tf.RaggedTensor [[1, 2], [3]]>
    """
    parts = _alike(values)
    axis, rank = axis_of(parts[0], axis, extra=1), ranked(parts[0])
    if rank == 0 or (axis >= max(rank - 1, 1) and not any(map(ragged_rank_of, parts))):
        return tf.stack(parts, axis)
    if axis > 1:
        return _across_values(stack, [partitioned(part, 1) for part in parts], axis)
    if rank == 1:
        return RaggedTensor.from_row_lengths(tf.concat(parts, 0), tf.stack([tf.size(part) for part in parts]))
    parts = [expand_dims(partitioned(part, 1), axis) for part in parts]
    return _with_ragged_axes(_joined(parts, axis))


def stack_dynamic_partitions(data: Any, partitions: Any, num_partitions: TensorLike, name: str | None = None) -> Any:
    """Row i stacks the slices of `data` whose partition is i."""
    data, partitions = converted(data), converted(partitions)
    if ranked(partitions) == 0:
        data, partitions = expand_dims(data, 0), partitions[None]
    last = ranked(partitions) - 1
    data, ids = merge_dims(data, 0, last), as_indices(merge_dims(partitions, 0, last))
    require(ids >= 0, "partitions must not be negative")
    require(tf.equal(nrows_of(data, tf.int64), nrows_of(ids, tf.int64)), "data must have a slice for each partition")
    order = tf.argsort(ids, stable=True)
    return RaggedTensor.from_row_splits(take_rows(data, order), splits_of_ids(ids, num_partitions))


def boolean_mask(data: Any, mask: Any, name: str | None = None) -> Any:
    """Keeps what the mask selects along its last axis. Unlike `tf.boolean_mask`, it keeps the axes before that.

    >>> boolean_mask([[1, 2], [3, 4]], [[True, True], [False, True]])
    <tf.RaggedTensor [[1, 2], [4]]>
    """
    data, mask = converted(data), converted(mask, tf.bool)
    if mask.dtype is not tf.bool or ranked(mask) == 0:
        raise ValueError("mask must be a bool tensor of rank at least 1.")
    if ranked(mask) == 1:
        require(tf.equal(nrows_of(data, tf.int64), nrows_of(mask, tf.int64)), "mask must be as long as data")
        return take_rows(data, ops.Where(mask)[:, 0])
    data, mask = partitioned(data, 1), partitioned(mask, 1)
    require_same_rows(data, mask)
    splits = data.row_splits
    if ranked(mask) == 2:
        splits = tf.gather(splits_of_lengths(tf.cast(mask.values, splits.dtype)), splits)
    return RaggedTensor(boolean_mask(data.values, mask.values), splits)


def merge_dims(value: Any, outer: int, inner: int) -> Any:
    """Flattens the axes from `outer` to `inner` into one."""
    if outer == inner:
        return value
    if not isinstance(value, RaggedTensor):
        sizes = tf.shape(value, tf.int64)
        merged = tf.reduce_prod(sizes[outer : inner + 1], keepdims=True)
        return tf.reshape(value, tf.concat([sizes[:outer], merged, sizes[inner + 1 :]], 0))
    if outer == 0:
        return merge_dims(value.values, 0, inner - 1)
    if outer > 1:
        return value.with_values(merge_dims(value.values, outer - 1, inner - 1))
    below = partitioned(value.values, 1, value.row_splits.dtype)
    return merge_dims(RaggedTensor(below.values, tf.gather(below.row_splits, value.row_splits)), 1, inner - 1)


def _tiled_within(value: Any, multiples: list[Any]) -> Any:
    """Tiles each axis but the first."""
    if not isinstance(value, RaggedTensor):
        return tf.tile(value, tf.stack([tf.ones((), tf.int64), *multiples]))
    times, length = tf.cast(multiples[0], value.row_splits.dtype), value.uniform_row_length
    rows = value.with_values(_tiled_within(value.values, multiples[1:]))
    repeated = take_rows(rows, count_to(rows.nrows() * times) // tf.maximum(times, 1))
    return RaggedTensor(repeated.values, rows.row_splits * times, None if length is None else length * times)


def tile(input: RaggedTensor, multiples: TensorLike, name: str | None = None) -> Any:
    """`tf.tile`. Along a ragged axis, each row is repeated end to end."""
    times = tf.unstack(as_indices(multiples, tf.int64), ranked(input))
    return take_rows(_tiled_within(input, times[1:]), tf.tile(count_to(input.nrows()), times[0][None]))


def reverse(tensor: RaggedTensor, axis: TensorLike, name: str | None = None) -> Any:
    """`tf.reverse`. Along a ragged axis, each row is reversed by itself."""
    axes = {axis_of(tensor, each) for each in np.ravel(tf.get_static_value(axis))}
    return subscript(tensor, [slice(None, None, -1 if each in axes else None) for each in range(ranked(tensor))])


def squeeze(input: Any, axis: Any = None, name: str | None = None) -> Any:
    """`tf.squeeze`. The axes must be named, since which of them have size 1 depends on the data."""
    if axis is None:
        raise ValueError("Squeezing a RaggedTensor needs an axis.")

    def without(value: Any, axis: int) -> Any:
        if not isinstance(value, RaggedTensor):
            return tf.squeeze(value, axis)
        if axis > 1:
            return value.with_values(without(value.values, axis - 1))
        require(tf.equal(value.row_lengths(axis), 1), "Only axes of size 1 can be squeezed")
        return value.values

    for each in sorted({axis_of(input, each) for each in np.ravel(axis)}, reverse=True):
        input = without(input, each)
    return input
