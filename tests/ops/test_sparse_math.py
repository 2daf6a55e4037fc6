"""Arithmetic on sparse tensors, cutting and joining them, and counting by rows."""

import numpy as np
from op_table import covers, ints, invalid, op_table, picks, rand, values
from sparse_cases import lists, longs, sparse, splits

NUMBERS = ["float32", "int32", "float64"]
A, B, CUBE, NONE = sparse([3, 4], 6), sparse([3, 4], 7, 1), sparse([2, 3, 4], 11), sparse([3, 4], 0)
BIG, OTHER = sparse([5000, 400], 60_000), sparse([5000, 400], 60_000, 1)
OUTSIDE = (longs([[3, 0]]), rand(1), longs([3, 4]))

UNIONS = {
    "overlap": (*A, *B),
    "one empty": (*A, *NONE),
    "two shapes": (*A, *sparse([3, 5], 2), invalid("same shape")),
    "outside": (*A, *OUTSIDE, invalid("out of bounds", oracle=False)),
}
test_add = op_table(
    "SparseAdd",
    None,
    dtypes=NUMBERS,
    large=(*BIG, *OTHER, values(0)),
    cases={name: (*row[:6], values(0), *row[6:]) for name, row in UNIONS.items()} | {"threshold": (*A, *B, values(2))},
)
test_maximum = op_table("SparseSparseMaximum", None, dtypes=NUMBERS, large=(*BIG, *OTHER), cases=UNIONS)
test_minimum = op_table("SparseSparseMinimum", None, dtypes=NUMBERS, large=(*BIG, *OTHER), cases=UNIONS)


def reduction(op):
    cases = {
        "last": (*CUBE, [-1]),
        "first": (*CUBE, 0, {"keep_dims": True}),
        "two": (*CUBE, [0, 2]),
        "all": (*A, [0, 1]),
        "no such axis": (*A, [2], invalid("axis 2")),
    }
    return op_table(op, None, dtypes=NUMBERS, large=(*BIG, [1]), cases=cases)


test_sum, test_sparse_sum = reduction("SparseReduceSum"), reduction("SparseReduceSumSparse")
test_max, test_sparse_max = reduction("SparseReduceMax"), reduction("SparseReduceMaxSparse")
test_softmax = covers("_GroupEntries")(op_table("SparseSoftmax", None, dtypes=["float32", "float64"], large=BIG, cases={
    "matrix": A,
    "cube":   CUBE,
    "vector": (*sparse([4], 2), invalid("2 or more")),
}))  # fmt: skip


def with_dense(op):
    cases = {
        "same shape": (*A, rand(3, 4, low=1)),
        "broadcast": (*CUBE, rand(3, 1, low=1)),
        "scalar": (*A, rand(low=1)),
        "too large": (*A, rand(2, 3, 4), invalid("does not fit")),
    }
    return op_table(op, None, dtypes=["float32", "float64"], large=(*BIG, rand(400, low=1)), cases=cases)


test_cwise_add, test_cwise_mul, test_cwise_div = (with_dense(f"SparseDenseCwise{op}") for op in ("Add", "Mul", "Div"))

# fmt: off
test_dense_add = covers("_EntryOffsets")(
    op_table("SparseTensorDenseAdd", None, dtypes=NUMBERS, large=(*sparse([500, 400], 60_000), rand(500, 400)), cases={
        "cube":       (*CUBE, rand(2, 3, 4)),
        "two shapes": (*A, rand(4, 3), invalid("does not fit")),
        "outside":    (*OUTSIDE, rand(3, 4), invalid("out of bounds")),
    }))

MOVED = ["float32", "string", "float64"]
test_slice = op_table("SparseSlice", None, dtypes=MOVED, large=(*BIG, longs([9, 9]), longs([4000, 300])), cases={
    "inside":   (*CUBE, longs([0, 1, 1]), longs([2, 2, 2])),
    "past end": (*A, longs([1, 2]), longs([9, 9])),
    "beyond":   (*A, longs([7, 0]), longs([1, 1])),
    "negative": (*A, longs([-1, 0]), longs([1, 1]), invalid(">= 0", oracle=False)),
})
test_split = op_table("SparseSplit", None, dtypes=MOVED, large=(longs(1), *BIG, {"num_split": 3}), cases={
    "uneven":   (longs(-1), *CUBE, {"num_split": 3}),
    "one":      (longs(0), *A, {"num_split": 1}),
    "too many": (longs(0), *A, {"num_split": 4}, invalid("is shorter")),
})
test_concat = op_table("SparseConcat", None, dtypes=MOVED, large=(*lists(BIG, OTHER), {"concat_dim": 1}), cases={
    "columns":    (*lists(A, sparse([3, 2], 3), NONE), {"concat_dim": -1}),
    "rows":       (*lists(A, B), {"concat_dim": 0}),
    "two shapes": (*lists(A, sparse([3, 2], 3)), {"concat_dim": 0}, invalid("must match")),
})

test_sparse_bincount = op_table("SparseBincount", None, dtypes=NUMBERS, gradient=False,
                                large=(BIG[0], picks(50, 60_000), BIG[2], 50, rand(0)), cases={
    "matrix":   (A[0], picks(5, 6), A[2], 4, rand(0)),
    "weights":  (A[0], picks(3, 6), A[2], 3, rand(6)),
    "binary":   (longs([[0], [2]]), [1, 1], longs([3]), 2, rand(0), {"binary_output": True}),
    "negative": (A[0], np.full(6, -1, np.int32), A[2], 4, rand(0), invalid("non-negative", oracle=False)),
})
test_ragged_bincount = op_table("RaggedBincount", None, dtypes=NUMBERS, gradient=False,
                                large=(splits(5000, 60_000), picks(50, 60_000), 50, rand(0)), cases={
    "weights":    (splits(4, 9), picks(5, 9), 4, rand(9)),
    "binary":     (splits(2, 9), picks(3, 9), 3, rand(0), {"binary_output": True}),
    "bad splits": (longs([0, 3]), ints([1]), 2, rand(0), invalid("ends with 3")),
})
# fmt: on


def sparse_counts(op, small, large, count):
    plain = {"binary_output": False}
    cases = {
        "counts": (*small, rand(0), plain | {"minlength": 9}),
        "weights": (*small, rand(*count), plain | {"maxlength": 3}),
        "binary": (*small, rand(0), {"binary_output": True}),
    }
    if op == "Dense":
        cases["vector"] = ([4, 1, 4], rand(0), plain)
        cases["negative"] = ([-1], rand(0), plain, invalid("non-negative"))
    options = {"dtypes": NUMBERS, "gradient": False, "large": (*large, rand(0), plain)}
    return op_table(f"{op}CountSparseOutput", None, cases=cases, **options)


IDS = picks(50, 60_000)
test_dense_counts = sparse_counts("Dense", [picks(5, 3, 4)], [picks(50, 5000, 12)], (3, 4))
test_sparse_counts = sparse_counts("Sparse", [A[0], picks(5, 6), A[2]], [BIG[0], IDS, BIG[2]], (6,))
test_ragged_counts = sparse_counts("Ragged", [splits(4, 9), picks(5, 9)], [splits(5000, 60_000), IDS], (9,))


def segment_gradient(op):
    cases = {
        "rows": (rand(3, 2), [4, 0, 4, 1], [0, 0, 2, 2], 6),
        "past end": (rand(1, 2), [6], [0], 6, invalid("6", oracle=False)),
    }
    large = (rand(1000, 32), picks(5000, 10_000), np.arange(10_000, dtype=np.int32) // 10, 5000)
    return op_table(f"SparseSegment{op}", None, dtypes=["float32", "float64"], large=large, cases=cases)


test_sum_grad, test_mean_grad, test_root_grad = (segment_gradient(f"{op}Grad") for op in ("Sum", "Mean", "SqrtN"))
test_sum_rows, test_mean_rows, test_root_rows = (segment_gradient(f"{op}GradV2") for op in ("Sum", "Mean", "SqrtN"))
