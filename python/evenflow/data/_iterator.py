"""Iterators over datasets."""

import atexit
import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np

import evenflow as tf
from evenflow import _core, dtypes, nest
from evenflow._core import EagerTensor, Tensor, executing_eagerly, next_element, ops
from evenflow._trackable import Trackable
from evenflow.data import _structure
from evenflow.data._handles import Handle, HandleSpec
from evenflow.data._optional import Optional

_STATE = "ITERATOR_STATE"

atexit.register(_core.dismiss_data_threads)


class Iterator(Handle, Trackable):
    """A position in a dataset. `iter(dataset)` makes one, also in a `tf.function`. A checkpoint can hold it."""

    dtype = dtypes.resource
    _iterates_in_graph = True

    def __init__(self, handle: Tensor, element_spec: Any) -> None:
        self._iterator_resource, self.element_spec = handle, element_spec
        self._decode = _structure.decoder(element_spec)

    @classmethod
    def _over(cls, dataset: Any) -> Self:
        handle = ops.AnonymousIteratorV3(**_structure.signature(dataset.element_spec))
        ops.MakeIterator(dataset._variant_tensor, handle)
        return cls(handle, dataset.element_spec)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if not executing_eagerly():
            return self.get_next()
        flat = next_element(self._iterator_resource)
        if flat is None:
            raise StopIteration
        return self._decode(flat)

    next = __next__

    def get_next(self) -> Any:
        """The next element. After the last, it is an OutOfRangeError."""
        return self._decode(ops.IteratorGetNext(self._iterator_resource, **_structure.signature(self.element_spec)))

    def get_next_as_optional(self) -> Optional:
        """An optional that holds the next element, or after the last, nothing."""
        attrs = _structure.signature(self.element_spec)
        return Optional(ops.IteratorGetNextAsOptional(self._iterator_resource, **attrs), self.element_spec)

    def _components(self) -> Tensor:
        return self._iterator_resource

    def _spec(self) -> "IteratorSpec":
        return IteratorSpec(self.element_spec)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {_STATE: _core.save_iterator(self._iterator_resource)}

    def _restorer(self, tensors: dict[str, Tensor]) -> Callable[[], Any]:
        prepared = _core.prepare_iterator_restore(self._iterator_resource, tensors[_STATE])
        return functools.partial(_core.restore_iterator, self._iterator_resource, prepared)


class IteratorSpec(HandleSpec):
    """Describes iterators by the spec of their elements."""

    value_type = Iterator
    dtype = dtypes.resource

    def _wrap(self, handle: Tensor) -> Iterator:
        return Iterator(handle, self.element_spec)


def _as_numpy(leaf: Any) -> Any:
    if type(leaf) is not EagerTensor:
        return (
            leaf if leaf is None else (tf.sparse.to_dense(leaf) if isinstance(leaf, tf.SparseTensor) else leaf).numpy()
        )
    return np.asarray(leaf) if leaf.ndim and leaf.dtype is not dtypes.string else leaf.numpy()


class NumpyIterator(Trackable):
    """Gives a dataset's elements with NumPy arrays, which are read-only, in place of tensors."""

    def __init__(self, dataset: Any) -> None:
        self._iterator = iter(dataset)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        element = next(self._iterator)
        return _as_numpy(element) if type(element) is EagerTensor else nest.map_structure(_as_numpy, element)

    next = __next__

    def save(self) -> Tensor:
        """The position, for `restore`."""
        return self._serialize_to_tensors()[_STATE]

    def restore(self, state: Any) -> None:
        """Returns to a position that `save` gave."""
        self._restorer({_STATE: _core.convert_to_tensor(state)})()

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return self._iterator._serialize_to_tensors()

    def _restorer(self, tensors: dict[str, Tensor]) -> Callable[[], Any]:
        return self._iterator._restorer(tensors)
