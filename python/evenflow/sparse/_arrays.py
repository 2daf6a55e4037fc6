"""Making, converting and rearranging sparse tensors."""

from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike
from evenflow.sparse._tensor import SparseTensor, checked


def _int64(value: TensorLike) -> Any:
    return tf.cast(tf.convert_to_tensor(value, dtype_hint=tf.int64), tf.int64)


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """The elements that are not zero, false or empty."""
    tensor = tf.convert_to_tensor(tensor)
    indices = ops.Where(tf.not_equal(tensor, tf.zeros((), tensor.dtype)))
    result = SparseTensor(indices, tf.gather_nd(tensor, indices), tf.shape(tensor, tf.int64))
    result.set_shape(tensor.shape)
    return result


def to_dense(
    sp_input: SparseTensor, default_value: TensorLike = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """The dense tensor. With `validate_indices`, the entries must be in row-major order, without repeats."""
    sparse = checked(sp_input)
    default = tf.zeros((), sparse.dtype) if default_value is None else default_value
    dense = ops.SparseToDense(sparse.indices, sparse.dense_shape, sparse.values, default, validate_indices, name)
    if tf.is_symbolic_tensor(dense):
        dense.set_shape(sparse.shape)
    return dense


def to_indicator(sp_input: SparseTensor, vocab_size: TensorLike, name: str | None = None) -> Tensor:
    """Whether each id below `vocab_size` is among the values along the last axis."""
    indices = tf.concat([checked(sp_input).indices[:, :-1], _int64(sp_input.values)[:, None]], 1)
    shape = tf.concat([sp_input.dense_shape[:-1], [_int64(vocab_size)]], 0)
    return ops.SparseToDense(indices, shape, True, False, False, name)


def eye(
    num_rows: TensorLike, num_columns: TensorLike = None, dtype: Any = tf.float32, name: str | None = None
) -> SparseTensor:
    """A matrix with ones on its diagonal."""
    shape = tf.stack([_int64(num_rows), _int64(num_rows if num_columns is None else num_columns)])
    diagonal = tf.range(tf.reduce_min(shape))
    return SparseTensor(tf.stack([diagonal, diagonal], 1), tf.ones_like(diagonal, dtype), shape)


def reorder(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """The same tensor, with its entries in row-major order."""
    return checked(sp_input)._with_entries(*ops.SparseReorder(*sp_input._components(), name))


def reshape(sp_input: SparseTensor, shape: TensorLike, name: str | None = None) -> SparseTensor:
    """The same elements under another dense shape, in which one size may be -1."""
    indices, dense_shape = ops.SparseReshape(checked(sp_input).indices, sp_input.dense_shape, _int64(shape), name)
    return SparseTensor(indices, sp_input.values, dense_shape)


def reset_shape(sp_input: SparseTensor, new_shape: TensorLike = None) -> SparseTensor:
    """The same entries under a dense shape that is no smaller, or by default, the least that holds them."""
    if new_shape is None:
        shape = tf.maximum(tf.reduce_max(checked(sp_input).indices, 0), -1) + 1
        return SparseTensor(sp_input.indices, sp_input.values, shape)
    result = SparseTensor(checked(sp_input).indices, sp_input.values, _int64(new_shape))
    holds = tf.reduce_all(result.dense_shape >= sp_input.dense_shape)
    if tf.get_static_value(holds) is not None and not tf.get_static_value(holds):
        raise ValueError(f"new_shape {result.shape} must be at least as large as the shape {sp_input.shape}.")
    tf.Assert(holds, ["new_shape must be at least as large as", sp_input.dense_shape])
    return result


def expand_dims(sp_input: SparseTensor, axis: TensorLike = None, name: str | None = None) -> SparseTensor:
    """Adds an axis of size 1; by default, at the end."""
    axis, shape = tf.cast(-1 if axis is None else axis, tf.int32), checked(sp_input).dense_shape
    rank = tf.size(shape)
    tf.Assert((axis >= -rank - 1) & (axis <= rank), ["Invalid axis", axis, "for rank", rank])
    axis, axes = axis % (rank + 1), tf.range(rank + 1)
    order = tf.where(tf.equal(axes, axis), rank, axes - tf.cast(axes > axis, tf.int32))
    indices = tf.gather(tf.pad(sp_input.indices, [[0, 0], [0, 1]]), order, axis=1)
    return SparseTensor(indices, sp_input.values, tf.gather(tf.concat([shape, [1]], 0), order))


def transpose(sp_input: SparseTensor, perm: TensorLike = None, name: str | None = None) -> SparseTensor:
    """Permutes the axes; by default, reverses them."""
    axes = tf.range(tf.size(checked(sp_input).dense_shape))
    # Inverting twice refuses what is not a permutation.
    perm = axes[::-1] if perm is None else ops.InvertPermutation(ops.InvertPermutation(perm))
    tf.Assert(tf.equal(tf.size(perm), tf.size(axes)), ["perm must name every axis, but is", perm])
    indices, shape = tf.gather(sp_input.indices, perm, axis=1), tf.gather(sp_input.dense_shape, perm)
    return reorder(SparseTensor(indices, sp_input.values, shape), name)


def retain(sp_input: SparseTensor, to_retain: TensorLike) -> SparseTensor:
    """Keeps the entries whose flag is true."""
    flags = tf.convert_to_tensor(to_retain, tf.bool)
    flags.shape.assert_is_compatible_with(checked(sp_input).values.shape.with_rank(1))
    kept = ops.Where(flags)[:, 0]
    return sp_input._with_entries(tf.gather(sp_input.indices, kept), tf.gather(sp_input.values, kept))


def fill_empty_rows(
    sp_input: SparseTensor, default_value: TensorLike, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """Puts `default_value` in the first column of each empty row. Also gives which rows were empty."""
    indices, values, was_empty, _ = ops.SparseFillEmptyRows(*checked(sp_input)._components(), default_value, name)
    return sp_input._with_entries(indices, values), was_empty


def slice(sp_input: SparseTensor, start: TensorLike, size: TensorLike, name: str | None = None) -> SparseTensor:
    """The box of `size` from `start`, or as much of it as is inside the tensor."""
    return SparseTensor(*ops.SparseSlice(*checked(sp_input)._components(), _int64(start), _int64(size), name))


def split(
    sp_input: Any = None, num_split: Any = None, axis: TensorLike = None, name: str | None = None
) -> list[SparseTensor]:
    """Cuts an axis into `num_split` parts. If it does not divide evenly, the first parts are one longer."""
    if num_split is None or axis is None or num_split < 1:
        raise ValueError("split needs an axis, and a num_split of at least 1.")
    parts = ops.SparseSplit(_int64(axis), *checked(sp_input)._components(), num_split, name)
    return [SparseTensor(*components) for components in zip(*parts, strict=True)]


def concat(
    axis: int, sp_inputs: Sequence[SparseTensor], expand_nonconcat_dims: bool = False, name: str | None = None
) -> SparseTensor:
    """Joins tensors along an axis. Their other sizes must match, unless `expand_nonconcat_dims` takes the largest."""
    parts = [checked(part) for part in sp_inputs]
    if not parts:
        raise ValueError("There must be at least one tensor to join.")
    if len(parts) == 1:
        return reorder(parts[0], name)
    indices, values, shapes = map(list, zip(*(part._components() for part in parts), strict=True))
    if expand_nonconcat_dims:
        rank = tf.size(shapes[0])
        along, largest = tf.equal(tf.range(rank), axis % rank), tf.reduce_max(tf.stack(shapes), 0)
        shapes = [tf.where(along, shape, largest) for shape in shapes]
    return SparseTensor(*ops.SparseConcat(indices, values, shapes, axis, name))


def mask(a: Any, mask_indices: TensorLike, name: str | None = None) -> Any:
    """The IndexedSlices `a`, without the rows that `mask_indices` names."""
    indices, kept = ops.ListDiff(a.indices, mask_indices, name=name)
    return tf.IndexedSlices(tf.gather(a.values, kept), indices, a.dense_shape)
