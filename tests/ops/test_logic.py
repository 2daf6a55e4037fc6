"""Comparisons, boolean algebra and selection."""

import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, INEXACT, MOVED, NUMERIC, REAL, Input, covers, invalid, op_table, rand, values
from oracle import agree

LARGE = (2000, 1000)


def flags(*shape):
    return Input(lambda dtype, rng: rand(*shape).make("bool", rng))


RELATIONS = {
    "Less": (np.less, REAL),
    "LessEqual": (np.less_equal, REAL),
    "Greater": (np.greater, REAL),
    "GreaterEqual": (np.greater_equal, REAL),
    "Equal": (np.equal, [*NUMERIC, "bool", "string"]),
    "NotEqual": (np.not_equal, [*NUMERIC, "bool", "string"]),
    "LogicalAnd": (np.logical_and, ["bool"]),
    "LogicalOr": (np.logical_or, ["bool"]),
}

for op, (reference, dtypes) in RELATIONS.items():
    globals()[f"test_{op}"] = op_table(
        op,
        reference,
        dtypes=dtypes,
        cases={
            "matrices": (rand(3, 7), rand(3, 7)),
            "broadcast": (rand(2, 1, 3), rand(4, 1)),
            "mismatch": (rand(2), rand(3), invalid("[3]")),
        },
        large=(rand(*LARGE), rand(*LARGE)),
    )

for op, reference in {"IsNan": np.isnan, "IsInf": np.isinf, "IsFinite": np.isfinite}.items():
    globals()[f"test_{op}"] = op_table(
        op, reference, dtypes=FLOAT, cases={"edges": (values([0, 1, np.inf, -np.inf, np.nan]),)}, large=(rand(*LARGE),)
    )

test_logical_not = op_table(
    "LogicalNot", np.logical_not, dtypes=["bool"], cases={"matrix": (rand(3, 7),)}, large=(rand(4000, 2000),)
)
test_approximate_equal = op_table(
    "ApproximateEqual",
    lambda x, y, tolerance=1e-5: abs(x - y) <= tolerance,
    dtypes=["float32", "float64"],
    cases={
        "loose": (rand(3, 7), rand(3, 7), {"tolerance": 1.0}),
        "default": (values([1, 1, np.nan]), values([1.000001, 1.001, np.nan])),
        "broadcast": (rand(2), rand(1), invalid("[1]")),
    },
    large=(rand(*LARGE), rand(*LARGE)),
)
test_select_v2 = op_table(
    "SelectV2",
    np.where,
    dtypes=MOVED,
    cases={
        "elements": (flags(3, 7), rand(3, 7), rand(3, 7)),
        "broadcast": (flags(4, 1), rand(3), rand(2, 1, 1)),
        "mismatch": (flags(2), rand(3), rand(3), invalid("[3]")),
    },
    large=(flags(1000, 1000), rand(1000, 1000), rand(1000, 1000)),
)
test_select = op_table(
    "Select",
    lambda condition, x, y: np.where(condition.T, x.T, y.T).T,
    dtypes=MOVED,
    cases={
        "elements": (flags(3, 7), rand(3, 7), rand(3, 7)),
        "rows": (flags(5), rand(5, 2, 3), rand(5, 2, 3)),
        "whole": (False, rand(2, 3), rand(2, 3)),
        "columns": (flags(3), rand(2, 3), rand(2, 3), invalid("[3]")),
        "broadcast": (flags(2), rand(2), rand(1), invalid("[1]")),
    },
    large=(flags(1000, 1000), rand(1000, 1000), rand(1000, 1000)),
)


def test_shapes_that_cannot_broadcast_are_unequal():
    agree(
        lambda tf: [
            op(x=[1, 2], y=[1, 2, 3], incompatible_shape_error=False) for op in (tf.raw_ops.Equal, tf.raw_ops.NotEqual)
        ]
    )


@covers("_IsClose")
@pytest.mark.parametrize("dtype", INEXACT[:2] + INEXACT[4:])
def test_is_close(dtype):
    x = np.array([0, 1, 1.05, 1.3, np.inf, -np.inf, np.nan], dtype)
    np.testing.assert_array_equal(
        tf._core.ops._IsClose(tf.constant(x[:, None]), x, 0.1, 0.01), np.isclose(x[:, None], x, 0.1, 0.01)
    )
