"""Gathering ragged rows, and ragged tensors as sparse ones."""

from op_table import invalid, op_table, picks, rand
from sparse_cases import longs, splits

MOVED = ["float32", "string", "float64"]
ONE, TWO = [splits(4, 9)], [splits(3, 5), splits(5, 9, 1)]
BIG = ([splits(5000, 60_000)], rand(60_000))


def rank(number):
    return {"OUTPUT_RAGGED_RANK": number}


# fmt: off
test_gather = op_table("RaggedGather", None, dtypes=MOVED, large=(*BIG, picks(5000, 9000), rank(1)), cases={
    "rows":       (ONE, rand(9, 2), [3, 0, 3], rank(1)),
    "nested":     (TWO, rand(9), [[2, 1], [0, 0]], rank(3)),
    "scalar":     (TWO, rand(9), 1, rank(1)),
    "past end":   (ONE, rand(9), [4], rank(1), invalid("not in [0, 4)")),
    "bad splits": ([longs([0, 12])], rand(9), [0], rank(1), invalid("ends with 12")),
})
test_to_sparse = op_table("RaggedTensorToSparse", None, dtypes=MOVED, large=BIG, cases={
    "matrix":     (ONE, rand(9)),
    "nested":     (TWO, rand(9, 2, 3)),
    "no values":  ([longs([0, 0, 0])], rand(0)),
    "bad splits": ([longs([0, 3, 2])], rand(2), invalid("must not decrease")),
})
test_fill = op_table("RaggedFillEmptyRows", None, dtypes=MOVED,
                     large=(longs(range(0, 120_000, 2)), rand(60_000), longs(120_000), rand()), cases={
    "gaps":     (longs([1, 1, 3]), rand(3), longs(5), rand()),
    "past end": (longs([5]), rand(1), longs(5), rand(), invalid("not in [0, 5)")),
})
test_ragged_fill_grad, test_sparse_fill_grad = (
    op_table(f"{kind}FillEmptyRowsGrad", None, dtypes=["float32", "float64"],
             large=(longs(range(0, 120_000, 2)), rand(120_000)), cases={
        "gaps":     (longs([1, 2, 4]), rand(6)),
        "past end": (longs([6]), rand(6), invalid("not in [0, 6)")),
    }) for kind in ("Ragged", "Sparse"))
