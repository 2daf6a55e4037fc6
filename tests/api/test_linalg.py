import sys

import evenflow
import numpy as np
import pytest
from oracle import agree, assert_close

rng = np.random.default_rng(0)
A, B, WIDE, V = rng.normal(size=(2, 4, 4)), rng.normal(size=(2, 4, 3)), rng.normal(size=(3, 5)), rng.normal(size=(2, 4))
Z = A + 1j * A[::-1]
DEFINITE = A @ A.swapaxes(1, 2) + np.eye(4)
BANDS = rng.normal(size=(2, 3, 4)) + np.array([[0], [4], [0]])

PROGRAMS = {
    "matmul": lambda tf: [
        tf.matmul(z, z, **{flag: True})
        for z in (Z, Z[0])
        for flag in ("transpose_a", "adjoint_a", "transpose_b", "adjoint_b")
    ],
    "matmul to a wider type": lambda tf: tf.matmul(*[np.full((1, 2, 2), 100, np.int8)] * 2, output_type=tf.int32),
    "matvec": lambda tf: [tf.linalg.matvec(A, V), tf.linalg.matvec(Z, Z[:, 0], adjoint_a=True)],
    "transposes": lambda tf: [tf.linalg.matrix_transpose(Z), tf.linalg.adjoint(Z), tf.linalg.cross(B, B[::-1])],
    "tensordot": lambda tf: [
        tf.tensordot(A, A.T, axes) for axes in (0, 1, 2, [[0, 2], [-1, 1]], [1, 0], tf.constant([[1], [1]]))
    ],
    "einsum": lambda tf: [
        tf.einsum("bij,bjk", A, B),
        tf.einsum("...ii", A),
        tf.einsum("bij, bjk, kl, bi -> bl", A, B, WIDE, V),
        tf.einsum("...ij,...jk,kl->...li", A, B, WIDE),
    ],
    "eye": lambda tf: [
        tf.eye(2),
        tf.eye(2, 3, [2], tf.int32),
        tf.eye(0, 2),
        tf.eye(tf.constant(3), 1, dtype=tf.bool),
        tf.eye(2, batch_shape=[]),
    ],
    "diagonals": lambda tf: [
        tf.linalg.diag(V, k=1),
        tf.linalg.diag_part(B, k=(-1, 1)),
        tf.linalg.set_diag(A, V),
        tf.linalg.band_part(A, 1, 0),
        tf.linalg.trace(B),
        tf.linalg.tensor_diag_part(tf.linalg.tensor_diag(V)),
        tf.linalg.diag([True, False], padding_value=False),
    ],
    "vector norms": lambda tf: [
        tf.norm(x, ord, axis, keep)
        for x in (B, Z)
        for ord in ("euclidean", 1, 3, np.inf)
        for axis, keep in ((None, True), (1, None))
    ],
    "matrix norms": lambda tf: [
        tf.norm(B, ord, axis, keep)
        for ord in ("fro", 1, 2, np.inf)
        for axis, keep in (((0, 2), False), ([-1, -2], True))
    ],
    "normalize": lambda tf: [
        tf.linalg.normalize(B, 1, -1),
        tf.linalg.l2_normalize(B, 1),
        tf.linalg.global_norm([A, None, V]),
    ],
    "determinants": lambda tf: [tf.linalg.det(A), tf.linalg.slogdet(Z), tf.linalg.logdet(DEFINITE)],
    "factors": lambda tf: [
        tf.linalg.qr(B),
        tf.linalg.lu(A),
        tf.linalg.lu_reconstruct(*tf.linalg.lu(A)),
        tf.linalg.svd(B),
        tf.linalg.eigh(DEFINITE),
    ],
    "spectra": lambda tf: [
        tf.eig(Z),
        tf.eigvals(A),
        tf.abs(tf.eig(A)[1]),  # each vector is fixed only up to a phase
        tf.eigvals(Z),
        tf.linalg.eigvalsh(A),
        tf.linalg.matrix_rank(B @ B.swapaxes(1, 2)),
        tf.linalg.pinv(WIDE),
        tf.linalg.pinv(B, 0.5),
    ],
    "tridiagonal spectra": lambda tf: [
        tf.linalg.eigh_tridiagonal(V[0], V[1, :3]),
        tf.linalg.eigh_tridiagonal(V[0], V[1, :3], select="i", select_range=(1, 2)),
    ],
    "functions": lambda tf: [
        tf.linalg.expm(A * [[[0.1]], [[3]]]),
        tf.linalg.expm(Z),
        tf.linalg.logm(Z),
        tf.matrix_square_root(DEFINITE),
    ],
    "solvers": lambda tf: [
        tf.linalg.inv(Z, True),
        tf.linalg.solve(A, B),
        tf.linalg.triangular_solve(A, B, False),
        tf.linalg.cholesky_solve(tf.linalg.cholesky(DEFINITE), B),
        tf.linalg.lu_solve(*tf.linalg.lu(A), B[0]),
        tf.linalg.lu_matrix_inverse(*tf.linalg.lu(A)),
        tf.linalg.lstsq(B, A, 0.5),
        tf.linalg.lstsq(B, A, fast=False),
    ],
    "banded": lambda tf: [
        tf.linalg.banded_triangular_solve(BANDS[:, :rows], B, lower) for rows in (1, 3) for lower in (True, False)
    ],
    "tridiagonal": lambda tf: [
        tf.linalg.tridiagonal_solve(tf.constant(BANDS), tf.constant(V)),
        tf.linalg.tridiagonal_solve(tf.constant(A), tf.constant(B), "matrix"),
        tf.linalg.tridiagonal_solve(
            [tf.constant(x) for x in (V[:, 1:], V + 4, V[:, :3])], tf.constant(A), "sequence", transpose_rhs=True
        ),
        tf.linalg.tridiagonal_matmul(BANDS, B),
        tf.linalg.tridiagonal_matmul(A, B, "matrix"),
    ],
    "conjugate gradient": lambda tf: tf.linalg.experimental.conjugate_gradient(
        tf.linalg.LinearOperatorFullMatrix(DEFINITE, True, True, True), tf.constant(V), max_iter=3
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_function(name):
    agree(PROGRAMS[name], slack=100)


@pytest.mark.parametrize("shape", [[None] * 3, None])
def test_unknown_shapes(shape):
    def program(x):
        linalg = evenflow.linalg
        return [
            linalg.tensordot(x, x, [[1], [2]]),
            linalg.norm(x, 2, (1, 2)),
            linalg.expm(x),
            linalg.pinv(x),
            linalg.einsum("...ij,...kj", x, x),
            linalg.lu_matrix_inverse(*linalg.lu(x)),
        ]

    traced = evenflow.function(program, input_signature=[evenflow.TensorSpec(shape, "float64")])
    for got, want in zip(traced(A), program(A), strict=True):
        assert_close(got, want)


def test_eye_refuses_an_impossible_width():
    with pytest.raises((evenflow.errors.InvalidArgumentError, evenflow.errors.ResourceExhaustedError)):
        evenflow.eye(2, sys.maxsize)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda tf: tf.norm(A, "fro"),
        lambda tf: tf.norm(A, 3, (0, 1)),
        lambda tf: tf.norm(A, axis=(1, 1)),
        lambda tf: tf.tensordot(A, A, 4),
        lambda tf: tf.einsum("ij,jk->ik", A),
        lambda tf: tf.einsum("i->ii", V[0]),
        lambda tf: tf.matmul(A, A, True, adjoint_a=True),
    ],
)
def test_mistakes(mistake):
    with pytest.raises(ValueError, match=r"must|needs|repeats|Only one"):
        mistake(evenflow)


def full(linalg, matrix=A):
    return linalg.LinearOperatorFullMatrix(matrix)


OPERATORS = {
    "FullMatrix": lambda linalg: (Z,),
    "LowerTriangular": lambda linalg: (A,),
    "Diag": lambda linalg: (Z[0],),
    "Identity": lambda linalg: (4, [2], "float64"),
    "ScaledIdentity": lambda linalg: (4, V[:, 0]),
    "Householder": lambda linalg: (V,),
    "Permutation": lambda linalg: ([[1, 2, 0, 3], [3, 1, 2, 0]], "float64"),
    "Tridiag": lambda linalg: (BANDS,),
    "Toeplitz": lambda linalg: (V, V * [1, 2, 3, 4]),
    "Circulant": lambda linalg: (Z[0], "complex128"),
    "Circulant2D": lambda linalg: (Z[:, :2, :2], "complex128"),
    "Circulant3D": lambda linalg: (Z[:, :1, :2], "complex128"),
    "Adjoint": lambda linalg: (full(linalg, Z),),
    "Inversion": lambda linalg: (full(linalg),),
    "Composition": lambda linalg: ([full(linalg), linalg.LinearOperatorDiag(V[0])],),
    "Kronecker": lambda linalg: ([full(linalg, A[:, :2, :2]), full(linalg, A[0, 2:, 2:])],),
    "BlockDiag": lambda linalg: ([full(linalg, A[:, :1, :1]), full(linalg, A[0, 1:, 1:])],),
    "BlockLowerTriangular": lambda linalg: (
        [[full(linalg, A[:, :1, :1])], [full(linalg, A[:, 1:, :1]), full(linalg, A[:, 1:, 1:])]],
    ),
    "LowRankUpdate": lambda linalg: (linalg.LinearOperatorDiag(V), B, WIDE[:, 0], B[::-1]),
}


@pytest.mark.parametrize("kind", OPERATORS)
def test_operator(kind):
    def make(tf):
        return getattr(tf.linalg, f"LinearOperator{kind}")(*OPERATORS[kind](tf.linalg))

    agree(lambda tf: [make(tf).to_dense(), make(tf).shape_tensor()])
    operator = make(evenflow)
    dense = operator.to_dense().numpy()
    x, adjoint = B[0].astype(dense.dtype), dense.conj().swapaxes(-1, -2)
    assert operator.shape == dense.shape
    for got, want in [
        (operator @ x, dense @ x),
        (operator.matmul(x.T, adjoint=True, adjoint_arg=True), adjoint @ x),
        (operator.solve(x), np.linalg.solve(dense, x)),
        (operator.H.solvevec(x[:, 0]), np.linalg.solve(adjoint, x)[..., 0]),
        (operator.solve(operator.H).to_dense(), np.linalg.solve(dense, adjoint)),
        (operator.determinant(), np.linalg.det(dense)),
        (operator.log_abs_determinant(), np.linalg.slogdet(dense)[1].astype(dense.dtype)),
        (operator.trace(), np.trace(dense, axis1=-1, axis2=-2)),
        (operator.cond(), np.linalg.cond(dense)),
    ]:
        assert_close(got, want, slack=100)


def test_zeros_operator():
    agree(
        lambda tf: tf.linalg.LinearOperatorZeros(2, 4, [2], "float64", is_self_adjoint=False, is_square=False).matmul(B)
    )


def test_operator_follows_its_variable():
    scale = evenflow.Variable([1.0, 4.0])
    operator = evenflow.linalg.LinearOperatorDiag(scale, is_positive_definite=True)
    scale.assign([9.0, 16.0])
    assert operator.cholesky().diag_part().numpy().tolist() == [3, 4]
    assert operator.inverse().trainable_variables[0] is scale
    operator.assert_positive_definite()
    scale.assign([0.0, 1.0])
    with pytest.raises(evenflow.errors.InvalidArgumentError, match="Singular"):
        operator.assert_non_singular()
