import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, NUMERIC, ints, invalid, op_table, rand, values


def running(ufunc, identity):
    def reference(x, axis, exclusive=False, reverse=False):
        lines = np.moveaxis(x, int(axis), 0)[:: -1 if reverse else 1]
        totals = ufunc.accumulate(lines)
        if exclusive:
            totals = np.concatenate([np.full_like(totals[:1], identity), totals[:-1]])
        return np.moveaxis(totals[:: -1 if reverse else 1], 0, int(axis))

    return reference


OPTIONS = {
    "plain": {},
    "exclusive": {"exclusive": True},
    "reverse": {"reverse": True},
    "both": {"exclusive": True, "reverse": True},
}
CASES = {
    **{f"rows, {name}": (rand(3, 5), -1, options) for name, options in OPTIONS.items()},
    **{f"columns, {name}": (rand(2, 4, 3), ints(1, np.int64), options) for name, options in OPTIONS.items()},
    "many columns": (rand(2, 3, 260), 1),
    "one element, both": (rand(1), 0, OPTIONS["both"]),
    "empty": (rand(2, 0), 1),
    "no such axis": (rand(2), 1, invalid("must be in [-1, 1)")),
    "several axes": (rand(2), [0, 0], invalid("must have rank 0")),
}
ZEROS = values([[3, 0, 2, 2], [0, 4, 0, 2], [0, 0, 0, 1]])

test_cumsum = op_table("Cumsum", running(np.add, 0), dtypes=NUMERIC, cases=CASES, large=(rand(1000, 1000), 1))
test_cumprod = op_table(
    "Cumprod",
    running(np.multiply, 1),
    dtypes=NUMERIC,
    cases=CASES | {f"zeros, {name}": (ZEROS, 1, options) for name, options in OPTIONS.items()},
    large=(rand(1000, 1000, low=0.99, high=1.01), 1),
)
test_cumulative_logsumexp = op_table(
    "CumulativeLogsumexp",
    running(np.logaddexp, -np.inf),
    dtypes=FLOAT,
    cases=CASES | {"extremes": (values([-np.inf, -np.inf, -900, 900, 900, np.inf, 0, np.nan, 1]), 0)},
    large=(rand(300, 1000), 1),
    gradient=[name for name in CASES if not name.endswith(("exclusive", "both"))],  # those give -inf
)


def test_exclusive_logsumexp_has_a_finite_gradient():
    x = tf.constant([0.0, 0.0, 5.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        totals = tf.math.cumulative_logsumexp(x, exclusive=True)
    np.testing.assert_allclose(tape.gradient(totals, x), [1.5, 0.5, 0], rtol=1e-6)


def test_cumprod_has_second_derivatives_at_zeros():
    x = tf.constant([0.0, 4.0, 0.0])  # a + ab + abc
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        slopes = tf.unstack(tape.gradient(tf.math.cumprod(x), x))
    assert [float(slope) for slope in slopes] == [5, 0, 0]
    assert [tape.gradient(slope, x).numpy().tolist() for slope in slopes] == [[0, 1, 4], [1, 0, 0], [4, 0, 0]]


@pytest.mark.parametrize(("dtype", "start"), [(tf.float32, 2**24), (tf.float16, 2**11), (tf.bfloat16, 2**8)])
def test_sums_accumulate_wide(dtype, start):
    assert float(tf.cumsum(tf.constant([start, 1, 1, 1, 1], dtype))[-1]) == start + 4
