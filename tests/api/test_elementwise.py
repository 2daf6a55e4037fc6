"""The element-wise functions of tf.math and tf.bitwise, and clipping."""

import inspect

import evenflow as tf
import numpy as np
import pytest
from oracle import agree, tensorflow

X, Y = np.array([[0.25, 0.5, 0.75]], np.float32), np.array([[2], [3]], np.float32)
MODULES = ["math._arithmetic", "math._elementary", "math._logic", "math._statistical", "math.special", "bitwise"]


def functions_of(path):
    namespace = tf.bitwise if path == "bitwise" else tf.math.special if path.endswith("special") else tf.math
    found = [name for name, value in vars(namespace).items() if getattr(value, "__module__", "") == f"evenflow.{path}"]
    return [f"{namespace.__name__.removeprefix('evenflow.')}.{name}" for name in found]


def lookup(module, path):
    for name in path.split("."):
        module = getattr(module, name)
    return module


NAMES = [name for path in MODULES for name in functions_of(path)]
ARGUMENTS = {
    "add_n": ([X, X],),
    "accumulate_n": ([X, X], [1, 3], "float32"),
    "scalar_mul": (2.0, X),
    "polyval": ([1.0, 2.0, Y], X),
    "betainc": (2.0, 3.0, X),
    "zeta": (Y, X),
    "polygamma": (Y, X),
}


@pytest.mark.parametrize("path", NAMES)
def test_function(path):
    def parameters(module):
        return [(p.name, p.default) for p in inspect.signature(lookup(module, path)).parameters.values()]

    assert parameters(tf) == parameters(tensorflow())
    operands = (X > 0.3, Y > 2) if "logical" in path else ([5, -3], [[1], [2]]) if "bitwise" in path else (X, Y)
    arguments = ARGUMENTS.get(path.split(".")[-1], operands[: len(parameters(tf)) - 1])
    agree(lambda tf: lookup(tf, path)(*arguments))


def test_top_level_aliases():
    for name in (path.removeprefix("math.") for path in NAMES if path.count(".") == 1 and path.startswith("math.")):
        if getattr(tensorflow(), name, None) is getattr(tensorflow().math, name):
            assert getattr(tf, name) is getattr(tf.math, name)


def slices(tf):
    return tf.IndexedSlices(tf.constant([[3.0, -4.0]]), tf.constant([1]), tf.constant([3, 2]))


PROGRAMS = {
    "integer quotients": lambda tf: [tf.divide(1, 2), tf.truediv([1], 2), tf.math.divide_no_nan([1, 2], [2, 0])],
    "truncation": lambda tf: [tf.truncatediv([7, -7], 2), tf.truncatemod([7, -7], 2), tf.realdiv(X, Y)],
    "strings": lambda tf: [tf.add("a", "b"), tf.add(["a"], ["b"]), tf.add(np.array([b"a"], object), "b")],
    "real angles": lambda tf: tf.math.angle([-1.0, 0.0, 1.0]),
    "complex": lambda tf: [tf.complex(X, Y), tf.complex(np.float64(1), np.float64(2))],
    "no coefficients": lambda tf: tf.math.polyval([], X),
    "softmax": lambda tf: [tf.math.softmax(X * Y, 0), tf.math.log_softmax(X)],
    "sparse product": lambda tf: tf.scalar_mul(2.0, slices(tf)),
    "sparse sum": lambda tf: tf.add_n([slices(tf), tf.ones([3, 2])]),
    "clip": lambda tf: [
        tf.clip_by_value(X * Y, 1, 2),
        tf.clip_by_value(X * Y, Y - 1.5, 2),
        tf.clip_by_value([1, 5], 3, 2),
    ],
    "clip slices": lambda tf: [tf.clip_by_value(slices(tf), 0, 1), tf.clip_by_norm(slices(tf), 1)],
    "clip norms": lambda tf: [tf.clip_by_norm(X * Y, 2), tf.clip_by_norm(X * Y, 2, [1]), tf.clip_by_norm([0.0], 1)],
    "global norm": lambda tf: [tf.clip_by_global_norm([X, None, slices(tf)], limit) for limit in (1.0, 9.0)],
    "given norm": lambda tf: tf.clip_by_global_norm([X], 1.0, tf.constant(4.0)),
    "infinite norm": lambda tf: tf.clip_by_global_norm([X, [np.inf]], 1.0),
    "saturate floats": lambda tf: [
        tf.saturate_cast([-1e9, 1.5, 1e9], to) for to in ("uint8", "int16", "half", "double")
    ],
    "saturate integers": lambda tf: [tf.saturate_cast([-70000, 1, 70000], to) for to in ("int8", "uint32", "half")],
    "saturate halves": lambda tf: tf.saturate_cast(tf.constant([-6e4, 6e4], tf.half), tf.int16),
    "saturate complex": lambda tf: tf.saturate_cast(np.array([1e300 - 1e300j]), tf.complex64),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    agree(PROGRAMS[name])


def test_clipping_gradients():
    def program(tf):
        x = tf.constant([[0.0, 0.0], [1.0, -3.0]])
        with tf.GradientTape() as tape:
            tape.watch(x)
            total = tf.clip_by_value(x, 0, 1) + tf.clip_by_norm(x, 2, [1]) + tf.clip_by_global_norm([x], 1.0)[0][0]
        return tape.gradient(total, x)

    agree(program)


def test_saturating_reaches_the_limits():
    assert tf.saturate_cast([-1, 2**31 - 1], tf.uint64).numpy().tolist() == [0, 2**31 - 1]
    assert tf.saturate_cast([3e9, -np.inf], tf.int32).numpy().tolist() == [2**31 - 1, -(2**31)]


@pytest.mark.parametrize(
    ("error", "program"),
    [
        (ValueError, lambda tf: tf.clip_by_value(X, Y, 5.0)),
        (ValueError, lambda tf: tf.scalar_mul([1.0], X)),
        (ValueError, lambda tf: tf.add_n([])),
        (ValueError, lambda tf: tf.math.accumulate_n([X, Y])),
        (ValueError, lambda tf: tf.math.polyval((1.0,), X)),
        (TypeError, lambda tf: tf.complex(1, 2)),
        (TypeError, lambda tf: tf.math.conj("a")),
        (TypeError, lambda tf: tf.clip_by_global_norm(tf.constant(X), 1.0)),
    ],
)
def test_refusal(error, program):
    for module in tf, tensorflow():
        with pytest.raises(error):
            program(module)
