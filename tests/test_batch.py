"""Batch, Unbatch and UnbatchGrad."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import evenflow as tf
import numpy as np
import pytest
from op_table import covers

MINUTE = 60_000_000


def batch(tensors, name, size, timeout=MINUTE, **attrs):
    return tf.raw_ops.Batch(
        in_tensors=tensors,
        num_batch_threads=1,
        max_batch_size=size,
        batch_timeout_micros=timeout,
        grad_timeout_micros=MINUTE,
        shared_name=name,
        **attrs,
    )


def unbatch(rows, index, own_id, name, timeout=MINUTE):
    return tf.raw_ops.Unbatch(
        batched_tensor=rows, batch_index=index, id=own_id, timeout_micros=timeout, shared_name=name
    )


@pytest.fixture
def name():
    return uuid.uuid4().hex


@covers("Batch", "Unbatch")
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
def test_callers_share_one_batch_and_each_gets_its_own_rows(name, wrap):
    """The batch leaves only when it is full, so a caller that held the GIL while it waited would stop the others."""

    @wrap
    def serve(rows):
        [joined], index, own_id = batch([rows], name, size=6)
        return unbatch(joined * 10, index, own_id, name), tf.shape(joined)[0]

    requests = [tf.fill([n, 2], n) for n in (1, 2, 3)]
    with ThreadPoolExecutor(3) as pool:
        replies, sizes = zip(*pool.map(serve, requests), strict=True)
    assert sorted(map(int, sizes)) == [0, 0, 6]
    for request, reply in zip(requests, replies, strict=True):
        np.testing.assert_array_equal(reply, request * 10)


def test_a_lone_caller_leaves_at_the_time_out_padded_to_an_allowed_size(name):
    [numbers, words], index, own_id = batch([[1, 2, 3], ["a", "b", "c"]], name, 8, 1000, allowed_batch_sizes=[2, 4, 8])
    assert (numbers.numpy().tolist(), words.numpy().tolist()) == ([1, 2, 3, 1], [b"a", b"b", b"c", b"a"])
    assert index.numpy().tolist() == [[int(own_id), 0, 3]]


def test_a_request_of_another_shape_fails_nobody(name):
    with ThreadPoolExecutor(2) as pool:
        batches = pool.map(lambda width: batch([tf.ones([1, width])], name, 2, 20_000)[0][0], [2, 5])
        assert [each.shape for each in batches] == [[1, 2], [1, 5]]


def test_rows_that_never_arrive_time_out(name):
    with pytest.raises(tf.errors.DeadlineExceededError):
        unbatch(tf.zeros([0]), tf.zeros([0, 3], tf.int64), 7, name, timeout=1000)


@covers("UnbatchGrad")
def test_gradients_return_to_their_callers(name):
    start = threading.Barrier(3)

    def gradient(n):
        x = tf.fill([n], float(n))
        start.wait()
        with tf.GradientTape() as tape:
            tape.watch(x)
            [joined], index, own_id = batch([x], name, size=6)
            y = n * unbatch(joined * joined, index, own_id, name)
        return tape.gradient(y, x).numpy().tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(gradient, [1, 2, 3])) == [[2], [8, 8], [18, 18, 18]]


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        (lambda name: batch([1.0], name, 4), "rank 1 or more"),
        (lambda name: batch([[1], [1, 2]], name, 4), "equally many"),
        (lambda name: batch([[1] * 5], name, 4), "max_batch_size is 4"),
        (lambda name: batch([[1]], name, 0), "at least 1"),
        (lambda name: batch([[1]], name, 4, allowed_batch_sizes=[2, 3]), "must increase up to"),
        (lambda name: unbatch(1.0, [[0, 0, 1]], 0, name), "rank 1 or more"),
        (lambda name: unbatch([1.0], [[0, 1]], 0, name), r"must have shape \[\?,3\]"),
        (lambda name: unbatch([1.0], [[0, 0, 1]], [0, 1], name), "must have rank 0"),
        (lambda name: unbatch([1.0], [[0, 0, 5]], 0, name), "the batch has 1 rows"),
        (lambda name: unbatch([1.0], [[0, 1, 0]], 0, name), "the batch has 1 rows"),
        (lambda name: unbatch([1.0, 2.0], [[0, 0, 1], [0, 1, 2]], 0, name), "twice"),
        (lambda name: tf.raw_ops.UnbatchGrad([1.0], [[0, 0, 1]], [1.0, 2.0], 0, shared_name=name), "has shape"),
    ],
)
def test_mistakes(name, mistake, text):
    with pytest.raises(tf.errors.InvalidArgumentError, match=text):
        mistake(name)
