import evenflow as tf
import numpy as np
import pytest
from op_table import REAL, Input, ints, invalid, no_ints, op_table, picks, rand, values

COUNTED = ["float32", "int32", "int64", "float64"]
COMPARED = ["int32", *(dtype for dtype in REAL if dtype != "int32"), "bool", "string"]


def few(limit, *shape):
    """Values drawn from `limit` random ones."""
    return Input(lambda dtype, rng: rng.choice(rand(limit, high=10**6 if limit > 99 else None).make(dtype, rng), shape))


def unique(outputs):
    def reference(x, axis=(), out_idx=None):
        slices, seen = np.moveaxis(x, axis[0] if len(axis) else 0, 0), {}
        numbers = np.array(
            [seen.setdefault(tuple(np.ravel(np.array(each, object))), len(seen)) for each in slices], int
        )
        _, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
        return (np.take(x, firsts, axis[0] if len(axis) else 0), numbers, counts)[:outputs]

    return reference


for name, outputs in {"Unique": 2, "UniqueWithCounts": 3}.items():
    globals()[f"test_{name}"] = op_table(
        name,
        unique(outputs),
        dtypes=COMPARED,
        cases={
            "repeats": (few(4, 12),),
            "wide positions": (rand(6), {"out_idx": "int64"}),
            "empty": (rand(0),),
            "matrix": (rand(2, 2), invalid("must have rank 1")),
        },
        large=(few(20_000, 200_000),),
        gradient=["wide positions"],
    )
    globals()[f"test_{name}_v2"] = op_table(
        f"{name}V2",
        unique(outputs),
        dtypes=["int32", "float64", "uint8", "string"],
        cases={
            "rows": (few(2, 9, 2), [0]),
            "middle axis": (few(2, 2, 9, 1), ints([-2], np.int64)),
            "no axis": (few(3, 7), no_ints(0)),
            "distinct": (rand(2, 3), [1]),
            "empty slices": (rand(3, 0), [0]),
            "two axes": (rand(2, 2), [0, 1], invalid("at most one axis")),
            "no such axis": (rand(2, 2), [2], invalid("must be in [-2, 2)")),
        },
        large=(few(8, 50_000, 4), [0]),
        gradient=["distinct"],
    )


def bincount(numbers, size, weights, binary_output=False):
    counts = np.bincount(numbers.ravel(), weights.ravel() if weights.size else None, size)[:size]
    return counts > 0 if binary_output else counts


def dense_bincount(numbers, size, weights, **options):
    if numbers.ndim < 2:
        return bincount(numbers, size, weights, **options)
    return np.stack([bincount(row, size, weights[i : i + 1], **options) for i, row in enumerate(numbers)])


BIN_CASES = {
    "counts": ([1, 3, 1, 0], 5, rand(0)),
    "weights": ([1, 3, 1, 9], 4, rand(4)),
    "matrix": ([[1, 1, 7], [0, 2, 1]], 3, rand(2, 3)),
    "scalar": (1, 2, rand(0)),
    "no values": (no_ints(0), 2, rand(0)),
    "no bins": ([1], 0, rand(0)),
    "negative": ([1, -1], 2, rand(0), invalid("must be non-negative")),
    "negative size": ([1], -1, rand(0), invalid("must be >= 0")),
    "other weights": ([1, 1], 2, rand(3), invalid("must be empty or have the shape")),
}
MANY = (picks(1000, 1_000_000), 1000, rand(0))

test_bincount = op_table("Bincount", bincount, dtypes=COUNTED, cases=BIN_CASES, large=MANY)
test_dense_bincount = op_table(
    "DenseBincount",
    dense_bincount,
    dtypes=COUNTED,
    cases=BIN_CASES
    | {
        "binary": (ints([[1, 1], [0, 2]], np.int64), ints(3, np.int64), rand(0), {"binary_output": True}),
        "three axes": ([[[1]]], 2, rand(0), invalid("rank 2 or less")),
    },
    large=MANY,
)

test_histogram_fixed_width = op_table(
    "HistogramFixedWidth",
    lambda x, limits, bins, dtype=None: np.histogram(np.clip(x, *limits), int(bins), tuple(limits))[0],
    dtypes=COUNTED,
    cases={
        "matrix": (rand(5, 6), values([-1, 3]), 8),
        "edges": (values([-9, 0, 1, 2, 3, 4, 9]), values([0, 4]), 4, {"dtype": "int64"}),
        "empty": (rand(0), values([0, 1]), 2),
        "no bins": (rand(2), values([0, 1]), 0, invalid("must be > 0")),
        "empty range": (rand(2), values([1, 1]), 2, invalid("must be increasing")),
        "NaN": (values([np.nan]), values([0, 1]), 2, invalid("must not contain NaN")),
    },
    large=(rand(500_000), values([-2, 2]), 100),
)


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.complex64])
def test_zeros_are_equal_and_nans_are_not(dtype):
    assert tf.unique(np.array([0.0, np.nan, -0.0, np.nan], dtype)).idx.numpy().tolist() == [0, 1, 0, 2]


def test_many_distinct_values_are_told_apart():
    x = np.random.default_rng(0).permutation(70_000)
    found = tf.unique(np.concatenate([x, x]))
    np.testing.assert_array_equal(found.y, x)
    np.testing.assert_array_equal(found.idx, np.arange(140_000) % 70_000)


def test_the_widest_range_has_working_bins():
    most = np.finfo(np.float64).max
    assert tf.histogram_fixed_width(np.array([-np.inf, -1e300, np.inf]), [-most, most], 2).numpy().tolist() == [2, 1]
