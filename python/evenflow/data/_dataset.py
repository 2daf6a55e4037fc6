"""tf.data.Dataset. Whatever takes more than one op is in the modules beside this one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import evenflow as tf
from evenflow import _core, nest
from evenflow._core import Tensor, convert_to_tensor, executing_eagerly, ops
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow._trackable import Trackable
from evenflow.data import _batching, _generators, _sampling, _structure
from evenflow.data._functions import ElementFunction, Fold, dataset_function, predicate
from evenflow.data._handles import Handle, HandleSpec, common_spec
from evenflow.data._iterator import Iterator, NumpyIterator
from evenflow.data._options import Options

AUTOTUNE = -1
INFINITE_CARDINALITY = -1
UNKNOWN_CARDINALITY = -2

Function = Callable[..., Any]
Name = str | None


def _operand(value: Any, declared: tuple[str, Any, bool]) -> Any:
    _, dtype, is_list = declared
    return (
        value if is_list else value._variant_tensor if isinstance(value, Dataset) else convert_to_tensor(value, dtype)
    )


class Dataset(Handle, Trackable):
    """A sequence of elements, each a nest of tensors, that are made as they are asked for.

    >>> [batch.tolist() for batch in Dataset.range(5).map(lambda x: x * x).batch(3).as_numpy_iterator()]
    [[0, 1, 4], [9, 16]]
    """

    _iterates_in_graph = True
    _options = Options()
    _element_spec: Any

    def __init__(self, variant_tensor: Tensor) -> None:
        """For subclasses, which also define `element_spec`."""
        self._variant_tensor = variant_tensor

    @property
    def element_spec(self) -> Any:
        """A spec for each leaf of an element, nested as the element is."""
        return self._element_spec

    @staticmethod
    def _made(op: Any, specs: Any, *inputs: Any, **attrs: Any) -> Dataset:
        """The dataset of elements like `specs` that `op` makes. Among its inputs, datasets stand for their handles."""
        operands = map(_operand, inputs, _core.describe_op(op.__name__)["inputs"])
        dataset = DatasetSpec(specs)._wrap(op(*operands, **_structure.signature(specs), **attrs))
        return dataset._inheriting(*(each for each in inputs if isinstance(each, Dataset)))

    def _inheriting(self, *sources: Dataset) -> Dataset:
        for source in sources:
            if source._options is not Dataset._options:
                self._options = self._options.merge(source._options)
        return self

    def _then(self, op: Any, *inputs: Any, **attrs: Any) -> Dataset:
        """A transformation that keeps the kind of element."""
        return self._made(op, self.element_spec, self, *inputs, **attrs)

    def _components(self) -> Tensor:
        return self._variant_tensor

    def _spec(self) -> DatasetSpec:
        return DatasetSpec(self.element_spec, self.shape)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} element_spec={self.element_spec}>"

    # Sources.

    @staticmethod
    def from_tensors(tensors: Any, name: Name = None) -> Dataset:
        """A dataset whose one element is `tensors`."""
        element = _structure.normalized(tensors)
        specs = _structure.spec_of(element)
        shapes = _structure.signature(specs)["output_shapes"]
        return DatasetSpec(specs)._wrap(ops.TensorDataset(_structure.encoded(specs, element), shapes))

    @staticmethod
    def from_tensor_slices(tensors: Any, name: Name = None) -> Dataset:
        """An element for each position along the first axis, which all of `tensors` share."""
        whole = _structure.normalized(tensors)
        if not nest.flatten(whole):
            raise ValueError("from_tensor_slices needs a tensor at least.")
        specs = _structure.spec_of(whole)
        rows = _structure.unbatched(specs)
        flat = _structure.encoded(specs, whole, by_row=True)
        return DatasetSpec(rows)._wrap(ops.TensorSliceDataset(flat, _structure.signature(rows)["output_shapes"]))

    @staticmethod
    def from_generator(
        generator: Function,
        output_types: Any = None,
        output_shapes: Any = None,
        args: Sequence[Any] | None = None,
        output_signature: Any = None,
        name: Name = None,
    ) -> Dataset:
        """What `generator(*args)` yields, which must match `output_signature`. Each pass calls it anew."""
        specs = _generators.signature_from(output_types, output_shapes, output_signature)
        return _generators.generated(generator, specs, args or ())

    @staticmethod
    def range(*args: Any, output_type: Any = tf.int64, name: Name = None) -> Dataset:
        """The numbers that Python's `range(*args)` gives."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"Dataset.range takes 1 to 3 arguments, but got {len(args)}.")
        bounds = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
        return Dataset._made(ops.RangeDataset, TensorSpec([], output_type), *bounds)

    @staticmethod
    def counter(start: Any = 0, step: Any = 1, dtype: Any = tf.int64, name: Name = None) -> Dataset:
        """Counts from `start` without end."""
        start, step = convert_to_tensor(start, dtype), convert_to_tensor(step, dtype)
        return Dataset.from_tensors(0).repeat().scan(start, lambda count, _: (count + step, count))

    @staticmethod
    def random(seed: Any = None, rerandomize_each_iteration: bool | None = None, name: Name = None) -> Dataset:
        """Random int64 numbers below 2**32, without end."""
        inputs = *_sampling.seeds(seed), ops.DummySeedGenerator()
        varies = bool(rerandomize_each_iteration)
        return Dataset._made(ops.RandomDatasetV2, TensorSpec([], tf.int64), *inputs, rerandomize_each_iteration=varies)

    @staticmethod
    def list_files(file_pattern: Any, shuffle: bool | None = None, seed: Any = None, name: Name = None) -> Dataset:
        """The names of the files that match one or more globs: shuffled, unless `shuffle` is False."""
        patterns = convert_to_tensor(_structure.paths(file_pattern), tf.string)
        names = ops.MatchingFiles(patterns)
        count = ops.Size(names, tf.int64)
        tf.Assert(count > 0, ["No files matched pattern:", patterns])
        dataset = Dataset.from_tensor_slices(names)
        return dataset.shuffle(count, seed) if shuffle or shuffle is None else dataset

    # Several datasets as one.

    @staticmethod
    def zip(*args: Any, datasets: Any = None, name: Name = None) -> Dataset:
        """An element of each dataset at a time, nested as the datasets are, until one of them ends."""
        if bool(args) == (datasets is not None):
            raise TypeError("Dataset.zip takes datasets either by position or as `datasets`.")
        datasets = datasets if not args else args[0] if len(args) == 1 else args
        parts = nest.flatten(datasets)
        if isinstance(datasets, list) or not all(isinstance(part, Dataset) for part in parts):
            raise TypeError(f"Dataset.zip takes datasets in tuples and dicts, but got {datasets!r}.")
        specs = nest.map_structure(lambda part: part.element_spec, datasets)
        return Dataset._made(ops.ZipDataset, specs, [part._variant_tensor for part in parts])._inheriting(*parts)

    def concatenate(self, dataset: Dataset, name: Name = None) -> Dataset:
        """These elements, and then those of `dataset`."""
        return self._made(ops.ConcatenateDataset, common_spec(self.element_spec, dataset.element_spec), self, dataset)

    @staticmethod
    def choose_from_datasets(
        datasets: Sequence[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = True
    ) -> Dataset:
        """The next element of `datasets[i]`, for each `i` in `choice_dataset`."""
        return _sampling.chosen(datasets, choice_dataset, stop_on_empty_dataset)

    @staticmethod
    def sample_from_datasets(
        datasets: Sequence[Dataset],
        weights: Any = None,
        seed: Any = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: bool | None = None,
    ) -> Dataset:
        """Takes each element from one of `datasets` at random. `weights` may be a dataset, with a vector per draw."""
        return _sampling.sampled(datasets, weights, seed, stop_on_empty_dataset, rerandomize_each_iteration)

    # Functions of elements.

    def map(
        self,
        map_func: Function,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: Name = None,
    ) -> Dataset:
        """`map_func` of each element, in order. With `num_parallel_calls`, slow calls overlap."""
        if synchronous and num_parallel_calls is not None:
            raise ValueError("`synchronous` is not supported with `num_parallel_calls`.")
        f = ElementFunction(map_func, self.element_spec)
        op, calls = (
            (ops.MapDataset, ()) if num_parallel_calls is None else (ops.ParallelMapDatasetV2, (num_parallel_calls,))
        )
        return self._made(op, f.output_spec, self, f.captures, *calls, f=f, preserve_cardinality=True)

    def filter(self, predicate: Function, name: Name = None) -> Dataset:
        """The elements for which `predicate` holds."""
        return self._tested(ops.FilterDataset, predicate)

    def take_while(self, predicate: Function, name: Name = None) -> Dataset:
        """The elements before the first for which `predicate` fails."""
        return self._tested(ops.TakeWhileDataset, predicate)

    def _tested(self, op: Any, test: Function) -> Dataset:
        f = predicate(test, self.element_spec)
        return self._then(op, f.captures, predicate=f)

    def flat_map(self, map_func: Function, name: Name = None) -> Dataset:
        """The elements of each dataset that `map_func` makes of an element, one dataset after another."""
        f = dataset_function(map_func, self.element_spec)
        return self._made(ops.FlatMapDataset, f.output_spec.element_spec, self, f.captures, f=f)

    def interleave(
        self,
        map_func: Function,
        cycle_length: Any = None,
        block_length: Any = None,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: Name = None,
    ) -> Dataset:
        """As `flat_map`, but takes `block_length` elements in turn from each of `cycle_length` open datasets."""
        f = dataset_function(map_func, self.element_spec)
        op, sizes = ops.InterleaveDataset, [AUTOTUNE if cycle_length is None else cycle_length]
        sizes.append(1 if block_length is None else block_length)
        if num_parallel_calls is not None:
            op, sizes = ops.ParallelInterleaveDatasetV4, [*sizes, AUTOTUNE, AUTOTUNE, num_parallel_calls]
        return self._made(op, f.output_spec.element_spec, self, f.captures, *sizes, f=f)

    def scan(self, initial_state: Any, scan_func: Function, name: Name = None) -> Dataset:
        """A map with a memory: `scan_func(state, element)` gives the next state and the element to pass on."""
        f = Fold(scan_func, initial_state, self.element_spec, emits=True)
        return self._made(ops.ScanDataset, f.output_spec, self, f.initial, f.captures, f=f, preserve_cardinality=True)

    def group_by_window(
        self,
        key_func: Function,
        reduce_func: Function,
        window_size: Any = None,
        window_size_func: Function | None = None,
        name: Name = None,
    ) -> Dataset:
        """Gathers elements that have one int64 key into windows, and chains the datasets `reduce_func(key, window)`."""
        return _batching.grouped(self, key_func, reduce_func, window_size, window_size_func)

    def rejection_resample(
        self, class_func: Function, target_dist: Any, initial_dist: Any = None, seed: Any = None, name: Name = None
    ) -> Dataset:
        """Pairs of a class and an element, with elements dropped at random so that classes follow `target_dist`."""
        return _sampling.resampled(self, class_func, target_dist, initial_dist, seed)

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`, for use in a chain of calls."""
        dataset = transformation_func(self)
        if not isinstance(dataset, Dataset):
            raise TypeError(f"`transformation_func` must return a `tf.data.Dataset` object, but returns {dataset!r}.")
        return dataset

    # Batches and windows.

    def batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: Name = None,
    ) -> Dataset:
        """Stacks each run of `batch_size` elements. The last batch is shorter, or with `drop_remainder`, left out."""
        specs = _structure.batched(self.element_spec, _batching.static_size(batch_size, drop_remainder))
        if num_parallel_calls is None:
            return self._made(ops.BatchDatasetV2, specs, self, batch_size, drop_remainder)
        return self._made(ops.ParallelBatchDataset, specs, self, batch_size, num_parallel_calls, drop_remainder)

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: Any = False,
        name: Name = None,
    ) -> Dataset:
        """As `batch`, but pads each axis: to its size in `padded_shapes`, or else to the longest in the batch."""
        return _batching.padded(self, batch_size, padded_shapes, padding_values, drop_remainder)

    def ragged_batch(
        self, batch_size: Any, drop_remainder: Any = False, row_splits_dtype: Any = tf.int64, name: Name = None
    ) -> Dataset:
        """As `batch`, but tensors whose shapes vary are stacked into ragged ones."""
        return _batching.as_ragged(self, row_splits_dtype).batch(batch_size, drop_remainder)

    def sparse_batch(self, batch_size: Any, row_shape: Any, name: Name = None) -> Dataset:
        """Stacks dense tensors of any shapes within `row_shape` into sparse ones."""
        return _batching.as_sparse(self, row_shape).batch(batch_size)

    def bucket_by_sequence_length(
        self,
        element_length_func: Function,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: Name = None,
    ) -> Dataset:
        """Padded batches of elements whose lengths lie between the same two boundaries."""
        buckets = _batching.Buckets(bucket_boundaries, bucket_batch_sizes, pad_to_bucket_boundary)
        return buckets.batched(self, element_length_func, padded_shapes, padding_values, no_padding, drop_remainder)

    def unbatch(self, name: Name = None) -> Dataset:
        """The rows of each element."""
        return self._made(ops.UnbatchDataset, _structure.unbatched(self.element_spec), _batching.in_rows(self))

    def rebatch(self, batch_size: Any, drop_remainder: Any = False, name: Name = None) -> Dataset:
        """Cuts and joins batches to have `batch_size` rows, or each of a list of sizes in rotation."""
        return _batching.rebatched(self, batch_size, drop_remainder)

    def window(
        self, size: Any, shift: Any = None, stride: Any = 1, drop_remainder: Any = False, name: Name = None
    ) -> Dataset:
        """For each leaf, a dataset of `size` of its values, `stride` apart. Windows start every `shift` elements."""
        specs = nest.map_structure(DatasetSpec, self.element_spec)
        return self._made(
            ops.WindowDataset, specs, self, size, size if shift is None else shift, stride, drop_remainder
        )

    # Which elements, and in what order.

    def shuffle(
        self, buffer_size: Any, seed: Any = None, reshuffle_each_iteration: bool | None = True, name: Name = None
    ) -> Dataset:
        """Draws each element at random from a buffer that holds the next `buffer_size`."""
        inputs = buffer_size, *_sampling.seeds(seed), ops.DummySeedGenerator()
        return self._then(ops.ShuffleDatasetV3, *inputs, reshuffle_each_iteration=reshuffle_each_iteration)

    def repeat(self, count: Any = None, name: Name = None) -> Dataset:
        """`count` passes over these elements, or with None or -1, passes without end."""
        return self._then(ops.RepeatDataset, -1 if count is None else count)

    def take(self, count: Any, name: Name = None) -> Dataset:
        """The first `count` elements, or with -1, all."""
        return self._then(ops.TakeDataset, count)

    def skip(self, count: Any, name: Name = None) -> Dataset:
        """All but the first `count` elements, or with -1, none."""
        return self._then(ops.SkipDataset, count)

    def shard(self, num_shards: Any, index: Any, name: Name = None) -> Dataset:
        """The elements whose position is `index`, modulo `num_shards`."""
        return self._then(ops.ShardDataset, num_shards, index)

    def enumerate(self, start: Any = 0, name: Name = None) -> Dataset:
        """Pairs of a count from `start` and an element."""
        return Dataset.zip(Dataset.range(start, tf.int64.max), self)

    def unique(self, name: Name = None) -> Dataset:
        """The first of each set of equal elements, which are integers or strings."""
        if getattr(self.element_spec, "dtype", None) not in (tf.int32, tf.int64, tf.string):
            raise TypeError(f"unique() needs one int32, int64 or string tensor, not {self.element_spec}.")
        return self._then(ops.UniqueDataset)

    def ignore_errors(self, log_warning: bool = False, name: Name = None) -> Dataset:
        """Leaves out the elements that fail."""
        return self._then(ops.IgnoreErrorsDataset, log_warning=log_warning)

    # How elements are made.

    def prefetch(self, buffer_size: Any, name: Name = None) -> Dataset:
        """Makes up to `buffer_size` elements ahead, on another thread if they are slow to make."""
        return self._then(ops.PrefetchDataset, AUTOTUNE if buffer_size is None else buffer_size)

    def cache(self, filename: Any = "", name: Name = None) -> Dataset:
        """Keeps the elements of the first complete pass for later ones: in memory, or in a file."""
        return self._then(ops.CacheDatasetV2, _structure.paths(filename), ops.DummyMemoryCache())

    def options(self) -> Options:
        """A copy of the options of this dataset and of those that it reads."""
        return Options().merge(self._options)

    def with_options(self, options: Options, name: Name = None) -> Dataset:
        """The same elements, with `options` overriding any earlier ones."""
        dataset = self._spec()._wrap(self._variant_tensor)
        dataset._options = self._options.merge(options)
        return dataset

    def save(
        self, path: Any, compression: str | None = None, shard_func: Function | None = None, checkpoint_args: Any = None
    ) -> None:
        """Writes the elements to a folder, for `load`. `shard_func` gives the number of each element's file."""
        from evenflow.data import _saving

        _saving.save(self, path, compression, shard_func, checkpoint_args)

    @staticmethod
    def load(
        path: Any,
        element_spec: Any = None,
        compression: str | None = None,
        reader_func: Function | None = None,
        wait: bool = False,
    ) -> Dataset:
        """The elements that `save` wrote. `reader_func` makes one dataset of a dataset of the shards."""
        from evenflow.data import _saving

        return _saving.load(path, element_spec, compression, reader_func, wait)

    # Consuming.

    def __iter__(self) -> Iterator:
        return Iterator._over(self)

    def as_numpy_iterator(self) -> NumpyIterator:
        """An iterator that gives NumPy arrays in place of tensors."""
        if not executing_eagerly():
            raise RuntimeError("`tf.data.Dataset.as_numpy_iterator()` is only supported in eager mode.")
        if any(isinstance(spec, HandleSpec) for spec in nest.flatten(self.element_spec)):
            raise TypeError(f"as_numpy_iterator() cannot convert datasets, but the elements are {self.element_spec}.")
        return NumpyIterator(self)

    def reduce(self, initial_state: Any, reduce_func: Function, name: Name = None) -> Any:
        """The state after `state = reduce_func(state, element)` for each element."""
        f = Fold(reduce_func, initial_state, self.element_spec, emits=False)
        attrs = _structure.signature(tuple(f.state_specs))
        return f.packed(ops.ReduceDataset(self._variant_tensor, f.initial, f.captures, f=f, **attrs))

    def get_single_element(self, name: Name = None) -> Any:
        """The element of a dataset that has exactly one."""
        flat = ops.DatasetToSingleElement(self._variant_tensor, **_structure.signature(self.element_spec))
        return _structure.decoder(self.element_spec)(flat)

    def cardinality(self) -> Tensor:
        """The number of elements, or INFINITE_CARDINALITY or UNKNOWN_CARDINALITY. No element is made to find out."""
        return ops.DatasetCardinality(self._variant_tensor)

    def __len__(self) -> int:
        if not executing_eagerly():
            raise TypeError("`tf.data.Dataset` only supports `len` in eager mode. Use `cardinality()` instead.")
        count = int(self.cardinality())
        if count < 0:
            raise TypeError(
                "The dataset is infinite." if count == INFINITE_CARDINALITY else "The dataset length is unknown."
            )
        return count

    def __bool__(self) -> bool:
        return True


class DatasetSpec(HandleSpec):
    """Describes datasets by the spec of their elements."""

    value_type = Dataset

    def __init__(self, element_spec: Any, dataset_shape: Any = ()) -> None:
        self.element_spec, self.shape = element_spec, TensorShape(dataset_shape)

    def _with_elements(self, element_spec: Any) -> DatasetSpec:
        return DatasetSpec(element_spec, self.shape)

    def _with_shape(self, shape: Any) -> DatasetSpec:
        return DatasetSpec(self.element_spec, shape)

    def _arguments(self) -> tuple[Any, ...]:
        return self.element_spec, self.shape

    def _wrap(self, handle: Tensor) -> Dataset:
        dataset = Dataset(handle)
        dataset._element_spec, dataset.shape = self.element_spec, self.shape
        return dataset
