import numpy as np
from op_table import REAL, Input, ints, invalid, op_table, picks, rand, values


def rising(*shape):
    return Input(lambda dtype, rng: np.sort(rand(*shape).make(dtype, rng), -1))


for name, side in {"LowerBound": "left", "UpperBound": "right"}.items():
    globals()[f"test_{side}_bound"] = op_table(
        name,
        lambda rows, wanted, out_type=None, side=side: np.reshape(
            [np.searchsorted(*pair, side) for pair in zip(rows, wanted, strict=True)], wanted.shape
        ),
        dtypes=REAL,
        cases={
            "rows": (rising(3, 7), rand(3, 4)),
            "ties": (values([[1, 2, 2, 4]]), values([[0, 1, 2, 3, 4, 5]]), {"out_type": "int64"}),
            "many values": (rising(2, 33), rand(2, 37)),
            "nothing sorted": (rand(2, 0), rand(2, 3)),
            "no values": (rising(2, 3), rand(2, 0)),
            "other rows": (rising(2, 3), rand(3, 1), invalid("must have shape [2,?]")),
            "vector": (rising(3), rand(3), invalid("must have rank 2")),
        },
        large=(rising(4, 10_000), rand(4, 25_000)),
    )

test_bucketize = op_table(
    "Bucketize",
    lambda x, boundaries: np.searchsorted(boundaries, x, "right"),
    dtypes=["float32", "float64", "int32", "int64"],
    cases={
        "matrix": (rand(3, 4), {"boundaries": [-1.0, 0.5, 1.0]}),
        "on the boundaries": (values([0, 1, 2, 3]), {"boundaries": [1.0, 1.0, 3.0]}),
        "scalar": (rand(), {"boundaries": [0.0]}),
        "no boundaries": (rand(2), {"boundaries": []}),
        "unsorted": (rand(2), {"boundaries": [1.0, 0.0]}, invalid("ascending order")),
    },
    large=(rand(200_000), {"boundaries": [step / 8 for step in range(-16, 16)]}),
)


def in_top_k(scores, targets, k):
    return np.array(
        [
            0 <= target < len(row) and np.isfinite(row).all() and np.sum(row > row[target]) < k
            for row, target in zip(scores, targets, strict=True)
        ]
    )


def ranking_cases(k):
    return {
        "rows": (rand(6, 5), picks(5, 6), k(2)),
        "ties": (values([[1, 1, 1]]), [2], k(1)),
        "not finite": (values([[1, np.nan, 2], [np.inf, 0, 1]]), [2, 0], k(3)),
        "no such class": (rand(2, 3), [3, -1], k(3)),
        "no classes": (rand(2, 0), [0, 0], k(1)),
        "other rows": (rand(2, 3), ints([0]), k(1), invalid("must have shape [2]")),
    }


for name, k in {"InTopKV2": int, "InTopK": lambda k: {"k": k}}.items():
    globals()[f"test_{name}"] = op_table(
        name, in_top_k, dtypes=["float32"], cases=ranking_cases(k), large=(rand(2000, 1000), picks(1000, 2000), k(500))
    )
