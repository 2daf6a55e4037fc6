"""Where a static table's entries come from."""

from typing import Any

from evenflow import dtypes
from evenflow._core import SymbolicTensor, Tensor, ops
from evenflow._tensor import TensorLike
from evenflow._trackable import Trackable
from evenflow.lookup._table import constant
from evenflow.saved_model._asset import Asset


class TableInitializerBase(Trackable):
    """Fills a table whose dtypes are its own."""

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self._key_dtype, self._value_dtype = dtypes.as_dtype(key_dtype), dtypes.as_dtype(value_dtype)

    @property
    def key_dtype(self) -> dtypes.DType:
        return self._key_dtype

    @property
    def value_dtype(self) -> dtypes.DType:
        return self._value_dtype

    def _handle_of(self, table: Any) -> Tensor:
        if (table._key_dtype, table._value_dtype) != (self._key_dtype, self._value_dtype):
            raise TypeError(
                f"The table maps {table._key_dtype.name} to {table._value_dtype.name}, "
                f"but its initializer maps {self._key_dtype.name} to {self._value_dtype.name}."
            )
        return table.resource_handle


class KeyValueTensorInitializer(TableInitializerBase):
    """Maps each of `keys` to the element of `values` in the same place."""

    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        self._keys, self._values, self._name = constant(keys, key_dtype), constant(values, value_dtype), name
        self._is_concrete = not any(isinstance(each, SymbolicTensor) for each in (self._keys, self._values))
        super().__init__(self._keys.dtype, self._values.dtype)

    def initialize(self, table: Any) -> Any:
        """Fills `table`."""
        return ops.LookupTableImportV2(self._handle_of(table), self._keys, self._values, self._name)


class TextFileIndex:
    """What a TextFileInitializer can take from a line, apart from its columns, which count from 0."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(TableInitializerBase):
    """Takes a key and a value from each of the first `vocab_size` lines of a file.

    An index is a column, between `delimiter`s, or a TextFileIndex. Line numbers start at `value_index_offset`.
    """

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError("A TextFileInitializer needs a filename.")
        for part, index, dtype in (("key", key_index, self._key_dtype), ("value", value_index, self._value_dtype)):
            if index < TextFileIndex.WHOLE_LINE:
                raise ValueError(f"{part}_index is {index}, but must be a column or a TextFileIndex.")
            if index == TextFileIndex.LINE_NUMBER and dtype is not dtypes.int64:
                raise ValueError(f"{part}_dtype is {dtype.name}, but line numbers are int64.")
            if index == TextFileIndex.WHOLE_LINE and dtype is not dtypes.string and not dtype.is_integer:
                raise ValueError(f"{part}_dtype is {dtype.name}, but a whole line is a string or an integer.")
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(f"vocab_size is {vocab_size}, but must be > 0.")
        self._is_concrete = not isinstance(filename, SymbolicTensor)
        if self._is_concrete:
            filename = self._track_trackable(filename if isinstance(filename, Asset) else Asset(filename), "_filename")
        self._filename = filename
        self._options = (key_index, value_index, vocab_size or -1, delimiter, value_index_offset, name)

    def initialize(self, table: Any) -> Any:
        """Fills `table`, unless that has been done."""
        return ops.InitializeTableFromTextFileV2(self._handle_of(table), self._filename, *self._options)
