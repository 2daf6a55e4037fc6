"""Jacobians, forward mode, and gradients of graphs that no tape watched."""

import evenflow as tf
import numpy as np
import pytest
from oracle import agree, assert_close

rng = np.random.default_rng(0)
X, W, V = rng.normal(size=(4, 3)), rng.normal(size=(3, 2)), rng.normal(size=(4, 3))


def network(tf, x, w):
    return tf.nn.softmax(tf.tanh(x @ w) * tf.gather(x, [2, 0], axis=1))


def looped(tf, x, w):
    def body(i, h):
        return i + 1, tf.cond(i > 0, lambda: tf.sin(h @ w @ tf.transpose(w)), lambda: h * h)

    return tf.while_loop(lambda i, _: i < 3, body, (0, x))[1]


@pytest.mark.parametrize("function", [network, looped])
@pytest.mark.parametrize("pfor", [True, False])
def test_jacobians(function, pfor):
    def program(tf):
        x, w, unused = tf.constant(X), tf.constant(W), tf.constant(V)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([x, w, unused])
            y = function(tf, x, w)
        whole = tape.jacobian(y, {"x": x, "w": w, "unused": unused}, experimental_use_pfor=pfor)
        zeros = tape.jacobian(y, unused, "zero", experimental_use_pfor=pfor)
        return whole, zeros, tape.batch_jacobian(y, x, experimental_use_pfor=pfor)

    agree(program)


def test_a_jacobian_of_unknown_size_is_differentiable():
    def program(tf):
        @tf.function(input_signature=[tf.TensorSpec([None, 3], tf.float64)], autograph=False)
        def penalty_gradient(x):
            w = tf.constant(W)
            with tf.GradientTape() as outer:
                outer.watch(w)
                with tf.GradientTape() as inner:
                    inner.watch(x)
                    y = network(tf, x, w)
                jacobian = inner.batch_jacobian(y, x)
                assert jacobian.shape.as_list() == [None, 2, 3]
                penalty = tf.reduce_sum(jacobian**2)
            return outer.gradient(penalty, w)

        return penalty_gradient(X)

    agree(program, traced=False)


def test_a_tape_gives_one_jacobian_unless_it_is_persistent():
    x = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        y = x * x
    assert_close(tape.jacobian(y, x), np.diag(np.float32([2, 4])))
    with pytest.raises(RuntimeError, match="non-persistent"):
        tape.jacobian(y, x)


@pytest.mark.parametrize("function", [network, looped])
def test_forward_mode(function):
    def program(tf):
        x, w, v = tf.constant(X), tf.constant(W), tf.constant(V)
        with tf.autodiff.ForwardAccumulator(x, v) as outer:
            with tf.autodiff.ForwardAccumulator([x, w], [v, w]) as inner:
                y = function(tf, x, w)
            with tf.GradientTape() as tape:
                tape.watch(x)
                loss = tf.reduce_sum(function(tf, x, w) ** 2)
            gradient = tape.gradient(loss, x)
        product = inner.jvp(y)
        return product, outer.jvp(product), outer.jvp(gradient), outer.jvp(w), outer.jvp(w, "zero"), outer.jvp(x)

    agree(program)


@pytest.mark.parametrize("function", [network, looped])
def test_gradients_without_a_tape(function):
    def program(tf):
        w = tf.Variable(W)

        @tf.function(autograph=False)
        def gradients(x):
            doubled = 2 * x
            y = tf.function(function, autograph=False)(tf, doubled + x, w)
            normal = tf.raw_ops.FusedBatchNormV3(
                x=tf.cast(y, "float32")[None, None],
                scale=tf.ones(y.shape[1:]),
                offset=tf.ones(y.shape[1:]),
                mean=[],
                variance=[],
            )[0]
            [first] = tf.gradients(y * y, x)
            return [
                tf.gradients([y, doubled], [x, w, tf.ones([1])], [y, None]),
                tf.gradients(y * y, [x, doubled], stop_gradients=doubled),
                tf.gradients(first * first, w),
                tf.gradients(normal**3, tf.ones([1]), unconnected_gradients="zero"),
                tf.cast(tf.gradients(normal**3, x)[0], "float16"),
            ]

        return gradients(tf.constant(X))

    agree(program, traced=False)


def test_hessians():
    def program(tf):
        @tf.function(autograph=False)
        def hessians(x, w):
            return tf.hessians(network(tf, x, w) ** 3, [x, w])

        return hessians(tf.constant(X), tf.constant(W))

    agree(program, traced=False)
    with pytest.raises(RuntimeError, match="eager"):
        tf.gradients(tf.ones([]), tf.ones([]))
