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


@covers("Case", "StatelessCase")
@pytest.mark.parametrize("index", [-1, 0, 1, 2, 9])
def test_switch_case(index):
    def switching(x):
        chosen = tf.cast(tf.reduce_sum(x * 0), tf.int32) + index
        return tf.switch_case(chosen, [lambda: tf.sin(x) * x, lambda: x**3], default=lambda: tf.exp(x[::-1]))

    in_every_mode(switching, tf.constant([0.5, 2.0], tf.float64))


@covers("TensorListGather", "TensorListScatterIntoExistingList", "TensorListConcatV2", "TensorListSplit")
def test_whole_tensors_in_and_out_of_a_tensor_array():
    def rearranged(x, tf=tf):
        scattered = tf.TensorArray(x.dtype, 4, clear_after_read=False).scatter([2, 0, 3, 1], tf.sin(x))
        pieces = tf.TensorArray(x.dtype, 3, infer_shape=False, clear_after_read=False).split(x**2, [1, 0, 3])
        return scattered.gather([0, 0, 2, 1]) * pieces.concat() + tf.reduce_sum(pieces.read(2))

    x = np.random.default_rng(0).normal(size=(4, 2))
    agree(lambda tf: rearranged(tf.constant(x), tf))
    in_every_mode(rearranged, tf.constant(x))


@covers("TensorListScatterV2", "TensorListElementShape")
def test_list_ops_that_only_saved_graphs_use():
    def program(tf):
        ops = tf.raw_ops
        items = ops.TensorListScatterV2(tensor=[[1.0], [2.0]], indices=[2, 0], element_shape=[1], num_elements=4)
        stacked = ops.TensorListStack(input_handle=items, element_shape=[1], element_dtype=tf.float32)
        return stacked, ops.TensorListElementShape(input_handle=items, shape_type=tf.int64)

    agree(program)


@pytest.mark.parametrize("steps", [0, 3])
def test_an_embedding_s_gradient_stays_sparse_through_loops_and_branches(steps):
    table = tf.Variable(tf.reshape(tf.range(10.0), [5, 2]))

    @tf.function
    def gradient(steps):
        with tf.GradientTape() as tape:
            total = 0.0
            for i in tf.range(steps):
                if i != 1:
                    total += tf.reduce_sum(tf.gather(table, [i, 4]) ** 2)
        return tape.gradient(total, table)

    rows = gradient(tf.constant(steps))
    assert sorted(rows.indices.numpy()) == ([0, 2, 4, 4] if steps else [])
    assert_close(tf.convert_to_tensor(rows), 2 * table * np.float32([[1], [0], [1], [0], [2]]) * (steps > 0))


def test_the_gradient_of_a_long_map_takes_linear_time():
    """Adding a whole gradient for each row would be 10^10 steps."""

    @tf.function
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.map_fn(tf.square, x)
        return tape.gradient(y, x)

    x = tf.range(100_000.0)
    assert_close(gradient(x), 2 * x)


def test_map_fn_on_ragged_and_sparse_tensors():
    def program(tf):
        words, deep = tf.ragged.constant([[1, 2, 3], [], [4, 5]]), tf.ragged.constant([[[1], [2, 3]], [], [[4]]])
        sparse = tf.sparse.from_dense([[0, 1, 2], [0, 0, 0], [3, 0, 0]])
        return [
            tf.map_fn(tf.reduce_sum, words, fn_output_signature=tf.int32),
            tf.map_fn(lambda row: row[::-1], words),
            tf.map_fn(lambda row: row + 1, deep),
            tf.map_fn(tf.range, tf.constant([2, 0, 3]), fn_output_signature=tf.RaggedTensorSpec([None], tf.int32)),
            tf.map_fn(lambda row: row.with_values(row.values * 2), sparse),
            tf.map_fn(tf.sparse.reduce_sum, sparse, fn_output_signature=tf.int32),
        ]

    agree(program)
