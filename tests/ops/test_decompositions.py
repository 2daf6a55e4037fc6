import evenflow as tf
import numpy as np
import pytest
from op_table import COMPLEX, Input, covers, invalid, numpy_dtype, op_table, rand, values
from oracle import assert_close

TYPES = ["float32", "float64", *COMPLEX]


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def shaped(transform, *shape):
    return Input(lambda dtype, rng: transform(rand(*shape).make(dtype, rng)).astype(numpy_dtype(dtype)))


def dominant(*shape):
    """Matrices near the identity."""
    return shaped(lambda x: x / (2 * max(shape[-2:]) + 1) + np.eye(*shape[-2:]), *shape)


def regular(*shape):
    """Well-conditioned matrices that need their rows exchanged."""
    return Input(lambda dtype, rng: np.roll(dominant(*shape).make(dtype, rng), 1, -2))


def definite(*shape):
    return shaped(lambda x: x @ adjoint(x) / max(shape[-1], 1) + np.eye(shape[-1]), *shape)


def squares(make):
    return {
        "batch": (make(2, 3, 3),),
        "one element": (make(1, 1),),
        "blocks": (make(37, 37),),
        "no rows": (make(2, 0, 0),),
        "empty batch": (make(0, 2, 2),),
        "not square": (rand(2, 3), invalid("must be square")),
        "vector": (rand(3), invalid("must have rank 2 or more")),
    }


SINGULAR = values([[1, 2], [2, 4]])

test_cholesky = op_table(
    "Cholesky", np.linalg.cholesky, dtypes=TYPES, large=(definite(500, 500),), gradient=False, cases=squares(definite)
)
test_determinant = op_table(
    "MatrixDeterminant",
    np.linalg.det,
    dtypes=TYPES,
    large=(regular(400, 400),),
    twice=list(squares(regular)),
    cases={
        **squares(regular),
        "singular": (SINGULAR,),
        "every pivot zero": (values([[0, 2, 3], [0, 0, 5], [0, 0, 0]]),),
        "middle pivot zero": (values([[1, 2, 3, 1], [2, 4, 1, 0], [4, 8, 2, 7], [1, 2, 5, 3]]),),
    },
)
test_log_determinant = op_table(
    "LogMatrixDeterminant",
    lambda x: tuple(np.linalg.slogdet(x)),
    dtypes=TYPES,
    large=(regular(400, 400),),
    gradient=list(squares(regular)),
    cases={**squares(regular), "singular": (SINGULAR,)},
)
test_lu = op_table(
    "Lu",
    None,
    dtypes=TYPES,
    large=(regular(400, 400),),
    cases={
        **squares(regular),
        "singular": (SINGULAR, invalid("not invertible")),
    },
)
test_qr = op_table(
    "Qr",
    None,
    dtypes=TYPES,
    large=(regular(200, 200),),
    slack=5,
    gradient=["tall", "wide", "square", "long columns"],
    cases={
        "tall": (rand(2, 5, 3),),
        "wide": (rand(3, 5),),
        "square": (rand(4, 4), {"full_matrices": True}),
        "long columns": (rand(41, 19),),
        "full": (rand(5, 2), {"full_matrices": True}),
        "zeros": (values(np.zeros((3, 2))),),
        "empty batch": (rand(0, 3, 2),),
    },
)


def inverse(x, **attrs):
    return np.linalg.inv(adjoint(x) if attrs.get("adjoint") else x)


def triangular_solve(matrix, rhs, lower=True, **attrs):
    return inverse(np.tril(matrix) if lower else np.triu(matrix), **attrs) @ rhs


def tridiagonal(above, main, below):
    n = main.shape[-1]
    return sum(band[..., None] * np.eye(n, k=k) for band, k in ((above, 1), (main, 0), (below, -1)))


def least_squares(matrix, rhs, penalty, fast=True):
    if not penalty:
        return np.linalg.pinv(matrix, 1e-6) @ rhs
    return np.linalg.solve(adjoint(matrix) @ matrix + penalty * np.eye(matrix.shape[-1]), adjoint(matrix) @ rhs)


test_inverse = op_table(
    "MatrixInverse",
    inverse,
    dtypes=TYPES,
    large=(regular(250, 250),),
    cases={
        **squares(regular),
        "adjoint": (regular(4, 4), {"adjoint": True}),
        "singular": (SINGULAR, invalid("not invertible")),
    },
)
test_solve = op_table(
    "MatrixSolve",
    lambda a, b, **attrs: inverse(a, **attrs) @ b,
    dtypes=TYPES,
    large=(regular(300, 300), rand(300, 100)),
    cases={
        "batch": (regular(2, 3, 3), rand(2, 3, 2)),
        "one column": (regular(37, 37), rand(37, 1)),
        "adjoint": (regular(21, 21), rand(21, 35), {"adjoint": True}),
        "no columns": (regular(2, 2), rand(2, 0)),
        "singular": (SINGULAR, rand(2, 1), invalid("not invertible")),
        "wrong rows": (regular(2, 2), rand(3, 1), invalid("must have 2 rows")),
        "wrong batch": (regular(1, 2, 2), rand(3, 2, 1), invalid("batch that matches")),
    },
)
test_triangular_solve = op_table(
    "MatrixTriangularSolve",
    triangular_solve,
    dtypes=TYPES,
    large=(dominant(400, 400), rand(400, 400)),
    cases={
        "batch": (dominant(2, 3, 3), rand(2, 3, 2)),
        "upper": (dominant(37, 37), rand(37, 1), {"lower": False}),
        "adjoint": (dominant(21, 21), rand(21, 35), {"adjoint": True}),
        "broadcast": (dominant(2, 1, 3, 3), rand(4, 3, 2), {"lower": False, "adjoint": True}),
        "no columns": (dominant(2, 2), rand(2, 0)),
        "wrong rows": (dominant(2, 2), rand(3, 1), invalid("must have 2 rows")),
    },
)
ZERO = np.float64(0)
test_least_squares = op_table(
    "MatrixSolveLs",
    least_squares,
    dtypes=TYPES,
    large=(regular(500, 200), rand(500, 20), ZERO),
    gradient=["tall", "wide", "regularized"],
    fixed=(2,),
    cases={
        "tall": (regular(2, 5, 3), rand(2, 5, 2), ZERO),
        "wide": (regular(3, 5), rand(3, 2), ZERO),
        "regularized": (regular(3, 5), rand(3, 2), np.float64(0.5)),
        "rank deficient": (SINGULAR, rand(2, 1), ZERO, {"fast": False}),
        "negative": (regular(2, 2), rand(2, 1), np.float64(-1), invalid("must be >= 0")),
    },
)


def bands(*batch, n):
    return shaped(lambda x: x + np.array([[0], [6], [0]]), *batch, 3, n)


test_tridiagonal_solve = op_table(
    "TridiagonalSolve",
    lambda d, rhs, **_: np.linalg.solve(tridiagonal(*np.moveaxis(d, -2, 0)), rhs),
    dtypes=TYPES,
    large=(bands(200, n=500), rand(200, 500, 2)),
    cases={
        "batch": (bands(2, n=5), rand(2, 5, 2)),
        "no pivoting": (bands(n=4), rand(4, 1), {"partial_pivoting": False}),
        "needs pivoting": (values([[1, 2, 3, 9], [0, 1, 0, 2], [9, 4, 5, 6]]), rand(4, 3)),
        "one row": (bands(n=1), rand(1, 2)),
        "two bands": (rand(2, 4), rand(4, 1), invalid("must have 3 rows")),
    },
)
test_tridiagonal_matmul = op_table(
    "TridiagonalMatMul",
    lambda a, b, c, rhs: tridiagonal(a[..., 0, :], b[..., 0, :], c[..., 0, :]) @ rhs,
    dtypes=TYPES,
    large=(*[rand(20, 1, 500)] * 3, rand(20, 500, 50)),
    cases={
        "batch": (*[rand(2, 1, 4)] * 3, rand(2, 4, 3)),
        "one row": (*[rand(1, 1)] * 3, rand(1, 3)),
        "mismatch": (*[rand(1, 3)] * 3, rand(4, 3), invalid("must have shape")),
    },
)


def by_magnitude(x):
    return np.take_along_axis(x, np.argsort(abs(x)), -1)


# Vectors are fixed only up to a phase, so the tables compare values, and the tests after them what the vectors rebuild.
# In place of vectors that are not computed, TensorFlow gives scalars that it has not set.
VALUES_ONLY = {"compute_v": False}
test_self_adjoint_eig = op_table(
    "SelfAdjointEigV2",
    lambda x, **_: (np.linalg.eigvalsh(x), 0),
    oracle=False,
    dtypes=TYPES,
    large=(rand(200, 200), VALUES_ONLY),
    slack=10,
    cases={
        "batch": (rand(2, 4, 4), VALUES_ONLY),
        "not square": (rand(2, 3), invalid("must be square")),
    },
)
test_eig = op_table(
    "Eig",
    lambda x, **_: (by_magnitude(np.linalg.eigvals(x)), 0),
    oracle=False,
    dtypes=["complex128"],
    large=(rand(50, 50), {**VALUES_ONLY, "Tout": "complex128"}),
    cases={
        "batch": (rand(2, 4, 4), {**VALUES_ONLY, "Tout": "complex128"}),
    },
)
test_svd = op_table(
    "Svd",
    lambda x, **_: (np.linalg.svd(x, compute_uv=False), 0, 0),
    oracle=False,
    dtypes=TYPES,
    large=(rand(200, 150), {"compute_uv": False}),
    slack=10,
    cases={
        "tall": (rand(2, 5, 3), {"compute_uv": False}),
        "wide": (rand(17, 20), {"compute_uv": False}),
        "vector": (rand(3), invalid("must have rank 2")),
    },
)
test_square_root = op_table("MatrixSquareRoot", None, dtypes=TYPES, large=(dominant(60, 60),), cases=squares(dominant))
test_logarithm = op_table(
    "MatrixLogarithm",
    None,
    dtypes=COMPLEX,
    large=(dominant(50, 50),),
    slack=5,
    cases={
        "batch": (dominant(2, 3, 3),),
        "far from the identity": (rand(5, 5),),
        "defective": (values([[2, 1], [0, 2]]),),
    },
)


def matrix(dtype, *shape):
    return rand(*shape).make(dtype, np.random.default_rng(1))


def check_slope(function, x):
    direction = rand(*x.shape).make(x.dtype.name, np.random.default_rng(2))
    source = tf.Variable(x)
    with tf.GradientTape() as tape:
        total = function(source)
    slope = np.vdot(tape.gradient(total, source), direction).real
    assert slope == pytest.approx(float(function(x + 1e-6 * direction) - function(x - 1e-6 * direction)) / 2e-6, 1e-5)


def projection(x):
    return tf.reduce_sum(tf.math.real(x * rand(*x.shape).make(x.dtype.name, np.random.default_rng(3))))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(2, 4, 4), (5, 3), (3, 5), (30, 20)])
def test_singular_vectors(dtype, shape):
    x = matrix(dtype, *shape)
    for full in (False, True):
        s, u, v = (part.numpy() for part in tf.linalg.svd(x, full))
        assert_close((u[..., : s.shape[-1]] * s[..., None, :]) @ adjoint(v[..., : s.shape[-1]]), x)
        assert_close(adjoint(u) @ u, np.broadcast_to(np.eye(u.shape[-1], dtype=dtype), (adjoint(u) @ u).shape))
    check_slope(lambda a: projection(tf.matmul(*tf.linalg.svd(a)[1:], adjoint_b=True)), x)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_eigenvectors(dtype):
    x = matrix(dtype, 2, 5, 5)
    e, v = (part.numpy() for part in tf.linalg.eigh(x + adjoint(x)))
    assert_close((x + adjoint(x)) @ v, v * e[..., None, :])
    e, v = (part.numpy() for part in tf.linalg.eig(x))
    assert_close(x @ v, v * e[..., None, :])

    def rebuilt(e, v):
        return projection(tf.matmul(v * tf.sin(e)[..., None, :], v, adjoint_b=True))

    check_slope(lambda a: rebuilt(*tf.linalg.eigh(a)), x)
    check_slope(lambda a: rebuilt(*tf.linalg.eig(a)), x)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gradients_of_cholesky_and_least_squares(dtype):
    x, rhs = matrix(dtype, 2, 4, 6), matrix(dtype, 2, 4, 2)
    check_slope(lambda a: projection(tf.linalg.cholesky(tf.matmul(a, a, adjoint_b=True))), x)
    for fast in (False, True):
        check_slope(lambda a, fast=fast: projection(tf.linalg.lstsq(a, rhs, fast=fast)), x)


@covers("_Adjugate")
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_second_derivative_of_the_determinant(dtype):
    def slope(x):
        x = tf.convert_to_tensor(x)
        with tf.GradientTape() as tape:
            tape.watch(x)
            volume = tf.linalg.det(x)
        return projection(tape.gradient(volume, x))

    check_slope(slope, matrix(dtype, 2, 3, 3))


@covers("_StrictCholesky")
def test_fast_least_squares_needs_full_rank():
    with pytest.raises(tf.errors.InvalidArgumentError, match="rank deficient"):
        tf.linalg.lstsq([[1.0, 0.0], [2.0, 0.0]], [[1.0], [1.0]])


def test_determinant_of_a_singular_matrix_has_its_cofactors_as_gradient():
    x = tf.Variable([[2.0, 6.0], [1.0, 3.0]])
    with tf.GradientTape() as tape:
        volume = tf.linalg.det(x)
    assert tape.gradient(volume, x).numpy().tolist() == [[3, -1], [-6, 2]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_factors_of_degenerate_matrices(dtype):
    """Their remainders shrink to subnormal numbers, and their singular values repeat."""
    rng = np.random.default_rng(0)
    for rows, columns in rng.integers(16, 70, (60, 2)):
        low_rank = rng.integers(-1, 2, (rows, 2)) @ rng.integers(-1, 2, (2, columns))
        for pattern in (np.ones((rows, columns)), low_rank, rng.random((rows, columns)) < 0.03):
            x = pattern.astype(dtype)
            (q, r), (s, u, v) = (map(np.asarray, factor(x)) for factor in (tf.linalg.qr, tf.linalg.svd))
            for left, right in ((q, r), (u, (v * s).T)):
                assert_close(left @ right, x, slack=20)
                assert_close(left.T @ left, np.eye(min(rows, columns), dtype=dtype), slack=20)


def test_cholesky_of_an_indefinite_matrix():
    """TensorFlow leaves its upper triangle unset."""
    factors = tf.linalg.cholesky([[[1.0, 2.0], [2.0, 1.0]], [[4.0, 0.0], [0.0, 9.0]]])
    np.testing.assert_array_equal(factors, [[[np.nan, 0], [np.nan, np.nan]], [[2, 0], [0, 3]]])


@pytest.mark.parametrize("function", ["svd", "eigh", "eig", "sqrtm", "logm", "expm", "qr", "inv", "det", "cholesky"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_end_and_stay_in_their_matrix(function, bad):
    x = definite(2, 20, 20).make("complex64", np.random.default_rng(0))
    x[0, 3, 2] = bad
    result = tf.nest.flatten(getattr(tf.linalg, function)(x))[0].numpy()
    assert np.isnan(result[0]).any() or (function, bad) == ("inv", np.inf)  # which has a finite limit
    assert np.isfinite(result[1]).all()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_types_are_computed_wide(dtype):
    x = definite(3, 3).make(dtype, np.random.default_rng(0))
    for function in (tf.linalg.inv, tf.linalg.det, tf.linalg.cholesky, tf.linalg.eigvalsh):
        assert_close(function(x), function(x.astype(np.float32)).numpy().astype(x.dtype))


def awkward_matrices():
    rng, n = np.random.default_rng(0), 24
    noise = rng.normal(size=(n, n)) + 1j * rng.normal(size=(n, n))
    cycle, steps = np.roll(np.eye(n), 1, 0), np.diag(np.ones(n - 1), -1)
    graded = np.diag(10.0 ** -np.arange(n))
    return [0 * noise, cycle, steps + steps.T, np.ones((n, n)), graded @ noise @ graded, 1e200 * noise, 1e-200 * noise]


@pytest.mark.parametrize("matrix", awkward_matrices())
def test_eigenvalues_of_awkward_matrices(matrix):
    matrix = matrix.astype(np.complex128)
    tolerance, hermitian = 1e-12 * np.abs(matrix).max(), matrix + matrix.conj().T
    np.testing.assert_allclose(tf.linalg.eigvalsh(hermitian), np.linalg.eigvalsh(hermitian), 0, tolerance)
    gaps = np.abs(tf.linalg.eigvals(matrix).numpy()[:, None] - np.linalg.eigvals(matrix))
    assert max(gaps.min(0).max(), gaps.min(1).max()) <= tolerance
    values, vectors = (each.numpy() for each in tf.linalg.eig(matrix))
    np.testing.assert_allclose(matrix @ vectors, vectors * values, 0, tolerance)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), 1)
