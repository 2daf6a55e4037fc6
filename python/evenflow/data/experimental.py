"""The less settled parts of tf.data, and the older spellings of what are now methods of Dataset."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, ops
from evenflow._namespace import fallback
from evenflow.data import _structure
from evenflow.data._dataset import AUTOTUNE as AUTOTUNE
from evenflow.data._dataset import INFINITE_CARDINALITY as INFINITE_CARDINALITY
from evenflow.data._dataset import UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY
from evenflow.data._dataset import Dataset, DatasetSpec
from evenflow.data._handles import common_spec
from evenflow.data._iterator import Iterator
from evenflow.data._optional import Optional as Optional
from evenflow.data._options import AutoShardPolicy as AutoShardPolicy
from evenflow.data._options import AutotuneAlgorithm as AutotuneAlgorithm
from evenflow.data._options import AutotuneOptions as AutotuneOptions
from evenflow.data._options import DistributeOptions as DistributeOptions
from evenflow.data._options import ExternalStatePolicy as ExternalStatePolicy
from evenflow.data._options import OptimizationOptions as OptimizationOptions
from evenflow.data._options import ThreadingOptions as ThreadingOptions
from evenflow.data._tabular import CsvDataset as CsvDataset
from evenflow.data._tabular import make_batched_features_dataset as make_batched_features_dataset
from evenflow.data._tabular import make_csv_dataset as make_csv_dataset
from evenflow.data._tabular import parse_example_dataset as parse_example_dataset

Transformation = Callable[[Dataset], Dataset]


def _applying(method: Callable[..., Dataset]) -> Callable[..., Transformation]:
    def transformation(*args: Any, **kwargs: Any) -> Transformation:
        return lambda dataset: method(dataset, *args, **kwargs)

    transformation.__doc__ = f"`Dataset.{method.__name__}`, as an argument for `Dataset.apply`."
    return transformation


bucket_by_sequence_length = _applying(Dataset.bucket_by_sequence_length)
dense_to_ragged_batch = _applying(Dataset.ragged_batch)
dense_to_sparse_batch = _applying(Dataset.sparse_batch)
enumerate_dataset = _applying(Dataset.enumerate)
group_by_window = _applying(Dataset.group_by_window)
ignore_errors = _applying(Dataset.ignore_errors)
rejection_resample = _applying(Dataset.rejection_resample)
scan = _applying(Dataset.scan)
take_while = _applying(Dataset.take_while)
unbatch = _applying(Dataset.unbatch)
unique = _applying(Dataset.unique)

Counter = Dataset.counter
load = Dataset.load
save = Dataset.save
RandomDataset = Dataset.random
sample_from_datasets = Dataset.sample_from_datasets


def choose_from_datasets(datasets: Any, choice_dataset: Dataset, stop_on_empty_dataset: bool = False) -> Dataset:
    """`Dataset.choose_from_datasets`, but by default it goes on when one of the datasets has ended."""
    return Dataset.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def cardinality(dataset: Dataset) -> Tensor:
    """`dataset.cardinality()`."""
    return dataset.cardinality()


def assert_cardinality(expected_cardinality: Any) -> Transformation:
    """States how many elements a dataset has. A pass that finds otherwise fails."""
    return lambda dataset: dataset._then(ops.AssertCardinalityDataset, expected_cardinality)


def get_single_element(dataset: Dataset) -> Any:
    """`dataset.get_single_element()`."""
    return dataset.get_single_element()


def get_next_as_optional(iterator: Iterator) -> Optional:
    """`iterator.get_next_as_optional()`."""
    return iterator.get_next_as_optional()


def get_structure(dataset_or_iterator: Dataset | Iterator) -> Any:
    """Its `element_spec`."""
    return dataset_or_iterator.element_spec


def to_variant(dataset: Dataset) -> Tensor:
    """The dataset's handle."""
    return dataset._variant_tensor


def from_variant(variant: Tensor, structure: Any) -> Dataset:
    """The dataset behind a handle, whose elements have the specs `structure`."""
    return DatasetSpec(structure)._wrap(variant)


def from_list(elements: list[Any], name: str | None = None) -> Dataset:
    """A dataset of these elements, which may differ in shape."""
    if not isinstance(elements, list) or not elements:
        raise ValueError(f"`elements` must be a list that is not empty, but is {elements!r}.")
    elements = [_structure.normalized(element) for element in elements]
    specs = functools.reduce(common_spec, map(_structure.spec_of, elements))
    flat = [tensor for element in elements for tensor in _structure.encoded(specs, element)]
    return DatasetSpec(specs)._wrap(ops._ListedDataset(len(flat) // len(elements), flat))


def pad_to_cardinality(cardinality: Any, mask_key: str = "valid") -> Transformation:
    """Adds dicts of zeros until there are `cardinality`. Each dict gains `mask_key`, which is False in those."""

    def pad(dataset: Dataset) -> Dataset:
        specs = dataset.element_spec
        if not isinstance(specs, Mapping) or not all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(specs)):
            raise ValueError(f"pad_to_cardinality needs dicts of tensors whose shapes are known, not {specs}.")
        zeros = tf.nest.map_structure(lambda spec: tf.zeros(spec.shape, spec.dtype), specs)
        padding = Dataset.from_tensors({**zeros, mask_key: False}).repeat()
        whole = dataset.map(lambda element: {**element, mask_key: True}).concatenate(padding)

        def is_wanted(index: Tensor, element: Any) -> Tensor:
            tf.Assert((index < cardinality) | ~element[mask_key], ["The dataset has more elements than", cardinality])
            return index < cardinality

        padded = whole.enumerate().take_while(is_wanted).map(lambda _, element: element)
        return padded.apply(assert_cardinality(cardinality))

    return pad


class TFRecordWriter:
    """Writes a dataset of strings to a TFRecord file."""

    def __init__(self, filename: Any, compression_type: str | None = None) -> None:
        self._filename, self._compression = filename, compression_type

    def write(self, dataset: Dataset) -> None:
        """Writes the file, with a record for each element."""
        if not isinstance(dataset, Dataset) or not _structure.is_scalar(dataset.element_spec, tf.string):
            raise TypeError(f"`dataset` must be a dataset of scalar strings, but is {dataset!r}.")
        with tf.io.TFRecordWriter(self._filename, self._compression) as writer:
            for record in dataset.as_numpy_iterator():
                writer.write(record)


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> Transformation:
    """`shuffle` and then `repeat`."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    """A parallel `map` and then `batch`."""
    if num_parallel_batches is not None and num_parallel_calls is not None:
        raise ValueError("`num_parallel_batches` and `num_parallel_calls` are mutually exclusive.")
    calls = AUTOTUNE if num_parallel_calls is None else num_parallel_calls
    return lambda dataset: dataset.map(map_func, calls).batch(batch_size, drop_remainder)


def parallel_interleave(
    map_func: Callable[..., Any],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: bool = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> Transformation:
    """An `interleave` that reads all of its cycle at once."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length, cycle_length)


def prefetch_to_device(device: str, buffer_size: Any = None) -> Transformation:
    """`prefetch`, since there is one device."""
    return lambda dataset: dataset.prefetch(buffer_size)


def copy_to_device(target_device: str, source_device: str = "/cpu:0") -> Transformation:
    """Changes nothing, since there is one device."""
    return lambda dataset: dataset


__getattr__ = fallback(__name__)
