"""GradientTape. Each op's own gradient is checked by its table."""

import evenflow as tf
import numpy as np
import pytest
from oracle import agree, assert_close

RNG = np.random.default_rng(0)
LAYERS = [RNG.normal(size=size).astype(np.float32) for size in [(5, 7), (7,), (7, 3), (3,)]]
INPUTS, LABELS = RNG.normal(size=(9, 5)).astype(np.float32), RNG.integers(3, size=9)


def mlp_loss(tf, x, w1, b1, w2, b2):
    logits = tf.nn.relu(tf.matmul(x, w1) + b1) @ w2 + b2
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(LABELS, logits))


@pytest.mark.parametrize("compiled", ["nothing", "loss", "step"])
def test_training_an_mlp(compiled):
    def program(tf):
        variables = [tf.Variable(layer) for layer in LAYERS]

        def loss(x):
            return mlp_loss(tf, x, *variables)

        def step(x):
            with tf.GradientTape() as tape:
                value = loss(x)
            for variable, gradient in zip(variables, tape.gradient(value, variables), strict=True):
                variable.assign_sub(0.1 * gradient)
            return value

        signature = [tf.TensorSpec([None, 5])]
        if compiled != "nothing":
            loss = tf.function(loss, signature, autograph=False)
        if compiled == "step":
            step = tf.function(step, signature, autograph=False)
        return [step(tf.constant(INPUTS)) for _ in range(5)], [v.read_value() for v in variables]

    agree(program, traced=False)


def test_higher_orders():
    def program(tf):
        x = tf.constant([0.5, 1.5])
        with tf.GradientTape() as third:
            third.watch(x)
            with tf.GradientTape() as second:
                second.watch(x)
                with tf.GradientTape() as first:
                    first.watch(x)
                    y = tf.tanh(x * x) / tf.exp(x)
                slope = first.gradient(y, x)
            curvature = second.gradient(slope, x)
        return slope, curvature, third.gradient(curvature, x)

    agree(program)


def test_sources_seeds_and_unconnected_gradients():
    def program(tf):
        x, unused, unwatched = tf.constant([1.0, 2.0]), tf.constant(3.0), tf.constant(4.0)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([x, unused])
            middle = x * unwatched
            y = middle * middle + tf.stop_gradient(x) * tf.cast(tf.cast(x, tf.int32), tf.float32)
            with tape.stop_recording():
                hidden = x * 100
        return [
            tape.gradient(y, {"x": x, "rest": (middle, unused, unwatched)}),
            tape.gradient([y, middle], x, output_gradients=[tf.constant([1.0, 10.0]), tf.ones([2])]),
            tape.gradient(y, unused, unconnected_gradients="zero"),
            tape.gradient(hidden, x),
            tape.gradient(x, x),
        ]

    agree(program)


def test_which_variables_are_watched():
    trainable, frozen = tf.Variable(2.0), tf.Variable(3.0, trainable=False)
    with tf.GradientTape() as tape, tf.GradientTape(watch_accessed_variables=False) as picky:
        picky.watch(frozen)
        y = trainable * frozen
    assert [v is trainable for v in tape.watched_variables()] == [True]
    assert [g if g is None else float(g) for g in tape.gradient(y, [trainable, frozen])] == [3.0, None]
    assert [g if g is None else float(g) for g in picky.gradient(y, [trainable, frozen])] == [None, 2.0]
    with pytest.raises(RuntimeError, match="non-persistent"):
        tape.gradient(y, trainable)


def test_a_gradient_uses_the_value_that_was_read():
    v = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = tf.function(lambda: v * v)()
    v.assign(100.0)
    assert float(tape.gradient(y, v)) == 6


def test_a_gradient_flows_to_a_tensor_that_a_function_captured():
    x = tf.constant(3.0)
    cube = tf.function(lambda: x * x * x)
    cube()
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = cube()
    assert float(tape.gradient(y, x)) == 27


@pytest.mark.parametrize("traced", [False, True])
def test_an_embedding_has_a_sparse_gradient(traced):
    table = tf.Variable(np.arange(10.0).reshape(5, 2))

    def gradients(ids):
        with tf.GradientTape(persistent=True) as tape:
            sparse = tf.reduce_sum(tf.gather(table, ids) ** 2) + tf.reduce_sum(tf.gather(table, 4))
            mixed = sparse + tf.reduce_sum(table)
        return tape.gradient(sparse, table), tape.gradient(mixed, table)

    sparse, mixed = (tf.function(gradients) if traced else gradients)(tf.constant([[1, 3], [1, 0]]))
    expected = np.array([[0, 2], [8, 12], [0, 0], [12, 14], [1, 1.0]])
    assert isinstance(sparse, tf.IndexedSlices)
    assert sorted(sparse.indices.numpy()) == [0, 1, 1, 3, 4]
    assert_close(tf.convert_to_tensor(sparse), expected)
    assert_close(mixed, expected + 1)
    assert_close(table.scatter_sub(sparse), np.arange(10.0).reshape(5, 2) - expected)


def test_ragged_targets_and_sources():
    def program(tf):
        rows = tf.ragged.constant([[[1.0, 2.0], []], [[3.0]]])
        with tf.GradientTape() as tape:
            tape.watch(rows)
            squares = rows * rows
        return tape.gradient(squares, {"rows": rows})

    agree(program)


def test_a_variable_is_a_target():
    def program(tf):
        v = tf.Variable([2.0])
        with tf.GradientTape() as tape:
            pass
        return tape.gradient(v, v)

    agree(program, traced=False)
