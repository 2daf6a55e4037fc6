"""cond, while_loop and TensorArray, and their gradients."""

import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import agree, assert_close


def derivatives(tf, function, x, orders=2):
    """`function(x)`, and its derivatives with respect to `x`."""
    if orders == 0:
        return [function(x)]
    with tf.GradientTape() as tape:
        tape.watch(x)
        lower = derivatives(tf, function, x, orders - 1)
    return [*lower, tape.gradient(lower[-1], x, unconnected_gradients="zero")]


def in_every_mode(function, x, orders=2):
    """Eager Python control flow is the reference for the tape inside a function, outside one, and around a call."""
    want = derivatives(tf, function, x, orders)
    runs = [lambda: derivatives(tf, tf.function(function), x, orders)]
    for shape in (x.shape, [None] * x.ndim):
        for inner in (function, tf.function(function)):
            compiled = tf.function(
                lambda x, inner=inner: derivatives(tf, inner, x, orders), [tf.TensorSpec(shape, x.dtype)]
            )
            runs.append(lambda compiled=compiled: compiled(x))
    for run in runs:
        for got, expected in zip(run(), want, strict=True):
            assert_close(got, expected)


def branching(x):
    positive = tf.reduce_sum(x) > 0
    inner = lambda: tf.cond(tf.reduce_max(x) > 2, lambda: tf.exp(x) * x, lambda: tf.sin(x * x))  # noqa: E731
    return tf.cond(positive, inner, lambda: tf.tanh(x[:1]) * tf.reduce_sum(x))


@covers("If", "StatelessIf")
@pytest.mark.parametrize("x", [[1.0, 0.5], [3.0, 0.5], [-1.0, 0.5]])
def test_nested_conditionals(x):
    in_every_mode(branching, tf.constant(x, tf.float64), orders=3)


def recurrent(x):
    steps = tf.shape(x)[0]
    inputs = tf.TensorArray(x.dtype, steps).unstack(x)

    def body(i, state, outputs):
        state = tf.tanh(state * x[0] + inputs.read(i))
        state = tf.cond(i % 2 == 0, lambda: state * state, lambda: -state)
        return i + 1, state, outputs.write(i, state)

    _, last, outputs = tf.while_loop(
        lambda i, *_: i < steps, body, (0, tf.zeros_like(x[0]), tf.TensorArray(x.dtype, steps))
    )
    return tf.reduce_sum(outputs.stack() ** 2) + tf.reduce_sum(last)


@covers("While", "StatelessWhile", "TensorListReserve", "TensorListSetItem", "TensorListGetItem", "TensorListStack")
@covers("TensorListFromTensor", "TensorListPushBack", "TensorListPopBack", "EmptyTensorList")
def test_a_loop_that_fills_a_tensor_array():
    in_every_mode(recurrent, tf.constant(np.random.default_rng(0).normal(size=(4, 3))))


def test_nested_loops():
    def powers(x):
        def outer(i, total):
            _, power = tf.while_loop(lambda j, _: j < i, lambda j, p: (j + 1, p * x), (0, tf.ones_like(x)))
            return i + 1, total + power

        return tf.while_loop(lambda i, _: i < 4, outer, (0, tf.zeros_like(x)))[1]

    in_every_mode(powers, tf.constant([0.5, 2.0], tf.float64))


@covers("TensorListResize", "TensorListLength")
def test_growing_loop_variables():
    def growing(x):
        def body(values, kept):
            return tf.concat([values, tf.sin(values)], 0), kept.write(kept.size(), tf.reduce_sum(values**2))

        start = x, tf.TensorArray(x.dtype, 0, dynamic_size=True, element_shape=[])
        values, kept = tf.while_loop(lambda v, _: tf.size(v) < 9, body, start, (tf.TensorShape([None]), None))
        return tf.reduce_sum(values) * tf.reduce_sum(kept.stack())

    in_every_mode(growing, tf.constant([0.5, 2.0], tf.float64))


@pytest.mark.parametrize("steps", [0, 3])
def test_gradients_reach_variables_inside_loops_and_branches(steps):
    def program(tf):
        table, scale, unused = tf.Variable(np.arange(6.0).reshape(3, 2)), tf.Variable(np.float64(2)), tf.Variable(1.0)

        def body(i, total):
            row = tf.gather(table, i)
            return i + 1, total + tf.cond(i > 0, lambda: row * scale, lambda: row * row)

        @tf.function(autograph=False)
        def gradients(steps):
            with tf.GradientTape() as tape:
                total = tf.while_loop(lambda i, _: i < steps, body, (0, tf.ones([2], tf.float64)))[1]
            found = tape.gradient(total, [table, scale, unused])
            return total, [None if each is None else tf.convert_to_tensor(each) for each in found]

        return gradients(tf.constant(steps))

    agree(program, traced=False)


def test_a_loop_gradient_uses_the_values_of_the_forward_pass():
    counter = tf.Variable(1.0)

    @tf.function
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * counter.assign_add(1.0)), (0, x))[1]
        return tape.gradient(y, x)

    assert (float(gradient(tf.constant(1.0))), float(counter)) == (2 * 3 * 4, 4)


def test_structures_and_maximum_iterations():
    agree(lambda tf: tf.while_loop(lambda s: True, lambda s: [{"n": s["n"] + 1}], [{"n": 0}], maximum_iterations=5))
    agree(lambda tf: tf.while_loop(lambda i: i < 3, lambda i: (i + 1,), (tf.constant(0),)))
    agree(
        lambda tf: tf.cond(tf.constant(True), lambda: {"a": (tf.ones([1]), None)}, lambda: {"a": (tf.zeros([2]), None)})
    )


def test_only_the_branch_taken_has_effects_or_fails():
    hits = tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([], tf.bool), tf.TensorSpec([None])])
    def choose(flag, x):
        return tf.cond(flag, lambda: hits.assign_add(1) + tf.size(tf.reshape(x, [2, 2])), lambda: 0)

    assert (int(choose(False, [1, 2, 3])), int(hits)) == (0, 0)
    assert (int(choose(True, [1, 2, 3, 4])), int(hits)) == (5, 1)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)Reshape.*at node 'Reshape' in function 'cond_true'"):
        choose(True, [1, 2, 3])


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: tf.cond(True, lambda: 1, lambda: 1.0), TypeError),
        (lambda: tf.cond(True, lambda: (1, 2), lambda: 1), TypeError),
        (lambda: tf.while_loop(lambda x: True, lambda x: tf.concat([x, x], 0), [[1.0] * tf.ones([1])]), ValueError),
        (lambda: tf.while_loop(lambda x: True, lambda x: tf.cast(x, tf.int32), [1.0]), TypeError),
        (lambda: tf.TensorArray(tf.int32, 2).write(2, 1).stack(), tf.errors.InvalidArgumentError),
        (lambda: tf.TensorArray(tf.int32, 2).read(0), tf.errors.InvalidArgumentError),
        (lambda: tf.TensorArray(tf.int32, 2).write(0, 1).write(1, [1]).stack(), ValueError),
    ],
)
def test_mistakes(mistake, error):
    with pytest.raises(error):
        tf.function(mistake)()


def test_filling_a_tensor_array_does_not_copy_it():
    """A copy for each write would be 10^10 steps, and would not end within the suite's patience."""

    @tf.function
    def squares(n):
        body = lambda i, array: (i + 1, array.write(i, i))  # noqa: E731
        return tf.while_loop(lambda i, _: i < n, body, (0, tf.TensorArray(tf.int32, n)))[1].stack()

    np.testing.assert_array_equal(squares(tf.constant(150_000)), np.arange(150_000))


def test_sparse_and_ragged_results_keep_only_the_sizes_that_always_hold():
    @tf.function
    def program(flag):
        sparse = tf.cond(flag, lambda: tf.sparse.eye(2), lambda: tf.sparse.eye(2, 3))
        grow = lambda rows: [tf.concat([rows, rows], 1)]  # noqa: E731
        [ragged] = tf.while_loop(lambda rows: tf.size(rows) < 5, grow, [tf.ragged.constant([[1], [2, 3]])])
        assert (sparse.shape.as_list(), ragged.shape.as_list()) == ([2, None], [2, None])
        return sparse, ragged

    sparse, ragged = program(tf.constant(False))
    assert (sparse.shape, ragged.to_list()) == ([2, 3], [[1, 1], [2, 3, 2, 3]])
    with pytest.raises(TypeError, match="must match"):
        tf.function(tf.sparse.to_dense, [tf.SparseTensorSpec([2, 2])])(sparse)
