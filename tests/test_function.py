"""tf.function: tracing, calling, and the order of effects."""

import collections
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import agree, tensorflow

Pair = collections.namedtuple("Pair", "first second")


def trace_counts(tf, **options):
    function = tf.function(lambda x, scale=2, **rest: 0, autograph=False, **options)
    a, b = tf.ones([2]), tf.ones([3])
    calls = [
        *[
            ((x,), {})
            for x in (a, a + 1, np.ones(2, np.float32), b, tf.ones([4]), tf.ones([2], tf.int32), 1, 1, 1.5, "a", None)
        ],
        *[((a, 2), {}), ((), {"x": a, "scale": 2}), ((a, 3), {}), ((a,), {"p": 1, "q": b}), ((a,), {"q": b, "p": 1})],
        *[((x,), {}) for x in ([a, b], [a, b], [b, a], {"k": a}, {"j": a}, Pair(a, 1), Pair(a, 1), Pair(a, 2))],
    ]
    calls = calls[:6] if options else calls  # TensorFlow fails when it relaxes unlike structures
    return [(function(*args, **kwargs), function.experimental_get_tracing_count())[1] for args, kwargs in calls * 2]


@pytest.mark.parametrize("options", [{}, {"reduce_retracing": True}])
def test_retraces_when_tensorflow_does(options):
    assert trace_counts(tf, **options) == trace_counts(tensorflow(), **options)


def test_remembered_calls_keep_each_tensor_in_its_place():
    one, two = tf.constant(1), tf.constant(2)
    function = tf.function(lambda a, b=one, *, c=one: 100 * a + 10 * b + c)
    for _ in range(2):
        calls = [
            function(one, one),
            function(one, two),
            function(b=two, a=one),
            function(one),
            function(two),
            function(one, c=two),
        ]
        assert [int(each) for each in calls] == [111, 121, 121, 111, 211, 112]


def test_an_input_signature_gives_one_trace_for_all_sizes():
    @tf.function(input_signature=[tf.TensorSpec([None, 2]), {"n": tf.TensorSpec([], tf.int64)}])
    def flat(x, options):
        assert (x.shape.as_list(), tf.reshape(x, [tf.shape(x)[0], 1, 2]).shape.as_list()) == ([None, 2], [None, 1, 2])
        return tf.reshape(x, [-1])[: options["n"]]

    for rows in [*range(40), *range(40)]:  # more shapes than the plan cache holds
        assert flat(np.ones((rows, 2)), {"n": np.array(5)}).shape == [min(2 * rows, 5)]
    assert flat([[1, 2]], {"n": 1}).numpy().tolist() == [1.0]
    assert flat.experimental_get_tracing_count() == 1
    for wrong in (tf.ones([2]), tf.ones([1, 2], tf.int32), "text"):
        with pytest.raises(TypeError, match="must match"):
            flat(wrong, {"n": 1})


def test_results_keep_their_structure():
    agree(lambda tf: tf.function(lambda x: {"b": Pair(x, [2, None]), "a": (x + 1,), "c": "text"})(tf.ones([1])))
    assert tf.function(lambda: None)() is None


@covers("PartitionedCall", "StatefulPartitionedCall")
def test_captures_and_nested_calls():
    scale, offset = tf.Variable(2.0), tf.constant(10.0)

    @tf.function
    def outer(x):
        inner = tf.function(lambda y: y * scale + x + offset)
        return tf.function(tf.negative)(inner(inner(x)))

    assert float(outer(tf.constant(1.0))) == -37
    scale.assign(0.0)
    assert float(outer(tf.constant(1.0))) == -11
    types = [op.type for op in outer.get_concrete_function(tf.TensorSpec([])).graph.get_operations()]
    assert [t for t in types if "Call" in t] == ["StatefulPartitionedCall"] * 2 + ["PartitionedCall"]


def test_concrete_functions_and_their_graphs():
    v = tf.Variable(1.0)
    concrete = tf.function(lambda x, n: {"y": tf.add(x * v, n, name="y")}).get_concrete_function(
        tf.TensorSpec([None]), 3
    )
    assert concrete.structured_input_signature == ((tf.TensorSpec([None], name="x"), 3), {})
    assert (concrete.output_shapes, concrete.variables[0] is v) == ({"y": [None]}, True)
    operation = concrete.graph.get_operation_by_name("y")
    assert (operation.type, operation.get_attr("T"), operation.inputs[0].op.type) == ("AddV2", tf.float32, "Mul")
    assert repr(concrete.inputs[0]) == "<tf.Tensor 'x:0' shape=(None,) dtype=float32>"
    assert [concrete(x=[1.0])["y"].numpy().tolist(), concrete(tf.ones([1]), 3)["y"].numpy().tolist()] == [[4], [4]]
    for call in (
        lambda: concrete(),
        lambda: concrete([1.0], 4),
        lambda: concrete([[1.0]]),
        lambda: concrete([1.0], z=1),
    ):
        with pytest.raises(TypeError):
            call()


def test_each_instance_has_its_own_traces_which_go_with_it():
    class Total:
        total = None

        @tf.function
        def add(self, x):
            if self.total is None:
                self.total = tf.Variable(tf.zeros_like(x))
            return self.total.assign_add(x)

    first, second = Total(), Total()
    assert [int(each.add(tf.constant(5))) for each in (first, second, first, Total())] == [5, 5, 10, 5]
    gone = weakref.ref(first.total)
    del first
    gc.collect()
    assert gone() is None


def test_an_object_at_a_dead_one_s_address_gets_its_own_trace():
    class Box:
        def __init__(self, n):
            self.n = n

    function = tf.function(lambda box: box.n)
    assert [int(function(Box(n))) for n in range(20)] == list(range(20))


@pytest.mark.parametrize(
    ("mistake", "error", "text"),
    [
        (lambda x: tf.Variable(1.0) + x, ValueError, "singleton"),
        (lambda x: x + tf.ones([3]), ValueError, "Incompatible shapes"),
        (lambda x: x + tf.ones([2], tf.int32), TypeError, "must have dtype float32"),
        (lambda x: 1 if x[0] > 0 else 0, TypeError, "symbolic"),
        (lambda x: x.numpy(), AttributeError, "numpy"),
        (lambda x: object(), TypeError, "can return only"),
    ],
)
def test_mistakes_found_while_tracing(mistake, error, text):
    with pytest.raises(error, match=text):
        tf.function(mistake, autograph=False)(tf.ones([2]))
    assert tf.executing_eagerly()


def test_a_leaked_tensor_cannot_be_used():
    leaked = []
    tf.function(lambda x: leaked.append(x + 1))(tf.ones([]))
    for use in (lambda: leaked[0] + 1, tf.function(lambda: leaked[0] + 1), lambda: tf.function(tf.abs)(leaked[0])):
        with pytest.raises(TypeError, match="out of scope"):
            use()


def test_a_plan_does_not_trust_set_shape():
    @tf.function(input_signature=[tf.TensorSpec([None])])
    def lying(x):
        x.set_shape([1000])
        return x + tf.ones([1000])

    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[2\] vs. \[1000\]"):
        lying([1.0, 2.0])


def test_a_function_never_changes_its_arguments_or_constants():
    x = tf.ones([1000])
    function = tf.function(lambda x: (tf.exp(tf.reshape(x, [10, -1])), -tf.zeros([1000]) + 1 + x))
    for _ in range(3):
        assert float(function(x)[1][0]) == 2
    assert float(tf.reduce_max(x)) == 1


def test_readers_are_not_ordered_and_a_writer_waits_for_them():
    a, b = tf.Variable(1.0), tf.Variable(2.0)

    def program():
        return [a.read_value(), a.read_value(), b.read_value(), a.assign(5.0, read_value=False), a.read_value()]

    graph = tf.function(program).get_concrete_function().graph
    uses = [op for op in graph.get_operations() if "Variable" in op.type]
    assert [[uses.index(before) for before in op.control_inputs] for op in uses] == [[], [], [], [0, 1], [3]]


def test_a_call_lists_the_resources_that_it_only_reads():
    from evenflow._graph import get_read_write_resource_inputs

    a, b, c = (tf.Variable(1.0) for _ in range(3))
    inner = tf.function(lambda: b.assign(a + c))
    [call] = [
        op for op in tf.function(lambda: inner()).get_concrete_function().graph.get_operations() if "Call" in op.type
    ]
    assert call.get_attr("_read_only_resource_inputs") == [0, 1]
    for listed in ([2, 0], [0, 2, 2]):
        message = tf.compat.v1.AttrValue
        call._set_attr("_read_only_resource_inputs", message(list=message.ListValue(i=listed)))
        assert [len(part) for part in get_read_write_resource_inputs(call)] == [2, 1]


@covers("Assert", "NoOp")
def test_a_failure_stops_the_writes_after_it_and_keeps_those_before():
    before, after = tf.Variable(0), tf.Variable(0)

    @tf.function
    def guarded(x, index):
        before.assign_add(1)
        tf.Assert(x > 0, ["x is", x, tf.range(9)])
        with tf.control_dependencies([tf.group(tf.gather([1, 2], index))]):
            after.assign_add(1)

    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[x is\] \[-1\] \[0 1 2\.\.\.\]"):
        guarded(tf.constant(-1), tf.constant(0))
    with pytest.raises(tf.errors.InvalidArgumentError, match="is not in"):
        guarded(tf.constant(1), tf.constant(7))
    assert (int(before), int(after)) == (2, 0)


def test_one_variable_under_two_names_is_still_used_in_order():
    v = tf.Variable(1)
    assert int(tf.function(lambda a, b: (a.assign(5), b + 0)[1])(v, v)) == 5


def test_threads_share_a_function_and_its_plans():
    function = tf.function(
        lambda x: tf.reduce_sum(tf.ones([tf.shape(x)[0], 300]) @ tf.ones([300, 300])), [tf.TensorSpec([None])]
    )
    sizes = list(range(1, 50)) * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: float(function(tf.zeros([n]))), sizes)) == [90_000 * n for n in sizes]


def test_a_long_graph_does_not_exhaust_the_stack():
    def chain(x):
        for _ in range(20_000):
            x += 1
        return x

    assert int(tf.function(chain)(tf.constant(0))) == 20_000
