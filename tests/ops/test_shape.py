"""Ops that ask for a shape, change it, fill one, or pass a tensor on."""

import evenflow as tf
import numpy as np
import pytest
from op_table import DTYPE, FLOAT, MOVED, ints, invalid, no_ints, op_table, picks, rand, values

SOME = ["float32", "string", "float64"]
BIG = rand(1000, 1000)
QUERIES = {"matrix": (rand(2, 3),), "scalar": (rand(),), "empty": (rand(0, 4),)}
WIDE = {"int64": (rand(2, 3), {"out_type": "int64"})}

test_shape = op_table("Shape", lambda x, **_: np.array(x.shape), dtypes=SOME, large=(BIG,), cases=QUERIES | WIDE)
test_size = op_table("Size", lambda x, **_: x.size, dtypes=SOME, large=(BIG,), cases=QUERIES | WIDE)
test_rank = op_table("Rank", np.ndim, dtypes=SOME, large=(BIG,), cases=QUERIES)
test_shape_n = op_table(
    "ShapeN",
    lambda xs: [np.array(x.shape) for x in xs],
    dtypes=SOME,
    large=([BIG, BIG],),
    cases={
        "three": ([rand(2, 3), rand(), rand(4)],),
    },
)
test_reshape = op_table(
    "Reshape",
    np.reshape,
    dtypes=SOME,
    large=(BIG, [-1, 10]),
    cases={
        "matrix": (rand(2, 3), [3, 2]),
        "inferred": (rand(2, 3), ints([-1, 1, 2], np.int64)),
        "to a scalar": (rand(1), no_ints(0)),
        "empty": (rand(0, 3), [-1, 6]),
        "wrong count": (rand(2, 3), [4], invalid("with 6 values")),
        "indivisible": (rand(2, 3), [4, -1], invalid("with 6 values")),
        "two open": (rand(2, 3), [-1, -1], invalid("only one size may be -1")),
    },
)
test_expand_dims = op_table(
    "ExpandDims",
    lambda x, axis: np.expand_dims(x, axis.item()),
    dtypes=SOME,
    large=(BIG, 1),
    cases={
        "middle": (rand(2, 3), 1),
        "last": (rand(2), [-1]),
        "no such axis": (rand(2), 2, invalid("names axis 2")),
    },
)
test_squeeze = op_table(
    "Squeeze",
    lambda x, axis=None: np.squeeze(x, axis and tuple(axis)),
    dtypes=SOME,
    large=(rand(1000, 1, 1000),),
    cases={
        "all": (rand(1, 2, 1),),
        "named": (rand(1, 2, 1), {"axis": [-1]}),
        "not 1": (rand(1, 2), {"axis": [1]}, invalid("must have size 1")),
    },
)
test_bitcast = op_table(
    "Bitcast",
    None,
    dtypes=["float32", "int32"],
    gradient=False,
    large=(BIG, {"type": "uint32"}),
    cases={
        "same width": (rand(3), {"type": "uint32"}),
        "narrower": (rand(2, 3), {"type": "uint8"}),
        "wider": (rand(3, 2), {"type": "int64"}),
        "wrong last axis": (rand(3), {"type": "int64"}, invalid("must have size 2")),
    },
)
PAIRS = {
    "both grow": (values([2, 1, 3]), values([4, 1])),
    "equal": (values([1, 3]), values([1, 3])),
    "scalar": (values([]), values([2, 0])),
    "mismatch": (values([2]), values([3]), invalid("Incompatible shapes")),
}
LONG_PAIR = (values([2, 1] * 4), values([1, 2] * 4))
test_broadcast_args = op_table(
    "BroadcastArgs",
    lambda a, b: np.array(np.broadcast_shapes(a, b)),
    dtypes=["int32", "int64"],
    large=LONG_PAIR,
    cases=PAIRS,
)
test_broadcast_gradient_args = op_table(
    "BroadcastGradientArgs", None, dtypes=["int32", "int64"], large=LONG_PAIR, cases=PAIRS
)


def passthrough(op):
    return op_table(
        op, lambda x: x, dtypes=["float32", "float64"], large=(BIG,), gradient=op != "PreventGradient", cases=QUERIES
    )


test_identity = passthrough("Identity")
test_snapshot = passthrough("Snapshot")
test_deep_copy = passthrough("DeepCopy")
test_guarantee_const = passthrough("GuaranteeConst")
test_prevent_gradient = passthrough("PreventGradient")


def test_prevent_gradient_refuses_with_its_message():
    x = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y = tf.raw_ops.PreventGradient(input=x, message="not twice")
    with pytest.raises(tf.errors.NotFoundError, match="not twice"):
        tape.gradient(y, x)


test_fill = op_table(
    "Fill",
    np.full,
    dtypes=MOVED,
    large=([2000, 2000], rand()),
    cases={
        "matrix": ([2, 3], rand()),
        "scalar": (no_ints(0), rand()),
        "empty": (ints([0, 2**30], np.int64), rand()),
        "negative": ([-1], rand(), invalid("must be >= 0")),
    },
)
test_empty = op_table(
    "Empty",
    None,
    dtypes=["float32", "string"],
    large=([2000, 2000], {"dtype": DTYPE, "init": True}),
    cases={
        "matrix": ([2, 3], {"dtype": DTYPE, "init": True}),
    },
)
test_zeros_like = op_table("ZerosLike", None, dtypes=MOVED, large=(rand(2000, 2000),), cases=QUERIES)
test_ones_like = op_table(
    "OnesLike", np.ones_like, dtypes=[*MOVED[:-1], "bool"], large=(rand(2000, 2000),), cases=QUERIES
)


def bounds(*numbers):
    return tuple(map(values, numbers))


test_range = op_table(
    "Range",
    np.arange,
    dtypes=["int32", "int64", *FLOAT],
    gradient=False,
    large=bounds(0, 3_000_000, 1),
    cases={
        "rising": bounds(2, 40, 3),
        "falling": bounds(5, -4, -2),
        "empty": bounds(3, 3, 1),
        "no step": (*bounds(0, 3, 0), invalid("must not be 0")),
        "wrong way": (*bounds(3, 1, 1), invalid("leads away")),
    },
)


@pytest.mark.parametrize("bits", [32, 64])
def test_range_whose_span_overflows(bits):
    most = 2 ** (bits - 1) - 1
    for numbers in (-most, most, most // 2), (most, -most - 1, -most - 1):
        assert tf.range(*numbers, dtype=f"int{bits}").numpy().tolist() == [*range(*numbers)]


test_lin_space = op_table(
    "LinSpace",
    np.linspace,
    dtypes=["float32", "float64"],
    gradient=False,
    large=(rand(), rand(), 2_000_000),
    cases={
        "several": (rand(), rand(), 11),
        "one": (rand(), rand(), np.int64(1)),
        "none": (rand(), rand(), 0, invalid("must be positive")),
    },
)


def one_hot(indices, depth, on, off, axis=-1):
    return np.moveaxis(np.where(indices[..., None] == np.arange(depth), on, off), -1, axis)


test_one_hot = op_table(
    "OneHot",
    one_hot,
    dtypes=MOVED,
    gradient=False,
    large=(picks(100, 30_000), 100, rand(), rand()),
    cases={
        "vector": ([2, 0], 3, rand(), rand()),
        "outside": (ints([-1, 3, 2**40], np.int64), 3, rand(), rand()),
        "middle axis": (ints([[0, 2], [1, 1]], np.uint8), 3, rand(), rand(), {"axis": 1}),
        "no depth": ([1], 0, rand(), rand()),
        "negative depth": ([1], -1, rand(), rand(), invalid("must not be negative")),
    },
)
