"""Gradients that the program defines, and Python functions inside graphs."""

import time

import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import agree, assert_close
from test_control_flow import derivatives, in_every_mode

X = np.array([0.5, -1.0, 2.0])


def softplus(tf):
    @tf.custom_gradient
    def function(x):
        e = tf.exp(x)
        return tf.math.log(1 + e), lambda dy: 3 * dy * (1 - 1 / (1 + e))

    return function


@covers("_CustomGradient")
def test_a_custom_gradient_and_its_derivatives():
    agree(lambda tf: derivatives(tf, softplus(tf), tf.constant(X)))

    def looped(x):
        for _ in tf.range(2):
            if x[0] > 0:
                x = softplus(tf)(x)
        return x

    in_every_mode(looped, tf.constant(X))


def test_a_gradient_that_uses_its_own_function_applies_in_each_iteration():
    @tf.custom_gradient
    def doubled_gradient(x):
        return x, lambda dy: 2 * doubled_gradient(dy)

    def looped(x):
        for _ in tf.range(3):
            x = doubled_gradient(x)
        return x

    assert derivatives(tf, tf.function(looped), tf.constant(1.0), 1)[1] == 8
    assert tf.function(derivatives)(tf, looped, tf.constant(1.0), 1)[1] == 8


@pytest.mark.parametrize("traced", [False, True])
def test_variables_several_results_and_missing_gradients(traced):
    def program(tf):
        w = tf.Variable([1.0, 2.0])

        @tf.custom_gradient
        def layer(x, offset, *, scale):
            def grad(dy, dz, variables):
                assert len(variables) == 1
                return (dy * scale + dz, None), [tf.IndexedSlices(dy[:1], tf.constant([1]), tf.constant([2]))]

            return (x * w + offset, x), grad

        def gradients(x, offset):
            with tf.GradientTape() as tape:
                tape.watch([x, offset])
                y, z = layer(x, offset, scale=5.0)
                total = y * y + z
            return tape.gradient(total, [x, offset, w])

        return (tf.function(gradients) if traced and tf.__name__ == "evenflow" else gradients)(
            tf.ones([2]), tf.ones([2])
        )

    agree(program, traced=False)


def test_mistakes_in_a_gradient_function():
    w = tf.Variable(1.0)
    with pytest.raises(TypeError, match="variables"):
        tf.custom_gradient(lambda x: (x * w, lambda dy: dy))(tf.ones([]))
    two = tf.custom_gradient(lambda x: (x, lambda dy: (dy, dy)))
    assert tf.function(two)(tf.ones([])) == 1  # only a gradient needs it
    for function in (two, tf.function(two)):
        with pytest.raises(ValueError, match="expected to return 1 gradients"):
            derivatives(tf, function, tf.ones([]), 1)


def test_an_eager_gradient_may_use_numpy():
    cube = tf.custom_gradient(lambda x: (x.numpy() ** 3, lambda dy: dy.numpy() * 3 * x.numpy() ** 2))
    assert_close(derivatives(tf, cube, tf.constant(X), 1)[1], 3 * X**2)


def test_recompute_grad_and_grad_pass_through():
    runs, w = tf.Variable(0), tf.Variable(X)

    def block(x):
        runs.assign_add(1)
        return tf.tanh(x * w) ** 2

    def gradients(function):
        x = tf.constant(X)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(function(x))
        return tape.gradient(y, [x, w])

    want = gradients(block)
    for run in (gradients, tf.function(gradients)):
        runs.assign(0)
        tf.nest.map_structure(assert_close, run(tf.recompute_grad(block)), want)
        assert runs == 4
    agree(lambda tf: derivatives(tf, lambda x: tf.grad_pass_through(tf.round)(x) * x, tf.constant(X), 1))


@covers("_HostCall")
def test_py_function_is_differentiable_and_runs_once():
    calls = []

    def cubed(x, label):
        calls.append(label.numpy())
        return x**3 if x[0] > 0 else x, len(calls)

    def function(x):
        return tf.py_function(cubed, [x, "call"], [tf.float64, tf.int32])[0]

    for run in (derivatives, tf.function(derivatives)):
        assert_close(run(tf, function, tf.constant(X), 1)[1], 3 * X**2)
    assert calls == [b"call"] * 2


def test_python_functions_give_tensorflow_s_results():
    def program(tf):
        @tf.py_function(Tout=tf.float32)
        def halved(x):
            return x.numpy() / 2

        words = tf.ragged.constant([[1], [2, 3]])
        return [
            halved(tf.constant(3.0)),
            tf.py_function(lambda r: r + 1, [words], tf.RaggedTensorSpec([2, None], tf.int32)),
            tf.numpy_function(
                lambda a, s: (np.sort(a), s + b"!"), [tf.constant([2, 1]), tf.constant(["hi"])], [tf.int32, tf.string]
            ),
        ]

    agree(program)


@pytest.mark.parametrize(
    ("raised", "seen"),
    [(ValueError, "InvalidArgumentError"), (StopIteration, "OutOfRangeError"), (KeyError, "UnknownError")],
)
@pytest.mark.parametrize("call", [tf.py_function, tf.numpy_function])
def test_an_exception_becomes_an_op_s_error_and_stops_later_writes(call, raised, seen):
    done = tf.Variable(False)

    def fail():
        raise raised("from Python")

    with pytest.raises(getattr(tf.errors, seen), match="from Python"):
        tf.function(lambda: (call(fail, [], []), done.assign(True)))()
    assert not done


def test_a_numpy_function_must_give_its_dtypes():
    with pytest.raises(tf.errors.InvalidArgumentError, match="float64"):
        tf.function(lambda: tf.numpy_function(lambda: 1.0, [], tf.float32))()


@covers("Timestamp")
def test_timestamp_is_taken_at_each_call():
    now = tf.function(tf.timestamp)
    for _ in range(2):
        before = time.time()
        assert before <= now() <= time.time()
