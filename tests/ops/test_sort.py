import evenflow as tf
import numpy as np
import pytest
from op_table import REAL, covers, ints, invalid, op_table, rand, values


def ordered(x, axis=-1, descending=False):
    """Sorts by rank, which makes the order stable in both directions. NumPy ranks NaN highest."""
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    positions = np.argsort(-ranks if descending else ranks, axis, kind="stable")
    return np.take_along_axis(x, positions, axis), positions


def first(x, k, axis=-1, descending=True):
    return [np.take(each, range(k), axis) for each in ordered(x, axis, descending)]


test_top_k_v2 = op_table(
    "TopKV2",
    lambda x, k, index_type=None: first(x, k),
    dtypes=REAL,
    cases={
        "rows": (rand(3, 8), 3),
        "vector": (rand(5), ints(5, np.int64), {"index_type": "int64"}),
        "few of many": (rand(2, 2, 700), 4),
        "many of more": (rand(2, 900), 40, {"index_type": "int16"}),
        "all of many": (rand(300), 300),
        "none": (rand(2, 3), 0),
        "no rows": (rand(0, 3), 2),
        "too many": (rand(2, 3), 4, invalid("must have at least k columns")),
        "negative": (rand(3), -1, invalid("must be >= 0")),
        "scalar": (rand(), 1, invalid("rank 1 or more")),
    },
    large=(rand(200, 10_000), 10),
)
test_top_k = op_table(
    "TopK",
    first,
    dtypes=["float64", "int32"],
    cases={"rows": (rand(3, 8), {"k": 3}), "too many": (rand(2), {"k": 3}, invalid("at least k", oracle=False))},
    large=(rand(200, 10_000), {"k": 10}),
    oracle=False,  # TensorFlow has retired it, but old graphs hold it
)
test_approx_top_k = op_table(
    "ApproxTopK",
    lambda x, k, reduction_dimension=-1, is_max_k=True: first(x, k, reduction_dimension, is_max_k),
    dtypes=["float32", "float16", "float64"],
    cases={
        "rows": (rand(3, 8), {"k": 3}),
        "least of columns": (rand(5, 2, 3), {"k": 2, "reduction_dimension": 0, "is_max_k": False}),
        "too many": (rand(2), {"k": 3}, invalid("only 2 elements", oracle=False)),
    },
    large=(rand(200, 10_000), {"k": 10}),
    oracle=["least of columns"],
)
test_nth_element = op_table(
    "NthElement",
    lambda x, n, reverse=False: ordered(x, -1, reverse)[0][..., n],
    dtypes=REAL,
    cases={
        "rows": (rand(3, 8), 2),
        "reverse": (rand(2, 2, 300), 70, {"reverse": True}),
        "only one": (values([4]), 0),
        "beyond": (rand(3), 3, invalid("must be a position")),
        "negative": (rand(3), -1, invalid("must be a position")),
    },
    large=(rand(500, 1000), 500),
)


@covers("_Sort")
@pytest.mark.parametrize("axis", [0, 1, -1, -3])
@pytest.mark.parametrize("direction", ["ASCENDING", "DESCENDING"])
def test_sorting_is_stable_along_any_axis(axis, direction):
    def both(x):
        return tf.sort(x, axis, direction), tf.argsort(x, axis, direction)

    unranked = tf.function(both, input_signature=[tf.TensorSpec(None, tf.int64)])
    for shape in [(4, 5, 6), (2, 0, 3)]:
        x = np.random.default_rng(0).integers(3, size=shape)
        for run in (both, unranked):
            np.testing.assert_array_equal(run(x), ordered(x, axis, direction == "DESCENDING"))


def awkward(dtype, count, rng):
    """Random values, a quarter of which are the dtype's special ones."""
    if dtype.is_integer:
        special = [dtype.min, dtype.max, 0, 1]
        usual = rng.integers(dtype.min, dtype.max, count, dtype.as_numpy_dtype)
    else:
        special, usual = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0], rng.normal(size=count)
    usual, special = (np.array(each, dtype.as_numpy_dtype) for each in (usual, special))
    return np.where(rng.random(count) < 0.25, rng.choice(special, count), usual)


@pytest.mark.parametrize("dtype", [tf.float16, tf.float32, tf.float64, tf.int8, tf.int32, tf.int64, tf.uint64])
@pytest.mark.parametrize("count", [9, 40, 3000])
def test_everything_follows_one_order(dtype, count):
    rng = np.random.default_rng(count)
    x, probes = awkward(dtype, count, rng), awkward(dtype, 50, rng)
    rising, positions = ordered(x)
    np.testing.assert_array_equal(tf.sort(x), rising)
    np.testing.assert_array_equal(tf.argsort(x), positions)
    for data in (x, rising):
        for k in (1, count // 3, count - 1):
            np.testing.assert_array_equal(tf.math.top_k(data, k).indices, first(data, k)[1])
            np.testing.assert_array_equal(tf.raw_ops.NthElement(input=data, n=k), rising[k])
    assert int(tf.argmax(x)) == first(x, 1)[1][0]
    for side in ("left", "right"):
        np.testing.assert_array_equal(tf.searchsorted(rising, probes, side), np.searchsorted(rising, probes, side))
