"""On one machine, results are the same bits at any thread count."""

import evenflow as tf
import numpy as np
import pytest

RNG = np.random.default_rng(0)
MATRIX, IMAGES = RNG.normal(size=(701, 1303)).astype("f"), RNG.normal(size=(3, 61, 47, 19)).astype("f")
FILTER, ROWS = RNG.normal(size=(3, 3, 19, 23)).astype("f"), RNG.integers(50, size=(701, 1))


@pytest.mark.parametrize(
    "compute",
    [
        lambda: tf.reduce_sum(MATRIX),
        lambda: tf.reduce_sum(MATRIX, 0),
        lambda: tf.reduce_mean(IMAGES, [0, 2]),
        lambda: tf.tanh(MATRIX * MATRIX[0]),
        lambda: tf.matmul(MATRIX, MATRIX, transpose_b=True),
        lambda: tf.linalg.matvec(MATRIX, MATRIX[0]),
        lambda: tf.nn.softmax(MATRIX),
        lambda: tf.nn.conv2d(IMAGES, FILTER, 1, "SAME"),
        lambda: tf.scatter_nd(ROWS, MATRIX, [50, 1303]),
        lambda: tf.random.stateless_normal([300_001], [1, 2]),
        lambda: tf.random.stateless_binomial([50_001, 2], [1, 2], [9.0, 900.0], 0.3),
    ],
)
def test_thread_count_changes_no_bit(compute):
    results = set()
    try:
        for threads in (1, 2, 7):
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            results.add(compute().numpy().tobytes())
    finally:
        tf.config.threading.set_intra_op_parallelism_threads(0)
    assert len(results) == 1
