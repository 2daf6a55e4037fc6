"""Linear algebra."""

from typing import Any

from evenflow._array import cast, transpose
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike
from evenflow.math import conj


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: Any = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies the matrices in the last two axes. The other axes broadcast.

    >>> matmul([[1, 2]], [[3, 4]], transpose_b=True).numpy().tolist()
    [[11]]
    """
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("Only one of `transpose` and `adjoint` can be True for each side.")
    a = convert_to_tensor(a)
    b = convert_to_tensor(b, None, a.dtype)
    if output_type is not None:
        a, b = cast(a, output_type), cast(b, output_type)
    flips = transpose_a or adjoint_a, transpose_b or adjoint_b
    if a.ndim == 2 and b.ndim == 2:
        return ops.MatMul(conj(a) if adjoint_a else a, conj(b) if adjoint_b else b, *flips, name=name)
    return ops.BatchMatMulV2(conj(a) if transpose_a else a, conj(b) if transpose_b else b, *flips, name=name)


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies the matrices in `a` by the vectors in `b`."""
    a = convert_to_tensor(a)
    columns = ops.ExpandDims(convert_to_tensor(b, None, a.dtype), -1)
    return ops.Squeeze(matmul(a, columns, transpose_a, adjoint_a=adjoint_a), [-1], name)


def matrix_transpose(a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Exchanges the last two axes."""
    a = convert_to_tensor(a)
    rank = a.shape.with_rank_at_least(2).rank
    if rank is None:
        axes = ops.Range(0, ops.Rank(a), 1)
        return transpose(a, ops.ConcatV2([axes[:-2], axes[:-3:-1]], 0), conjugate, name)
    return transpose(a, [*range(rank - 2), rank - 1, rank - 2], conjugate, name)


__getattr__ = fallback(__name__)
