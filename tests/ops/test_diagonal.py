import numpy as np
from op_table import MOVED, invalid, op_table, rand

ALIGNMENTS = ["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]
TYPES = ["float32", "float64", "int32", "complex128"]
DIAGONAL_TYPES = MOVED[:-1]


def longest(k, rows, columns):
    return min(rows + min(np.max(k), 0), columns - max(np.min(k), 0))


def places(k, rows, columns, align):
    """Pairs the index of each element of the diagonals in a matrix with its index in their packed form."""
    lower, upper = np.min(k), np.max(k)
    for d in range(lower, upper + 1):
        cells = [(row, row + d) for row in range(rows) if 0 <= row + d < columns]
        start = 0 if align.split("_")[int(d < 0)] == "LEFT" else longest(k, rows, columns) - len(cells)
        for i, cell in enumerate(cells, start):
            yield (..., *cell), (..., upper - d, i) if lower < upper else (..., i)


def set_diag(matrices, packed, k=0, align="RIGHT_LEFT"):
    for cell, place in places(k, *matrices.shape[-2:], align):
        matrices[cell] = packed[place]
    return matrices


def diag(packed, k=0, rows=-1, columns=-1, padding=0, align="RIGHT_LEFT"):
    least = packed.shape[-1] - min(np.max(k), 0), packed.shape[-1] + max(np.min(k), 0)
    shape = (max(least),) * 2 if rows == columns == -1 else np.maximum(least, (rows, columns))
    return set_diag(np.full((*packed.shape[: -1 - (np.ptp(k) > 0)], *shape), padding, packed.dtype), packed, k, align)


def diag_part(matrices, k=0, padding=0, align="RIGHT_LEFT"):
    count = [np.ptp(k) + 1] if np.ptp(k) else []
    packed = np.full((*matrices.shape[:-2], *count, longest(k, *matrices.shape[-2:])), padding, matrices.dtype)
    for cell, place in places(k, *matrices.shape[-2:], align):
        packed[place] = matrices[cell]
    return packed


def left_aligned(reference):
    return lambda *inputs: reference(*inputs, align="LEFT_LEFT")


def aligned(cases):
    return cases | {align: (*cases["band"], {"align": align}) for align in ALIGNMENTS}


DIAG = {
    "main": (rand(2, 3), 0, -1, -1, rand()),
    "above": (rand(3), 2, -1, -1, rand()),
    "tall": (rand(2), [-1], 5, -1, rand()),
    "band": (rand(2, 4, 3), [-2, 1], 3, 4, rand()),
    "empty": (rand(0), 0, 2, -1, rand()),
    "too few rows": (rand(3), 0, 2, -1, rand(), invalid("the diagonals need [3,3]")),
    "both too large": (rand(2), 0, 3, 3, rand(), invalid("only one may be larger")),
    "wrong count": (rand(2, 3), [-1, 1], -1, -1, rand(), invalid("k names 3 diagonals", oracle=False)),
    "backwards": (rand(2, 3), [1, 0], -1, -1, rand(), invalid("the lower diagonal comes first")),
}
PART = {
    "main": (rand(2, 3, 4), 0, rand()),
    "below": (rand(4, 3), -2, rand()),
    "band": (rand(2, 3, 4), [-2, 2], rand()),
    "empty": (rand(2, 0, 3), 0, rand()),
    "outside": (rand(2, 3), 3, rand(), invalid("which a 2x3 matrix does not have")),
    "long k": (rand(3, 3), [0, 1, 2], rand(), invalid("must hold one diagonal")),
}
SET = {
    "main": (rand(2, 3, 4), rand(2, 3), 0),
    "band": (rand(2, 3, 4), rand(2, 5, 3), [-2, 2]),
    "empty": (rand(0, 3, 3), rand(0, 2), 1),
    "wrong length": (rand(3, 4), rand(4), 0, invalid("must have shape [3]")),
}
LARGE_DIAG = (rand(200, 3, 100), [-1, 1], -1, -1, rand())
LARGE_PART = (rand(200, 100, 100), [-8, 8], rand())
LARGE_SET = (rand(200, 100, 100), rand(200, 3, 100), [-1, 1])

test_diag_v3 = op_table("MatrixDiagV3", diag, dtypes=DIAGONAL_TYPES, large=LARGE_DIAG, cases=aligned(DIAG))
test_part_v3 = op_table("MatrixDiagPartV3", diag_part, dtypes=DIAGONAL_TYPES, large=LARGE_PART, cases=aligned(PART))
test_set_v3 = op_table("MatrixSetDiagV3", set_diag, dtypes=DIAGONAL_TYPES, large=LARGE_SET, cases=aligned(SET))
test_diag_v2 = op_table("MatrixDiagV2", left_aligned(diag), dtypes=["float64"], large=LARGE_DIAG, cases=DIAG)
test_part_v2 = op_table("MatrixDiagPartV2", left_aligned(diag_part), dtypes=["float64"], large=LARGE_PART, cases=PART)
test_set_v2 = op_table("MatrixSetDiagV2", left_aligned(set_diag), dtypes=["float64"], large=LARGE_SET, cases=SET)

test_matrix_diag = op_table(
    "MatrixDiag",
    diag,
    dtypes=TYPES,
    large=(rand(200, 100),),
    cases={
        "batch": (rand(2, 3),),
        "scalar": (rand(), invalid("rank 1 or more")),
    },
)
test_matrix_diag_part = op_table(
    "MatrixDiagPart",
    diag_part,
    dtypes=TYPES,
    large=(rand(40_000, 8, 8),),
    cases={
        "batch": (rand(2, 4, 3),),
        "vector": (rand(3), invalid("rank 2 or more")),
    },
)
test_matrix_set_diag = op_table(
    "MatrixSetDiag",
    set_diag,
    dtypes=TYPES,
    large=(rand(200, 100, 100), rand(200, 100)),
    cases={
        "batch": (rand(2, 4, 3), rand(2, 3)),
        "wrong batch": (rand(2, 3, 3), rand(3, 3), invalid("must have shape [2,3]")),
    },
)


def band_part(matrices, lower, upper):
    rows, columns = np.indices(matrices.shape[-2:])
    return matrices * (((lower < 0) | (rows - columns <= lower)) & ((upper < 0) | (columns - rows <= upper)))


test_band_part = op_table(
    "MatrixBandPart",
    band_part,
    dtypes=DIAGONAL_TYPES,
    large=(rand(8, 512, 512), -1, 0),
    cases={
        "lower triangle": (rand(4, 4), -1, 0),
        "tall": (rand(2, 6, 3), 1, 2),
        "wide": (rand(3, 6), np.int64(0), np.int64(-5)),
        "empty": (rand(3, 0), 0, 0),
        "too many": (rand(2, 3), 3, 0, invalid("must be at most 2")),
    },
)
test_diag = op_table(
    "Diag",
    lambda x: np.diag(x.ravel()).reshape(x.shape * 2),
    dtypes=TYPES,
    large=(rand(1500),),
    cases={
        "vector": (rand(3),),
        "matrix": (rand(2, 3),),
        "empty": (rand(0),),
        "scalar": (rand(), invalid("rank 1 or more")),
    },
)


def tensor_diagonal(x):
    half = x.shape[: x.ndim // 2]
    return x.reshape([int(np.prod(half))] * 2).diagonal().reshape(half)


test_diag_part = op_table(
    "DiagPart",
    tensor_diagonal,
    dtypes=TYPES,
    large=(rand(1500, 1500),),
    cases={
        "matrix": (rand(3, 3),),
        "rank 4": (rand(2, 3, 2, 3),),
        "not square": (rand(2, 3), invalid("halves must be equal")),
        "odd rank": (rand(2, 2, 2), invalid("halves must be equal")),
    },
)
