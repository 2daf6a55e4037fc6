"""Iterators whose positions belong to sessions. The other names are found in `tf.data`."""

from typing import Any

import evenflow as tf
from evenflow._core import ops
from evenflow._graph import Operation
from evenflow.compat.v1._spellings import namespace
from evenflow.data import _iterator, _structure


def _specs(types: Any, shapes: Any) -> Any:
    """A shape may be a list, so only `types` says how they nest."""
    if isinstance(types, dict):
        return {key: _specs(each, shapes and shapes[key]) for key, each in types.items()}
    if isinstance(types, tuple):
        return tuple(map(_specs, types, shapes or [None] * len(types)))
    return tf.TensorSpec(shapes, types)


class Iterator(_iterator.Iterator):
    """Each run of the tensors that `get_next` gives takes one element."""

    initializer: Operation

    @classmethod
    def from_structure(cls, output_types: Any, output_shapes: Any = None, shared_name: str | None = None) -> "Iterator":
        """An iterator that `make_initializer` can start on any dataset of such tensors."""
        return cls._named(_specs(output_types, output_shapes), shared_name)

    @classmethod
    def _named(cls, element_spec: Any, shared_name: str | None) -> "Iterator":
        return cls(
            ops.IteratorV2(shared_name=shared_name or "", container="", **_structure.signature(element_spec)),
            element_spec,
        )

    def make_initializer(self, dataset: Any, name: str | None = None) -> Operation:
        """An operation that puts the iterator at the start of a dataset."""
        return ops.MakeIterator(dataset._variant_tensor, self._iterator_resource, name)


def make_initializable_iterator(dataset: Any, shared_name: str | None = None) -> Iterator:
    """An iterator that starts, or starts again, when a session runs its `initializer`."""
    if tf.executing_eagerly():
        raise RuntimeError("make_initializable_iterator() is not supported in eager mode. Iterate over the dataset.")
    iterator = Iterator._named(dataset.element_spec, shared_name)
    iterator.initializer = iterator.make_initializer(dataset)
    return iterator


def make_one_shot_iterator(dataset: Any) -> Iterator:
    """An iterator that starts itself the first time that a run needs it."""
    specs = dataset.element_spec
    return Iterator(ops._OneShotIterator(dataset._variant_tensor, **_structure.signature(specs)), specs)


def get_output_types(dataset_or_iterator: Any) -> Any:
    """The dtypes of an element's parts."""
    return tf.nest.map_structure(lambda spec: spec.dtype, dataset_or_iterator.element_spec)


def get_output_shapes(dataset_or_iterator: Any) -> Any:
    """The shapes of an element's parts."""
    return tf.nest.map_structure(lambda spec: spec.shape, dataset_or_iterator.element_spec)


# There is one class of dataset, which has TensorFlow 1's methods once a program has asked for those.
for _name, _member in {
    "make_initializable_iterator": make_initializable_iterator,
    "make_one_shot_iterator": make_one_shot_iterator,
    "output_types": property(get_output_types),
    "output_shapes": property(get_output_shapes),
}.items():
    setattr(tf.data.Dataset, _name, _member)

__getattr__ = namespace("data")
