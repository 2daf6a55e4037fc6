"""Functions of two numbers, and clipping."""

import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, INEXACT, INTEGER, NUMERIC, REAL, SIGNED, ints, invalid, op_table, rand, values
from oracle import agree, assert_close

LARGE = (1000, 1000)
INDEX = ["int32", "int64"]


def truncated(x, y):
    return np.trunc(x / y)


def quotient(x, y):
    return truncated(x, y) if x.dtype.kind in "iu" else x / y


# The reference, the dtypes, and the lowest first and second operands.
FUNCTIONS = {
    "Add": (np.add, [*NUMERIC, "string"], None, None),
    "AddV2": (np.add, NUMERIC, None, None),
    "Sub": (np.subtract, NUMERIC, None, None),
    "Mul": (np.multiply, NUMERIC, None, None),
    "MulNoNan": (np.multiply, INEXACT, None, None),
    "SquaredDifference": (lambda x, y: abs(x - y) ** 2, INEXACT + INDEX, None, None),
    "Maximum": (np.maximum, REAL, None, None),
    "Minimum": (np.minimum, REAL, None, None),
    "Div": (quotient, NUMERIC, None, 0.5),
    "RealDiv": (quotient, INEXACT, None, 0.5),
    "DivNoNan": (quotient, INEXACT, None, 0.5),
    "Xdivy": (quotient, INEXACT, None, 0.5),
    "FloorDiv": (np.floor_divide, ["float32", "float64", *INTEGER], None, 0.5),
    "TruncateDiv": (truncated, ["float32", "float64", *INTEGER], None, 0.5),
    "FloorMod": (np.mod, REAL, None, 0.5),
    "Mod": (np.fmod, FLOAT + INDEX, None, 0.5),
    "TruncateMod": (np.fmod, FLOAT + INDEX, None, 0.5),
    "Pow": (np.power, INEXACT + SIGNED, 0.2, 0),
    "Atan2": (np.arctan2, FLOAT, None, None),
    "Xlogy": (lambda x, y: x * np.log(y), INEXACT, None, 0.2),
    "Xlog1py": (lambda x, y: x * np.log1p(y), INEXACT, None, -0.5),
    "NextAfter": (np.nextafter, ["float32", "float64"], None, None),
    "BitwiseAnd": (np.bitwise_and, INTEGER[2:] + INTEGER[:2], None, None),
    "BitwiseOr": (np.bitwise_or, INTEGER[2:] + INTEGER[:2], None, None),
    "BitwiseXor": (np.bitwise_xor, INTEGER[2:] + INTEGER[:2], None, None),
    "LeftShift": (np.left_shift, INTEGER[2:] + INTEGER[:2], None, 0),
    "RightShift": (np.right_shift, INTEGER[2:] + INTEGER[:2], None, 0),
}

for op, (reference, dtypes, first, second) in FUNCTIONS.items():
    globals()[f"test_{op}"] = op_table(
        op,
        reference,
        dtypes=dtypes,
        cases={
            "matrices": (rand(3, 7, low=first), rand(3, 7, low=second)),
            "broadcast": (rand(2, 1, 3, low=first), rand(4, 1, low=second)),
            "mismatch": (rand(2), rand(3, low=1), invalid("[3]")),
        },
        large=(rand(*LARGE, low=first), rand(*LARGE, low=second)),
    )

test_invert = op_table(
    "Invert", np.invert, dtypes=INTEGER[2:] + INTEGER[:2], cases={"matrix": (rand(3, 7),)}, large=(rand(2000, 1000),)
)
test_population_count = op_table(
    "PopulationCount",
    lambda x: np.bitwise_count(x.view(f"u{x.itemsize}")),
    dtypes=INTEGER[2:] + INTEGER[:2],
    cases={"matrix": (rand(3, 7),)},
    large=(rand(*LARGE),),
)
test_add_n = op_table(
    "AddN",
    sum,
    dtypes=NUMERIC,
    cases={
        "three": ([rand(2, 3), rand(2, 3), rand(2, 3)],),
        "one": ([rand(2)],),
        "mismatch": ([rand(2), rand(1)], invalid("[1]")),
    },
    large=([rand(500, 1000)] * 5,),
)
test_clip_by_value = op_table(
    "ClipByValue",
    lambda t, low, high: np.maximum(np.minimum(t, high), low),
    dtypes=REAL,
    cases={
        "scalars": (rand(3, 7), values(0), values(1)),
        "tensors": (rand(19), rand(19, high=0), rand(19, low=1)),
        "crossed": (rand(19), values(1), values(0)),
        "broadcast": (rand(2, 3), rand(3), values(1), invalid("[3]")),
    },
    large=(rand(*LARGE), values(0), values(1)),
)


@pytest.mark.parametrize("op", ["Div", "FloorDiv", "FloorMod", "TruncateDiv", "TruncateMod", "Mod"])
@pytest.mark.parametrize("dtype", SIGNED)
def test_integer_division_at_the_limits(op, dtype):
    if op in ("Mod", "TruncateMod") and dtype not in INDEX:
        return
    divide, limits = getattr(tf.raw_ops, op), np.iinfo(dtype)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Integer division by zero"):
        divide(ints([1, 2], dtype), ints([1, 0], dtype))
    edges = [limits.min, limits.min + 1, -7, -2, -1, 1, 2, 7, limits.max - 1, limits.max]
    got = divide(ints(edges, dtype)[:, None], ints(edges, dtype)).numpy()
    for (i, j), result in np.ndenumerate(got):
        x, y = edges[i], edges[j]
        whole = x // y if op.startswith("Floor") or (x < 0) == (y < 0) else -(-x // y)
        assert (int(result) - (x - whole * y if "Mod" in op else whole)) % 2**limits.bits == 0


def test_negative_integer_powers_are_refused():
    with pytest.raises(tf.errors.InvalidArgumentError, match="negative integer powers"):
        tf.pow([2, 3], [1, -1])


@pytest.mark.parametrize("op", ["MulNoNan", "DivNoNan", "Xdivy", "Xlogy", "Xlog1py", "FloorMod"])
def test_zeros_infinities_and_nan(op):
    edges = np.array([0, 1.5, -1, np.inf, -np.inf, np.nan], np.float32)
    agree(lambda tf: getattr(tf.raw_ops, op)(x=edges[:, None], y=edges))


def test_next_after_is_exact():
    edges = np.array([0, -0.0, 1, -1, 1e-45, 3.4028235e38, np.inf, -np.inf, np.nan], np.float32)
    with np.errstate(all="ignore"):
        assert_close(tf.math.nextafter(edges[:, None], edges), np.nextafter(edges[:, None], edges), slack=0)


def test_shift_counts_are_limited():
    agree(
        lambda tf: [
            shift([[1], [-8]], [-1, 31, 32, 2**31 - 1]) for shift in (tf.bitwise.left_shift, tf.bitwise.right_shift)
        ]
    )


@pytest.mark.parametrize(("op", "slope"), [("Xlogy", np.log), ("Xlog1py", np.log1p), ("Xdivy", np.reciprocal)])
def test_slope_in_x_is_the_same_at_zero(op, slope):
    x, y = tf.constant([0.0, 2.0, 0.0]), np.array([3, 3, -1 if op == "Xlog1py" else 0], np.float32)
    with tf.GradientTape() as tape:
        tape.watch(x)
        z = getattr(tf.raw_ops, op)(x, y)
    assert_close(tape.gradient(z, x), np.array([*slope(y[:2]), 0], np.float32))


@pytest.mark.parametrize("rank", [6, 9])
def test_broadcasting_has_no_limit_on_rank(rank):
    rng = np.random.default_rng(rank)
    x, y = (rng.random([1 + (axis + side) % 2 for axis in range(rank)]) for side in (0, 1))
    assert_close(tf.multiply(x, y), x * y, slack=0)


def test_tracing_does_not_regroup_sums():
    assert tf.function(lambda p: (1 - p) + 1e-10)(tf.constant(1.0)).numpy() == np.float32(1e-10)
