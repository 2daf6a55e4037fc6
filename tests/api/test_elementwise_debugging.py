"""tf.debugging."""

import inspect

import evenflow as tf
import numpy as np
import pytest
from oracle import tensorflow

M, V = np.ones((2, 3), np.float32), np.ones(3, np.float32)
# The check, given tf.debugging and a tensor; a tensor that passes; and one that fails.
CHECKS = {
    "equal": (lambda d, x: d.assert_equal(x, [1, 2, 3, 4, 5], "oh"), [1, 2, 3, 4, 5], [1, 0, 0, 0, 0]),
    "none equal": (lambda d, x: d.assert_none_equal(x, [1, 2]), [2, 1], [1, 3]),
    "less": (lambda d, x: d.assert_less(x, 1.5, summarize=1), [1.0, 0.0], [1.0, 1.5]),
    "less equal": (lambda d, x: d.assert_less_equal(x, 1, summarize=-1), [1] * 5, [2] * 5),
    "greater": (lambda d, x: d.assert_greater(x, 1, summarize=0), 2, 1),
    "greater equal": (lambda d, x: d.assert_greater_equal(x, 1), 1, 0),
    "positive": (lambda d, x: d.assert_positive(x, "oh"), [1, 2], [1, 0]),
    "non-negative": (lambda d, x: d.assert_non_negative(x), [0] * 5, [-1] * 5),
    "negative": (lambda d, x: d.assert_negative(x), -1.0, 0.0),
    "non-positive": (lambda d, x: d.assert_non_positive(x), [0], [1]),
    "near": (lambda d, x: d.assert_near(x, [1.0, 2.0]), [1.0, 2.0000002], [1.0, 2.1]),
    "finite": (lambda d, x: d.assert_all_finite(x, "oh"), [1.0], [np.nan]),
    "assert": (lambda d, x: d.Assert(x, [[1, 2, 3, 4]]), True, False),
    "rank": (lambda d, x: d.assert_rank(x, 2), M, V),
    "rank at least": (lambda d, x: d.assert_rank_at_least(x, 2), M, V),
    "rank in": (lambda d, x: d.assert_rank_in(x, [0, 2]), M, V),
    "named size": (lambda d, x: d.assert_shapes([(M, "NM"), (x, "M")]), V, V[:2]),
    "explicit size": (lambda d, x: d.assert_shapes([(x, (None, 3))]), M, M.T),
    "leading axes": (lambda d, x: d.assert_shapes([(x, (..., "N")), (V, ("N",))]), M, M.T),
    "scalar size": (lambda d, x: d.assert_shapes([(x, (1,))]), 1.0, V),
    "wrong rank": (lambda d, x: d.assert_shapes([(x, "N.")]), M, V),
}
SAME_TEXT = list(CHECKS)[:10]


def failure(module, run):
    with pytest.raises((ValueError, TypeError, module.errors.InvalidArgumentError)) as raised:
        run()
    return type(raised.value).__name__, getattr(raised.value, "message", str(raised.value))


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("mode", ["eager", "constant", "known shape", "unknown shape"])
def test_assertion(name, mode):
    check, good, bad = CHECKS[name]

    def run(module, value):
        x = module.constant(value)

        def body(given):
            check(module.debugging, module.constant(value) if mode == "constant" else given)

        spec = module.TensorSpec(None if mode == "unknown shape" else x.shape, x.dtype)
        (body if mode == "eager" else module.function(body, input_signature=[spec], autograph=False))(x)

    run(tf, good)
    ours, theirs = (failure(module, lambda module=module: run(module, bad)) for module in (tf, tensorflow()))
    assert ours[0] == theirs[0]
    if mode == "eager" and name in SAME_TEXT:
        assert ours[1].replace("\n", "") == theirs[1].replace("\n", "")


@pytest.mark.parametrize(
    "check",
    [
        lambda d, c: d.assert_type(c(1.0), "int32", "oh"),
        lambda d, c: d.assert_integer(c(1.0)),
        lambda d, c: d.assert_scalar([1], "oh"),
        lambda d, c: d.assert_proper_iterable("text"),
        lambda d, c: d.assert_proper_iterable(1),
        lambda d, c: d.assert_same_float_dtype([c(1)]),
        lambda d, c: d.assert_rank(1, [1]),
        lambda d, c: d.assert_rank(1, 1.0),
        lambda d, c: d.assert_shapes([(c(M), "NM"), (c(V), "N")], message="oh"),
    ],
)
def test_static_refusal(check):
    ours, theirs = (failure(m, lambda m=m: check(m.debugging, m.constant)) for m in (tf, tensorflow()))
    assert ours == theirs


def test_questions():
    assert tf.debugging.assert_same_float_dtype([tf.constant(np.float64(1))]) is tf.float64
    assert [tf.debugging.is_numeric_tensor(x) for x in (tf.constant(1), tf.constant(True), 1)] == [True, False, False]


def test_signatures():
    for name in (name for name in dir(tensorflow().debugging) if name.lower().startswith("assert")):
        ours, theirs = (inspect.signature(getattr(m.debugging, name)).parameters for m in (tf, tensorflow()))
        assert list(ours) == list(theirs)
