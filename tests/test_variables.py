import copy
from concurrent.futures import ThreadPoolExecutor

import evenflow as tf
import numpy as np
import pytest
from op_table import DTYPE, MOVED, NUMERIC, covers, invalid, op_table, rand, var
from oracle import agree, tensorflow

BIG = 1000, 1000

test_read = op_table(
    "ReadVariableOp",
    lambda ref, dtype: (ref, ref),
    dtypes=MOVED,
    cases={
        "matrix": (var(2, 3), {"dtype": DTYPE}),
        "wrong dtype": (var(2), {"dtype": "int8"}, invalid("a variable of dtype float32")),
    },
    large=(var(*BIG), {"dtype": DTYPE}),
)
test_assign = op_table(
    "AssignVariableOp",
    lambda ref, value: value,
    dtypes=MOVED,
    cases={
        "matrix": (var(2, 3), rand(2, 3)),
        "other shape": (var(2), rand(3), invalid("must have shape [2]", oracle=False)),
    },
    large=(var(*BIG), rand(*BIG)),
)
UPDATES = {"matrix": (var(2, 3), rand(2, 3)), "no broadcasting": (var(2, 3), rand(3), invalid("must have shape [2,3]"))}
test_add = op_table("AssignAddVariableOp", np.add, dtypes=NUMERIC, cases=UPDATES, large=(var(*BIG), rand(*BIG)))
test_sub = op_table("AssignSubVariableOp", np.subtract, dtypes=NUMERIC, cases=UPDATES, large=(var(*BIG), rand(*BIG)))
test_shape = op_table(
    "VariableShape",
    lambda ref: (np.array(ref.shape), ref),
    dtypes=["float32"],
    cases={"matrix": (var(2, 3),)},
    large=(var(*BIG),),
)


@covers("VarHandleOp", "VarIsInitializedOp")
def test_raw_handles():
    handle = tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[None], shared_name="test_raw_handles")
    assert not tf.raw_ops.VarIsInitializedOp(resource=handle)
    with pytest.raises(tf.errors.FailedPreconditionError, match="not initialized"):
        tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.int32)
    tf.raw_ops.AssignVariableOp(resource=handle, value=[1, 2])
    again = tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[None], shared_name="test_raw_handles")
    assert tf.raw_ops.ReadVariableOp(resource=again, dtype=tf.int32).numpy().tolist() == [1, 2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="holds int32"):
        tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="test_raw_handles")


def test_methods():
    def program(tf):
        v = tf.Variable(np.arange(12.0).reshape(4, 3))
        steps = [
            lambda: v.assign_add(np.ones((4, 3))),
            lambda: v[1:3, ::2].assign([[7, 8], [9, 10]]),
            lambda: v[0].assign(0.0),
            lambda: v.scatter_nd_sub([[0, 1], [0, 1]], [1, 2]),
            lambda: v.scatter_max(tf.IndexedSlices(tf.fill([1, 3], np.float64(9)), tf.constant([3]))),
            lambda: v.sparse_read([3, 0]),
            lambda: v.gather_nd([[1, 2]]),
        ]
        return [tf.convert_to_tensor(step()) for step in steps]

    agree(program, traced=False)


@pytest.mark.parametrize("traced", [False, True])
def test_a_value_that_was_read_never_changes(traced):
    v = tf.Variable(tf.zeros([200, 100]))

    def program():
        seen = []
        for write in (
            lambda: v.assign_add(tf.ones_like(v)),
            lambda: v.scatter_nd_add([[0, 0]], [1.0]),
            lambda: v[0].assign(5.0),
        ):
            seen += [v.read_value(), v[:100], tf.reshape(v, [-1])]
            write()
        return seen

    assert [float(tf.reshape(t, [-1])[0]) for t in (tf.function(program) if traced else program)()] == [0] * 3 + [
        1
    ] * 3 + [2] * 3


def test_a_product_sees_each_new_value_of_its_weights():
    weights, x = tf.Variable(tf.ones([300, 70])), tf.ones([20, 300])
    product = tf.function(lambda: x @ weights)
    for expected in (300, 600, 900):
        assert float(product()[0, 0]) == float((x @ weights)[19, 69]) == expected
        weights.assign_add(tf.ones([300, 70]))


def test_a_variable_of_unknown_shape_can_change_shape_under_one_trace():
    v = tf.Variable([1.0], shape=[None])
    grow = tf.function(lambda: tf.size(v.assign(tf.concat([v, v], 0))))
    assert [int(grow()) for _ in range(3)] == [2, 4, 8]
    with pytest.raises(ValueError, match="Shape mismatch"):
        v.assign(1.0)


def test_a_copy_has_its_own_state():
    v = tf.Variable([1, 2], trainable=False, name="counts")
    twin = copy.deepcopy(v).assign_add([1, 1])
    assert (v.numpy().tolist(), twin.numpy().tolist(), twin.trainable, twin.name) == ([1, 2], [2, 3], False, "counts:0")


def test_threads_neither_lose_updates_nor_see_half_of_one():
    size, rounds = 300_000, 40  # large enough that the GIL is released
    v, ones = tf.Variable(tf.zeros([size])), tf.ones([size])
    everywhere = tf.range(size)[:, None]
    writers = [
        lambda: v.assign_add(ones),
        tf.function(lambda: v.assign_add(ones)),
        lambda: v.scatter_nd_add(everywhere, ones),
    ]

    def work(write):
        for _ in range(rounds):
            write()
            seen = v.read_value()
            assert float(tf.reduce_min(seen)) == float(tf.reduce_max(seen))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, writers * 2))
    assert float(v[0]) == 6 * rounds


def test_creator_scopes_nest():
    def program(tf):
        def frozen(next_creator, **kwargs):
            return next_creator(**kwargs | {"trainable": False, "initial_value": kwargs["initial_value"] + 1})

        def doubled(next_creator, **kwargs):
            return next_creator(**kwargs | {"initial_value": kwargs["initial_value"] * 2})

        with tf.variable_creator_scope(frozen), tf.variable_creator_scope(doubled):
            inside = tf.Variable(3.0)
        return inside.value(), inside.trainable, tf.Variable(3.0).value()

    agree(program, traced=False)


def test_batch_scatter_update():
    def program(tf):
        table = tf.Variable(tf.zeros([2, 3, 2]))
        return table.batch_scatter_update(tf.IndexedSlices(tf.ones([2, 1, 2]), tf.constant([[2], [0]]))).value()

    agree(program, traced=False)


def test_moving_averages():
    def program(tf):
        weight, step = tf.Variable([1.0, 2.0]), tf.Variable(0)
        averages = tf.train.ExponentialMovingAverage(0.9, step)

        @tf.function
        def update():
            weight.assign_add([1.0, 1.0])
            step.assign_add(20)
            averages.apply([weight])

        for _ in range(6):
            update()
        return averages.average(weight).value(), averages.average(step)

    agree(program, traced=False)


@pytest.mark.parametrize("name", ["", "/cpu:0", "/job:ps/task:1/device:GPU:*", "/job:a/replica:0/task:0/device:CPU:0"])
def test_device_specs(name):
    ours, theirs = (library.DeviceSpec.from_string(name) for library in (tf, tensorflow()))
    assert (ours.to_string(), ours.device_index) == (theirs.to_string(), theirs.device_index)
