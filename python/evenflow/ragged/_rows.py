"""The ways to say how values divide into rows, and conversions between them."""

from typing import Any

import evenflow as tf
from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike


def require(condition: TensorLike, message: str) -> None:
    """Raises InvalidArgumentError, now or when the graph runs, unless the condition holds everywhere."""
    ops.Assert(tf.reduce_all(condition), [message])


def as_indices(value: TensorLike, dtype: Any = None) -> Any:
    """An int32 or int64 tensor, cast to `dtype` if there is one. Python integers become int64."""
    tensor = tf.convert_to_tensor(value, dtype_hint=None if hasattr(value, "dtype") else tf.int64)
    if tensor.dtype not in (tf.int32, tf.int64):
        raise ValueError(f"Row partitions and indices must be int32 or int64, but got {tensor.dtype.name}.")
    return tensor if dtype is None else tf.cast(tensor, dtype)


def size_along(tensor: Any, axis: int, dtype: Any) -> Any:
    """The size of an axis of a dense tensor, as a constant if it is known."""
    size = tensor.shape[axis]
    return ops.Shape(tensor, dtype)[axis] if size is None else tf.constant(size, dtype)


def count_to(limit: Any) -> Any:
    """The integers from 0 up to a scalar tensor, in its dtype."""
    return ops.Range(tf.constant(0, limit.dtype), limit, tf.constant(1, limit.dtype))


def positions_in(starts: Any, limits: Any, step: Any = 1) -> tuple[Any, Any]:
    """The row splits and the values of a range for each row."""
    return ops.RaggedRange(starts, limits, as_indices(step, starts.dtype), starts.dtype)


def splits_of_lengths(lengths: Any) -> Any:
    return tf.pad(tf.cumsum(lengths), [[1, 0]])


def splits_of_ids(ids: Any, nrows: TensorLike) -> Any:
    return splits_of_lengths(ops.UnsortedSegmentSum(tf.ones_like(ids), ids, nrows))


def rows_named_by(ids: Any) -> Any:
    """One more than the largest id, or 0 if there are none."""
    return tf.maximum(tf.reduce_max(ids), -1) + 1


def row_splits_to_segment_ids(splits: TensorLike, name: str | None = None, out_type: Any = None) -> Tensor:
    """The row that each value is in.

    >>> row_splits_to_segment_ids([0, 2, 2, 3]).numpy().tolist()
    [0, 0, 2]
    """
    splits = as_indices(splits)
    if splits.shape.with_rank(1)[0] == 0:
        raise ValueError("Row splits must not be empty.")
    # The id rises by one for each row that ends before a value.
    ends = ops.UnsortedSegmentSum(tf.ones_like(splits[1:]), splits[1:], splits[-1] + 1)
    return tf.cast(tf.cumsum(ends[:-1]), out_type or splits.dtype)


def segment_ids_to_row_splits(
    segment_ids: TensorLike, num_segments: TensorLike = None, out_type: Any = None, name: str | None = None
) -> Tensor:
    """The row splits for sorted row ids.

    >>> segment_ids_to_row_splits([0, 0, 2]).numpy().tolist()
    [0, 2, 2, 3]
    """
    ids = as_indices(segment_ids, out_type)
    ids.shape.assert_has_rank(1)
    return splits_of_ids(ids, rows_named_by(ids) if num_segments is None else num_segments)
