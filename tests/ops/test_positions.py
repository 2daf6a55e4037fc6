"""Ops that find positions, compare sequences or hash them."""

import evenflow as tf
import numpy as np
import pytest
from op_table import Input, ints, invalid, op_table, rand, values

INDEX = ["int32", "int64"]

test_where = op_table(
    "Where",
    np.argwhere,
    dtypes=["bool", "int32", "uint8", "complex64", "float32"],
    large=(rand(1000, 1000),),
    cases={
        "matrix": (values([[1, 0, 2], [0, 0, 3]]),),
        "vector": (values([0] * 17 + [1]),),
        "several chunks": (rand(3, 7, 1, 500),),
        "none": (values([[0, 0]]),),
        "empty": (rand(0, 3),),
    },
)


@pytest.mark.parametrize("share", [0.0005, 0.05, 1])
@pytest.mark.parametrize("shape", [(), (50_000,), (9000, 1), (40, 3, 2, 100), (2,) * 12])
def test_where_at_any_density_and_rank(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    np.testing.assert_array_equal(tf.where(mask), np.argwhere(mask), strict=True)


SHUFFLED = Input(lambda dtype, rng: rng.permutation(500_000).astype(dtype))
test_invert_permutation = op_table(
    "InvertPermutation",
    np.argsort,
    dtypes=INDEX,
    large=(SHUFFLED,),
    cases={
        "five": (values([3, 4, 0, 2, 1]),),
        "empty": (values([]),),
        "outside": (values([0, 2]), invalid("not in [0, 2)")),
        "duplicate": (values([1, 1]), invalid("duplicate")),
    },
)
test_unravel_index = op_table(
    "UnravelIndex",
    lambda flat, dims: np.array(np.unravel_index(flat, dims)),
    dtypes=INDEX,
    large=(rand(200_000, low=0, high=60_000), values([30, 40, 50])),
    cases={
        "vector": (values([22, 41, 0]), values([7, 2, 3])),
        "scalar": (values(5), values([2, 3])),
        "outside": (values([6]), values([2, 3]), invalid("out of bounds")),
        "negative": (values([-1]), values([2, 3]), invalid("out of bounds", oracle=False)),
        "empty axis": (values([0]), values([2, 0]), invalid("must be positive")),
    },
)


def list_diff(x, y, out_idx=None):
    kept = np.flatnonzero([value not in list(y) for value in x])
    return x[kept], kept


test_list_diff = op_table(
    "ListDiff",
    list_diff,
    dtypes=["int32", "float16", "uint8", "float64", "string"],
    gradient=False,
    large=(rand(100_000, high=100_000), rand(20_000, high=100_000)),
    cases={
        "some": (rand(40), rand(30)),
        "nothing removed": (rand(3), rand(0), {"out_idx": "int64"}),
        "matrix": (rand(2, 2), rand(2), invalid("must have rank 1")),
    },
)


def test_list_diff_compares_floats_by_value():
    _, kept = tf.raw_ops.ListDiff(x=[0.0, np.nan, 1.0], y=[np.nan, -0.0])
    assert kept.numpy().tolist() == [1, 2]


def sequences(*lengths):
    """A sparse matrix with rows of these lengths."""
    indices = ints([(row, i) for row, length in enumerate(lengths) for i in range(length)], np.int64).reshape(-1, 2)
    return indices, rand(len(indices)), ints([len(lengths), max(lengths)], np.int64)


test_edit_distance = op_table(
    "EditDistance",
    None,
    dtypes=["int32", "float32", "string"],
    gradient=False,
    large=(*sequences(*[100] * 100), *sequences(*[90] * 100)),
    cases={
        "normalised": (*sequences(5, 9, 2), *sequences(6, 7, 2)),
        "missing rows": (*sequences(3, 0, 0, 2), *sequences(0, 2, 0)),
        "counts": (*sequences(3, 0, 8), *sequences(0, 2, 9), {"normalize": False}),
        "outside": (
            ints([[5, 0]], np.int64),
            rand(1),
            ints([1, 1], np.int64),
            *sequences(1),
            invalid("not in [0, 1)", oracle=False),
        ),
    },
)

test_fingerprint = op_table(
    "Fingerprint",
    None,
    dtypes=["float32", "uint8", "string"],
    large=(rand(50_000, 64), "farmhash64"),
    cases={
        "rows": (rand(3, 2, 5), "farmhash64"),
        "elements": (rand(4), "farmhash64"),
        "no rows": (rand(0, 2), "farmhash64"),
        "other method": (rand(2), "md5", invalid("must be 'farmhash64'")),
    },
)
