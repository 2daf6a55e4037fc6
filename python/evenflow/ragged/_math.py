"""Element-wise functions and reductions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import evenflow as tf
from evenflow import nest
from evenflow._core import ops
from evenflow.ragged._index import take_rows, with_outer_axis
from evenflow.ragged._rows import positions_in, require, splits_of_lengths
from evenflow.ragged._tensor import RaggedTensor, partitioned
from evenflow.ragged._values import axis_of, converted, ragged_rank_of, ranked


def require_same_rows(first: RaggedTensor, second: RaggedTensor) -> None:
    """Raises unless the outermost partitions are the same."""
    if first.row_splits is not second.row_splits:
        same = ops.Equal(first.row_splits, tf.cast(second.row_splits, first.row_splits.dtype), False)
        require(same & tf.equal(first.nrows(tf.int64), second.nrows(tf.int64)), "The rows must have the same lengths")


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `op` with the flat values in place of each ragged argument, and gives its result their rows.

    >>> map_flat_values(tf.multiply, tf.ragged.constant([[1, 2], [3]]), 10)
    <tf.RaggedTensor [[10, 20], [30]]>
    """
    found = [leaf for leaf in nest.flatten((args, kwargs)) if isinstance(leaf, RaggedTensor)]
    for other in found[1:]:
        if other.ragged_rank != found[0].ragged_rank:
            raise ValueError("All ragged inputs must have the same ragged_rank.")
        for pair in zip(found[0]._levels(), other._levels(), strict=True):
            require_same_rows(*pair)
    args, kwargs = nest.map_structure(lambda x: x.flat_values if isinstance(x, RaggedTensor) else x, (args, kwargs))
    result = op(*args, **kwargs)
    return found[0].with_flat_values(result) if found else result


def _broadcast_rows(operands: list[Any], ragged_rank: int) -> tuple[Any, list[Any]]:
    """Broadcasts the partitions of operands with equally many rows. Gives the result's, and each one's flat values."""
    if ragged_rank == 0:
        return None, operands
    ragged = [operand for operand in operands if operand.uniform_row_length is None]
    if ragged:
        splits, length = ragged[0].row_splits, None
    else:
        lengths = [operand.uniform_row_length for operand in operands]
        length = functools.reduce(lambda a, b: tf.where(tf.equal(a, 1), b, a), lengths)
        splits = tf.range(operands[0].nrows() + 1) * length
    rows, values = RaggedTensor(None, splits, length), []
    for operand in operands:
        own = operand.uniform_row_length
        if own is None or operand._static_length() not in (1, None):
            require_same_rows(rows, operand)
            values.append(operand.values)
            continue
        require(tf.equal(own, 1) | tf.equal(own, rows.row_lengths()), "The shapes cannot be broadcast together")
        positions = rows.value_rowids() * own + rows._columns() * tf.cast(tf.not_equal(own, 1), own.dtype)
        values.append(take_rows(operand.values, positions))
    inner, flat = _broadcast_rows(values, ragged_rank - 1)
    return (lambda result: RaggedTensor(inner(result) if inner else result, splits, length)), flat


def elementwise(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """Broadcasts dense and ragged operands together, and applies a function of dense tensors."""
    # Python numbers stay as they are, for the function to convert by its own rules.
    hint = next(operand.dtype for operand in reversed(operands) if isinstance(operand, RaggedTensor))
    operands = [x if isinstance(x, int | float | complex | str | bytes) else converted(x, hint) for x in operands]
    shaped = {i: x for i, x in enumerate(operands) if isinstance(x, RaggedTensor) or getattr(x, "ndim", 0) != 0}
    if len(shaped) == 1:
        [(place, only)] = shaped.items()
        return only.with_flat_values(function(*operands[:place], only.flat_values, *operands[place + 1 :]))
    # An extra outer axis lets the number of rows broadcast as any other size does.
    rank = max(map(ranked, shaped.values())) + 1
    dtype = next(x.row_splits.dtype for x in operands if isinstance(x, RaggedTensor))
    for place, operand in shaped.items():
        for _ in range(rank - ranked(operand)):
            shaped[place] = with_outer_axis(shaped[place])
    depth = max(map(ragged_rank_of, shaped.values()))
    alike = [partitioned(x, depth, dtype).with_row_splits_dtype(dtype) for x in shaped.values()]
    with_rows, flat = _broadcast_rows(alike, depth)
    by_place = dict(zip(shaped, flat, strict=True))
    return with_rows(function(*(by_place.get(place, operand) for place, operand in enumerate(operands)))).values


def combine_segments(combine: Callable[..., Any], data: Any, segment_ids: Any, count: Any) -> Any:
    """Applies an unsorted segment op to rows that may be ragged. A segment is as long as its longest row."""
    if isinstance(segment_ids, RaggedTensor):
        data = partitioned(converted(data), 1)
        require_same_rows(segment_ids, data)
        return combine_segments(combine, data.values, segment_ids.values, count)
    if not isinstance(data, RaggedTensor):
        return combine(data, segment_ids, count)
    lengths, length = data.row_lengths(), data.uniform_row_length
    longest = tf.maximum(ops.UnsortedSegmentMax(lengths, segment_ids, count), 0)
    splits = splits_of_lengths(longest if length is None else tf.zeros_like(longest) + length)
    starts = tf.gather(splits, segment_ids)
    inner_ids = positions_in(starts, starts + lengths)[1]
    return RaggedTensor(combine_segments(combine, data.values, inner_ids, splits[-1]), splits, length)


def reduce(dense: Callable[..., Any], combine: Callable[..., Any], value: Any, axis: Any, keepdims: bool) -> Any:
    """Reduces with `dense(tensor, axis)` along dense axes, and with an unsorted segment op along the others."""
    if axis is None:
        result = dense(value.flat_values, None)
        return tf.reshape(result, [1] * ranked(value)) if keepdims else result

    def along(rows: Any, axis: int) -> Any:
        if not isinstance(rows, RaggedTensor):
            return dense(rows, axis)
        if axis == 0:
            return combine_segments(combine, rows.values, rows._columns(), rows.bounding_shape(1))
        if axis == 1:
            return combine_segments(combine, rows.values, rows.value_rowids(), rows.nrows())
        return rows.with_values(along(rows.values, axis - 1))

    known = tf.get_static_value(axis)
    axes = sorted({axis_of(value, each) for each in (np.ravel(known) if known is not None else [axis])})
    for each in reversed(axes):
        value = along(value, each)
    for each in axes if keepdims else ():
        value = tf.expand_dims(value, each)
    return value


def softmax(logits: Any, axis: Any = None, name: str | None = None) -> Any:
    """`tf.nn.softmax`, over the values that each row has."""
    axis = -1 if axis is None else axis
    powers = tf.exp(logits - tf.reduce_max(logits, axis, keepdims=True))
    return powers / tf.reduce_sum(powers, axis, keepdims=True)
