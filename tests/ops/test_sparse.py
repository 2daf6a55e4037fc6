import numpy as np
import pytest
from op_table import INEXACT, MOVED, Input, covers, invalid, op_table, rand, values
from oracle import agree


def longs(literal):
    return np.asarray(literal, np.int64)


def entries(count, *shape, ordered=True):
    """Distinct random coordinates."""

    def make(dtype, rng):
        offsets = rng.choice(np.prod(shape), count, replace=False)
        return np.stack(np.unravel_index(np.sort(offsets) if ordered else offsets, shape), 1)

    return Input(make)


ORDERED, SHUFFLED, NONE = longs([[0, 1], [2, 0], [2, 2]]), longs([[2, 2], [0, 1], [2, 0]]), np.zeros((0, 2), np.int64)
SHAPE, BIG = longs([4, 3]), longs([2000, 500])


def to_dense(indices, shape, values, default, validate_indices=True):
    dense = np.full(shape, default, default.dtype)
    dense[tuple(indices.reshape(-1, len(shape)).T)] = values
    return dense


test_to_dense = op_table(
    "SparseToDense", to_dense, dtypes=MOVED, large=(entries(100_000, *BIG), BIG, rand(100_000), rand()), cases={
    "matrix": (ORDERED, SHAPE, rand(3), rand()),
    "one value for all": ([0, 3], [5], rand(), rand()),
    "scalar index": (1, [3], rand(), rand()),
    "unchecked order": (SHUFFLED, SHAPE, rand(3), rand(), {"validate_indices": False}),
    "no entries": (NONE, SHAPE, rand(0), rand()),
    "out of order": (SHUFFLED, SHAPE, rand(3), rand(), invalid("indices[1] is out of order")),
    "repeated": ([1, 1], [3], rand(2), rand(), invalid("indices[1] is repeated")),
    "outside": (ORDERED, longs([2, 3]), rand(3), rand(), invalid("[2,0] does not index")),
    "scalar outside": (3, [3], rand(), rand(), invalid("is not in [0, 3)")),
    "wrong depth": (ORDERED, longs([9]), rand(3), rand(), invalid("names 2 axes")),
})  # fmt: skip


def reorder(indices, values, shape):
    order = np.lexsort(indices.T[::-1])
    return indices[order], values[order]


test_reorder = op_table(
    "SparseReorder", reorder, dtypes=MOVED, large=(entries(30_000, *BIG, ordered=False), rand(30_000), BIG), cases={
    "shuffled": (SHUFFLED, rand(3), SHAPE),
    "ordered": (ORDERED, rand(3), SHAPE),
    "far apart": (longs([[2**40, 0], [5, 2], [5, 1]]), rand(3), longs([2**41, 3])),
    "no entries": (NONE, rand(0), SHAPE),
    "too few values": (ORDERED, rand(2), SHAPE, invalid("input_indices has shape", oracle=False)),
})  # fmt: skip

test_reshape = op_table(
    "SparseReshape", None, dtypes=["int64"], large=(entries(100_000, *BIG), BIG, longs([100, -1, 50])), cases={
    "more axes": (ORDERED, SHAPE, longs([2, -1, 2])),
    "flat": (ORDERED, SHAPE, longs([-1])),
    "same": (ORDERED, SHAPE, SHAPE),
    "no elements": (NONE, longs([0, 3]), longs([5, -1])),
    "wrong count": (ORDERED, SHAPE, longs([5, -1]), invalid("does not fit")),
    "two free sizes": (ORDERED, SHAPE, longs([-1, -1]), invalid("apart from one")),
})  # fmt: skip

test_fill_empty_rows = op_table(
    "SparseFillEmptyRows", None, dtypes=MOVED,
    large=(entries(100_000, 100_000, 9), rand(100_000), longs([100_000, 9]), rand()), cases={
    "ordered": (ORDERED, rand(3), SHAPE, rand()),
    "shuffled": (SHUFFLED, rand(3), SHAPE, rand()),
    "no entries": (NONE, rand(0), SHAPE, rand()),
    "no rows": (NONE, rand(0), longs([0, 3]), rand()),
    "outside": (ORDERED, rand(3), longs([2, 3]), rand(), invalid("names row 2")),
})  # fmt: skip


def product(indices, values, shape, b, adjoint_a=False, adjoint_b=False):
    a = np.zeros(shape, values.dtype)
    np.add.at(a, tuple(indices.T), values)
    return (a.conj().T if adjoint_a else a) @ (b.conj().T if adjoint_b else b)


test_matmul = op_table(
    "SparseTensorDenseMatMul", product, dtypes=[*INEXACT, "int32"], slack=3,
    large=(entries(50_000, *BIG), rand(50_000), BIG, rand(500, 64)), cases={
    "matrix": (SHUFFLED, rand(3), SHAPE, rand(3, 2)),
    "wide": (ORDERED.astype(np.int32), rand(3), SHAPE, rand(3, 43)),
    "adjoint a": (ORDERED, rand(3), SHAPE, rand(4, 2), {"adjoint_a": True}),
    "adjoint b": (ORDERED, rand(3), SHAPE, rand(2, 3), {"adjoint_b": True}),
    "both adjoint": (ORDERED, rand(3), SHAPE, rand(2, 4), {"adjoint_a": True, "adjoint_b": True}),
    "no entries": (NONE, rand(0), SHAPE, rand(3, 2)),
    "row outside": (ORDERED, rand(3), longs([2, 3]), rand(3, 2), invalid("names row 2")),
    "column outside": (ORDERED, rand(3), longs([4, 2]), rand(2, 2), invalid("names column 2")),
    "inner sizes differ": (ORDERED, rand(3), SHAPE, rand(2, 2), invalid("inner size")),
})  # fmt: skip


def ranges(starts, limits, deltas, Tsplits=None):
    rows = [np.arange(*map(np.ndarray.item, map(np.asarray, row))) for row in np.broadcast(starts, limits, deltas)]
    return np.cumsum([0, *map(len, rows)]), np.concatenate([[], *rows])


test_ragged_range = op_table(
    "RaggedRange", ranges, dtypes=["int32", "int64", "float32", "float64"], gradient=False, oracle=["whole span"],
    large=(values(0), rand(50_000, low=0, high=40), values(1)), cases={
    "vectors": (values([0, 5, 8]), values([3, 3, 1]), values([2, 1, -3])),
    "scalars": (values(1), values(4), values(1), {"Tsplits": "int32"}),
    "no rows": (rand(0), values(4), values(1)),
    "whole span": (-(2**31), 2**31 - 1, 2**30),
    "no step": (values([0]), values([3]), values([0]), invalid("holds 0")),
    "sizes differ": (rand(2), rand(3), values(1), invalid("limits has shape")),
    "too long": (longs(-(2**63)), longs(2**63 - 1), longs(1), invalid("fits in int64", oracle=False)),
})  # fmt: skip


def kinds(*names):
    return {"row_partition_types": list(names)}


SPLITS, ONE, TWO = [0, 3, 3, 5], kinds("ROW_SPLITS"), kinds("ROW_SPLITS", "ROW_SPLITS")
BY_IDS = kinds("FIRST_DIM_SIZE", "VALUE_ROWIDS")
test_ragged_to_tensor = op_table(
    "RaggedTensorToTensor", None, dtypes=MOVED,
    large=([-1, 30], rand(400_000), rand(), [np.arange(0, 400_001, 20)], ONE), cases={
    "padded": (-1, rand(5), rand(), [SPLITS], ONE),
    "cut and extended": ([4, 2], rand(5), rand(), [SPLITS], ONE),
    "vector items": ([2, -1, -1], rand(5, 2), rand(2), [SPLITS], ONE),
    "nested": (-1, rand(5), rand(), [[0, 1, 3], SPLITS], TWO),
    "row ids": (-1, rand(3), rand(), [4, [0, 2, 2]], BY_IDS),
    "no values": (-1, rand(0), rand(), [[0, 0]], ONE),
    "too few values": (-1, rand(4), rand(), [SPLITS], ONE, invalid("has 4 rows", oracle=False)),
    "levels differ": (-1, rand(5), rand(), [[0, 9], SPLITS], TWO, invalid("must have 9", oracle=False)),
    "id outside": (-1, rand(1), rand(), [2, [2]], BY_IDS, invalid("names row 2", oracle=False)),
    "wide default": (-1, rand(5), rand(2), [SPLITS], ONE, invalid("does not broadcast")),
})  # fmt: skip


@covers("RaggedTensorToVariantGradient")
@pytest.mark.parametrize("batched", [False, True])
def test_gradients_pass_through_packed_ragged_tensors(batched):
    def program(tf):
        flat, splits = tf.constant([1.0, 2.0, 3.0]), [tf.constant(s, tf.int64) for s in ([0, 2, 3], [0, 1, 1, 3])]
        with tf.GradientTape() as tape:
            tape.watch(flat)
            packed = tf.raw_ops.RaggedTensorToVariant(
                rt_nested_splits=splits, rt_dense_values=flat, batched_input=batched
            )
            ranks = {"input_ragged_rank": 2 - batched, "output_ragged_rank": 2}
            cubes = tf.raw_ops.RaggedTensorFromVariant(encoded_ragged=packed, Tvalues=tf.float32, **ranks)[1] ** 3
        return tape.gradient(cubes, flat)

    agree(program)
