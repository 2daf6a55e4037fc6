"""Making ragged tensors from lists, ranges and dense tensors."""

import builtins
import itertools
from typing import Any

import numpy as np

import evenflow as tf
from evenflow._core import ops
from evenflow._tensor import TensorLike
from evenflow.ragged._index import take_rows
from evenflow.ragged._rows import as_indices, count_to, positions_in, size_along
from evenflow.ragged._tensor import RaggedTensor, partitioned


def _is_list(item: Any) -> bool:
    return isinstance(item, list | tuple) or (isinstance(item, np.ndarray | tf.Tensor) and item.ndim != 0)


def _levels(pylist: Any) -> list[list[Any]]:
    """The items at each depth of nested lists, down to the scalars or to a depth that has none."""
    levels = [[pylist]]
    while (kinds := {_is_list(item) for item in levels[-1]}) == {True}:
        levels.append([*itertools.chain.from_iterable(levels[-1])])
        if len(levels) > 256:
            raise ValueError("pylist is nested too deeply.")
    if len(kinds) > 1:
        raise ValueError("all scalar values must have the same nesting depth")
    return levels


def constant(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = tf.int64,
) -> Any:
    """A ragged tensor from nested lists. By default every axis but the first is ragged.

    >>> constant([[1, 2], [], [3]]).shape
    TensorShape([3, None])
    """
    if isinstance(pylist, RaggedTensor):
        raise TypeError("pylist may not be a RaggedTensor.")
    levels = _levels(pylist)
    depth, scalars = len(levels) - 1, levels[-1]
    if ragged_rank is None:
        ragged_rank = max(depth - 1 - len(inner_shape or ()), 0)
    if ragged_rank < 0 or (scalars and ragged_rank >= max(depth, 1)):
        raise ValueError(f"Invalid ragged_rank={ragged_rank} for lists that are nested {depth} deep.")
    lengths = [[*map(len, level)] for level in levels[1:-1]] + [[]] * ragged_rank
    inner = [set(sizes) for sizes in lengths[ragged_rank : depth - 1]]
    if any(len(sizes) > 1 for sizes in inner):
        raise ValueError("inner values have inconsistent shape")
    found = [sizes.pop() for sizes in inner]
    if inner_shape is not None and (found != [*inner_shape] if scalars else found != [*inner_shape][: len(found)]):
        raise ValueError(f"inner_shape is {inner_shape}, but the inner values have shape {found}.")
    if depth == 0:
        return tf.constant(pylist, dtype, name=name)
    count = len(levels[min(ragged_rank + 1, depth)])
    result = ops.Reshape(tf.constant(scalars, dtype, name=name), [count, *(inner_shape or found)])
    for level in builtins.range(ragged_rank)[::-1]:
        result = RaggedTensor(result, tf.constant([0, *itertools.accumulate(lengths[level])], row_splits_dtype))
    return result


def range(
    starts: TensorLike,
    limits: TensorLike = None,
    deltas: TensorLike = 1,
    dtype: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = tf.int64,
) -> RaggedTensor:
    """A range in each row. The arguments are scalars or vectors; given only one, it is the limit.

    >>> range([2, 0, 3])
    <tf.RaggedTensor [[0, 1], [], [0, 1, 2]]>
    """
    given = (0, starts, deltas) if limits is None else (starts, limits, deltas)
    bounds = [tf.convert_to_tensor(bound, dtype) for bound in given]
    order = [tf.int32, tf.int64, tf.bfloat16, tf.float32, tf.float64]
    widest = max((bound.dtype for bound in bounds), key=order.index)
    splits, values = ops.RaggedRange(*(tf.cast(bound, widest) for bound in bounds), row_splits_dtype, name)
    return RaggedTensor(values, splits)


def _cut(rows: RaggedTensor, lengths: Any) -> RaggedTensor:
    """The first `lengths` values of each row, or as many as there are."""
    lengths = as_indices(lengths, rows.row_splits.dtype)
    lengths = tf.ensure_shape(lengths, rows.shape[:1])
    splits, positions = positions_in(rows.row_starts(), rows.row_starts() + tf.minimum(lengths, rows.row_lengths()))
    return RaggedTensor(take_rows(rows.values, positions), splits)


def _cut_nested(rows: Any, nested_lengths: list[Any]) -> Any:
    if not nested_lengths:
        return rows
    rows = _cut(rows, nested_lengths[0])
    return rows.with_values(_cut_nested(rows.values, nested_lengths[1:]))


def from_tensor(tensor: Any, lengths: Any, padding: Any, ragged_rank: int, dtype: Any) -> RaggedTensor:
    """See `RaggedTensor.from_tensor`."""
    if lengths is not None and padding is not None:
        raise ValueError("Specify lengths or padding, but not both.")
    if ragged_rank < 1:
        raise ValueError(f"ragged_rank must be greater than 0, but is {ragged_rank}.")
    if isinstance(lengths, list | tuple) and lengths and _is_list(lengths[0]):
        if ragged_rank not in (1, len(lengths)):
            raise ValueError(f"There are {len(lengths)} nested lengths, but ragged_rank is {ragged_rank}.")
        return _cut_nested(partitioned(tensor, len(lengths), dtype), [*lengths])
    if ragged_rank > 1:
        outer = partitioned(tensor, ragged_rank - 1, dtype)
        return outer.with_flat_values(from_tensor(outer.flat_values, lengths, padding, 1, dtype))
    rows = partitioned(tensor, 1, dtype)
    if padding is not None:
        differs = tf.not_equal(tensor, tf.convert_to_tensor(padding, tensor.dtype))
        kept = tf.cast(tf.reduce_any(differs, tf.range(2, tf.rank(tensor))), dtype)
        lengths = tf.maximum(tf.reduce_max(kept * (count_to(size_along(tensor, 1, dtype)) + 1), 1), 0)
    return rows if lengths is None else _cut(rows, lengths)
