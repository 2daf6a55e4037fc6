"""Expressions over a few named arrays, which mean the same to NumPy, to TensorFlow and to evenflow."""

import warnings

import evenflow
import numpy as np
from oracle import as_array, assert_close

_random = np.random.default_rng(5)
ARRAYS = {
    "s": np.float32(1.5),
    "v": np.array([0.5, -1.25, 2.0, 0.75], np.float32),
    "m": _random.normal(size=(3, 4)).astype(np.float32),
    "t": _random.normal(size=(2, 3, 4)),
    "h": np.array([0.5, -1.5, 2.5, 3.0], np.float16),
    "z": np.array([1 + 2j, -3 + 0.5j, 2, -1j], np.complex64),
    "odd": np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1e30, -2.5], np.float32),
    "holes": np.array([[1, np.nan, 3], [np.nan, np.nan, 2]], np.float32),
    "i": np.array([3, -4, 2, 6], np.int32),
    "j": np.array([[2, 0, -1, 1], [1, 1, 0, -3]], np.int64),
    "i8": np.array([100, -7, 2, 90], np.int8),
    "u8": np.array([200, 7, 1, 90], np.uint8),
    "b": np.array([True, False, True, True]),
    "mask": np.array([[True, False, False], [False, True, True]]),
    "nothing": np.zeros((0, 3), np.float32),
}


def inputs_of(expression):
    return [name for name in compile(expression, "<case>", "eval").co_names if name in ARRAYS]


def evaluate(expression, module, arrays):
    """The value as a flat list of results. `np` in the expression is the module."""
    value = eval(expression, {"np": module, "numpy": np, **dict(zip(inputs_of(expression), arrays, strict=True))})
    return list(value) if isinstance(value, list | tuple) else [value]


def on_numpy(expression):
    with warnings.catch_warnings(action="ignore"):
        return evaluate(expression, np, [ARRAYS[name] for name in inputs_of(expression)])


def on(tf, expression):
    return evaluate(expression, tf.experimental.numpy, [tf.constant(ARRAYS[name]) for name in inputs_of(expression)])


def traced(expression, shape_of):
    arrays = [ARRAYS[name] for name in inputs_of(expression)]
    signature = [evenflow.TensorSpec(shape_of(array), array.dtype) for array in arrays]
    function = evenflow.function(
        lambda *tensors: evaluate(expression, evenflow.experimental.numpy, tensors), input_signature=signature
    )
    return function(*arrays)


def assert_values(results, expected):
    """NumPy's values and shapes, to the precision of the narrower side. Dtypes are TensorFlow's business."""
    assert len(results) == len(expected)
    for got, want in zip(map(as_array, results), map(np.asarray, expected), strict=True):
        assert got.dtype.kind == want.dtype.kind or {got.dtype.kind, want.dtype.kind} <= set("iuf")
        inexact = [dtype for dtype in (got.dtype, want.dtype) if dtype.kind in "fc"]
        common = min(inexact, key=lambda dtype: dtype.itemsize, default=np.result_type(got, want))
        assert_close(got.astype(common), want.astype(common))


def check_against_numpy(expression, unknown_sizes=True):
    """Eagerly, traced with known shapes, and traced knowing only the ranks."""
    expected = on_numpy(expression)
    assert_values(on(evenflow, expression), expected)
    assert_values(traced(expression, np.shape), expected)
    if unknown_sizes and inputs_of(expression):
        assert_values(traced(expression, lambda array: [None] * array.ndim), expected)


def dtypes_on(tf, expression):
    return [as_array(result).dtype.name for result in on(tf, expression)]


def cases(text):
    """Expressions, separated by semicolons or new lines."""
    return [case.strip() for case in text.replace("\n", ";").split(";") if case.strip()]
