"""What every table has."""

import contextlib
import itertools
from collections.abc import Callable
from typing import Any

from evenflow import _core, dtypes, nest
from evenflow._core import Tensor, ops
from evenflow._graph import init_scope, inside_function
from evenflow._trackable import TrackableResource

_numbers = itertools.count()


def outside_functions() -> contextlib.AbstractContextManager[None]:
    """Runs the block now if a function is being traced. A graph that is not a function's keeps its ops."""
    return init_scope() if inside_function() else contextlib.nullcontext()


def constant(value: Any, dtype: Any) -> Tensor:
    """A tensor that outlives any function that is being traced, unless it depends on that."""
    symbolic = inside_function() and any(isinstance(each, _core.SymbolicTensor) for each in nest.flatten(value))
    with contextlib.nullcontext() if symbolic else outside_functions():
        return _core.convert_to_tensor(value, dtype)


def map_keys(function: Callable[[Any], Tensor], keys: Any) -> Any:
    """Applies `function` to dense keys, or to the values of sparse or ragged ones."""
    return keys.with_values(map_keys(function, keys.values)) if hasattr(keys, "with_values") else function(keys)


class LookupInterface(TrackableResource):
    """A table. One that is made while a function is traced is made once, and outlives the calls."""

    def __init__(self, key_dtype: Any, value_dtype: Any, name: str | None = None, anonymous: bool = False) -> None:
        self._key_dtype, self._value_dtype = dtypes.as_dtype(key_dtype), dtypes.as_dtype(value_dtype)
        self._name, self._is_anonymous = name or "hash_table", anonymous
        self._shared_name = f"{self._name}_{next(_numbers)}"  # TensorFlow tells a saved model's tables apart by this

    def _create(self) -> None:
        with outside_functions():
            self._resource_handle = self._create_resource()

    def _make_table(self, named: Any, anonymous: Any, **arguments: Any) -> Tensor:
        arguments.update(value_dtype=self._value_dtype, name=self._name)
        return anonymous(**arguments) if self._is_anonymous else named(shared_name=self._shared_name, **arguments)

    @property
    def key_dtype(self) -> dtypes.DType:
        return self._key_dtype

    @property
    def value_dtype(self) -> dtypes.DType:
        return self._value_dtype

    @property
    def name(self) -> str | None:
        """The name of the table's node, if it is in a graph."""
        handle = self.resource_handle
        return handle.op.name.rpartition("/")[2] if isinstance(handle, _core.SymbolicTensor) else None

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries."""
        return ops.LookupTableSizeV2(self.resource_handle, name)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All the keys and their values, in no promised order."""
        keys, values = ops.LookupTableExportV2(self.resource_handle, self._key_dtype, self._value_dtype, name)
        return keys, values

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define lookup")

    def __getitem__(self, keys: Any) -> Any:
        return self.lookup(keys)

    def _checked_keys(self, keys: Any) -> Tensor:
        tensor = _core.convert_to_tensor(keys, dtype_hint=self.key_dtype)
        if tensor.dtype is not self.key_dtype:
            raise TypeError(f"The keys have dtype {tensor.dtype.name}, but the table needs {self.key_dtype.name}.")
        return tensor
