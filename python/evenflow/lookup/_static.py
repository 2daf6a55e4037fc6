"""Tables that are filled once."""

import contextlib
from typing import Any

from evenflow import _core, dtypes
from evenflow._core import Tensor, ops
from evenflow._graph import current_graph, session_graph
from evenflow._graph_variable import GraphKeys
from evenflow._tensor import TensorLike
from evenflow._trackable import Trackable
from evenflow.lookup._initializers import KeyValueTensorInitializer
from evenflow.lookup._table import LookupInterface, constant, map_keys, outside_functions


class StaticHashTable(LookupInterface):
    """A table that holds what `initializer` gives it, and answers other keys with `default_value`.

    >>> table = StaticHashTable(KeyValueTensorInitializer(["a", "b"], [7, 8]), default_value=-1)
    >>> table[["b", "z"]].numpy().tolist()
    [8, -1]
    """

    def __init__(
        self,
        initializer: Any,
        default_value: TensorLike,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype, name, experimental_is_anonymous)
        self._default_value = constant(default_value, self._value_dtype)
        self._default_value.shape.assert_has_rank(0)
        self._initializer = initializer
        if isinstance(initializer, Trackable):
            self._track_trackable(initializer, "_initializer")
        self._create()
        # Entries that are known already go in now, rather than at each call of the function that is being traced.
        with outside_functions() if getattr(initializer, "_is_concrete", False) else contextlib.nullcontext():
            self._init_op = self._initialize()
            if graph := current_graph():
                graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, self._init_op)
        if (graph := session_graph()) and getattr(self._init_op, "graph", None) is graph:
            graph.add_to_collection("table_initializer", self._init_op)

    def _create_resource(self) -> Tensor:
        return self._make_table(ops.HashTableV2, ops.AnonymousHashTable, key_dtype=self._key_dtype)

    def _initialize(self) -> Any:
        return self._initializer.initialize(self)

    @property
    def default_value(self) -> Tensor:
        return self._default_value

    @property
    def initializer(self) -> Any:
        """In a graph, the operation that fills the table."""
        return self._init_op

    def _find(self, keys: Tensor, name: str | None) -> Tensor:
        values = ops.LookupTableFindV2(self.resource_handle, keys, self._default_value, name)
        if isinstance(values, _core.SymbolicTensor):
            values.set_shape(keys.shape)
        return values

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each of the dense, sparse or ragged `keys`."""
        return map_keys(lambda dense: self._find(self._checked_keys(dense), name), keys)


class StaticVocabularyTable(StaticHashTable):
    """Numbers the keys of a vocabulary, and hashes all others into `num_oov_buckets` numbers that follow those.

    Without an initializer, every key is hashed.
    """

    def __init__(
        self,
        initializer: Any,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError(f"num_oov_buckets is {num_oov_buckets}, but must be > 0.")
        asked = dtypes.as_dtype(lookup_key_dtype or (initializer.key_dtype if initializer else dtypes.string))
        if asked is not dtypes.string and not asked.is_integer:
            raise TypeError(f"lookup_key_dtype is {asked.name}, but must be an integer dtype or string.")
        held = dtypes.int64 if asked.is_integer else dtypes.string
        initializer = initializer or KeyValueTensorInitializer([], [], held, dtypes.int64)
        if (initializer.key_dtype, initializer.value_dtype) != (held, dtypes.int64):
            raise TypeError(
                f"The initializer maps {initializer.key_dtype.name} to {initializer.value_dtype.name}, "
                f"but a vocabulary of {asked.name} keys needs {held.name} to int64."
            )
        self._num_oov_buckets, self._lookup_key_dtype = num_oov_buckets, asked
        super().__init__(initializer, -1, name, experimental_is_anonymous)

    @property
    def key_dtype(self) -> dtypes.DType:
        return self._lookup_key_dtype

    def size(self, name: str | None = None) -> Tensor:
        """The number of ids: the vocabulary's and the buckets'."""
        return super().size(name) + self._num_oov_buckets

    def _find(self, keys: Tensor, name: str | None) -> Tensor:
        if keys.dtype is not self._key_dtype:
            keys = ops.Cast(keys, self._key_dtype)
        ids = super()._find(keys, name)
        text = keys if keys.dtype is dtypes.string else ops.AsString(keys)
        buckets = ops.StringToHashBucketFast(text, self._num_oov_buckets) + super().size()
        return ops.SelectV2(ops.NotEqual(ids, self._default_value), ids, buckets)
