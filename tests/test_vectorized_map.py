"""vectorized_map gives what a loop gives, whether an op has a rule for all rows at once or not."""

import evenflow as tf
import numpy as np
import pytest
from oracle import agree, assert_close

rng = np.random.default_rng(0)
X, W, FILTER = (tf.constant(rng.normal(size=shape)) for shape in [(5, 3, 4), (4, 3), (2, 2, 1, 2)])


def per_row_gradient(x):
    with tf.GradientTape() as tape:
        tape.watch([x, W])
        hidden = tf.nn.bias_add(tf.nn.relu(x @ W), W[0])
        loss = tf.reduce_mean(tf.nn.softmax(tf.tanh(hidden))[1:, ::2] ** 2)
    return tape.gradient(loss, [x, W])


def with_a_loop(x):
    for _ in tf.range(tf.argmax(x[0])):
        x = tf.sin(x)
    return x


WITH_RULES = {
    "element-wise": lambda x: (tf.exp(x[0, 0]) * x + W[:, 0], tf.where(x > 0, x[0], 1.0), tf.cast(x, tf.float32)),
    "shared result": lambda x: (W * 2, tf.shape(x), tf.size(x)),
    "layout": lambda x: (tf.reshape(x, [-1, 2]), tf.transpose(x), x[None, ..., -1], tf.squeeze(x[:1], 0), x[:, None]),
    "more layout": lambda x: (tf.tile(x, [2, 1]), tf.pad(x, [[1, 0], [0, 2]]), tf.slice(x, [1, 1], [-1, 2])),
    "broadcast": lambda x: (tf.broadcast_to(x[0], [2, 4]), tf.reverse(x, [0]), tf.expand_dims(x, -1)),
    "joins": lambda x: (tf.concat([x, tf.transpose(W)], -1), tf.stack([x, x], 1), tf.unstack(x), tf.split(x, 2, 1)),
    "reductions": lambda x: (tf.reduce_sum(x), tf.reduce_max(x, -1, True), tf.argmin(x, 0), tf.cumsum(x, 1)),
    "gathers": lambda x: (tf.gather(W, tf.argmax(x)), tf.gather(x, [2, 0], axis=1), tf.gather(x, tf.argmax(x))),
    "products": lambda x: (W @ x, tf.matmul(x, x, True), tf.einsum("ij,jk->ki", x, W), tf.linalg.inv(x @ W)),
    "images": lambda x: tf.nn.conv2d(x[None, ..., None], FILTER, 1, "SAME"),
    "calls": lambda x: tf.function(lambda y: y @ W)(x),
    "gradients": per_row_gradient,
}
WITHOUT = {
    "one op": lambda x: tf.sort(x * 2) + 1,
    "stacked axis": lambda x: tf.roll(x, tf.argmax(x[0]), 0),
    "sizes that vary": lambda x: tf.reduce_sum(tf.boolean_mask(x, x > 0)),
    "branches": lambda x: x * 2 if x[0, 0] > 0 else -x,
    "loops": with_a_loop,
}


@pytest.mark.parametrize("name", [*WITH_RULES, *WITHOUT])
def test_it_matches_a_loop(name):
    function = tf.autograph.to_graph((WITH_RULES | WITHOUT)[name])
    want = [tf.stack(rows) for rows in zip(*(tf.nest.flatten(function(row)) for row in X), strict=True)]
    traced = tf.function(lambda x: tf.vectorized_map(function, x), [tf.TensorSpec([None, 3, 4], X.dtype)])
    for results in (tf.vectorized_map(function, X), traced(X)):
        for got, expected in zip(tf.nest.flatten(results), want, strict=True):
            assert_close(got, expected)
    [call] = [op for op in traced.get_concrete_function().graph.get_operations() if op.type.endswith("Call")]
    native = call.get_attr("f").graph
    assert any(native.node_type(node).endswith("While") for node in native.order()) == (name in WITHOUT)


def test_a_single_row_is_repeated():
    agree(lambda tf: tf.vectorized_map(lambda p: p["a"] + p["b"], {"a": tf.ones([1, 2]), "b": tf.zeros([3, 2])}))
    with pytest.raises(ValueError, match="equally many"):
        tf.vectorized_map(tf.add_n, [tf.ones([2]), tf.ones([3])])


def test_each_row_has_its_own_random_numbers_and_effects():
    count = tf.Variable(0)
    samples = tf.vectorized_map(lambda _: (tf.random.normal([]), count.assign_add(1))[0], tf.range(6))
    assert (len(set(samples.numpy())), int(count)) == (6, 6)


def test_it_is_differentiable():
    with tf.GradientTape() as tape:
        tape.watch(X)
        y = tf.vectorized_map(lambda x: tf.sort(x) ** 2, X)
    assert_close(tape.gradient(y, X), 2 * X)
