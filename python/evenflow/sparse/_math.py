"""Arithmetic on sparse tensors."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow import nest
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, ops
from evenflow._overload import leading, overload
from evenflow._tensor import TensorLike
from evenflow.linalg._products import matrix_transpose
from evenflow.sparse._arrays import retain
from evenflow.sparse._tensor import SparseTensor, checked


def _require_equal(first: Any, second: Any, what: str) -> None:
    same = tf.reduce_all(ops.Equal(first, second, False)) & tf.equal(tf.size(first), tf.size(second))
    tf.Assert(same, [f"The tensors must have the same {what}, but have", first, "and", second])


def add(a: Any, b: Any, threshold: TensorLike = 0) -> Any:
    """The sum, which is dense if either is. Two entries that add up to less than `threshold` in size are dropped."""
    if isinstance(a, SparseTensor) and isinstance(b, SparseTensor):
        real = a.dtype.real_dtype if a.dtype.is_complex else a.dtype
        limit = tf.convert_to_tensor(threshold, dtype_hint=real)
        indices, values, _ = ops.SparseAdd(*a._components(), *b._components(), limit)
        return a._with_entries(indices, values)
    sparse, dense = (a, b) if isinstance(a, SparseTensor) else (checked(b), a)
    return ops.SparseTensorDenseAdd(*sparse._components(), dense)


def maximum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """The larger of each pair of elements, where a missing one is zero."""
    return checked(sp_a)._with_entries(
        *ops.SparseSparseMaximum(*sp_a._components(), *checked(sp_b)._components(), name)
    )


def minimum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """The smaller of each pair of elements, where a missing one is zero."""
    return checked(sp_a)._with_entries(
        *ops.SparseSparseMinimum(*sp_a._components(), *checked(sp_b)._components(), name)
    )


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


def _reduced(op: str, sparse: SparseTensor, axis: TensorLike, keepdims: Any, output_is_sparse: bool) -> Any:
    axes = tf.range(tf.size(checked(sparse).dense_shape)) if axis is None else tf.cast(axis, tf.int32)
    if output_is_sparse:
        return SparseTensor(*getattr(ops, op + "Sparse")(*checked(sparse)._components(), axes, bool(keepdims)))
    return getattr(ops, op)(*checked(sparse)._components(), axes, bool(keepdims))


def reduce_sum(
    sp_input: SparseTensor,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The sum along the given axes, or over everything."""
    return _reduced("SparseReduceSum", sp_input, axis, keepdims, output_is_sparse)


def reduce_max(
    sp_input: SparseTensor,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The largest entry along the given axes, or zero where there is none. Missing elements do not count."""
    return _reduced("SparseReduceMax", sp_input, axis, keepdims, output_is_sparse)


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
    return sp_input.with_values(ops.SparseSoftmax(*sp_input._components(), name))


def sampled_addmm(
    indices: TensorLike,
    values: TensorLike,
    dense_shape: TensorLike,
    mat1: TensorLike,
    mat2: TensorLike,
    beta: TensorLike = 1.0,
    alpha: TensorLike = 1.0,
    output_type: Any = tf.float32,
) -> tuple[Tensor, Tensor, Tensor]:
    """`alpha * (mat1 @ mat2) + beta * values`, computed only at `indices`. All but `dense_shape` may be batches.

    Gives the indices, those values and the dense shape.
    """
    indices, dense_shape = tf.convert_to_tensor(indices), tf.convert_to_tensor(dense_shape)
    left, right = tf.cast(mat1, output_type), matrix_transpose(tf.cast(mat2, output_type))
    sizes = tf.stack([tf.shape(left)[-2], tf.shape(right)[-2]])
    _require_equal(tf.cast(dense_shape, tf.int32), sizes, "shape")
    batch_dims = len(left.shape) - 2
    rows, columns = (tf.gather(m, indices[..., i], batch_dims=batch_dims) for i, m in enumerate((left, right)))
    products = tf.einsum("...i,...i->...", rows, columns)
    return indices, alpha * products + beta * tf.cast(values, output_type), dense_shape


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
