"""How to read each feature of an Example."""

import collections
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from evenflow import dtypes


class FixedLenFeature(NamedTuple):
    """A dense tensor of this shape. Without a default, every example must have it."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of items of this shape, padded with `default_value` to the longest in the batch."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """Any number of values, as a sparse tensor."""

    dtype: Any


class SparseFeature(NamedTuple):
    """A sparse tensor of shape `size`, whose values are in one feature and whose indices are in one for each axis."""

    index_key: Any
    value_key: str
    dtype: Any
    size: Any
    already_sorted: bool = False


class RaggedFeature(collections.namedtuple("RaggedFeature", "dtype value_key partitions row_splits_dtype validate")):
    """Any number of values, as a ragged tensor. Other features may divide them into rows, the outermost first."""

    class RowSplits(NamedTuple):
        key: str

    class RowLengths(NamedTuple):
        key: str

    class RowStarts(NamedTuple):
        key: str

    class RowLimits(NamedTuple):
        key: str

    class ValueRowIds(NamedTuple):
        key: str

    class UniformRowLength(NamedTuple):
        length: int

    def __new__(
        cls,
        dtype: Any,
        value_key: str | None = None,
        partitions: Sequence[Any] = (),
        row_splits_dtype: Any = dtypes.int32,
        validate: bool = False,
    ) -> Self:
        dtype, row_splits_dtype = dtypes.as_dtype(dtype), dtypes.as_dtype(row_splits_dtype)
        if value_key is not None and not (isinstance(value_key, str) and value_key):
            raise ValueError(f"value_key is {value_key!r}, but must be a string that is not empty.")
        if dtype not in (dtypes.int64, dtypes.float32, dtypes.string):
            raise ValueError(f"dtype is {dtype!r}, but must be int64, float32 or string.")
        if row_splits_dtype not in (dtypes.int32, dtypes.int64):
            raise ValueError(f"row_splits_dtype is {row_splits_dtype!r}, but must be int32 or int64.")
        kinds = cls.RowSplits, cls.RowLengths, cls.RowStarts, cls.RowLimits, cls.ValueRowIds, cls.UniformRowLength
        if not isinstance(partitions, list | tuple) or not all(isinstance(each, kinds) for each in partitions):
            raise TypeError(f"partitions is {partitions!r}, but must be a list of RaggedFeature's partitions.")
        if not isinstance(validate, bool):
            raise TypeError(f"validate is {validate!r}, but must be a bool.")
        return super().__new__(cls, dtype, value_key, partitions, row_splits_dtype, validate)
