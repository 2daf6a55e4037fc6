"""Solving linear systems. The right-hand sides are the columns of `rhs`."""

from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.linalg._decompositions import take_rows, unit_lower
from evenflow.linalg._matrices import diag, diag_part, eye, size_of
from evenflow.linalg._products import matrix_transpose


def inv(input: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix, or of its adjoint."""
    return ops.MatrixInverse(input, adjoint, name=name)


def solve(matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The x for which `matrix @ x`, or its adjoint times x, is `rhs`.

    >>> solve([[2.0, 0.0], [1.0, 1.0]], [[4.0], [5.0]]).numpy().tolist()
    [[2.0], [3.0]]
    """
    return ops.MatrixSolve(matrix, rhs, adjoint, name=name)


def triangular_solve(
    matrix: TensorLike, rhs: TensorLike, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """Like `solve`, but reads only one triangle. The batches broadcast."""
    return ops.MatrixTriangularSolve(matrix, rhs, lower=lower, adjoint=adjoint, name=name)


def banded_triangular_solve(
    bands: TensorLike, rhs: TensorLike, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """Like `triangular_solve`, given the diagonals as rows: superdiagonals padded on the right, others on the left."""
    bands = convert_to_tensor(bands)
    others, n = size_of(bands, -2) - 1, size_of(bands, -1)
    # A lone diagonal has no axis of its own.
    diagonals = bands[..., 0, :] if bands.shape[-2] == 1 else bands
    matrix = diag(diagonals, k=(-others, 0) if lower else (0, others), num_rows=n, num_cols=n, align="LEFT_RIGHT")
    return triangular_solve(matrix, rhs, lower, adjoint, name)


def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> Tensor:
    """Like `solve`, given the matrix's Cholesky factor."""
    return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True, name=name)


def lu_solve(
    lower_upper: TensorLike, perm: TensorLike, rhs: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """Like `solve`, given the results of `lu`."""
    factors = convert_to_tensor(lower_upper, None, tf.float32)
    rhs = convert_to_tensor(rhs, None, factors.dtype)
    rhs.shape.with_rank_at_least(2)
    return triangular_solve(factors, triangular_solve(unit_lower(factors), take_rows(rhs, perm)), False, name=name)


def lu_matrix_inverse(
    lower_upper: TensorLike, perm: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """Like `inv`, given the results of `lu`."""
    factors = convert_to_tensor(lower_upper, None, tf.float32)
    return lu_solve(factors, perm, eye(size_of(factors, -1), dtype=factors.dtype), name=name)


def lstsq(
    matrix: TensorLike, rhs: TensorLike, l2_regularizer: TensorLike = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """The shortest x that brings `matrix @ x` closest to `rhs`.

    `fast` solves the normal equations, which needs full rank or a regularizer. The other way takes no regularizer.
    """
    penalty = tf.cast(l2_regularizer, tf.float64) if tf.is_tensor(l2_regularizer) else l2_regularizer
    return ops.MatrixSolveLs(matrix, rhs, penalty, fast, name=name)


def compact_diagonals(diagonals: Any, layout: str) -> Tensor:
    """The superdiagonal, diagonal and subdiagonal as three rows. The first ends, and the last begins, with padding."""
    if layout == "compact":
        return convert_to_tensor(diagonals)
    if layout == "matrix":
        matrix = convert_to_tensor(diagonals)
        if not matrix.shape[-1:].is_compatible_with(matrix.shape[-2:-1]):
            raise ValueError(f"`diagonals` has shape {matrix.shape}, but its matrices must be square.")
        if matrix.shape[-1] != 1:
            return diag_part(matrix, k=(-1, 1), align="LEFT_RIGHT")
        return tf.concat([tf.zeros_like(matrix), matrix, tf.zeros_like(matrix)], -2)
    if layout != "sequence":
        raise ValueError(f"`diagonals_format` must be 'compact', 'sequence' or 'matrix', but is {layout!r}.")
    if not isinstance(diagonals, tuple | list) or len(diagonals) != 3:
        raise ValueError("`diagonals` must be a sequence of three tensors.")
    above, main, below = map(convert_to_tensor, diagonals)
    blank, n = tf.zeros_like(main[..., :1]), main.shape[-1]
    if n is not None:
        above = tf.concat([above, blank], -1) if above.shape[-1] == n - 1 else above
        below = tf.concat([blank, below], -1) if below.shape[-1] == n - 1 else below
    return tf.stack([above, main, below], -2)


def tridiagonal_matmul(
    diagonals: Any, rhs: TensorLike, diagonals_format: str = "compact", name: str | None = None
) -> Tensor:
    """Multiplies by a tridiagonal matrix: three rows ("compact"), three tensors ("sequence") or the whole "matrix"."""
    return ops.TridiagonalMatMul(*tf.split(compact_diagonals(diagonals, diagonals_format), 3, -2), rhs, name=name)


def tridiagonal_solve(
    diagonals: Any,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
    perturb_singular: bool = False,
) -> Tensor:
    """Like `solve`, for a matrix as in `tridiagonal_matmul`. `rhs` may hold vectors. A singular one gives NaN."""
    if perturb_singular and not partial_pivoting:
        raise ValueError("`perturb_singular` needs `partial_pivoting`.")
    bands = compact_diagonals(diagonals, diagonals_format)
    rhs = convert_to_tensor(rhs, None, bands.dtype)
    rhs = tf.math.conj(rhs) if conjugate_rhs else rhs
    vectors = bands.ndim is not None and rhs.ndim == bands.ndim - 1
    rhs = rhs[..., None] if vectors else matrix_transpose(rhs) if transpose_rhs else rhs
    if not bands.shape[-2:].is_compatible_with([3, rhs.shape[-2]]) or not bands.shape[:-2].is_compatible_with(
        rhs.shape[:-2]
    ):
        raise ValueError(
            f"The diagonals have shape {bands.shape}, which does not suit right-hand sides of {rhs.shape}."
        )
    x = ops.TridiagonalSolve(bands, rhs, partial_pivoting, perturb_singular, name=name)
    return tf.squeeze(x, -1) if vectors else x
