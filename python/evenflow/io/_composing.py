"""Sparse and ragged features that are put together from several parsed ones."""

from collections.abc import Mapping
from typing import Any

import evenflow as tf
from evenflow.io._features import RaggedFeature, SparseFeature
from evenflow.sparse._arrays import reorder

_FACTORIES = {
    RaggedFeature.RowSplits: "from_row_splits",
    RaggedFeature.RowLengths: "from_row_lengths",
    RaggedFeature.RowStarts: "from_row_starts",
    RaggedFeature.RowLimits: "from_row_limits",
    RaggedFeature.ValueRowIds: "from_value_rowids",
}


def index_keys(feature: SparseFeature) -> list[str]:
    return [feature.index_key] if isinstance(feature.index_key, str) else list(feature.index_key)


def compose_sparse(feature: SparseFeature, parsed: Mapping[str, Any]) -> Any:
    values, keys = parsed[feature.value_key], index_keys(feature)
    indices = tf.concat([values.indices[:, :-1], *(parsed[key].values[:, None] for key in keys)], 1)
    sizes = tf.reshape(tf.cast(feature.size, tf.int64), [len(keys)])
    result = tf.SparseTensor(indices, values.values, tf.concat([values.dense_shape[:-1], sizes], 0))
    result.set_shape(values.shape[:-1] + list(map(int, tf.nest.flatten(feature.size))))
    return result if feature.already_sorted else reorder(result)


def _in_uniform_rows(values: Any, length: int, validate: bool) -> Any:
    if isinstance(values, tf.RaggedTensor):
        return tf.RaggedTensor.from_uniform_row_length(values, length, validate=validate)
    return tf.reshape(values, [-1, length, *values.shape[1:]])


def _divided(values: Any, partition: Any, rows: Any, validate: bool) -> Any:
    """Divides the values of one example into rows."""
    return getattr(tf.RaggedTensor, _FACTORIES[type(partition)])(values, rows, validate=validate)


def _divided_in_batch(batch: Any, partition: Any, rows: Any, validate: bool) -> Any:
    """Divides the values of each example, by making each one's partition count from the start of the batch."""
    offsets = batch.row_starts()
    if isinstance(partition, RaggedFeature.ValueRowIds):
        counts = tf.maximum(tf.reduce_max(rows, 1), -1) + 1
        ids = rows.values + tf.gather(tf.cumsum(counts, exclusive=True), rows.value_rowids())
        inner = tf.RaggedTensor.from_value_rowids(batch.values, ids, tf.reduce_sum(counts), validate=validate)
        return tf.RaggedTensor.from_row_lengths(inner, counts, validate=validate)
    if isinstance(partition, RaggedFeature.RowSplits):
        partition, rows = RaggedFeature.RowLimits(partition.key), rows[:, 1:]
    shift = 0 if isinstance(partition, RaggedFeature.RowLengths) else tf.gather(offsets, rows.value_rowids())
    inner = _divided(batch.values, partition, rows.values + shift, validate)
    if validate:
        aligned = tf.equal(tf.gather(inner.row_splits, rows.row_splits), batch.row_splits)
        tf.Assert(tf.reduce_all(aligned), [f"Feature {partition.key}: values and partitions are not aligned"])
    return rows.with_values(inner)


def compose_ragged(feature: RaggedFeature, result: Any, parsed: Mapping[str, Any]) -> Any:
    """Applies the feature's partitions to its values, which are ragged already if there are several examples."""
    batched = isinstance(result, tf.RaggedTensor)
    if batched and result.ragged_rank > 1:  # several lists, whose steps can be treated as a batch
        steps = {each.key: parsed[each.key].values for each in feature.partitions if hasattr(each, "key")}
        return result.with_values(compose_ragged(feature, result.values, steps))
    for partition in reversed(feature.partitions):
        if not isinstance(partition, RaggedFeature.UniformRowLength):
            rows = tf.cast(parsed[partition.key], feature.row_splits_dtype)
            result = (_divided_in_batch if batched else _divided)(result, partition, rows, feature.validate)
        elif batched:
            values = _in_uniform_rows(result.values, partition.length, feature.validate)
            splits = result.row_splits // partition.length
            result = tf.RaggedTensor.from_row_splits(values, splits, validate=feature.validate)
        else:
            result = _in_uniform_rows(result, partition.length, feature.validate)
    return result
