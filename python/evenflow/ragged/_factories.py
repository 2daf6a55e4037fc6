"""The ways to describe a RaggedTensor's rows."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import evenflow as tf
from evenflow._core import Tensor
from evenflow._tensor import TensorLike
from evenflow.ragged._rows import as_indices, count_to, require, rows_named_by, splits_of_ids, splits_of_lengths
from evenflow.ragged._values import converted, is_ragged, nrows_of

if TYPE_CHECKING:
    from evenflow.ragged._tensor import RaggedTensor


def _vector(value: TensorLike) -> Any:
    tensor = as_indices(value)
    tensor.set_shape([None])
    return tensor


def _nested(factory: Callable[..., Any], flat_values: Any, validate: bool, *partitions: Sequence[Any]) -> Any:
    if any(isinstance(each, Tensor) for each in partitions):
        raise TypeError("Nested partitions must be a list of tensors, not a tensor.")
    result = converted(flat_values)
    for partition in reversed([*zip(*partitions, strict=True)]):
        result = factory(result, *partition, validate=validate)
    return result


class Factories:
    """Each of these turns its description into row splits, and with `validate`, checks them."""

    @classmethod
    def from_row_splits(
        cls: Any, values: Any, row_splits: TensorLike, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        """Row i is `values[row_splits[i]:row_splits[i + 1]]`."""
        if isinstance(row_splits, list | tuple) and not row_splits:
            raise ValueError("row_splits must not be empty.")
        values = converted(values)
        splits = as_indices(row_splits, values.row_splits.dtype if is_ragged(values) else None)
        values.shape.with_rank_at_least(1)
        splits.set_shape([None])
        if validate:
            require(tf.equal(splits[0], 0), "The first row must start at 0")
            require(splits[1:] >= splits[:-1], "Rows must be in order, and their lengths must not be negative")
            require(tf.equal(splits[-1], nrows_of(values, splits.dtype)), "The rows must cover the values exactly")
        return cls(values, splits)

    @classmethod
    def from_row_lengths(
        cls: Any, values: Any, row_lengths: TensorLike, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        """Row i takes the next `row_lengths[i]` values."""
        return cls.from_row_splits(values, splits_of_lengths(_vector(row_lengths)), name, validate)

    @classmethod
    def from_row_starts(
        cls: Any, values: Any, row_starts: TensorLike, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        """Row i starts at `row_starts[i]`, and the last one takes the rest."""
        values, starts = converted(values), _vector(row_starts)
        return cls.from_row_splits(values, tf.concat([starts, [nrows_of(values, starts.dtype)]], 0), name, validate)

    @classmethod
    def from_row_limits(
        cls: Any, values: Any, row_limits: TensorLike, name: str | None = None, validate: bool = True
    ) -> "RaggedTensor":
        """Row i ends before `row_limits[i]`."""
        return cls.from_row_splits(values, tf.pad(_vector(row_limits), [[1, 0]]), name, validate)

    @classmethod
    def from_value_rowids(
        cls: Any,
        values: Any,
        value_rowids: TensorLike,
        nrows: TensorLike = None,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        """Value i is in row `value_rowids[i]`. The ids are sorted."""
        ids = _vector(value_rowids)
        if validate:
            require(ids >= tf.pad(ids, [[1, 0]])[:-1], "value_rowids must be sorted, and must not be negative")
        splits = splits_of_ids(ids, rows_named_by(ids) if nrows is None else nrows)
        return cls.from_row_splits(values, splits, name, validate)

    @classmethod
    def from_uniform_row_length(
        cls: Any,
        values: Any,
        uniform_row_length: TensorLike,
        nrows: TensorLike = None,
        validate: bool = True,
        name: str | None = None,
    ) -> "RaggedTensor":
        """Every row takes the same number of values, so that this axis has a size."""
        values = converted(values)
        length = as_indices(uniform_row_length, values.row_splits.dtype if is_ragged(values) else None)
        length.shape.assert_has_rank(0)
        if nrows is None:
            nrows = nrows_of(values, length.dtype) // tf.maximum(length, 1)
        splits = count_to(as_indices(nrows, length.dtype) + 1) * length
        return cls(values, cls.from_row_splits(values, splits, name, validate).row_splits, length)

    @classmethod
    def from_nested_row_splits(
        cls: Any, flat_values: Any, nested_row_splits: Sequence[Any], name: str | None = None, validate: bool = True
    ) -> Any:
        """Applies `from_row_splits` for each partition. The outermost is listed first."""
        return _nested(cls.from_row_splits, flat_values, validate, nested_row_splits)

    @classmethod
    def from_nested_row_lengths(
        cls: Any, flat_values: Any, nested_row_lengths: Sequence[Any], name: str | None = None, validate: bool = True
    ) -> Any:
        """Applies `from_row_lengths` for each partition. The outermost is listed first."""
        return _nested(cls.from_row_lengths, flat_values, validate, nested_row_lengths)

    @classmethod
    def from_nested_value_rowids(
        cls: Any,
        flat_values: Any,
        nested_value_rowids: Sequence[Any],
        nested_nrows: Sequence[Any] | None = None,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """Applies `from_value_rowids` for each partition. The outermost is listed first."""
        counts = [] if nested_nrows is None else [nested_nrows]
        return _nested(cls.from_value_rowids, flat_values, validate, nested_value_rowids, *counts)

    @classmethod
    def from_tensor(
        cls: Any,
        tensor: TensorLike,
        lengths: Any = None,
        padding: TensorLike = None,
        ragged_rank: int = 1,
        name: str | None = None,
        row_splits_dtype: Any = tf.int64,
    ) -> "RaggedTensor":
        """A dense tensor's rows, cut to `lengths` or without their trailing `padding`."""
        from evenflow.ragged._create import from_tensor

        return from_tensor(tf.convert_to_tensor(tensor), lengths, padding, ragged_rank, tf.as_dtype(row_splits_dtype))

    @classmethod
    def from_sparse(
        cls: Any, st_input: Any, name: str | None = None, row_splits_dtype: Any = tf.int64
    ) -> "RaggedTensor":
        """The rows of a sparse matrix whose entries are in order, with no gaps to their left."""
        st_input.shape.assert_has_rank(2)
        ids, columns = tf.unstack(tf.cast(st_input.indices, row_splits_dtype), 2, 1)
        result = cls.from_value_rowids(st_input.values, ids, st_input.dense_shape[0])
        require(tf.equal(columns, result._columns()), "The SparseTensor is not right-ragged")
        return result
