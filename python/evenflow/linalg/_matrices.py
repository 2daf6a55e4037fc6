"""Making matrices, taking them apart and measuring them."""

import math
from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def size_of(x: Tensor, axis: int) -> Any:
    """The size of an axis: an int if it is known, or else a tensor."""
    size = x.shape[axis]
    return ops.Shape(x)[axis] if size is None else size


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike = None,
    batch_shape: TensorLike = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Ones on the diagonal and zeros elsewhere, repeated over `batch_shape`.

    >>> eye(2, 3).numpy().tolist()
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
    """
    sizes = [convert_to_tensor(size) for size in (num_rows, num_rows if num_columns is None else num_columns)]
    if not all(size.dtype.is_integer for size in sizes):
        raise TypeError(f"`num_rows` and `num_columns` must be integers, but are {num_rows} and {num_columns}.")
    shape = ops.Pack([tf.cast(size, dtypes.int64) for size in sizes])
    zeros, one = tf.zeros(shape, dtype), tf.ones([], dtype)
    diagonal = ops.Fill(ops.Min(shape, 0, True), one)
    if batch_shape is None:
        return ops.MatrixSetDiagV3(zeros, diagonal, 0, name=name)
    batch = tf.cast(convert_to_tensor(batch_shape, None, dtypes.int64), dtypes.int64)
    return ops.BroadcastTo(ops.MatrixSetDiagV3(zeros, diagonal, 0), ops.ConcatV2([batch, shape], 0), name=name)


def band_part(input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, name: str | None = None) -> Tensor:
    """Zeros all but so many diagonals below and above the main one. A negative number keeps that whole triangle."""
    return ops.MatrixBandPart(input, num_lower, num_upper, name=name)


def _padding(value: TensorLike, like: Tensor) -> TensorLike:
    return bool(value) if like.dtype == dtypes.bool and not tf.is_tensor(value) else value


def diag(
    diagonal: TensorLike,
    name: str | None = "diag",
    k: TensorLike = 0,
    num_rows: TensorLike = -1,
    num_cols: TensorLike = -1,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Matrices with these values on diagonal `k`, or on the band from `k[0]` to `k[1]`."""
    diagonal = convert_to_tensor(diagonal)
    return ops.MatrixDiagV3(diagonal, k, num_rows, num_cols, _padding(padding_value, diagonal), align=align, name=name)


def diag_part(
    input: TensorLike,
    name: str | None = "diag_part",
    k: TensorLike = 0,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Diagonal `k` of each matrix, or the band from `k[0]` to `k[1]`."""
    input = convert_to_tensor(input)
    return ops.MatrixDiagPartV3(input, k, _padding(padding_value, input), align=align, name=name)


def set_diag(
    input: TensorLike, diagonal: TensorLike, name: str | None = "set_diag", k: TensorLike = 0, align: str = "RIGHT_LEFT"
) -> Tensor:
    """The matrices, with new values on diagonal `k` or on the band from `k[0]` to `k[1]`."""
    return ops.MatrixSetDiagV3(input, diagonal, k, align=align, name=name)


def tensor_diag(diagonal: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of twice the rank, with these values where the two halves of the index are equal."""
    return ops.Diag(diagonal, name=name)


def tensor_diag_part(input: TensorLike, name: str | None = None) -> Tensor:
    """The elements for which the two halves of the index are equal."""
    return ops.DiagPart(input, name=name)


def trace(x: TensorLike, name: str | None = None) -> Tensor:
    """The sum of each matrix's diagonal."""
    return ops.Sum(diag_part(x), -1, name=name)


def _spectral_norm(x: Tensor, axes: tuple[int, int]) -> Tensor:
    rank = ops.Rank(x)
    pair = convert_to_tensor(axes) % rank
    order = ops.ConcatV2([ops.ListDiff(tf.range(rank), pair)[0], pair], 0)
    values = ops.Svd(ops.Transpose(x, order), compute_uv=False)[0]
    largest = tf.reduce_max(tf.abs(values), -1)[..., None, None]
    result = ops.Transpose(largest, ops.InvertPermutation(order))
    if x.ndim is not None:
        result.set_shape([1 if i in axes or i - x.ndim in axes else size for i, size in enumerate(x.shape)])
    return result


def norm(
    tensor: TensorLike, ord: Any = "euclidean", axis: Any = None, keepdims: bool | None = None, name: str | None = None
) -> Tensor:
    """The norm of the whole tensor, of the vectors along one axis, or of the matrices in a pair of axes.

    >>> norm([3.0, 4.0]).numpy().tolist()
    5.0
    """
    axis = tuple(axis) if isinstance(axis, list) else axis
    if isinstance(axis, tuple) and len(axis) == 2:
        if not all(isinstance(each, int) for each in axis) or axis[0] == axis[1]:
            raise ValueError(f"'axis' must be None, an integer, or a tuple of 2 unique integers, but is {axis}.")
        if ord not in ("euclidean", "fro", 1, 2, math.inf):
            raise ValueError(f"'ord' must be 'euclidean', 'fro', 1, 2 or inf for a matrix norm, but is {ord}.")
    elif not (axis is None or isinstance(axis, int)):
        raise ValueError(f"'axis' must be None, an integer, or a tuple of 2 unique integers, but is {axis}.")
    elif ord != "euclidean" and (isinstance(ord, str) or not ord > 0):
        raise ValueError(f"'ord' must be 'euclidean' or a positive number for a vector norm, but is {ord}.")
    x, keepdims = convert_to_tensor(tensor), bool(keepdims)
    if isinstance(axis, tuple) and ord in (1, 2, math.inf):
        if ord == 2:
            result = tf.cast(_spectral_norm(x, axis), x.dtype)
        else:
            result = tf.reduce_sum(tf.abs(x), axis[ord != 1], True)
            result = tf.reduce_max(result, axis[ord == 1], True)
        result = result if keepdims else tf.squeeze(result, axis)
    elif ord in ("euclidean", "fro", 2):
        return ops.Sqrt(tf.reduce_sum(x * tf.math.conj(x), axis, keepdims), name=name)
    elif ord == math.inf:
        result = tf.reduce_max(tf.abs(x), axis, keepdims)
    elif ord == 1:
        result = tf.reduce_sum(tf.abs(x), axis, keepdims)
    else:
        result = tf.reduce_sum(tf.abs(x) ** ord, axis, keepdims) ** (1 / ord)
    return tf.identity(result, name)


def normalize(
    tensor: TensorLike, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The tensor divided by its `norm`, and that norm with its axes kept."""
    tensor = convert_to_tensor(tensor)
    length = tf.cast(norm(tensor, ord, axis, keepdims=True), tensor.dtype)
    return tf.divide(tensor, length, name), length


def global_norm(t_list: Any, name: str | None = None) -> Tensor:
    """The Euclidean norm of all the tensors together. Items that are None are passed over."""
    if not isinstance(t_list, Sequence) or isinstance(t_list, str):
        raise TypeError(f"`t_list` must be a sequence of tensors, but is a {type(t_list).__name__}.")
    halves = [ops.L2Loss(t.values if isinstance(t, tf.IndexedSlices) else t) for t in t_list if t is not None]
    return ops.Sqrt(tf.reduce_sum(ops.Pack(halves) if halves else 0.0) * 2, name=name)
