"""tf.lookup.experimental: tables whose entries can change."""

import functools
from collections.abc import Callable
from typing import Any

from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import init_scope
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike
from evenflow.lookup._table import LookupInterface, constant, map_keys


class _MutableTable(LookupInterface):
    def __init__(self, key_dtype: Any, value_dtype: Any, default_value: TensorLike, name: str, anonymous: bool) -> None:
        super().__init__(key_dtype, value_dtype, name, anonymous)
        self._default_value = constant(default_value, self._value_dtype)

    def _find(self, keys: Any, default: Any, name: str | None) -> Any:
        def find(dense: Any) -> Tensor:
            return ops.LookupTableFindV2(self.resource_handle, convert_to_tensor(dense, self._key_dtype), default, name)

        return map_keys(find, keys)

    def insert(self, keys: TensorLike, values: TensorLike, name: str | None = None) -> Any:
        """Gives each key its value, in place of any that it had."""
        keys, values = convert_to_tensor(keys, self._key_dtype), convert_to_tensor(values, self._value_dtype)
        return ops.LookupTableInsertV2(self.resource_handle, keys, values, name)

    def remove(self, keys: TensorLike, name: str | None = None) -> Any:
        """Forgets those of the keys that the table has."""
        return ops.LookupTableRemoveV2(self.resource_handle, self._checked_keys(keys), name)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return dict(zip(("table-keys", "table-values"), self.export(), strict=True))

    def _restore_from_tensors(self, restored_tensors: dict[str, Tensor]) -> Any:
        return _import(self.resource_handle, restored_tensors)

    def _restorer(self, tensors: dict[str, Tensor]) -> Callable[[], Any]:
        with init_scope():
            _import(self._create_resource(), tensors)  # a rehearsal, on a table like this one
        return functools.partial(self._restore_from_tensors, tensors)


def _import(handle: Tensor, tensors: dict[str, Tensor]) -> Any:
    return ops.LookupTableImportV2(handle, tensors["table-keys"], tensors["table-values"])


class MutableHashTable(_MutableTable):
    """A table from scalar keys to scalars or vectors, shaped like `default_value`. It starts empty.

    As in TensorFlow 2, it is saved with the objects that hold it whatever `checkpoint` says.

    >>> table = MutableHashTable("string", "int64", default_value=-1)
    >>> _ = table.insert(["a", "b"], [7, 8])
    >>> table[["b", "z"]].numpy().tolist()
    [8, -1]
    """

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: TensorLike,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(key_dtype, value_dtype, default_value, name, experimental_is_anonymous)
        self._create()

    def _create_resource(self) -> Tensor:
        shape = self._default_value.shape
        if shape.rank == 0:
            return self._make_table(ops.MutableHashTableV2, ops.AnonymousMutableHashTable, key_dtype=self._key_dtype)
        return self._make_table(
            ops.MutableHashTableOfTensorsV2,
            ops.AnonymousMutableHashTableOfTensors,
            key_dtype=self._key_dtype,
            value_shape=shape,
        )

    def lookup(self, keys: Any, dynamic_default_values: TensorLike = None, name: str | None = None) -> Any:  # type: ignore[override]
        """The value of each key. `dynamic_default_values` is one value for missing keys, or one for each key."""
        default = self._default_value if dynamic_default_values is None else dynamic_default_values
        return self._find(keys, convert_to_tensor(default, self._value_dtype), name)


class DenseHashTable(_MutableTable):
    """A mutable table whose keys may be vectors, shaped like `empty_key`. That and `deleted_key` cannot be keys.

    It is exported as buckets, of which the unused ones hold `empty_key`.
    """

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: TensorLike,
        empty_key: TensorLike,
        deleted_key: TensorLike,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(key_dtype, value_dtype, default_value, name, experimental_is_anonymous)
        self._empty_key, self._deleted_key = (constant(key, self._key_dtype) for key in (empty_key, deleted_key))
        self._initial_num_buckets = initial_num_buckets
        self._create()

    def _create_resource(self) -> Tensor:
        return self._make_table(
            ops.MutableDenseHashTableV2,
            ops.AnonymousMutableDenseHashTable,
            empty_key=self._empty_key,
            deleted_key=self._deleted_key,
            value_shape=self._default_value.shape,
            initial_num_buckets=self._initial_num_buckets,
        )

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key."""
        return self._find(keys, self._default_value, name)

    insert_or_assign, erase = _MutableTable.insert, _MutableTable.remove


__getattr__ = fallback(__name__)
