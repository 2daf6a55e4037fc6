"""Subscripts and gathers."""

from typing import Any

import evenflow as tf
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike
from evenflow.ragged._rows import as_indices, count_to, positions_in, require
from evenflow.ragged._tensor import RaggedTensor, partitioned
from evenflow.ragged._values import axis_of, converted, nrows_of, ragged_rank_of, ranked


def take_rows(source: Any, rows: Any) -> Any:
    """The rows of a dense or ragged tensor that a vector names."""
    if not isinstance(source, RaggedTensor):
        return tf.gather(source, rows)
    splits, positions = positions_in(tf.gather(source.row_starts(), rows), tf.gather(source.row_limits(), rows))
    return RaggedTensor(take_rows(source.values, positions), splits, source.uniform_row_length)


def with_outer_axis(value: Any) -> Any:
    """The tensor as the only row of another."""
    if not isinstance(value, RaggedTensor):
        return value[None]
    count = value.nrows()
    return RaggedTensor(value, tf.stack([tf.zeros_like(count), count]), count)


def expand_dims(input: Any, axis: int, name: str | None = None) -> Any:
    """Adds an axis of size 1."""
    if not isinstance(input, RaggedTensor):
        return tf.expand_dims(input, axis)
    axis = axis_of(input, axis, extra=1)
    if axis == 1:
        return RaggedTensor(input, count_to(input.nrows() + 1), tf.ones((), input.row_splits.dtype))
    return input.with_values(expand_dims(input.values, axis - 1)) if axis else with_outer_axis(input)


def _sliced_rows(rows: RaggedTensor, key: slice) -> RaggedTensor:
    """Applies a slice to each row, as Python does to a list."""
    if key.start is None and key.stop is None and key.step is None:
        return rows
    dtype = rows.row_splits.dtype
    step = as_indices(1 if key.step is None else key.step, dtype)
    backward = tf.cast(step < 0, dtype)

    def bounds(length: Any) -> list[Any]:
        first, last = tf.zeros_like(length) - backward, length - backward
        found = [tf.where(step < 0, last, first), tf.where(step < 0, first, last)]
        for side, given in enumerate((key.start, key.stop)):
            if given is not None:
                index = as_indices(given, dtype)
                found[side] = tf.minimum(tf.maximum(tf.where(index < 0, index + length, index), first), last)
        return found

    start, stop = bounds(rows.row_lengths())
    splits, positions = positions_in(rows.row_starts() + start, rows.row_starts() + stop, step)
    length = rows.uniform_row_length
    if length is not None:
        start, stop = bounds(length)
        length = tf.maximum(-((start - stop) // step), 0)
    return RaggedTensor(take_rows(rows.values, positions), splits, length)


def _within_rows(rows: Any, keys: list[Any]) -> Any:
    """`rows[:, *keys]`."""
    if not keys or not isinstance(rows, RaggedTensor):
        return rows[(slice(None), *keys)] if keys else rows
    key, *rest = keys
    if key is None:
        return expand_dims(_within_rows(rows, rest), 1)
    if isinstance(key, slice):
        rows = _sliced_rows(rows, key)
        return rows.with_values(_within_rows(rows.values, rest))
    if rows.uniform_row_length is None:
        raise ValueError("Cannot index into an inner ragged dimension.")
    return _within_rows(take_rows(rows.values, rows.row_starts() + _position(key, rows.uniform_row_length)), rest)


def _position(key: Any, count: Any) -> Any:
    """An index as a position below `count`. A negative one counts from the end."""
    if isinstance(key, float):
        raise TypeError(f"Indices must be integers, but got {key!r}.")
    index = as_indices(key, count.dtype)
    index.shape.assert_has_rank(0)
    inside = (index >= -count) & (index < count)
    if not tf.is_symbolic_tensor(inside) and not inside:
        raise IndexError(f"Index {int(index)} is out of bounds for size {int(count)}.")
    require(inside, "An index into a RaggedTensor is out of bounds")
    return tf.where(index < 0, index + count, index)


def subscript(source: Any, keys: list[Any]) -> Any:
    """`source[*keys]`."""
    if not keys or not isinstance(source, RaggedTensor):
        return source[tuple(keys)] if keys else source
    for at, key in enumerate(keys):
        if key is Ellipsis:
            named = sum(each is not None for each in keys) - 1
            keys = keys[:at] + [slice(None)] * (ranked(source) - named) + keys[at + 1 :]
            break
    key, *rest = keys
    if key is None:
        return with_outer_axis(subscript(source, rest))
    if isinstance(key, slice):
        return _within_rows(_sliced_rows(with_outer_axis(source), key).values, rest)
    row = _position(key, source.nrows())
    return subscript(source.values[source.row_splits[row] : source.row_splits[row + 1]], rest)


def _gathered(params: Any, indices: Any) -> Any:
    """Gathers along the first axis."""
    if isinstance(indices, RaggedTensor):
        return indices.with_values(_gathered(params, indices.values))
    if not isinstance(params, RaggedTensor) or ranked(indices) == 1:
        return take_rows(params, indices)
    if indices.ndim == 0:
        return take_rows(params, indices[None]).values
    return _gathered(params, partitioned(indices, indices.ndim - 1, params.row_splits.dtype))


def _within(rows: RaggedTensor, row_ids: Any, columns: Any) -> Any:
    """Where in the values these columns of these rows are."""
    columns = tf.cast(columns, rows.row_splits.dtype)
    require((columns >= 0) & (columns < tf.gather(rows.row_lengths(), row_ids)), "An index is out of its row's bounds")
    return tf.gather(rows.row_starts(), row_ids) + columns


def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    axis: TensorLike = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Any:
    """`tf.gather`, where either argument may be ragged."""
    params, indices = converted(params), converted(indices)
    batch_dims += ranked(indices) if batch_dims < 0 else 0
    axis = axis_of(params, batch_dims if axis is None else axis)
    if not 0 <= batch_dims <= min(axis, ranked(indices)):
        raise ValueError(f"batch_dims is {batch_dims}, but must not exceed the axis or the rank of the indices.")
    if ragged_rank_of(params) + ragged_rank_of(indices) == 0:
        return tf.gather(params, indices, axis=axis, batch_dims=batch_dims)
    if axis == 0:
        return _gathered(params, indices)
    params = partitioned(params, 1)
    if batch_dims == 0 and axis > 1:
        return params.with_values(gather(params.values, indices, axis=axis - 1))
    if batch_dims == 0:
        indices = _gathered(with_outer_axis(indices), tf.zeros([params.nrows()], tf.int32))
    require(tf.equal(params.nrows(), nrows_of(indices, params.row_splits.dtype)), "The batch sizes differ")
    if batch_dims > 1:
        indices = partitioned(indices, 1).with_row_splits_dtype(params.row_splits.dtype)
        require(tf.equal(params.row_splits, indices.row_splits), "The batch shapes differ")
        return params.with_values(gather(params.values, indices.values, axis=axis - 1, batch_dims=batch_dims - 1))
    if axis > 1:
        repeated = take_rows(indices, params.value_rowids())
        return params.with_values(gather(params.values, repeated, axis=axis - 1, batch_dims=1))
    row_ids = count_to(params.nrows())
    if not isinstance(indices, RaggedTensor):
        row_ids = tf.reshape(row_ids, [-1] + [1] * (ranked(indices) - 1))
        return _gathered(params.values, _within(params, row_ids, indices))
    indices = partitioned(indices, ranked(indices) - 1)
    for ids in indices.nested_value_rowids():
        row_ids = tf.gather(row_ids, ids)
    return indices.with_flat_values(take_rows(params.values, _within(params, row_ids, indices.flat_values)))


def gather_nd(params: Any, indices: Any, batch_dims: int = 0, name: str | None = None) -> Any:
    """`tf.gather_nd`, where either argument may be ragged."""
    if batch_dims:
        lacks("gather_nd with batch_dims for ragged tensors")
    params, indices = converted(params), converted(indices)
    if not indices.shape[-1]:
        raise ValueError("The last axis of the indices must have a known size, above 0.")
    if isinstance(indices, RaggedTensor):
        return indices.with_flat_values(gather_nd(params, indices.flat_values))
    positions, *coordinates = tf.unstack(indices, axis=-1)
    for columns in coordinates:
        rows = partitioned(params, 1)
        params, positions = rows.values, _within(rows, positions, columns)
    return _gathered(params, positions)
