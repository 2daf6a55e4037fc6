import inspect

import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, INEXACT, ints, invalid, no_ints, op_table, rand, values, var
from oracle import assert_close

SETTINGS = {
    "alpha": 0.5,
    "lr": 0.25,
    "momentum": 0.75,
    "beta1": 0.875,
    "beta2": 0.75,
    "beta1_power": 0.5,
    "beta2_power": 0.25,
    "epsilon": 0.125,
    "rho": 0.5,
    "l1": 0.25,
    "l2": 0.5,
    "l2_shrinkage": 0.125,
    "lr_power": -0.5,
}
SIGNED_SLOTS, POSITIVE_SLOTS = {"var", "m", "mom", "linear"}, {"accum", "accum_update", "v", "vhat", "ms"}
OPTIONS = {"use_nesterov": True, "update_slots": False, "multiply_linear_by_lr": True}
DENSE_ONLY = ["GradientDescent", "Adam", "AdamWithAmsgrad", "AdaMax"]
BOTH = ["Momentum", "KerasMomentum", "Adagrad", "AdagradV2", "Adadelta", "RMSProp", "CenteredRMSProp", "Ftrl", "FtrlV2"]
REAL_ONLY = ["AdamWithAmsgrad", "AdaMax", "Ftrl", "FtrlV2"]


def parameters(op):
    return list(inspect.signature(getattr(tf.raw_ops, op)).parameters)


def row(op, shape, grad=None, **given):
    inputs = {name: values(value) for name, value in SETTINGS.items()}
    inputs |= {name: var(*shape) for name in SIGNED_SLOTS} | {name: var(*shape, low=1) for name in POSITIVE_SLOTS}
    inputs |= {"mg": var(*shape, low=0, high=0.3), **dict.fromkeys(["grad", "delta"], grad or rand(*shape)), **given}
    return tuple(inputs[name] for name in parameters(op) if name in inputs)


def dense_cases(op):
    cases = {
        "matrix": row(op, (4, 3)),
        "long": row(op, (301,)),
        "scalar": row(op, ()),
        "empty": row(op, (0, 3)),
        "wrong gradient": (*row(op, (4, 3), rand(3, 4)), invalid("must have shape [4,3]")),
        "vector rate": (*row(op, (4,), lr=rand(4), alpha=rand(4)), invalid("must have rank 0")),
    }
    if op != "ResourceApplyGradientDescent":
        cases["wrong slot"] = (*row(op, (4, 3), rand(4), var=var(4)), invalid("same shape as var", oracle=False))
    return cases


def sparse_cases(op):
    return {
        "matrix": row(op, (5, 3), rand(2, 3), indices=ints([3, 0])),
        "long": row(op, (3, 301), rand(2, 301), indices=ints([2, 1], np.int64)),
        "repeated": row(op, (5,), rand(3), indices=ints([1, 4, 1])),
        "no rows": row(op, (5, 3), rand(0, 3), indices=no_ints(0)),
        "past the end": (*row(op, (5, 3), rand(2, 3), indices=ints([0, 5])), invalid("indices[1] = 5")),
        "wrong gradient": (*row(op, (5, 3), rand(2, 4), indices=ints([0, 1])), invalid("must have shape [2,3]")),
    }


def table(op, cases, large):
    cases |= {name: (*cases["matrix"], {name: value}) for name, value in OPTIONS.items() if name in parameters(op)}
    if "Ftrl" in op:
        sparse = {"grad": rand(2, 3), "indices": ints([3, 0])} if "Sparse" in op else {}
        cases |= {f"power {p}": row(op, (5, 3), lr_power=values(p), **sparse) for p in (-0.25, 0)}
    dtypes = FLOAT if op.split("Apply")[1] in REAL_ONLY else INEXACT
    if op.endswith(("AdaMax", "SparseApplyRMSProp", "SparseApplyCenteredRMSProp")):
        dtypes = [dtype for dtype in dtypes if dtype != "bfloat16"]  # which TensorFlow lacks for these
    return op_table(op, None, dtypes=dtypes, cases=cases, large=large, gradient=False, slack=4)


for rule in DENSE_ONLY + BOTH:
    op = f"ResourceApply{rule}"
    globals()[f"test_{rule}"] = table(op, dense_cases(op), row(op, (1000, 500)))
for rule in BOTH:
    op = f"ResourceSparseApply{rule}"
    many = row(op, (10_000, 32), rand(5000, 32), indices=ints(np.random.default_rng(0).permutation(10_000)[:5000]))
    globals()[f"test_sparse_{rule}"] = table(op, sparse_cases(op), many)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_one_variable_in_two_places_gets_both_updates(dtype):
    start = np.linspace(1, 2, 21, dtype=dtype)
    both = tf.Variable(start)
    before = both.read_value()
    tf.raw_ops.ResourceApplyKerasMomentum(var=both.handle, accum=both.handle, lr=0.25, grad=-before, momentum=0.5)
    assert_close(both, 2 * (0.5 * start + 0.25 * start))
    assert_close(before, start)


def test_wrong_dtype_changes_nothing():
    weights = tf.Variable([1.0, 2.0], dtype=tf.float64)
    with pytest.raises(tf.errors.InvalidArgumentError, match="variable of dtype float64"):
        tf.raw_ops.ResourceApplyGradientDescent(var=weights.handle, alpha=tf.constant(0.5), delta=tf.ones([2]))
    assert_close(weights, np.array([1.0, 2.0]))


def test_a_step_is_seen_by_products_that_have_packed_the_weights():
    weights, x = tf.Variable(tf.ones([100, 100])), tf.ones([20, 100])
    assert float((x @ weights)[0, 0]) == 100
    tf.raw_ops.ResourceApplyGradientDescent(var=weights.handle, alpha=0.5, delta=tf.ones([100, 100]))
    assert float((x @ weights)[0, 0]) == 50


def test_many_repeated_rows_are_all_applied():
    rng = np.random.default_rng(0)
    rows, grad = rng.integers(50, size=20_000), rng.integers(4, size=(20_000, 8)).astype(np.float32)
    weights, squares = tf.Variable(tf.zeros([50, 8])), tf.Variable(tf.ones([50, 8]))
    tf.raw_ops.ResourceSparseApplyAdagrad(var=weights.handle, accum=squares.handle, lr=0.1, grad=grad, indices=rows)
    want = np.ones((50, 8), np.float32)
    np.add.at(want, rows, grad * grad)
    assert_close(squares, want, slack=0)
