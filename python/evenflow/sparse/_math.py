"""Arithmetic on sparse tensors."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow import nest
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, ops
from evenflow._overload import leading, overload
from evenflow._tensor import TensorLike
from evenflow.sparse._arrays import retain, to_dense
from evenflow.sparse._tensor import SparseTensor, axis_mask, checked


def _distinct(indices: Any, shape: Any) -> tuple[Any, Any, Any]:
    """The distinct coordinates in row-major order, which of them each given one is, and how many there are."""
    ordered, order = ops.SparseReorder(indices, tf.range(tf.shape(indices, tf.int64)[0]), shape)
    changes = tf.reduce_any(tf.not_equal(ordered[1:], ordered[:-1]), 1)
    is_first = tf.concat([tf.ones_like(order[:1], tf.bool), changes], 0)
    ids = tf.gather(tf.cumsum(tf.cast(is_first, tf.int64)) - 1, ops.InvertPermutation(order))
    firsts = ops.Where(is_first)[:, 0]
    return tf.gather(ordered, firsts), ids, tf.size(firsts, tf.int64)


def _require_equal(first: Any, second: Any, what: str) -> None:
    same = tf.reduce_all(ops.Equal(first, second, False)) & tf.equal(tf.size(first), tf.size(second))
    tf.Assert(same, [f"The tensors must have the same {what}, but have", first, "and", second])


def _on_union(combine: Callable[..., Any], a: SparseTensor, b: SparseTensor) -> SparseTensor:
    """Combines the two wherever either has an entry."""
    _require_equal(checked(a).dense_shape, checked(b).dense_shape, "shape")
    indices, ids, count = _distinct(tf.concat([a.indices, b.indices], 0), a.dense_shape)
    cut = tf.size(a.values, tf.int64)
    spread = ops.UnsortedSegmentSum(a.values, ids[:cut], count), ops.UnsortedSegmentSum(b.values, ids[cut:], count)
    return a._with_entries(indices, combine(*spread))


def add(a: Any, b: Any, threshold: TensorLike = 0) -> Any:
    """The sum, which is dense if either is. Two entries that add up to less than `threshold` in size are dropped."""
    if isinstance(a, SparseTensor) and isinstance(b, SparseTensor):
        total = _on_union(tf.add, a, b)
        if isinstance(threshold, int | float) and threshold == 0:
            return total
        terms = _on_union(tf.add, *(each.with_values(tf.ones_like(each.values, tf.int32)) for each in (a, b))).values
        return retain(total, ~((tf.abs(total.values) < threshold) & (terms > 1)))
    sparse, dense = (a, b) if isinstance(a, SparseTensor) else (checked(b), a)
    dense = tf.convert_to_tensor(dense, sparse.dtype)
    _require_equal(sparse.dense_shape, tf.shape(dense, tf.int64), "shape")
    return ops.TensorScatterAdd(dense, sparse.indices, sparse.values)


def maximum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """The larger of each pair of elements, where a missing one is zero."""
    return _on_union(tf.maximum, sp_a, sp_b)


def minimum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """The smaller of each pair of elements, where a missing one is zero."""
    return _on_union(tf.minimum, sp_a, sp_b)


def map_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> SparseTensor:
    """Calls `op` with the values in place of each sparse argument, and gives its result their entries."""
    found = [leaf for leaf in nest.flatten((args, kwargs)) if isinstance(leaf, SparseTensor)]
    if not found:
        raise ValueError("map_values needs a SparseTensor among its arguments.")
    for other in found[1:]:
        _require_equal(found[0].dense_shape, other.dense_shape, "shape")
        _require_equal(found[0].indices, other.indices, "indices")
    args, kwargs = nest.map_structure(lambda x: x.values if isinstance(x, SparseTensor) else x, (args, kwargs))
    return found[0].with_values(op(*args, **kwargs))


def _reduced(combine: Any, sparse: SparseTensor, axis: TensorLike, keepdims: Any, output_is_sparse: bool) -> Any:
    indices, shape = checked(sparse).indices, sparse.dense_shape
    reduced = tf.ones_like(shape, tf.bool) if axis is None else axis_mask(sparse, axis)
    if keepdims:
        indices, shape = tf.where(reduced, tf.zeros_like(indices), indices), tf.where(reduced, 1, shape)
    else:
        kept = ops.Where(~reduced)[:, 0]
        indices, shape = tf.gather(indices, kept, axis=1), tf.gather(shape, kept)
    indices, ids, count = _distinct(indices, shape)
    result = SparseTensor(indices, combine(sparse.values, ids, count), shape)
    return result if output_is_sparse else to_dense(result)


def reduce_sum(
    sp_input: SparseTensor,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The sum along the given axes, or over everything."""
    return _reduced(ops.UnsortedSegmentSum, sp_input, axis, keepdims, output_is_sparse)


def reduce_max(
    sp_input: SparseTensor,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The largest entry along the given axes, or zero where there is none. Missing elements do not count."""
    return _reduced(ops.UnsortedSegmentMax, sp_input, axis, keepdims, output_is_sparse)


def bincount(
    values: Any,
    weights: Any = None,
    axis: int | None = 0,
    minlength: int | None = None,
    maxlength: int | None = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """As `tf.math.bincount`, with entries only for the integers that appear."""
    if weights is not None and binary_output:
        raise ValueError("Arguments `binary_output` and `weights` are mutually exclusive.")
    if axis not in (None, 0, -1):
        raise ValueError(f"axis must be 0 or -1, but is {axis}.")
    entries = _every_element(values)
    ids = tf.cast(entries.values, tf.int64)
    tf.Assert(tf.reduce_all(ids >= 0), ["The values must not be negative"])
    size = tf.maximum(tf.reduce_max(ids), (minlength or 1) - 1) + 1 if maxlength is None else maxlength
    outer = slice(-1 if axis == -1 else 0)
    counts = SparseTensor(
        tf.concat([entries.indices[:, outer], ids[:, None]], 1),
        tf.ones_like(entries.values) if weights is None else _every_element(weights).values,
        tf.concat([entries.dense_shape[outer], [size]], 0),
    )
    counts = reduce_sum(retain(counts, ids < size), [], output_is_sparse=True)
    return counts.with_values(tf.ones_like(counts.values)) if binary_output else counts


def _every_element(value: Any) -> SparseTensor:
    """A dense, ragged or sparse tensor, with an entry for all that it stores."""
    if isinstance(value, CompositeTensor):
        return value.to_sparse() if hasattr(value, "to_sparse") else checked(value)
    shape = tf.shape(value, tf.int64)
    return SparseTensor(ops.Where(tf.ones(shape, tf.bool)), tf.reshape(value, [-1]), shape)


def softmax(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """The softmax of the entries along the last axis. Missing elements do not count."""
    checked(sp_input).shape.with_rank_at_least(2)
    _, rows, count = _distinct(sp_input.indices[:, :-1], sp_input.dense_shape[:-1])
    peaks = ops.UnsortedSegmentMax(tf.stop_gradient(sp_input.values), rows, count)
    powers = tf.exp(sp_input.values - tf.gather(peaks, rows))
    return sp_input.with_values(powers / tf.gather(ops.UnsortedSegmentSum(powers, rows, count), rows))


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The dense product of two matrices, of which either one is sparse."""
    if isinstance(b, SparseTensor):
        flipped = sparse_dense_matmul(checked(b), tf.convert_to_tensor(sp_a), not adjoint_b, not adjoint_a, name)
        return tf.transpose(flipped, conjugate=True)
    product = ops.SparseTensorDenseMatMul(*checked(sp_a)._components(), b, adjoint_a, adjoint_b, name)
    if tf.is_symbolic_tensor(product):
        product.set_shape([sp_a.shape[int(adjoint_a)], None])
    return product


def _segments(kind: str, data: Any, indices: Any, segment_ids: Any, num_segments: Any, sparse_gradient: bool) -> Tensor:
    if num_segments is None and not sparse_gradient:
        return getattr(ops, "SparseSegment" + kind.title().replace("_", ""))(data, indices, segment_ids)
    count = tf.maximum(tf.reduce_max(segment_ids), -1) + 1 if num_segments is None else num_segments
    return getattr(tf.math, "unsorted_segment_" + kind)(tf.gather(data, indices), segment_ids, count)


def segment_sum(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """The sums of the rows that `indices` names, by sorted segment id."""
    return _segments("sum", data, indices, segment_ids, num_segments, sparse_gradient)


def segment_mean(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """The means of the rows that `indices` names, by sorted segment id."""
    return _segments("mean", data, indices, segment_ids, num_segments, sparse_gradient)


def segment_sqrt_n(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """As `segment_sum`, with each sum divided by the square root of its number of rows."""
    return _segments("sqrt_n", data, indices, segment_ids, num_segments, sparse_gradient)


def _on_values(dense: Any, *args: Any, **kwargs: Any) -> Any:
    """For a function that leaves zeros as they are."""
    sparse, *rest = leading(dense, 1, args, kwargs)
    return checked(sparse).with_values(dense(sparse.values, *rest, **kwargs))


overload((SparseTensor,), {"abs cast identity negative sign sqrt square stop_gradient tanh math.erf": _on_values})
