"""Iterators for a Session. Datasets are those of tf.data."""

from typing import Any

from evenflow import nest
from evenflow._core import executing_eagerly, ops
from evenflow.compat.v1._spellings import namespace
from evenflow.data import _structure
from evenflow.data._dataset import Dataset
from evenflow.data._iterator import Iterator


def make_one_shot_iterator(dataset: Dataset) -> Iterator:
    """An iterator that starts itself the first time that a run needs it."""
    specs = dataset.element_spec
    return Iterator(ops._OneShotIterator(dataset._variant_tensor, **_structure.signature(specs)), specs)


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Any:
    """An iterator that starts anew each time that its `initializer` is run."""
    if executing_eagerly():
        raise RuntimeError("`make_initializable_iterator` is not supported in eager mode. Use `iter(dataset)`.")
    specs = dataset.element_spec
    iterator: Any = Iterator(
        ops.IteratorV2(shared_name=shared_name or "", container="", **_structure.signature(specs)), specs
    )
    iterator.initializer = ops.MakeIterator(dataset._variant_tensor, iterator._iterator_resource)
    return iterator


def get_output_types(dataset_or_iterator: Dataset | Iterator) -> Any:
    """The dtype of each leaf of an element."""
    return nest.map_structure(lambda spec: spec.dtype, dataset_or_iterator.element_spec)


def get_output_shapes(dataset_or_iterator: Dataset | Iterator) -> Any:
    """The shape of each leaf of an element."""
    return nest.map_structure(lambda spec: spec.shape, dataset_or_iterator.element_spec)


__getattr__ = namespace("data")
