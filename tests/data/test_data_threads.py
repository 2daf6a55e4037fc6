"""Parallel stages overlap, keep their order, read only so far ahead, and stop when they are dropped."""

import gc
import itertools
import os
import textwrap
import threading
import time

import evenflow as tf
import pytest
from oracle import run_python

Dataset = tf.data.Dataset
PATIENCE = 20  # seconds before a test that is stuck gives up


def slowly(function=lambda x: x):
    """A function for `map`, which takes long enough to be given threads."""

    def call(x):
        time.sleep(0.002)
        return function(int(x))

    return lambda x: tf.py_function(call, [x], tf.int64)


def values(elements):
    return [int(element) for element in elements]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


def test_parallel_calls_are_in_flight_together():
    meeting = threading.Barrier(3)

    def meet(x):
        meeting.wait(PATIENCE)
        return x

    assert values(Dataset.range(9).map(slowly(meet), num_parallel_calls=3)) == list(range(9))


def test_interleaved_datasets_are_read_together():
    meeting = threading.Barrier(3)

    def meet(x):
        if x % 10 == 2:
            meeting.wait(PATIENCE)
        return x

    def mixed(function, calls):
        return values(
            Dataset.range(3).interleave(lambda n: Dataset.range(10 * n, 10 * n + 4).map(function), 3, 1, calls)
        )

    assert mixed(slowly(meet), 3) == mixed(tf.identity, None)


def test_slow_interleaving_keeps_the_order():
    def mixed(function, calls):
        return values(Dataset.range(8).interleave(lambda n: Dataset.range(n * 10, n * 11).map(function), 3, 2, calls))

    assert mixed(slowly(), 2) == mixed(slowly(), tf.data.AUTOTUNE) == mixed(tf.identity, None)


def test_prefetch_works_ahead_but_only_so_far():
    made = []
    iterator = iter(Dataset.range(99).map(slowly(lambda x: made.append(x) or x)).prefetch(3))
    next(iterator)
    assert eventually(lambda: len(made) >= 4)
    time.sleep(0.05)
    assert made == [0, 1, 2, 3]


def test_errors_keep_their_place_among_threads():
    dataset = Dataset.range(12).map(slowly(lambda x: 12 // (x % 4)), 3).prefetch(2)
    assert values(dataset.ignore_errors()) == [12, 6, 4] * 3


def test_dropping_an_iterator_ends_its_threads_and_its_generator():
    closed = threading.Event()

    def endless():
        try:
            yield from itertools.count()
        finally:
            closed.set()

    before = set(os.listdir("/proc/self/task"))
    iterator = iter(Dataset.from_generator(endless, tf.int64).map(slowly(), 4).prefetch(2))
    assert values(itertools.islice(iterator, 9)) == list(range(9))
    del iterator
    gc.collect()
    assert closed.wait(PATIENCE)
    assert eventually(lambda: set(os.listdir("/proc/self/task")) <= before)


def test_chunks_of_native_work_keep_their_order_and_their_errors():
    noise = tf.random.normal([30_000])

    def work(n):
        return (
            tf.cast(tf.reduce_sum(tf.math.lgamma(noise + tf.cast(n, tf.float32))) > -1e30, tf.int64) * 600 // (n % 50)
        )

    numbers = Dataset.range(600)
    assert values(numbers.map(work, 3).prefetch(9).ignore_errors()) == values(numbers.map(work).ignore_errors())


def test_threads_share_an_iterator_without_loss():
    iterator, taken = iter(Dataset.range(40).map(slowly(), 4)), []
    threads = [threading.Thread(target=lambda: taken.extend(values(iterator))) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(taken) == list(range(40))


def test_a_position_is_saved_while_threads_are_ahead_of_it():
    dataset = Dataset.range(4).interleave(lambda n: Dataset.range(n * 10, n * 10 + 5).map(slowly()), 2, 1, 2)
    iterator = dataset.map(slowly(), 3).prefetch(4).as_numpy_iterator()
    values(itertools.islice(iterator, 6))
    state = iterator.save()
    rest = values(iterator)
    iterator.restore(state)
    assert len(rest) == 14
    assert values(iterator) == rest


def test_an_iterator_refuses_to_be_used_by_its_own_pipeline():
    iterator = iter(Dataset.range(3).map(lambda x: tf.py_function(lambda: next(iterator), [], tf.int64)))
    with pytest.raises(tf.errors.FailedPreconditionError, match="its own pipeline"):
        next(iterator)


def run(script):
    prelude = """
        import itertools, os, signal, time, evenflow as tf
        def slow():
            for i in itertools.count():
                time.sleep(0.001)
                yield i
        busy = tf.data.Dataset.from_generator(slow, tf.int64).map(lambda x: tf.py_function(abs, [x], tf.int64), 2)
    """
    done = run_python("-c", textwrap.dedent(prelude) + textwrap.dedent(script))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_the_interpreter_exits_while_threads_are_in_python():
    assert run("it = iter(busy.prefetch(10**6)); print(*(int(next(it)) for _ in range(3)))") == ["0", "1", "2"]


def test_a_forked_child_makes_its_own_iterators():
    script = """
        it = iter(busy.prefetch(2))
        next(it)
        if os.fork() == 0:
            try:
                [next(it) for _ in range(99)]
            except tf.errors.FailedPreconditionError:
                del it
                print(*(int(x) for x in busy.prefetch(2).take(3)), flush=True)
            os._exit(0)
        os.wait()
        print(int(next(it)))
    """
    assert run(script) == ["0", "1", "2", "1"]


def test_ctrl_c_stops_an_endless_search_and_a_wait():
    script = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        never = tf.data.Dataset.counter().filter(lambda x: x < 0)
        for dataset in never, busy.take(3).concatenate(never).prefetch(1), never.ignore_errors().batch(2):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            try:
                list(dataset)
            except KeyboardInterrupt:
                print("stopped")
    """
    assert run(script) == ["stopped"] * 3
