"""Products of vectors, matrices and tensors."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._axes import axis_of, rank_of, require_rank, shape_of, sizes_of
from evenflow.experimental.numpy._elementwise import conjugate, multiply
from evenflow.experimental.numpy._promotion import asarray, converted, is_inexact, promote
from evenflow.experimental.numpy._shapes import moveaxis, ravel, with_rank


def _contract(compute: Callable[..., Tensor], *operands: TensorLike) -> Tensor:
    """Promotes the operands. Those that matrix products do not take go through int64, which wraps as they would."""
    tensors = promote(*operands)
    dtype = tensors[0].dtype
    if is_inexact(dtype) or dtype is dtypes.int32:
        return compute(*tensors)
    return converted(compute(*(converted(tensor, dtypes.int64) for tensor in tensors)), dtype)


def _matmul(a: Tensor, b: Tensor) -> Tensor:
    require_rank(a, 1, "matmul")
    require_rank(b, 1, "matmul")
    if b.ndim == 1:
        return ops.Squeeze(_matmul(a, ops.ExpandDims(b, 1)), [-1])
    return ops.Squeeze(tf.matmul(ops.ExpandDims(a, 0), b), [-2]) if a.ndim == 1 else tf.matmul(a, b)


def matmul(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Multiplies the matrices in the last two axes. A vector is a row on the left and a column on the right.

    >>> matmul([[1, 2], [3, 4]], [1, 0.5]).numpy().tolist()
    [2.0, 5.0]
    """
    return _contract(_matmul, x1, x2)


def tensordot(a: TensorLike, b: TensorLike, axes: Any = 2) -> Tensor:
    """Sums products over pairs of axes: the two lists given, or so many of the last of `a` and the first of `b`."""
    return _contract(lambda a, b: tf.tensordot(a, b, axes), a, b)


def dot(a: TensorLike, b: TensorLike) -> Tensor:
    """Sums products over the last axis of `a` and the last but one of `b`, or its only one. Scalars multiply."""
    a, b = promote(a, b)
    if a.ndim == 0 or rank_of(b) == 0:
        return multiply(a, b)
    return matmul(a, b) if rank_of(b) <= 2 else tensordot(a, b, [[-1], [-2]])


def inner(a: TensorLike, b: TensorLike) -> Tensor:
    """Sums products over the last axis of each. Scalars multiply."""
    a, b = promote(a, b)
    return multiply(a, b) if 0 in (a.ndim, b.ndim) else tensordot(a, b, [[-1], [-1]])


def vdot(a: TensorLike, b: TensorLike) -> Tensor:
    """The dot product of the flattened tensors, with `a` conjugated."""
    a, b = promote(a, b)
    return matmul(conjugate(ravel(a)), ravel(b))


def outer(a: TensorLike, b: TensorLike) -> Tensor:
    """The matrix of the products of each element of `a` with each of `b`."""
    a, b = promote(a, b)
    return multiply(ravel(a)[:, None], ravel(b))


def kron(a: TensorLike, b: TensorLike) -> Tensor:
    """The Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    a, b = promote(a, b)
    rank = max(rank_of(a), rank_of(b))
    a, b = with_rank(a, rank), with_rank(b, rank)
    blocks = multiply(a[(slice(None), None) * rank], b[(None, slice(None)) * rank])
    return ops.Reshape(blocks, [m * n for m, n in zip(sizes_of(a), sizes_of(b), strict=True)])


def _components(vectors: Tensor, axis: int) -> list[Tensor]:
    if vectors.shape[axis_of(vectors, axis)] not in (2, 3):
        raise ValueError(f"cross needs vectors of 2 or 3 elements, but got axis {axis} of shape {vectors.shape}.")
    return tf.unstack(vectors, axis=axis)


def cross(
    a: TensorLike, b: TensorLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Tensor:
    """The cross product of the vectors along the given axes. Two vectors in the plane give only the z component."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = promote(a, b)
    u, v = _components(a, axisa), _components(b, axisb)
    if len(u) == len(v) == 2:
        return u[0] * v[1] - u[1] * v[0]
    u, v = ([*parts, converted(0, a.dtype)] for parts in (u, v))
    return moveaxis(ops.Pack([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))]), 0, axisc)


def einsum(subscripts: str, *operands: TensorLike, **kwargs: Any) -> Tensor:
    """Sums products as the subscripts say. The keywords are `dtype`, `casting` ("safe" or "no") and `optimize`."""
    casting, dtype = kwargs.get("casting", "safe"), kwargs.get("dtype")
    if unknown := kwargs.keys() - {"casting", "dtype", "optimize"}:
        raise TypeError(f"einsum got the unexpected keywords {sorted(unknown)}.")
    if casting not in ("safe", "no"):
        raise ValueError(f'`casting` must be "safe" or "no", but is {casting!r}.')
    if not operands:
        raise ValueError("einsum needs at least one operand.")
    tensors = operands if dtype is None else [asarray(operand, dtype) for operand in operands]
    if casting == "no" and len({asarray(each).dtype for each in (*operands, *tensors)}) > 1:
        raise TypeError('With casting="no", the operands of einsum must have one dtype.')
    order = "optimal" if kwargs.get("optimize") == "optimal" else "greedy"
    return _contract(lambda *tensors: tf.einsum(subscripts, *tensors, optimize=order), *tensors)


def polyval(p: TensorLike, x: TensorLike) -> Tensor:
    """The value at `x` of the polynomial whose coefficients are `p`, highest power first."""
    p, x = promote(p, x)
    coefficients = tf.unstack(with_rank(p, 1)) or [converted(0, x.dtype)]
    if len(coefficients) == 1:
        return coefficients[0] + tf.zeros(shape_of(x), x.dtype)
    value = coefficients[0]
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value
