"""Batch functions and critical sections."""

import threading
from concurrent.futures import ThreadPoolExecutor

import evenflow as tf
import numpy as np
import pytest
from op_table import covers

MINUTE = 60_000_000


def outcomes(function, requests):
    """Each request's result or error, when all are made at once."""
    with ThreadPoolExecutor(len(requests)) as pool:
        return [call.exception() or call.result() for call in [pool.submit(function, each) for each in requests]]


@covers("BatchFunction")
@pytest.mark.parametrize("traced", [False, True])
def test_concurrent_calls_run_as_one(traced):
    runs = tf.Variable(0)

    @tf.nondifferentiable_batch_function(1, 6, MINUTE)
    def scored(x):
        runs.assign_add(1)
        return {"double": 2 * x, "batch": tf.fill(tf.shape(x), tf.size(x))}

    requests = [tf.constant(each) for each in ([1], [2, 3], [4, 5, 6])]
    for request, result in zip(requests, outcomes(tf.function(scored) if traced else scored, requests), strict=True):
        assert (list(result["double"]), set(result["batch"].numpy())) == (list(2 * request), {6})
    assert runs == 1


def test_a_request_is_split_and_padded_to_allowed_sizes():
    sized = tf.nondifferentiable_batch_function(1, 10, 0, [2, 4])(lambda x: (x, tf.fill(tf.shape(x), tf.size(x))))
    echo, sizes = sized(tf.range(9))
    assert (list(echo), list(sizes)) == (list(range(9)), [4] * 8 + [2])
    assert sized(tf.range(0))[0].shape == [0]
    with pytest.raises(tf.errors.InvalidArgumentError, match="max_batch_size is 10"):
        sized(tf.range(11))


def test_a_malformed_request_fails_alone():
    looked_up = tf.nondifferentiable_batch_function(1, 3, MINUTE)(lambda ids: tf.gather([10, 20], ids))
    first, bad, last = outcomes(looked_up, [[0], [7], [1]])
    assert (list(first), type(bad), list(last)) == ([10], tf.errors.InvalidArgumentError, [20])


def test_requests_of_other_shapes_are_not_joined():
    summed = tf.nondifferentiable_batch_function(2, 2, MINUTE)(lambda x: tf.reduce_sum(x, 1))
    assert [int(each[0]) for each in outcomes(summed, [[[1, 2]], [[3]], [[4, 5]], [[6]]])] == [3, 3, 9, 6]


def test_the_queue_is_bounded():
    running, refused = threading.Event(), threading.Event()

    def stall():
        running.set()
        refused.wait(60)

    @tf.nondifferentiable_batch_function(1, 1, 0, max_enqueued_batches=2)
    def slow(x):
        tf.py_function(stall, [], [])
        return x

    def call(first):
        assert first or running.wait(60)
        try:
            return int(slow([1])[0])
        except tf.errors.UnavailableError:
            refused.set()
            return 0

    assert sorted(outcomes(call, [True, False, False, False])) == [0, 1, 1, 1]


def test_a_result_needs_a_row_for_each_row():
    with pytest.raises(tf.errors.InvalidArgumentError, match="a row for each"):
        tf.nondifferentiable_batch_function(1, 4, 0)(lambda x: x[:1])(tf.ones([2]))


@covers("MutexV2", "MutexLock", "ConsumeMutexLock")
@pytest.mark.parametrize("traced", [False, True])
def test_a_critical_section_loses_no_update(traced):
    total, section = tf.Variable(np.zeros(50_000)), tf.CriticalSection()

    def add():
        return section.execute(lambda: total.assign(total + 1))

    step = tf.function(add) if traced else add
    seen = outcomes(lambda _: [float(step()[0]) for _ in range(50)], range(4))
    assert sorted(np.ravel(seen)) == list(range(1, 201))


def test_an_error_frees_a_critical_section():
    section = tf.CriticalSection(shared_name="ledger")
    fetch = tf.function(lambda i: section.execute(lambda: tf.gather([1], i)))
    with pytest.raises(tf.errors.InvalidArgumentError):
        fetch(tf.constant(1))
    with pytest.raises(ValueError, match="deadlock"):
        section.execute(lambda: tf.CriticalSection(shared_name="ledger").execute(tf.no_op))
    assert fetch(tf.constant(0)) == 1
