"""Looking up rows of embeddings."""

from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.sparse._tensor import SparseTensor


def _shards(params: Any) -> list[Any]:
    if params is None or (isinstance(params, list | tuple) and not params):
        raise ValueError(f"`params` is {params!r}, but must be a tensor or a list of shards.")
    return list(params) if isinstance(params, list) else [params]


def _sharded_rows(shards: list[Any], ids: Tensor) -> Tensor:
    """Each shard holds a run of consecutive ids, and the first ones hold one more if the count does not divide."""
    flat, count = ops.Reshape(ids, [-1]), len(shards)
    total = tf.add_n([tf.shape(shard, ids.dtype)[0] for shard in shards])
    each, spare = total // count, total % count
    owners = ops.Maximum(flat // (each + 1), (flat - spare) // ops.Maximum(each, 1))
    rows = flat - owners * each - ops.Minimum(owners, spare)
    owners = tf.cast(owners, tf.int32)
    places = ops.DynamicPartition(tf.range(ops.Size(flat)), owners, count)
    parts = [tf.gather(*pair) for pair in zip(shards, ops.DynamicPartition(rows, owners, count), strict=True)]
    joined = ops.DynamicStitch(places, parts)
    return ops.Reshape(joined, tf.concat([ops.Shape(ids), ops.Shape(joined)[1:]], 0))


def embedding_lookup(params: Any, ids: Any, max_norm: float | None = None, name: str | None = None) -> Any:
    """The rows of `params`, or of its list of shards, at `ids`. Rows longer than `max_norm` are scaled down to it."""
    if hasattr(ids, "with_flat_values"):
        return ids.with_flat_values(embedding_lookup(params, ids.flat_values, max_norm, name))
    shards, ids = _shards(params), convert_to_tensor(ids)
    rows = tf.gather(shards[0], ids, name=name) if len(shards) == 1 else _sharded_rows(shards, ids)
    return rows if max_norm is None else tf.clip_by_norm(rows, max_norm, tf.range(ops.Rank(ids), ops.Rank(rows)))


def _combined(
    rows: Tensor, weights: Tensor | None, segments: Tensor, count: TensorLike, combiner: str | None
) -> Tensor:
    if combiner not in (None, "mean", "sqrtn", "sum"):
        raise ValueError(f'`combiner` is {combiner!r}, but must be "mean", "sqrtn" or "sum".')
    column = tf.concat([ops.Shape(segments), tf.ones([ops.Rank(rows) - 1], tf.int32)], 0)
    weights = tf.ones(column, rows.dtype) if weights is None else ops.Reshape(tf.cast(weights, rows.dtype), column)
    sums = ops.UnsortedSegmentSum(rows * weights, segments, count)
    if combiner == "sum":
        return sums
    if combiner == "sqrtn":
        return ops.DivNoNan(sums, ops.Sqrt(ops.UnsortedSegmentSum(weights * weights, segments, count)))
    return ops.DivNoNan(sums, ops.UnsortedSegmentSum(weights, segments, count))


def _as_sparse(ids: Any, argument: str) -> Any:
    if hasattr(ids, "to_sparse"):
        return ids.to_sparse()
    if not isinstance(ids, SparseTensor):
        raise TypeError(f"`{argument}` must be a SparseTensor or a RaggedTensor, but is {type(ids).__name__}.")
    return ids


def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    combiner: str | None = None,
    max_norm: float | None = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """Combines the embeddings of each row of ids, by their weighted "mean" (the default), "sum" or "sqrtn".

    The result ends with the last row that has any ids. `allow_fast_lookup` is only a hint.
    """
    ids = _as_sparse(sp_ids, "sp_ids")
    weights = None if sp_weights is None else _as_sparse(sp_weights, "sp_weights").values
    segments = ids.indices[:, 0]
    count = ops.Maximum(tf.reduce_max(segments), -1) + 1
    return _combined(embedding_lookup(params, ids.values, max_norm, name), weights, segments, count, combiner)


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str = "mean",
    default_id: int | None = None,
    max_norm: float | None = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """`embedding_lookup_sparse` along the last axis of ids of any rank, leaving out negative ids.

    Weights that are not positive are left out too, unless the combiner is "sum". A row with no ids gives the embedding
    of `default_id`, or zeros.
    """
    ids = _as_sparse(sparse_ids, "sparse_ids")
    weights = None if sparse_weights is None else _as_sparse(sparse_weights, "sparse_weights").values
    valid = ids.values >= 0 if weights is None or combiner == "sum" else (ids.values >= 0) & (weights > 0)
    kept, outer = ops.Where(valid)[:, 0], ids.dense_shape[:-1]
    strides = tf.math.cumprod(outer, exclusive=True, reverse=True)
    segments, count = tf.reduce_sum(tf.gather(ids.indices, kept)[:, :-1] * strides, 1), tf.reduce_prod(outer)
    rows = embedding_lookup(embedding_weights, tf.gather(ids.values, kept), max_norm)
    result = _combined(rows, None if weights is None else tf.gather(weights, kept), segments, count, combiner)
    if default_id is not None:
        used = ops.UnsortedSegmentSum(ops.OnesLike(segments), segments, count) > 0
        fallback = ops.BroadcastTo(embedding_lookup(embedding_weights, [default_id], max_norm), ops.Shape(result))
        result = ops.Select(used, result, fallback)
    return ops.Reshape(result, tf.concat([outer, ops.Shape(result, tf.int64)[1:]], 0), name)
