"""Python control flow on tensors. Each program must give what it gives eagerly, here and in TensorFlow."""

import contextlib
import functools
import importlib.util
import itertools
import linecache
import os
import time
import traceback

import evenflow as tf
import numpy as np
import pytest
from oracle import assert_close, tensorflow

PROGRAMS = {}
INPUTS = [0, 1, 4, 7]
calls = 0


def program(function=None, *, oracle=True):
    """Without `oracle`, TensorFlow cannot convert it."""
    if function is None:
        return functools.partial(program, oracle=oracle)
    PROGRAMS[function.__name__] = function, oracle
    return function


@program
def branches(tf, n):
    if n > 5:
        y, label = n * 2, "big"
    elif n > 0:
        scratch = tf.cast(n, tf.float32)
        y, label = tf.cast(scratch, tf.int32) + 1, "small"
    else:
        y, label = -1, "none"
    return y, label


@program(oracle=False)
def early_returns(tf, n):
    if n == 0:
        return tf.constant(-1), tf.zeros([2])
    if n > 3:
        if n > 5:
            return n, tf.ones([2])
        y = n * 10
    else:
        y = n
    return y + 1, tf.fill([2], 2.0)


@program
def guard_clauses(tf, n):
    if n == 0:
        return -1.0
    if n > 5:
        return 0.5
    return tf.cast(n, tf.float32)


@program
def each_side_starts_afresh(tf, n):
    scale = 2
    if n > 3:
        scale = 100
        y = n * scale
    else:
        y = n * scale
    return y


@program
def collatz(tf, n):
    n, steps = n + 1, 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@program
def breaks_and_continues(tf, n):
    total = 0
    for i in tf.range(n):
        if i == 1:
            continue
        for j in tf.range(10):
            if j > i:
                break
            total += j
        if total > 12:
            break
        total += 100
    return total


@program(oracle=False)
def return_from_nested_loops(tf, n):
    for i in tf.range(5):
        for j in tf.range(5):
            if i * j == n + 2:
                return i, j
    return -1, -1


@program(oracle=False)
def endless_loop(tf, n):
    i = tf.constant(0)
    while True:
        i += 1
        if i * i > n:
            return i


@program(oracle=False)
def loop_else(tf, n):
    found = 0
    for i in tf.range(2, 4):
        if n % i == 0:
            found = i
            break
    else:
        found = -1
    return found


@program(oracle=False)
def python_loop_with_tensor_break(tf, n):
    total = tf.constant(0)
    for weight in [1, 2, 3, 4]:
        total += weight
        if total > n:
            break
    return total


@program
def python_loop_with_tensor_continue(tf, n):
    total = tf.constant(0)
    for weight in [1, 2, 3, 4]:
        if n < weight:
            continue
        total += weight
    return total


@program
def logic(tf, n):
    values = tf.range(3)
    safe = n < 3 and values[n] > 0
    return safe, n > 5 or not n > 0, 0 < n < 5 <= 2 * n


@program
def rows_and_unpacking(tf, n):
    total, pairs = tf.zeros([2]), tf.reshape(tf.cast(tf.range(2 * n), tf.float32), [-1, 2])
    for row in pairs:
        total += row
    for value in tf.range(n, -1, -1):
        total *= tf.cast(value + 1, tf.float32)
    for value in tf.range(0, n + 1, 3):
        total += tf.cast(value, tf.float32)
    return total


@program
def ragged_rows(tf, n):
    total = 0
    for row in tf.ragged.constant([[1, 2], [], [3]]) * n:
        total += tf.reduce_sum(row) * tf.size(row)
    return total


@program
def builtins(tf, n):
    total = 0
    for i in range(2, n):
        total += i
    return total, len(tf.range(n)), int(n), float(n), abs(n - 3)


@program(oracle=False)
def more_builtins(tf, n):
    return max(n, 2), min(n, 2), any(tf.range(n) > 2), sorted(tf.stack([n, 3, 2]))[0]


@program
def nests_and_members(tf, n):
    class Box:
        pass

    box, state, pair = Box(), {"sum": tf.constant(0), "seen": tf.constant(0)}, (tf.constant(1), [tf.constant(2)])
    box.value = tf.constant(0)
    for i in tf.range(n):
        state["sum"] += i
        if i > 1:
            box.value += 2
        pair = (pair[1][0], [pair[0] + pair[1][0]])
    return state, box.value, pair


@program
def closures(tf, n):
    count = tf.constant(0)

    def current():
        return count

    def bump(by):
        if by > 2:
            return by
        return by * 5

    for i in tf.range(n):
        count = bump(i) + current()
    return current(), (lambda v: v if v > 1 else -v)(n)


class Base:
    def scale(self, n):
        if n > 2:
            n *= 2
        return n


class Derived(Base):
    __offset = 10

    def __call__(self, n):
        __private = n
        if n > 0:
            __private = super().scale(n) + self.__offset
        return __private


@program(oracle=False)
def methods(tf, n):
    return Derived()(n), functools.partial(Base().scale, n)()


@program
def first_defined_in_the_loop(tf, n):
    for i in tf.range(n + 1):
        last = tf.fill([2], i)
    return last, i


@program(oracle=False)
def growing(tf, n):
    found, array = tf.zeros([0], tf.int32), tf.TensorArray(tf.int32, size=0, dynamic_size=True, element_shape=[])
    for i in tf.range(n):
        tf.autograph.experimental.set_loop_options(shape_invariants=[(found, tf.TensorShape([None]))])
        if i % 2 == 0:
            found = tf.concat([found, [i]], 0)
            array = array.write(array.size(), i)
    return found, array.stack()


@program(oracle=False)
def managers_and_handlers(tf, n):
    with contextlib.nullcontext(), tf.name_scope("scope"):
        if n > 3:
            return n
    try:
        if n > 0:
            n += {}["missing"] if False else 1
    except KeyError:
        n = 0
    finally:
        n *= 2
    return n


@program
def python_values_stay_python(tf, n):
    names = []
    for i in itertools.count():
        if i % 2:
            continue
        if i > 4:
            break
        names.append(i)
    size: int = 0
    while size < len(names):
        size += 1
    assert names == [0, 2, 4] and size == 3
    return n + sum(x for x in names if x)


@program
def inside_other_control_flow(tf, n):
    return tf.map_fn(Base().scale, tf.range(n + 1)), tf.cond(n > 0, lambda: Base().scale(n), lambda: n)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_converted_program_means_the_same(name):
    function, oracle = PROGRAMS[name]
    for library in [tf, tensorflow()] if oracle else [tf]:
        traced = library.function(lambda n, library=library: function(library, n))
        for n in INPUTS:
            got, want = library.nest.flatten(traced(library.constant(n))), tf.nest.flatten(function(tf, tf.constant(n)))
            for ours, eager in zip(got, want, strict=True):
                assert_close(ours, tf.convert_to_tensor(eager))
        assert traced.experimental_get_tracing_count() == 1


def one_sided(tf, n):
    if n > 0:
        y = n
    return y


def returns_on_one_side(tf, n):
    if n > 0:
        return n


def two_dtypes(tf, n):
    return tf.constant(1.0) if n > 0 else n


def changes_dtype(tf, n):
    x = 0
    for _ in tf.range(n):
        x = tf.constant(1.5)
    return x


def changes_shape(tf, n):
    x = tf.zeros([1])
    for _ in tf.range(n):
        x = tf.concat([x, x], 0)
    return x


def read_before_defined(tf, n):
    for i in tf.range(n):
        x += i  # noqa: F821
    return x


def vector_condition(tf, n):
    if tf.stack([n, n]) > 0:
        n += 1
    return n


def integer_condition(tf, n):
    if n:
        n += 1
    return n


def leaks_into_a_list(tf, n):
    kept = []
    for i in tf.range(n):
        kept.append(i + 1)
    return tf.stack(kept)


def never_iterates(tf, n):
    for i in tf.range(n - 3):
        last = i
    return last


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (one_sided, "'y' is"),
        (returns_on_one_side, "The return value"),
        (two_dtypes, "dtype tf.float32"),
        (changes_dtype, "'x' enters the loop"),
        (changes_shape, "set_loop_options"),
        (read_before_defined, "before the loop"),
        (vector_condition, "scalar"),
        (integer_condition, "tf.bool"),
        (leaks_into_a_list, "TensorArray"),
        (never_iterates, "at least once"),
    ],
)
def test_mistakes_are_refused_as_in_tensorflow(function, text):
    def refusal(library):
        with pytest.raises((ValueError, TypeError, library.errors.OpError)) as raised:
            library.function(lambda n: function(library, n))(library.constant(3))
        return raised.value

    ours, theirs = refusal(tf), refusal(tensorflow())
    assert text in str(ours)
    assert [isinstance(ours, kind) for kind in (ValueError, TypeError)] == [
        isinstance(theirs, kind) for kind in (ValueError, TypeError)
    ]


def test_errors_point_at_the_users_line():
    @tf.function
    def faulty(x, index):
        for _ in tf.range(2):
            if index > 0:
                x += tf.gather(x, index)
        return x

    line = faulty.python_function.__code__.co_firstlineno + 4
    with pytest.raises(tf.errors.InvalidArgumentError, match=f'File "{__file__}", line {line}'):
        faulty(tf.ones([2]), tf.constant(5))
    with pytest.raises(TypeError) as raised:
        faulty(tf.ones([2]), tf.constant(0.5))
    frames = [frame for frame in traceback.extract_tb(raised.tb) if frame.filename == __file__]
    assert (frames[-1].lineno, frames[-1].name) == (line, "faulty")


def test_loops_over_datasets_and_iterators():
    @tf.function
    def total(items):
        result = tf.constant(0, tf.int64)
        for i, (a, b) in items:
            if i == 3:
                break
            result += a * b
        return result

    pairs = tf.data.Dataset.range(9).map(lambda n: (n, n))
    assert tf.function(lambda: total.python_function(enumerate(pairs)))() == 5
    iterator = iter(pairs.enumerate())
    assert (total(iterator), next(iterator)[0]) == (5, 4)  # as in eager code, a loop that breaks takes no more


def test_maximum_iterations():
    @tf.function
    def count(n):
        i = 0
        while i < n:
            tf.autograph.experimental.set_loop_options(maximum_iterations=3)
            i += 1
        return i

    assert [int(count(tf.constant(n))) for n in (2, 9)] == [2, 3]


def test_a_condition_with_effects_runs_once_for_each_test():
    tests = tf.Variable(0)

    @tf.function
    def count():
        iterations = 0
        while (seen := tests.assign_add(1)) < 4:
            iterations += seen
        return iterations

    assert (int(count()), int(tests)) == (6, 4)


def test_globals_and_nonlocals_are_shared_with_the_original():
    seen = 0

    @tf.function
    def note():
        global calls
        nonlocal seen
        for _ in range(2):
            calls, seen = calls + 1, seen + 1

    before = calls
    note()
    assert (calls - before, seen) == (2, 2)


def test_conversion_can_be_turned_off():
    sign = lambda x: 1 if x > 0 else -1  # noqa: E731
    for traced in (tf.function(sign, autograph=False), tf.function(tf.autograph.experimental.do_not_convert(sign))):
        with pytest.raises(tf.errors.OperatorNotAllowedInGraphError):
            traced(tf.constant(1))
    assert int(tf.function(tf.autograph.to_graph(sign), autograph=False)(tf.constant(-3))) == -1
    assert "ag__.either" in tf.autograph.to_code(sign)


def test_lambdas_on_one_line_are_told_apart():
    up, down = (lambda x: x + 1 if x > 0 else x), (lambda x: (lambda y: y - 1 if y > 0 else y))
    assert [int(tf.function(f)(tf.constant(5))) for f in (up, down(None))] == [6, 4]


def test_a_file_edited_while_the_program_runs_is_not_used(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(x):\n    return x + 1\n")
    spec = importlib.util.spec_from_file_location("edited", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text("def f(x):\n    return x + 100\n")
    os.utime(path, (time.time() + 5,) * 2)
    assert int(tf.function(module.f)(tf.constant(1))) == 2


def test_an_assertion_on_a_tensor_is_an_op():
    namespace = {}
    source = "def f(x):\n    assert x > 0, 'not positive'\n    return x\n"  # pytest would rewrite one written here
    linecache.cache["<assertion>"] = (len(source), None, source.splitlines(True), "<assertion>")
    exec(compile(source, "<assertion>", "exec"), namespace)
    checked = tf.function(namespace["f"])
    assert int(checked(tf.constant(1))) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="not positive"):
        checked(tf.constant(0))


def test_gradients_through_a_loop_over_rows():
    def weighted(x):
        total = 0.0
        for row in x:
            if row[0] > 0:
                total += tf.reduce_sum(row**2)
        return total

    x = tf.constant([[1.0, 2.0], [-1.0, 5.0], [3.0, 4.0]])

    @tf.function
    def gradient():
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = weighted(x)
        return tape.gradient(y, x)

    np.testing.assert_array_equal(gradient().numpy(), [[2, 4], [0, 0], [6, 8]])
