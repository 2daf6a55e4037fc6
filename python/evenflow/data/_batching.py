"""Batches of elements whose shapes differ, and the cutting of batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import evenflow as tf
from evenflow import nest
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow.data import _structure
from evenflow.data._functions import ElementFunction, Traced, dataset_function, spread

if TYPE_CHECKING:
    from evenflow.data._dataset import Dataset


def static_size(batch_size: Any, drop_remainder: Any) -> int | None:
    """The size of every batch, if that is known now."""
    size = tf.get_static_value(batch_size) if tf.get_static_value(drop_remainder) else None
    return None if size is None or size < 0 else int(size)


def _recoded(dataset: Dataset, specs: Any, encode: Callable[[Any], list[Tensor]]) -> Dataset:
    """A dataset with `specs`, whose tensors are what `encode` makes of each element."""
    own = dataset.element_spec
    f = Traced("encode", lambda *flat: encode(_structure.decoder(own)(flat)), _structure.flat_specs(own))
    return dataset._made(ops.MapDataset, specs, dataset, f.captures, f=f, preserve_cardinality=True)


def in_rows(dataset: Dataset) -> Dataset:
    """The same elements, with sparse and ragged tensors packed row by row."""
    specs = dataset.element_spec
    if all(isinstance(spec, TensorSpec) for spec in nest.flatten(specs)):
        return dataset
    return _recoded(dataset, specs, lambda element: _structure.encoded(specs, element, by_row=True))


def rebatched(dataset: Dataset, batch_size: Any, drop_remainder: Any) -> Dataset:
    specs, sizes = dataset.element_spec, tf.get_static_value(batch_size)
    rows = _structure.unbatched(specs)
    size = None
    if sizes is not None and len(distinct := np.unique(sizes)) == 1 and distinct[0] > 0:
        given = {spec.shape[0] for spec in _structure.flat_specs(specs)} - {None}
        if tf.get_static_value(drop_remainder) or (given and given.pop() % distinct[0] == 0):
            size = int(distinct[0])
    specs = _structure.batched(rows, size)
    return dataset._made(ops.RebatchDatasetV2, specs, in_rows(dataset), batch_size, drop_remainder)


def as_ragged(dataset: Dataset, splits_dtype: Any) -> Dataset:
    """The same elements, with each tensor ragged along the axes whose sizes vary, as it will be once batched."""

    def ragged_spec(spec: Any) -> Any:
        if not isinstance(spec, TensorSpec) or spec.shape.rank is None or spec.shape.is_fully_defined():
            return spec
        rank = max(axis for axis, size in enumerate(spec.shape) if size is None)
        return tf.RaggedTensorSpec(spec.shape, spec.dtype, rank, splits_dtype)

    def ragged(leaf: Any, spec: Any) -> Any:
        if not isinstance(leaf, Tensor) or not getattr(spec, "ragged_rank", 0):
            return leaf
        return tf.RaggedTensor.from_tensor(leaf, ragged_rank=spec.ragged_rank, row_splits_dtype=splits_dtype)

    specs = nest.map_structure(ragged_spec, dataset.element_spec)
    return _recoded(
        dataset, specs, lambda element: _structure.encoded(specs, nest.map_structure(ragged, element, specs))
    )


def as_sparse(dataset: Dataset, row_shape: Any) -> Dataset:
    """Each tensor as a sparse one that has all of its entries, and the sizes that `row_shape` fixes."""
    if not isinstance(dataset.element_spec, TensorSpec):
        raise TypeError(f"sparse_batch() needs elements that are one dense tensor, not {dataset.element_spec}.")
    shape, sizes = _shape_and_sizes(row_shape)
    spec = tf.SparseTensorSpec(shape, dataset.element_spec.dtype)

    def encode(dense: Tensor) -> list[Tensor]:
        own = tf.ensure_shape(ops.Shape(dense, tf.int64), sizes.shape)
        wanted = tf.where(sizes < 0, own, sizes)
        tf.Assert(tf.reduce_all(own <= wanted), ["An element of shape", own, "is larger than the row shape", sizes])
        return _structure.encoded(
            spec, tf.SparseTensor(tf.where(ops.Fill(own, True)), ops.Reshape(dense, [-1]), wanted)
        )

    return _recoded(dataset, spec, encode)


def _shape_and_sizes(shape: Any) -> tuple[TensorShape, Any]:
    """What is known of a shape, and its sizes as a vector, with -1 for those that are left open."""
    if not isinstance(shape, Tensor):
        given = shape.as_list() if isinstance(shape, TensorShape) else np.atleast_1d(np.array(shape, object)).tolist()
        shape = convert_to_tensor([-1 if size is None else size for size in given], tf.int64)
    if shape.dtype is not tf.int64:
        raise TypeError(f"A padded shape must be an int64 tensor, but is {shape.dtype.name}.")
    shape.shape.assert_has_rank(1)
    known = tf.get_static_value(shape)
    if known is None:
        return TensorShape(None if shape.shape[0] is None else [None] * shape.shape[0]), shape
    return TensorShape([None if size == -1 else size for size in known.tolist()]), shape


def _padding_value(spec: TensorSpec, given: Any) -> Tensor:
    if given is None:
        return tf.zeros([], spec.dtype)
    value = convert_to_tensor(given)
    if not value.shape.is_compatible_with([]):
        raise ValueError(f"A padding value must be a scalar, but has shape {value.shape}.")
    if value.dtype is not spec.dtype:
        raise TypeError(f"A padding value is {value.dtype.name}, but its component is {spec.dtype.name}.")
    return value


def _shapes_for(specs: Any, padded_shapes: Any) -> list[Any]:
    if padded_shapes is not None:
        return _structure.leaves_up_to(specs, padded_shapes)
    shapes = [spec.shape for spec in nest.flatten(specs)]
    if any(shape.rank is None for shape in shapes):
        raise ValueError(f"padded_shapes must be given, since a component has an unknown rank: {specs}.")
    return shapes


def padded(dataset: Dataset, batch_size: Any, padded_shapes: Any, padding_values: Any, drop_remainder: Any) -> Dataset:
    specs = dataset.element_spec
    leaves = nest.flatten(specs)
    if not all(isinstance(spec, TensorSpec) for spec in leaves):
        raise TypeError(f"padded_batch() needs dense tensors, but the elements are {specs}.")
    shapes, sizes = zip(*map(_shape_and_sizes, _shapes_for(specs, padded_shapes)), strict=True)
    for spec, shape in zip(leaves, shapes, strict=True):
        ranked = spec.shape.rank is not None and shape.rank is not None
        if ranked and (
            len(shape) != len(spec.shape)
            or any(None not in (a, b) and a < b for a, b in zip(shape, spec.shape, strict=True))
        ):
            raise ValueError(f"The padded shape {shape} is not compatible with a component of shape {spec.shape}.")
    given = (
        _structure.leaves_up_to(specs, padding_values)
        if _structure.is_nest(padding_values)
        else [padding_values] * len(leaves)
    )
    values = list(map(_padding_value, leaves, given))
    rows = [TensorSpec(shape, spec.dtype) for spec, shape in zip(leaves, shapes, strict=True)]
    specs = _structure.batched(nest.pack_sequence_as(specs, rows), static_size(batch_size, drop_remainder))
    inputs = dataset._variant_tensor, batch_size, sizes, values, drop_remainder
    handle = ops.PaddedBatchDatasetV2(*inputs, _structure.signature(specs)["output_shapes"])
    return tf.data.DatasetSpec(specs)._wrap(handle)._inheriting(dataset)


def grouped(
    dataset: Dataset,
    key_func: Callable[..., Any],
    reduce_func: Callable[..., Any],
    window_size: Any,
    window_size_func: Callable[..., Any] | None,
) -> Dataset:
    if (window_size is None) == (window_size_func is None):
        raise ValueError("Either the `window_size` argument or the `window_size_func` argument must be specified.")

    def number_from(function: Callable[..., Any], specs: Any) -> ElementFunction:
        traced = ElementFunction(function, specs, lambda result: convert_to_tensor(result, tf.int64))
        if not _structure.is_scalar(traced.output_spec, tf.int64):
            raise ValueError(f"A key or a window size must be a `tf.int64` scalar, but is {traced.output_spec}.")
        return traced

    key_spec = TensorSpec([], tf.int64)
    key = number_from(key_func, dataset.element_spec)
    reduce = dataset_function(reduce_func, (key_spec, tf.data.DatasetSpec(dataset.element_spec)))
    size = number_from(window_size_func or (lambda _: window_size), key_spec)
    inputs = dataset, key.captures, reduce.captures, size.captures
    functions = {"key_func": key, "reduce_func": reduce, "window_size_func": size}
    return dataset._made(ops.GroupByWindowDataset, reduce.output_spec.element_spec, *inputs, **functions)


class Buckets:
    """Ranges of lengths, each with its batch size."""

    def __init__(self, boundaries: Sequence[int], batch_sizes: Sequence[int], pad_to_boundary: bool) -> None:
        if len(batch_sizes) != len(boundaries) + 1:
            raise ValueError(
                f"{len(boundaries)} boundaries need {len(boundaries) + 1} batch sizes, not {len(batch_sizes)}."
            )
        self._boundaries, self._batch_sizes = np.array(boundaries, np.int64), np.array(batch_sizes, np.int64)
        self._pad_to_boundary = pad_to_boundary

    def batched(
        self,
        dataset: Dataset,
        length_of: Callable[..., Any],
        padded_shapes: Any,
        padding_values: Any,
        no_padding: bool,
        drop_remainder: bool,
    ) -> Dataset:
        specs = dataset.element_spec

        def bucket_of(*element: Any) -> Tensor:
            length = tf.cast(spread(length_of)(element), tf.int64)
            return tf.reduce_sum(tf.cast(length >= self._boundaries, tf.int64))

        def batch_size(bucket: Tensor) -> Tensor:
            return tf.gather(self._batch_sizes, bucket)

        def batch(bucket: Tensor, window: Dataset) -> Dataset:
            if no_padding:
                return window.batch(batch_size(bucket), drop_remainder)
            shapes = padded_shapes
            if self._pad_to_boundary:
                tf.Assert(
                    bucket < len(self._boundaries),
                    ["With pad_to_bucket_boundary, elements must be shorter than the last boundary."],
                )
                longest = tf.gather(self._boundaries, bucket) - 1
                open_sizes = [_shape_and_sizes(shape)[1] for shape in _shapes_for(specs, padded_shapes)]
                shapes = nest.pack_sequence_as(specs, [tf.where(sizes < 0, longest, sizes) for sizes in open_sizes])
            return window.padded_batch(batch_size(bucket), shapes, padding_values, drop_remainder)

        return dataset.group_by_window(bucket_of, batch, window_size_func=batch_size)
