"""A plan runs neighbouring element-wise ops together, and must give the bits that they give one by one."""

import random

import evenflow as tf
import numpy as np
import pytest

UNARY = [
    *(tf.abs, tf.tanh, tf.sigmoid, tf.square, tf.negative, tf.floor, tf.sin, tf.nn.relu, tf.nn.softplus, tf.identity),
    lambda x: tf.nn.leaky_relu(x, 0.3),
    lambda x: tf.cast(tf.cast(x, tf.int8), x.dtype),
    lambda x: tf.cast(tf.cast(x, tf.float64) * 3, x.dtype),
    lambda x: tf.clip_by_value(x, -0.5, 0.75),
    lambda x: x * 2 + 1,
    lambda x: x - tf.reduce_max(x),
    lambda x: tf.reshape(tf.reshape(x, [-1]), tf.shape(x)),
]
BINARY = [
    *(tf.add, tf.subtract, tf.multiply, tf.maximum, tf.math.squared_difference, tf.math.divide_no_nan),
    lambda x, y: tf.where(x > y, x, y * y),
    lambda x, y: tf.cast((x < y) | tf.math.is_nan(y), x.dtype),
]
SHAPES = [[], [1], [7], [3, 5], [2, 1, 33], [0, 4], [5, 1031], [40, 3, 2], [257, 515]]


def random_program(rng, count, state):
    """Each step reads earlier values, or reads or writes the variable."""
    steps = []
    for known in range(count, count + rng.choice([3, 12, 70])):
        earlier = [rng.randrange(max(known - rng.choice([1, 4, 99]), 0), known) for _ in range(2)]
        arity = rng.choice([1, 2])
        stateful = [lambda x: x * state, lambda x: state.assign(x + tf.zeros_like(state)) + x]
        choices = stateful if arity == 1 and rng.random() < 0.1 else [UNARY, BINARY][arity - 1]
        steps.append((rng.choice(choices), earlier[:arity]))
    results = [-1, *rng.sample(range(count + len(steps)), 3)]

    def program(*arguments):
        values = list(arguments)
        for step, operands in steps:
            values.append(step(*(values[i] for i in operands)))
        return [values[i] for i in results]

    return program


@pytest.mark.parametrize("seed", range(150))
def test_a_random_graph_gives_the_bits_of_its_eager_run(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    shape, dtype = rng.choice(SHAPES), rng.choice([np.float32, np.float32, np.float64, np.float16])
    parts = [[rng.choice([1, size, size]) for size in shape[rng.randint(0, len(shape)) :]] for _ in range(13)]
    arrays = [numbers.normal(size=each).astype(dtype) for each in [shape, shape, *parts[: rng.choice([1, 13])]]]
    arguments, state = [tf.constant(array) for array in arrays], tf.Variable(arrays[0])
    program = random_program(rng, len(arguments), state)
    expected = [*program(*arguments), state.read_value()]
    traced = tf.function(program, autograph=False)
    for _ in range(2):
        state.assign(arrays[0])
        for got, wanted in zip([*traced(*arguments), state], expected, strict=True):
            np.testing.assert_array_equal(got.numpy(), wanted.numpy(), strict=True)
    for argument, array in zip(arguments, arrays, strict=True):
        np.testing.assert_array_equal(argument.numpy(), array)


def test_an_integer_division_in_a_chain_still_checks_its_divisor():
    divide = tf.function(lambda x, y: (x + 1) // (y - 1) * 2)
    assert divide(tf.constant([5, 8]), tf.constant([3, 4])).numpy().tolist() == [6, 6]
    with pytest.raises(tf.errors.InvalidArgumentError, match="zero"):
        divide(tf.constant([5, 8]), tf.constant([3, 1]))
