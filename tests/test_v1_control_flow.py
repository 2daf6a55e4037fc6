"""TensorFlow 1's branches, loops, TensorArrays, stacks and reference variables, in graphs that it wrote."""

import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import assert_close, tensorflow
from v1_graphs import from_text, node, old_graph, ours, runs_agree, session_for

ROWS = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)


@covers("Switch", "Merge")
def test_nested_conditionals_and_their_gradients():
    def build(v1):
        x, p, q = (v1.placeholder(dtype, shape) for dtype, shape in (("float32", [3]), ("bool", []), ("bool", [])))
        y, z = v1.cond(p, lambda: (v1.cond(q, lambda: v1.exp(x) * x, lambda: -x), x), lambda: (v1.sin(x) * x, x + 1))
        again = v1.cond(p, lambda: y * y, lambda: y + z)
        chosen = v1.case([(q, lambda: again), (p, lambda: z)], lambda: v1.zeros(3))
        fetches = [y, z, chosen, v1.gradients(chosen, x)]
        return [(fetches, {x: ROWS[0], p: a, q: b}) for a in (False, True) for b in (False, True)]

    runs_agree(build)


@covers("Enter", "Exit", "NextIteration", "LoopCond", "ControlTrigger", "StackV2", "StackPushV2", "StackPopV2")
def test_nested_loops_with_branches_and_their_gradients():
    def build(v1):
        x, n, p = v1.placeholder("float32", [3]), v1.placeholder("int32", []), v1.placeholder("bool", [])

        def inner(i, h):
            return i + 1, v1.cond(i % 2 > 0, lambda: v1.tanh(h * x), lambda: h + v1.sin(h))

        def outer(i, h):
            return i + 1, v1.while_loop(lambda j, _: j < i, inner, (0, h))[1] * x

        y = v1.cond(p, lambda: v1.while_loop(lambda i, _: i < n, outer, (0, x))[1], lambda: x * 2)
        feeds = [{x: ROWS[0], n: count, p: taken} for count, taken in ((4, True), (0, True), (4, False))]
        return [(fetches, feed) for fetches in (y, v1.gradients(y, x)) for feed in feeds]

    runs_agree(build)


@covers(*(f"TensorArray{kind}V3" for kind in ("", "Read", "Write", "Scatter", "Gather", "Size", "Grad")))
def test_a_recurrent_net_trains():
    def build(v1):
        x, w = v1.placeholder("float32", [None, 3]), v1.Variable(ROWS[:3])
        table = v1.Variable(ROWS)
        states = v1.scan(lambda h, row: v1.tanh(v1.linalg.matvec(w, h) + row), x + v1.gather(table, [1, 1, 0, 3]))
        loss = v1.reduce_sum(v1.map_fn(lambda row: row * row, states))
        step = v1.train.AdamOptimizer(0.1).minimize(loss, v1.train.get_or_create_global_step())
        training = [(step, {x: ROWS}), (loss, {x: ROWS})] * 3
        return [(v1.global_variables_initializer(), {}), *training, (v1.global_variables(), {})]

    runs_agree(build)


@covers("TensorArraySplitV3", "TensorArrayConcatV3", "TensorArrayCloseV3", "StackCloseV2")
def test_arrays_and_stacks_refuse_misuse():
    ops = tf.raw_ops
    array, flow = ops.TensorArrayV3(size=2, dtype=tf.float32)
    ops.TensorArraySplitV3(handle=array, value=ROWS, lengths=[1, 3], flow_in=flow)
    with pytest.raises(tf.errors.InvalidArgumentError, match="already been written"):
        ops.TensorArrayWriteV3(handle=array, index=1, value=1.0, flow_in=flow)
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not match"):
        ops.TensorArrayGatherV3(handle=array, indices=[0, 1], flow_in=flow, dtype=tf.float32)
    joined, lengths = ops.TensorArrayConcatV3(handle=array, flow_in=flow, dtype=tf.float32)
    assert (joined.numpy().tolist(), lengths.numpy().tolist()) == (ROWS.tolist(), [1, 3])
    for index, cause in ((0, "cleared after a previous read"), (2, "array size is: 2")):
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            ops.TensorArrayReadV3(handle=array, index=index, flow_in=flow, dtype=tf.float32)
    ops.TensorArrayCloseV3(handle=array)
    assert int(ops.TensorArraySizeV3(handle=array, flow_in=flow)) == 0

    stack = ops.StackV2(max_size=1, elem_type=tf.int32)
    ops.StackPushV2(handle=stack, elem=1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="is full"):
        ops.StackPushV2(handle=stack, elem=2)
    ops.StackCloseV2(handle=stack)
    with pytest.raises(tf.errors.InvalidArgumentError, match="is empty"):
        ops.StackPopV2(handle=stack, elem_type=tf.int32)


def test_reference_variables_change_in_branches_and_loops():
    def build(v1):
        count, rows, p = v1.Variable(0), v1.Variable(ROWS), v1.placeholder("bool", [])
        doubled = v1.Variable(rows.initialized_value() * 2)
        growing = v1.Variable([1], validate_shape=False)

        def step(i):
            with v1.control_dependencies([v1.assign_add(count, i)]):
                return i + 1

        with v1.control_dependencies([v1.while_loop(lambda i: i < 4, step, [0], parallel_iterations=1)]):
            after = v1.identity(count)
        changed = v1.cond(p, lambda: v1.scatter_add(rows, [1, 1], ROWS[:2]), lambda: rows[0].assign(v1.ones(3)))
        return [
            (v1.is_variable_initialized(count), {}),
            (v1.global_variables_initializer(), {}),
            *[(after, {}), (changed, {p: True}), (changed, {p: False})] * 2,
            (v1.assign(growing, [1, 2, 3], validate_shape=False), {}),
            ([count, rows, doubled, growing], {}),
            (count * 2, {count: 21}),
        ]

    session = runs_agree(build)
    with pytest.raises(tf.errors.FailedPreconditionError, match="'Variable', which is not initialized"):
        tf.compat.v1.Session(graph=session.graph).run("Variable:0")


def test_iterators_keep_their_places():
    def build(v1):
        doubled = v1.data.Dataset.range(9).map(lambda i: v1.cond(i > 0, lambda: i * 2, lambda: i - 1))
        once, again = v1.data.make_one_shot_iterator(doubled), v1.data.make_initializable_iterator(doubled)
        return [(again.initializer, {}), *[([once.get_next(), again.get_next()], {})] * 2] * 2

    runs_agree(build)


def test_a_value_from_a_branch_that_was_not_taken_is_an_error():
    with old_graph() as v1:
        sides = v1.raw_ops.Switch(data=[1.0], pred=v1.placeholder("bool", [], "p"))
        v1.negative(sides[1], "taken")
        v1.raw_ops.Merge(inputs=sides, name="merged")
        session = session_for(ours(v1.get_default_graph().as_graph_def()))
    assert session.run(["taken:0", "merged:1"], {"p:0": True}) == [-1, 1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="'taken' is in a branch that was not taken"):
        session.run("taken:0", {"p:0": False})


def test_a_loop_imported_twice_or_into_a_function():
    with old_graph() as v1:
        x = v1.placeholder("float32", [3], "x")
        v1.identity(v1.while_loop(lambda i, _: i < 2, lambda i, h: (i + 1, h * h), (0, x))[1], "y")
        graph_def = ours(v1.get_default_graph().as_graph_def())

    def twice(x):
        for _ in range(2):
            [x] = tf.import_graph_def(graph_def, {"x:0": x}, ["y:0"], "")
        return x

    x = tf.constant(ROWS[0])
    for function in (tf.function(twice), tf.compat.v1.wrap_function(twice, [tf.TensorSpec([3])])):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        assert_close([y, tape.gradient(y, x)], np.array([ROWS[0] ** 16, 16 * ROWS[0] ** 15]))


def loop(name, start, body="Identity"):
    """A loop over one bool, which goes on while that is true."""
    return (
        node(f"{name}/enter", "Enter", start, frame_name=f's: "{name}"')
        + node(f"{name}/merge", "Merge", f"{name}/enter", f"{name}/next")
        + node(f"{name}/cond", "LoopCond", f"{name}/merge")
        + node(f"{name}/switch", "Switch", f"{name}/merge", f"{name}/cond")
        + node(f"{name}/body", body, f"{name}/switch:1")
        + node(f"{name}/next", "NextIteration", f"{name}/body")
        + node(name, "Exit", f"{name}/switch")
    )


FLAG = node("p", "Placeholder", dtype="type: DT_BOOL")


def test_one_error_lists_what_loops_lack_too():
    session = session_for(from_text(FLAG + loop("a", "p", "Inner") + node("b", "Outer", "a")))
    with pytest.raises(tf.errors.UnimplementedError, match="lacks: Inner, Outer"):
        session.run("b:0", {"p:0": False})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (node("y", "Exit", "p"), "has not entered"),
        (loop("a", "p") + node("y", "Identity", "a/body"), "other side of a loop"),
        (node("in", "Enter", "p", frame_name='s: "f"') + node("y", "Exit", "in"), "has no condition"),
        (loop("a", "p") + node("y", "Exit", "a/merge"), "does not exit with a loop variable"),
        (
            "".join(node(f"e{i}", "Enter", f"e{i - 1}" if i else "p", frame_name='s: "f"') for i in range(11))
            + node("y", "Exit", "e10"),
            "nested more than 10",
        ),
        (
            loop("y", "p").replace('input: "y/switch:1"', 'input: "y/switch:1" input: "^late"')
            + node("late", "Enter", "y", frame_name='s: "y"'),
            "needs its own result",
        ),
    ],
    ids=range(6),
)
def test_malformed_loops(text, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        session_for(from_text(FLAG + text)).run("y:0", {"p:0": False})


def test_a_function_that_tensorflow_has_frozen_and_optimised():
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    real = tensorflow()
    weights = real.Variable(ROWS[:3])

    @real.function(input_signature=[real.TensorSpec([None, 3], name="x")])
    def model(x):
        rows, h = real.TensorArray(real.float32, real.shape(x)[0]), real.zeros([3])
        for i in real.range(real.shape(x)[0]):
            real.debugging.assert_less(x[i, 0], 100.0, "too large")
            h = real.tanh(real.linalg.matvec(weights, h) + x[i]) if x[i, 0] > 0 else -h + 1
            while real.reduce_sum(h * h) > 1:
                h /= 2
            rows = rows.write(i, h)
        return rows.stack() if real.size(x) > 3 else x

    frozen = convert_variables_to_constants_v2(model.get_concrete_function(), lower_control_flow=True)
    graph_def = ours(frozen.graph.as_graph_def())
    assert "Switch" in {each.op for each in graph_def.node}
    session, fetch = session_for(graph_def), frozen.outputs[0].name
    for x in (ROWS, ROWS[:1]):
        assert_close(session.run(fetch, {"x:0": x}), model(x))
    with pytest.raises(tf.errors.InvalidArgumentError, match="too large"):
        session.run(fetch, {"x:0": ROWS + 200})
