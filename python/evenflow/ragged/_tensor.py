"""RaggedTensor."""

import itertools
from collections.abc import Hashable, Iterator
from typing import Any, NoReturn

import numpy as np

import evenflow as tf
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, ops
from evenflow._shape import TensorShape
from evenflow._tensor import TensorLike
from evenflow.dtypes import DType
from evenflow.ragged._factories import Factories
from evenflow.ragged._operators import Operators
from evenflow.ragged._rows import (
    as_indices,
    count_to,
    positions_in,
    row_splits_to_segment_ids,
    size_along,
)
from evenflow.ragged._values import axis_of, converted, ragged_rank_of


def partitioned(value: Any, ragged_rank: int, dtype: Any = tf.int64) -> Any:
    """The same elements under at least `ragged_rank` partitions, of which the new ones are uniform."""
    if ragged_rank_of(value) >= ragged_rank:
        return value
    if isinstance(value, RaggedTensor):
        return value.with_values(partitioned(value.values, ragged_rank - 1, value.row_splits.dtype))
    value.shape.with_rank_at_least(ragged_rank + 1)
    rows, length = size_along(value, 0, dtype), size_along(value, 1, dtype)
    flat = ops.Reshape(value, tf.concat([[rows * length], ops.Shape(value, dtype)[2:]], 0))
    return RaggedTensor(partitioned(flat, ragged_rank - 1, dtype), count_to(rows + 1) * length, length)


class RaggedTensor(Factories, Operators, CompositeTensor):
    """A tensor whose row i is `values[row_splits[i]:row_splits[i + 1]]`. The values may be ragged in turn.

    The constructor checks nothing; the `from_` methods do.

    >>> RaggedTensor.from_row_lengths([3, 1, 4], [2, 0, 1]) + 1
    <tf.RaggedTensor [[4, 2], [], [5]]>
    """

    def __init__(self, values: Any, row_splits: Any, uniform_row_length: Any = None) -> None:
        self._values, self._splits, self._length = values, row_splits, uniform_row_length

    @property
    def values(self) -> Any:
        """The rows, joined end to end."""
        return self._values

    @property
    def row_splits(self) -> Any:
        return self._splits

    @property
    def uniform_row_length(self) -> Any:
        """The length of every row, if they are bound to have the same, and otherwise None."""
        return self._length

    def _levels(self) -> list["RaggedTensor"]:
        """This tensor, its values, and so on while they are ragged."""
        return [self, *(self._values._levels() if isinstance(self._values, RaggedTensor) else ())]

    @property
    def flat_values(self) -> Any:
        """The dense tensor beneath all the partitions."""
        return self._levels()[-1].values

    @property
    def nested_row_splits(self) -> tuple[Any, ...]:
        return tuple(level.row_splits for level in self._levels())

    @property
    def ragged_rank(self) -> int:
        """The number of partitions."""
        return 1 + ragged_rank_of(self._values)

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def shape(self) -> TensorShape:
        """The static shape, with None for each ragged axis."""
        count = self._splits.shape[0]
        return TensorShape([None if count is None else count - 1, self._static_length()]) + self._values.shape[1:]

    def get_shape(self) -> TensorShape:
        return self.shape

    def _static_length(self) -> int | None:
        length = tf.get_static_value(self._length)
        return None if length is None else int(length)

    def nrows(self, out_type: Any = None, name: str | None = None) -> Any:
        """The number of rows, as a tensor."""
        return size_along(self._splits, 0, out_type or self._splits.dtype) - 1

    def row_starts(self, name: str | None = None) -> Any:
        """Where in the values each row starts."""
        return self._splits[:-1]

    def row_limits(self, name: str | None = None) -> Any:
        """Where in the values each row ends."""
        return self._splits[1:]

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Any:
        """The lengths along an axis, shaped like the axes before it."""
        axis = axis if axis == 1 else axis_of(self, axis)
        if axis <= 1:
            return self._splits[1:] - self._splits[:-1] if axis else self.nrows()
        if isinstance(self._values, RaggedTensor):
            return self.with_values(self._values.row_lengths(axis - 1))
        sizes = ops.Shape(self._values, self._splits.dtype)
        return self.with_values(ops.Fill(sizes[: axis - 1], sizes[axis - 1]))

    def nested_row_lengths(self, name: str | None = None) -> tuple[Any, ...]:
        """The row lengths of each partition, from the outermost."""
        return tuple(level.row_lengths() for level in self._levels())

    def value_rowids(self, name: str | None = None) -> Any:
        """The row that each value is in."""
        return row_splits_to_segment_ids(self._splits)

    def nested_value_rowids(self, name: str | None = None) -> tuple[Any, ...]:
        """The row ids of each partition, from the outermost."""
        return tuple(level.value_rowids() for level in self._levels())

    def _columns(self) -> Any:
        """The position of each value in its row."""
        return positions_in(tf.zeros((), self._splits.dtype), self.row_lengths())[1]

    def bounding_shape(self, axis: TensorLike = None, name: str | None = None, out_type: Any = None) -> Any:
        """The least dense shape that holds every row, or its size along some axes."""
        longest = [
            tf.maximum(tf.reduce_max(level.row_lengths()), 0) if level._length is None else level._length
            for level in self._levels()
        ]
        sizes = tf.concat([[self.nrows(), *longest], ops.Shape(self.flat_values, self._splits.dtype)[1:]], 0)
        return tf.cast(sizes if axis is None else tf.gather(sizes, axis), out_type or sizes.dtype)

    def with_values(self, new_values: Any) -> "RaggedTensor":
        """The same rows, of other values."""
        values = converted(new_values)
        values.shape.with_rank_at_least(1)[:1].assert_is_compatible_with(self._values.shape[:1])
        if isinstance(values, RaggedTensor):
            values = values.with_row_splits_dtype(self._splits.dtype)
        return RaggedTensor(values, self._splits, self._length)

    def with_flat_values(self, new_values: Any) -> "RaggedTensor":
        """The same partitions, of other flat values."""
        nested = isinstance(self._values, RaggedTensor)
        return self.with_values(self._values.with_flat_values(new_values) if nested else new_values)

    def with_row_splits_dtype(self, dtype: Any) -> "RaggedTensor":
        """The same tensor, with int32 or int64 partitions."""
        if self._splits.dtype == dtype:
            return self
        values = self._values.with_row_splits_dtype(dtype) if isinstance(self._values, RaggedTensor) else self._values
        length = None if self._length is None else tf.cast(self._length, dtype)
        return RaggedTensor(values, as_indices(tf.cast(self._splits, dtype)), length)

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """Flattens the axes from `outer_axis` to `inner_axis` into one."""
        from evenflow.ragged._arrays import merge_dims

        outer, inner = axis_of(self, outer_axis), axis_of(self, inner_axis)
        if outer > inner:
            raise ValueError(f"outer_axis ({outer_axis}) must not come after inner_axis ({inner_axis}).")
        return merge_dims(self, outer, inner)

    def to_tensor(self, default_value: TensorLike = None, name: str | None = None, shape: Any = None) -> Tensor:
        """A dense tensor, padded with `default_value`. Given a `shape`, rows are padded or cut to it."""
        if not isinstance(shape, Tensor):
            given = shape if isinstance(shape, list | tuple) else TensorShape(shape).dims
            sizes = [None] * (self.shape.rank or 0) if given is None else [*given]
            for axis, level in enumerate(self._levels(), 1):
                if axis < len(sizes) and sizes[axis] is None:
                    sizes[axis] = level._length
            shape = tf.stack([as_indices(-1 if size is None else size, tf.int64) for size in sizes]) if sizes else -1
        default = tf.zeros((), self.dtype) if default_value is None else default_value
        splits = self.nested_row_splits
        dense = ops.RaggedTensorToTensor(shape, self.flat_values, default, splits, ["ROW_SPLITS"] * len(splits), name)
        if tf.is_symbolic_tensor(dense) and (asked := tf.get_static_value(shape)) is not None and self.shape:
            dense.set_shape([own if size < 0 else size for own, size in np.broadcast(self.shape.as_list(), asked)])
        return dense

    def to_sparse(self, name: str | None = None) -> Any:
        """A SparseTensor with an entry for each element."""
        from evenflow.sparse import SparseTensor

        return SparseTensor(*ops.RaggedTensorToSparse(self.nested_row_splits, self.flat_values, name))

    def _rows(self, values_as: str) -> list[Any]:
        if tf.is_symbolic_tensor(self.flat_values) or tf.is_symbolic_tensor(self._splits):
            raise ValueError("The elements of a RaggedTensor are not known while a function is traced.")
        values = self._values
        if values_as == "array":
            values = values.numpy()
        else:
            values = values.to_list() if isinstance(values, RaggedTensor) else values.numpy().tolist()
        return [values[start:limit] for start, limit in itertools.pairwise(self._splits.numpy().tolist())]

    def to_list(self) -> list[Any]:
        """The elements as nested Python lists."""
        return self._rows("list")

    def numpy(self) -> Any:
        """An array of the rows, which has dtype object if they differ in length."""
        rows = self._rows("array")
        if not rows:
            return np.zeros((0, 0, *(size or 0 for size in self.shape[2:])), self.dtype.as_numpy_dtype)
        if all(len(row) == len(rows[0]) for row in rows):
            return np.array(rows)
        return np.fromiter(rows, object, len(rows))

    def _components(self) -> Any:
        return [self.flat_values, *self.nested_row_splits]

    def _with_components(self, components: Any) -> Any:
        from evenflow.ragged._spec import assembled

        return assembled(components, self._static())

    def _spec(self) -> Any:
        from evenflow.ragged._spec import RaggedTensorSpec

        return RaggedTensorSpec.from_value(self)

    def _static(self) -> Hashable:
        return tuple(level._static_length() for level in self._levels())

    def __getitem__(self, key: Any) -> Any:
        from evenflow.ragged._index import subscript

        return subscript(self, [*key] if isinstance(key, tuple | list) else [key])

    def __iter__(self) -> Iterator[Any]:
        if self.shape[0] is None:
            raise TypeError("Cannot iterate over a RaggedTensor whose number of rows is not known.")
        return map(self.__getitem__, range(self.shape[0]))

    def __bool__(self) -> NoReturn:
        raise TypeError("RaggedTensor may not be used as a boolean.")

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> NoReturn:
        raise ValueError("A dense tensor is needed here, but got a RaggedTensor. Its to_tensor() pads it into one.")

    def __repr__(self) -> str:
        if any(map(tf.is_symbolic_tensor, self._components())):
            return f"tf.RaggedTensor(values={self._values}, row_splits={self._splits})"
        return f"<tf.RaggedTensor {self.to_list()}>"
