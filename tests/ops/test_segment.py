import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, NUMERIC, REAL, Input, ints, invalid, no_ints, op_table, picks, rand, values

FOLDS = {
    "Sum": np.sum,
    "Prod": np.prod,
    "Max": np.max,
    "Min": np.min,
    "Mean": lambda rows, axis: np.mean(rows, axis) if rows.dtype.kind in "fc" else np.trunc(np.mean(rows, axis)),
    "SqrtN": lambda rows, axis: np.sum(rows, axis) / len(rows) ** 0.5,
}
ZEROS = (values([[0, 1], [2, 0], [3, 0], [0, 2]]), [0, 0, 0, 1])


def by_segment(name):
    def reference(data, ids, count=None):
        vacant = name == "Prod"
        if count is not None and name in ("Max", "Min"):
            limits = np.finfo(data.dtype) if data.dtype.kind == "f" else np.iinfo(data.dtype)
            vacant = limits.min if name == "Max" else limits.max
        result = np.full(
            (ids.max(initial=-1) + 1 if count is None else count, *data.shape[ids.ndim :]), vacant, data.dtype
        )
        for segment in np.unique(ids[ids >= 0]):
            result[segment] = FOLDS[name](data[ids == segment], 0).astype(data.dtype)
        return result

    return reference


def rising(limit, count):
    return Input(lambda dtype, rng: np.sort(picks(limit, count).make(dtype, rng)))


def dtypes_of(name):
    return REAL if name in ("Max", "Min") else NUMERIC


def sorted_cases(*count):
    return {
        "rows": (rand(5, 3), [0, 0, 1, 2, 2], *count),
        "gaps": (rand(4), ints([1, 1, 1, 3], np.int64), *count),
        "wide": (rand(3, 2, 300), [0, 0, 1], *count),
        "no rows": (rand(0, 2), no_ints(0), *count),
        "no columns": (rand(2, 0), [0, 1], *count),
        "falling": (rand(3), [0, 2, 1], *count, invalid("not increasing", oracle=not count)),
        "negative": (rand(2), [-1, 0], *count, invalid("must be >= 0", oracle=not count)),
        "too few ids": (rand(3), [0, 1], *count, invalid("must have shape [3]", oracle=not count)),
    }


UNSORTED_CASES = {
    "rows": (rand(5, 3), [2, 0, 1, 0, 2], 3),
    "dropped": (rand(4), ints([1, -1, 0, 1], np.int64), ints(2, np.int64)),
    "matrix of ids": (rand(2, 2, 3), [[1, 0], [0, 0]], 2),
    "wide rows": (rand(5, 9), [2, 0, -1, 0, 2], 3),
    "mostly vacant": (rand(2, 9), [7, 2], 12),
    "one id": (rand(3), 0, 1),
    "vacant": (rand(2, 2), [2, 2], 4),
    "no rows": (rand(0, 2), no_ints(0), 2),
    "no segments": (rand(1, 2), [-1], 0),
    "beyond": (rand(2), [0, 2], 2, invalid("segment_ids[1] = 2 is out of range [0, 2)")),
    "other shape": (rand(3, 2), [0, 1], 2, invalid("does not start with")),
    "negative count": (rand(1), [0], -1, invalid("must be >= 0")),
}

for name in ("Sum", "Mean", "Prod", "Max", "Min"):
    globals()[f"test_segment_{name}"] = op_table(
        f"Segment{name}",
        by_segment(name),
        dtypes=dtypes_of(name),
        cases=sorted_cases() | ({"zeros": ZEROS} if name == "Prod" else {}),
        large=(rand(50_000, 64), rising(5000, 50_000)),
    )

for name in ("Sum", "Prod", "Max", "Min"):
    # The reference sees the half types as float32, whose extremes are not theirs, and extremes swamp a difference.
    extremes = name in ("Max", "Min")
    globals()[f"test_unsorted_segment_{name}"] = op_table(
        f"UnsortedSegment{name}",
        None if extremes else by_segment(name),
        dtypes=dtypes_of(name),
        cases=UNSORTED_CASES | ({"zeros": (*ZEROS, 2)} if name == "Prod" else {}),
        large=(rand(50_000, 64), picks(5000, 50_000), 5000),
        gradient=not extremes or ["rows", "dropped", "matrix of ids", "one id"],
    )
    globals()[f"test_segment_{name}_v2"] = op_table(
        f"Segment{name}V2",
        by_segment(name),
        dtypes=["float32", "int32", "float64"],
        cases=sorted_cases(4) | {"beyond": (rand(2), [0, 4], 4, invalid("num_segments is 4", oracle=False))},
        large=(rand(5000, 640), rising(500, 5000), 500),
        gradient=not extremes,
        oracle=False,  # TensorFlow has no CPU kernel
    )

for name in ("Sum", "Mean", "SqrtN"):
    for suffix, count in {"": (), "WithNumSegments": (5,)}.items():
        globals()[f"test_sparse_segment_{name}{suffix}"] = op_table(
            f"SparseSegment{name}{suffix}",
            lambda data, rows, *ids, name=name, sparse_gradient=False: by_segment(name)(data[rows], *ids),
            dtypes=REAL if name == "Sum" else FLOAT,
            cases={
                "rows": (rand(6, 3), [5, 0, 5, 2], [0, 0, 0, 1], *count),
                "gaps": (rand(2), ints([1, 0, 1], np.int64), ints([1, 3, 3], np.int64), *count),
                "sparse gradient": (rand(4, 2, 2), [3, 3], [0, 1], *count, {"sparse_gradient": True}),
                "no rows": (rand(3, 2), no_ints(0), no_ints(0), *count),
                "no such row": (rand(2), [0, 2], [0, 0], *count, invalid("indices[1] = 2 is not in [0, 2)")),
                "falling": (rand(2), [0, 1, 1], [1, 0, 1], *count, invalid("not increasing")),
                "too few ids": (rand(2), [0, 1], [0], *count, invalid("must have shape [2]")),
            },
            large=(rand(20_000, 64), picks(20_000, 60_000), rising(4000, 60_000), *(4000 for _ in count)),
        )


@pytest.mark.parametrize("fold", ["max", "min"])
def test_extrema_keep_nan_and_infinities(fold):
    data, ids = [1, np.nan, 2, np.inf, -np.inf], [0, 0, 0, 1, 2]
    want = [np.nan, np.inf, -np.inf]
    np.testing.assert_array_equal(getattr(tf.math, f"segment_{fold}")(data, ids), want)
    np.testing.assert_array_equal(getattr(tf.math, f"unsorted_segment_{fold}")(data, ids, 3), want)


@pytest.mark.parametrize(("dtype", "start"), [(tf.float32, 2**24), (tf.float16, 2**11)])
def test_sums_accumulate_wide(dtype, start):
    data, ids = tf.constant([start, 1, 1, 1, 1], dtype), [0] * 5
    assert float(tf.math.segment_sum(data, ids)[0]) == float(tf.math.unsorted_segment_sum(data, ids, 1)[0]) == start + 4


def test_one_fall_among_many_ids_is_found():
    ids = np.arange(2000)
    ids[1998] = 5000
    with pytest.raises(tf.errors.InvalidArgumentError, match="1999 follows 5000"):
        tf.math.segment_sum(np.ones(2000), ids)


def test_huge_ids_are_refused_or_cost_nothing():
    assert tf.math.segment_sum(tf.zeros([1, 0]), np.array([2**50])).shape == [2**50 + 1, 0]
    with pytest.raises(tf.errors.ResourceExhaustedError):
        tf.math.segment_sum([1.0], np.array([2**50]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="overflows"):
        tf.math.segment_sum([1.0], np.array([2**63 - 1]))
