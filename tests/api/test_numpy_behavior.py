"""What experimental_enable_numpy_behavior does to tensors."""

import json
from pathlib import Path

import evenflow as tf
import numpy as np
import pytest
from evenflow._core import VariableBase
from numpy_cases import cases, check_against_numpy, dtypes_on, on, traced
from oracle import run_python

tnp = tf.experimental.numpy

OPERATORS = cases("""
    v + i; i - 0.5; 2.5 * i; i8 + u8; v * t; h * 2.0; v * 1j; b * 2; v + [1.0, 2, 3, 4]; v + numpy.ones(4)
    numpy.ones(4) - v; i / 2; i8 / i8; 1 / i; v / i; i // 2.0; 7.5 % i; i ** 2; 2.0 ** i; i8 & i; b | i8; 3 ^ i
    i > 2.5; v <= i; 2.5 < i; i == 2.0; i != v; m @ i; i @ v; +v
""")
METHODS = cases("""
    t.T; m.astype(numpy.int64); i.astype('float32'); t.reshape(4, 6); t.reshape((-1, 2)); m.reshape(2, 6, order='F')
    m.ravel(); m.flatten('F'); t.transpose(); t.transpose((1, 0, 2)); m.clip(0, 1); m.max(); m.min(1); i.mean()
""")
SUBSCRIPTS = cases("""
    t[1]; t[..., ::-2, None]; t[i[2] - 1]; v[[3, 0, -1]]; v[j]; v[b]; v[[]]; m[:, b]; m[[0, 2], ::-2]
    m[[[0], [2]], [1, 3]]; t[mask]; t[mask, 1:]; t[mask, -1]; t[:, [0, 2], [1, 3]]; t[[0, 1], :, [1, 3]]; t[0, :, j]
    t[:, 0, j]; t[..., j]; t[None, [1], ..., None]; t[:, [0], None, [1]]; t[:, [0, 1], ..., [1, 2]]; t[t > 0]; v[True]
    m[:, False]; t[1:, [True, False, True], 2]; m[np.nonzero(m > 0)]; m[np.ix_([0, 1], b)]; v[u8[2]]
    m[[0, 2], [1, -1]]; v[numpy.array([1])]; v[range(2)]; m.astype(int); m[:, (0, 1)]; t.transpose(2, 0, 1)
""")


@pytest.fixture(autouse=True)
def numpy_behavior():
    """The switch is for the whole process and has no inverse, so this puts back what it changed."""
    before = {owner: dict(vars(owner)) for owner in (tf.Tensor, VariableBase)}
    tnp.experimental_enable_numpy_behavior()
    yield
    tnp.experimental_enable_numpy_behavior(prefer_float32=False)
    for owner, members in before.items():
        for name, member in list(vars(owner).items()):
            if name not in members:
                delattr(owner, name)
            elif member is not members[name]:
                setattr(owner, name, members[name])


@pytest.mark.parametrize("case", [*OPERATORS, *METHODS, *SUBSCRIPTS, "u8 < 256", "u8 == -56", "u8 / 256"])
def test_values_are_numpys(case):
    check_against_numpy(case)


ASK_TENSORFLOW = """
import json, sys
sys.path.insert(0, sys.argv[1])
import tensorflow as tf
from numpy_cases import dtypes_on
for prefer_float32 in (False, True):
    tf.experimental.numpy.experimental_enable_numpy_behavior(prefer_float32)
    print(json.dumps({case: dtypes_on(tf, case) for case in sys.argv[2:]}))
"""


def test_dtypes_are_tensorflows():
    asked = [*OPERATORS, *METHODS, *cases("np.array(1.5); np.array([1j]); np.add(i8, 0.5); np.linspace(0, 1, 3)")]
    process = run_python("-c", ASK_TENSORFLOW, Path(__file__).parents[1], *asked)
    assert process.returncode == 0, process.stderr
    for prefer_float32, line in zip((False, True), process.stdout.splitlines(), strict=True):
        tnp.experimental_enable_numpy_behavior(prefer_float32)
        assert {case: dtypes_on(tf, case) for case in asked} == json.loads(line)


def test_what_is_not_arithmetic_is_unchanged():
    five, text = tf.range(5), tf.constant(["a"])
    assert (bool(five == tf.range(3)), bool(five != tf.range(3.0)), five == None) == (False, True, False)  # noqa: E711
    assert ((text + "b") == "ab").tolist() == [True]
    with pytest.raises(TypeError, match="unhashable"):
        hash(five)
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.add(five, tf.ones(5))


def test_members():
    m = tnp.arange(6).reshape(2, 3)
    assert (m.size, m.tolist(), m.data is m, float(round(tnp.array(2.26), 1))) == (6, [[0, 1, 2], [3, 4, 5]], True, 2.3)
    assert (np.max(m), np.mean(m), np.reshape(m, 6).shape, np.transpose(m).shape) == (5, 2.5, [6], [3, 2])


def test_variables_promote_and_gradients_flow():
    weights = tf.Variable([1.0, 2.0, 3.0])
    with tf.GradientTape() as tape:
        loss = tnp.sum((weights * tnp.arange(3))[[2, 2, 1]])
    assert loss.dtype is tf.float64
    assert tf.convert_to_tensor(tape.gradient(loss, weights)).tolist() == [0, 1, 4]


def test_mode_off_leaves_operators_strict():
    tnp.experimental_enable_numpy_behavior(dtype_conversion_mode="off")
    assert tf.range(3)[[2]].tolist() == [2]
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.range(3) + tf.ones(3)


@pytest.mark.parametrize("case", cases("v[[0.5]]; v[[0], [0]]; m[b]; m[..., [0], ...]; t[:, mask]"))
def test_malformed_subscripts_are_refused(case):
    with pytest.raises(IndexError):
        on(tf, case)


@pytest.mark.parametrize("case", cases("v[[4]]; v[[-5]]; m[[0], [4]]; m[[0, 1], [0, 1, 2]]; v[b[:3]]"))
def test_indices_that_do_not_fit_are_refused_when_run(case):
    with pytest.raises((tf.errors.InvalidArgumentError, ValueError)):
        traced(case, lambda array: [None] * array.ndim)
