import os
import sys

import evenflow as tf
import numpy as np
import pytest
from op_table import INEXACT, REAL, invalid, op_table, rand
from oracle import assert_close, run_python

PRODUCT_TYPES = [*INEXACT, "int32", "int64"]


def flipped(x, flip, conjugate=False):
    return (x.conj() if conjugate else x).swapaxes(-1, -2) if flip else x


def matmul(a, b, transpose_a=False, transpose_b=False):
    return flipped(a, transpose_a) @ flipped(b, transpose_b)


def batch_matmul(x, y, adj_x=False, adj_y=False, Tout=None):
    x, y = (z.astype(Tout or z.dtype) for z in (x, y))
    return flipped(x, adj_x, True) @ flipped(y, adj_y, True)


test_matmul = op_table(
    "MatMul",
    matmul,
    dtypes=PRODUCT_TYPES,
    large=(rand(400, 500), rand(500, 400)),
    slack=4,
    cases={
        "plain": (rand(5, 4), rand(4, 3)),
        "transposed left": (rand(4, 5), rand(4, 19), {"transpose_a": True}),
        "transposed right": (rand(2, 9), rand(17, 9), {"transpose_b": True}),
        "both transposed": (rand(3, 7), rand(2, 3), {"transpose_a": True, "transpose_b": True}),
        "no depth": (rand(2, 0), rand(0, 3)),
        "no rows": (rand(0, 2), rand(2, 3)),
        "mismatch": (rand(2, 3), rand(2, 3), invalid("Matrix size-incompatible")),
        "vector": (rand(3), rand(3, 2), invalid("must have rank 2")),
    },
)

ALIKE = {
    "batch": (rand(2, 3, 4), rand(2, 4, 5)),
    "tiled": (rand(2, 7, 6), rand(2, 6, 9)),
    "adjoints": (rand(2, 4, 3), rand(2, 5, 4), {"adj_x": True, "adj_y": True}),
    "tiled adjoints": (rand(2, 6, 7), rand(2, 9, 6), {"adj_x": True, "adj_y": True}),
    "empty batch": (rand(0, 3, 4), rand(0, 4, 5)),
    "mismatch": (rand(2, 3, 4), rand(3, 4, 5), invalid("size-incompatible")),
}
BROADCAST = {
    **ALIKE,
    "broadcast": (rand(2, 1, 3, 4), rand(3, 4, 2)),
    "one right side": (rand(2, 4, 3), rand(4, 5), {"adj_x": True}),
}
LARGE = (rand(64, 64, 96), rand(64, 96, 64))

test_batch_matmul = op_table(
    "BatchMatMul",
    batch_matmul,
    dtypes=["float32", "complex128"],
    large=LARGE,
    cases={
        **ALIKE,
        "no broadcasting": (rand(1, 3, 4), rand(2, 4, 5), invalid("size-incompatible")),
    },
)
test_batch_matmul_v2 = op_table(
    "BatchMatMulV2", batch_matmul, dtypes=PRODUCT_TYPES, large=LARGE, slack=4, cases=BROADCAST
)
test_batch_matmul_v3 = op_table(
    "BatchMatMulV3",
    batch_matmul,
    dtypes=["float32"],
    large=(*LARGE, {"Tout": "float32"}),
    cases={
        "floats": (rand(2, 3, 4), rand(4, 5), {"Tout": "float32"}),
        "bytes": (np.full((1, 2, 3), 100, np.int8), np.full((3, 2), -100, np.int8), {"Tout": "int32"}),
    },
)

test_cross = op_table(
    "Cross",
    np.cross,
    dtypes=REAL,
    large=(rand(300_000, 3), rand(300_000, 3)),
    slack=2,
    cases={
        "rows": (rand(4, 3), rand(4, 3)),
        "empty": (rand(0, 3), rand(0, 3)),
        "pairs": (rand(2), rand(2), invalid("last size must be 3", oracle=False)),
        "mismatch": (rand(2, 3), rand(3), invalid("must have shape")),
    },
)


def equation(text, *shapes):
    return [rand(*shape) for shape in shapes], {"equation": text}


def einsum(inputs, equation):
    if equation == "i->ii":
        return np.diag(inputs[0])
    return np.einsum(equation, *inputs)


test_einsum = op_table(
    "Einsum",
    einsum,
    dtypes=["float32", "int32", "complex128"],
    large=equation("bqhd,bkhd->bhqk", (8, 128, 8, 32), (8, 128, 8, 32)),
    cases={
        "product": equation("ij,jk->ik", (2, 3), (3, 4)),
        "transposed": equation("ji,kj->ki", (3, 2), (4, 3)),
        "attention": equation("bqhd,bkhd->bhqk", (2, 3, 2, 4), (2, 5, 2, 4)),
        "outer": equation("i,j->ij", (2,), (3,)),
        "dot": equation("i,i->", (3,), (3,)),
        "summed on one side": equation("ijx,jk->k", (2, 3, 2), (3, 4)),
        "broadcast": equation("...ij,j...k->i...k", (2, 1, 3, 4), (4, 5, 2)),
        "one ellipsis": equation("...i,ij->...j", (2, 3, 4), (4, 2)),
        "trace": equation("ii->", (3, 3)),
        "diagonals": equation("iji,jkk->ik", (2, 3, 2), (3, 4, 4)),
        "to a diagonal": equation("i->ii", (3,)),
        "empty": equation("ij,jk->ik", (2, 0), (0, 4)),
        "mismatch": (*equation("ij,j->i", (2, 3), (1,)), invalid("needs size 3")),
        "wrong rank": (*equation("ij->i", (2,)), invalid("does not suit")),
        "unknown label": (*equation("i->j", (2,)), invalid("which no input has", oracle=False)),
        "no arrow": (*equation("i", (2,)), invalid("exactly one '->'")),
    },
)


def check_awkward_sizes():
    """Small integers make every sum exact, so any slip at the edge of a tile or of a block shows."""
    rng = np.random.default_rng(0)
    for trial in range(240):
        rows, columns = rng.choice([1, 2, 3, 5, 7, 8, 9, 16, 17, 33, 65, 97], 2)
        columns = 700 + columns if rows <= 2 else columns
        depth = rng.choice([1, 2, 7, 16, 31, 130, 1024, 1025, 2100])
        dtype = ["float32", "float64", "int32", "complex64"][trial % 4]
        ta, tb = bool(trial & 4), bool(trial & 8)
        a = rand(*[(), (2,)][trial % 3 == 0], rows, depth).make("int32", rng).astype(dtype)
        b = rand(*[(), (2, 1)][trial % 5 == 0], depth, columns).make("int32", rng).astype(dtype)
        if dtype == "complex64":
            a, b = a + 1j * a[..., ::-1], b + 1j * b[..., ::-1]
        right = tf.Variable(flipped(b, tb)) if trial % 7 < 3 else flipped(b, tb)
        assert_close(tf.matmul(flipped(a, ta), right, ta, tb), a @ b, slack=0)


@pytest.mark.parametrize("target", ["", "avx2", "baseline"])
def test_awkward_sizes(target):
    environment = os.environ | {"EVENFLOW_SIMD": target, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = run_python("-c", f"import runpy; runpy.run_path({__file__!r})['check_awkward_sizes']()", env=environment)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("traced", [False, True])
def test_packed_weights_follow_their_variable(traced):
    x, weights = np.ones((20, 130), np.float32), tf.Variable(np.ones((130, 130), np.float32))

    def products():
        return tf.matmul(x, weights), tf.matmul(x, weights, transpose_b=True)

    run = tf.function(products) if traced else products
    for change in (
        lambda: None,
        lambda: weights.assign_add(weights),
        lambda: weights.scatter_nd_add([[3, 5]], [7.0]),
        lambda: weights[2].assign(x[0]),
    ):
        change()
        for got, want in zip(run(), (x @ weights.numpy(), x @ weights.numpy().T), strict=True):
            assert_close(got, want, slack=0)
