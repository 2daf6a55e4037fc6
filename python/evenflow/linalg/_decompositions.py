"""Factorizations, spectra and functions of matrices. Each works on the matrices in the last two axes."""

import math
from typing import Any

import numpy as np

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.linalg._matrices import band_part, diag, diag_part, eye, set_diag, size_of
from evenflow.linalg._products import matmul


def cholesky(input: TensorLike, name: str | None = None) -> Tensor:
    """The lower triangular L with L @ adjoint(L) equal to the input, or NaN if that is not positive definite."""
    return ops.Cholesky(input, name=name)


def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Any:
    """Gives `q`, with orthonormal columns, and the upper triangular `r`, whose product is the input."""
    return ops.Qr(input, full_matrices, name=name)


def lu(input: TensorLike, output_idx_type: Any = dtypes.int32, name: str | None = None) -> Any:
    """Gives `lu`, which holds both triangular factors, and `p`, the order of the input's rows in their product."""
    return ops.Lu(input, output_idx_type, name=name)


def det(input: TensorLike, name: str | None = None) -> Tensor:
    """The determinant.

    >>> det([[2.0, 1.0], [1.0, 3.0]]).numpy().tolist()
    5.0
    """
    return ops.MatrixDeterminant(input, name=name)


def slogdet(input: TensorLike, name: str | None = None) -> Any:
    """The determinant's sign, and the logarithm of its magnitude."""
    return ops.LogMatrixDeterminant(input, name=name)


def logdet(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of a positive definite matrix."""
    return tf.multiply(tf.reduce_sum(ops.Log(tf.math.real(diag_part(cholesky(matrix)))), -1), 2, name)


def svd(tensor: TensorLike, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None) -> Any:
    """The descending singular values s and, with `compute_uv`, u and v: the tensor is u @ diag(s) @ adjoint(v)."""
    s, u, v = ops.Svd(tensor, compute_uv=compute_uv, full_matrices=full_matrices, name=name)
    return (tf.math.real(s), u, v) if compute_uv else tf.math.real(s)


def eigh(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The ascending eigenvalues of a self-adjoint matrix, and its eigenvectors as columns. Reads the lower triangle."""
    return tuple(ops.SelfAdjointEigV2(tensor, name=name))


def eigvalsh(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues that `eigh` gives."""
    return ops.SelfAdjointEigV2(tensor, compute_v=False, name=name)[0]


def _eig(tensor: TensorLike, vectors: bool, name: str | None) -> Any:
    tensor = convert_to_tensor(tensor)
    dtype = dtypes.complex128 if tensor.dtype.real_dtype == dtypes.float64 else dtypes.complex64
    return ops.Eig(tensor, Tout=dtype, compute_v=vectors, name=name)


def eig(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The complex eigenvalues, and the eigenvectors as columns. Those of a complex matrix ascend in magnitude."""
    return tuple(_eig(tensor, True, name))


def eigvals(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues that `eig` gives."""
    return _eig(tensor, False, name)[0]


def eigh_tridiagonal(
    alpha: TensorLike,
    beta: TensorLike,
    eigvals_only: bool = True,
    select: str = "a",
    select_range: Any = None,
    tol: float | None = None,
    name: str | None = None,
) -> Any:
    """`eigh` for the matrix with diagonal `alpha` and superdiagonal `beta`, to full precision whatever `tol` allows.

    `select` is "a" for all eigenvalues, "i" for a closed range of positions, or "v" for values in (low, high].
    """
    if select not in ("a", "i", "v"):
        raise ValueError(f"`select` must be 'a', 'i' or 'v', but is {select!r}.")
    alpha = convert_to_tensor(alpha)
    beta = convert_to_tensor(beta, alpha.dtype)
    alpha.shape.assert_has_rank(1)
    matrix = set_diag(diag(tf.math.conj(beta), k=-1), alpha)
    values, vectors = ops.SelfAdjointEigV2(matrix, compute_v=not eigvals_only, name=name)
    values = tf.math.real(values)
    if select != "a":
        low, high = select_range[0], select_range[1]
        tf.Assert(low <= high if select == "i" else low < high, ["`select_range` is empty"])
        kept = tf.range(low, high + 1) if select == "i" else tf.where((values > low) & (values <= high))[:, 0]
        values, vectors = tf.gather(values, kept), vectors if eigvals_only else tf.gather(vectors, kept, axis=1)
    return values if eigvals_only else (values, vectors)


def _real_matrix(a: TensorLike) -> Tensor:
    a = convert_to_tensor(a)
    if not a.dtype.is_floating:
        raise TypeError(f"`a` has dtype {a.dtype.name}, but must have a floating dtype.")
    a.shape.with_rank_at_least(2)
    return a


def _rounding_error(a: Tensor) -> Tensor:
    longer = tf.maximum(size_of(a, -2), size_of(a, -1))
    return tf.cast(longer, a.dtype) * float(np.spacing(a.dtype.as_numpy_dtype(1)))


def matrix_rank(a: TensorLike, tol: TensorLike = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """How many singular values exceed `tol`, which is by default their rounding error."""
    a = _real_matrix(a)
    s = svd(a, compute_uv=False)
    tol = _rounding_error(a) * tf.reduce_max(s, -1, True) if tol is None else tol
    return tf.reduce_sum(tf.cast(s > tol, dtypes.int32), -1, name=name)


def pinv(a: TensorLike, rcond: TensorLike = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to `rcond` times the largest count as zero."""
    a = _real_matrix(a)
    rcond = 10 * _rounding_error(a) if rcond is None else convert_to_tensor(rcond, a.dtype)
    s, u, v = svd(a)
    s = tf.where(s > (rcond * tf.reduce_max(s, -1))[..., None], s, tf.constant(math.inf, s.dtype))
    return matmul(v / s[..., None, :], u, adjoint_b=True, name=name)


def lu_reconstruct(
    lower_upper: TensorLike, perm: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The matrix that `lu` factored."""
    factors = convert_to_tensor(lower_upper)
    product = matmul(unit_lower(factors), band_part(factors, 0, -1))
    return tf.identity(take_rows(product, tf.argsort(perm)), name)


def unit_lower(factors: Tensor) -> Tensor:
    """The lower factor from `lu`."""
    return set_diag(band_part(factors, -1, 0), tf.ones_like(diag_part(factors)))


def take_rows(x: Tensor, order: TensorLike) -> Tensor:
    """The rows of each matrix in the given order. The batches broadcast."""
    order = convert_to_tensor(order)
    batch = ops.BroadcastArgs(ops.Shape(x)[:-2], ops.Shape(order)[:-1])
    rows, columns = size_of(x, -2), size_of(x, -1)
    flat = tf.reshape(
        tf.broadcast_to(x, tf.concat([batch, [rows, columns]], 0)), [tf.reduce_prod(batch), rows, columns]
    )
    indices = tf.reshape(tf.broadcast_to(order, tf.concat([batch, [rows]], 0)), [tf.reduce_prod(batch), rows])
    result = tf.reshape(tf.gather(flat, indices, batch_dims=1), tf.concat([batch, [rows, columns]], 0))
    result.set_shape(tf.broadcast_static_shape(x.shape[:-2], order.shape[:-1]).concatenate(x.shape[-2:]))
    return result


def sqrtm(input: TensorLike, name: str | None = None) -> Tensor:
    """The principal square root. It is NaN for a real matrix whose root is not real."""
    return ops.MatrixSquareRoot(input, name=name)


def logm(input: TensorLike, name: str | None = None) -> Tensor:
    """The principal logarithm of a complex matrix."""
    return ops.MatrixLogarithm(input, name=name)


def expm(input: TensorLike, name: str | None = None) -> Tensor:
    """The exponential, by scaling and squaring a Padé approximant. Input that is not finite gives NaN."""
    original = convert_to_tensor(input)
    x = tf.cast(original, dtypes.float32) if original.dtype.size == 2 else original
    norm = tf.stop_gradient(tf.reduce_max(tf.reduce_sum(tf.abs(x), -2, True), -1, True))
    finite = tf.math.is_finite(norm)
    halvings = tf.where(finite, tf.maximum(ops.Ceil(ops.Log(norm / 4) / math.log(2)), 0), 0)
    x = tf.where(finite, x * tf.cast(0.5**halvings, x.dtype), 0)
    square = matmul(x, x)
    powers = [eye(size_of(x, -1), dtype=x.dtype), square, matmul(square, square)]
    powers.append(matmul(powers[2], square))

    def polynomial(first: int) -> Tensor:
        terms = [math.comb(13, k) / math.perm(26, k) for k in range(first, 14, 2)]
        low, high = (
            sum(c * p for c, p in zip(*pair, strict=True)) for pair in ((terms[:4], powers), (terms[4:], powers[1:]))
        )
        return matmul(powers[3], high) + low

    even, odd = polynomial(0), matmul(x, polynomial(1))
    most = tf.reduce_max(halvings)
    _, result = tf.while_loop(
        lambda done, y: done < most,
        lambda done, y: (done + 1, tf.ensure_shape(tf.where(done < halvings, matmul(y, y), y), y.shape)),
        (tf.zeros_like(most), ops.MatrixSolve(even - odd, even + odd)),
    )
    return tf.cast(tf.where(finite, result, tf.constant(math.nan, x.dtype)), original.dtype, name)
