"""Resource and variant handles, and chains of them, cannot be used to confuse or exhaust the runtime."""

import evenflow as tf
import pytest

ops = tf.raw_ops


def anonymous(handle):
    """The same handle, after a trip through a vector, which does not say what its elements hold."""
    return tf.stack([handle])[0]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda variable, _: ops.ResourceScatterAdd(variable, [0], tf.ones([1], tf.float64)),
        lambda variable, _: ops.ResourceGather(variable, [0], tf.string),
        lambda variable, _: ops.AssignVariableOp(variable, [1.0, 2.0, 3.0]),
        lambda _, items: ops.TensorListStack(items, -1, tf.string),
        lambda _, items: ops.TensorListSetItem(items, 0, "text"),
        lambda _, items: ops.TensorListPushBack(items, [1.0]),
    ],
)
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
def test_a_handle_is_checked_against_what_it_really_holds(misuse, wrap):
    variable = tf.Variable([1.0, 2.0])
    with pytest.raises((tf.errors.InvalidArgumentError, TypeError, ValueError)):
        wrap(misuse)(anonymous(variable.handle), anonymous(ops.TensorListFromTensor(variable, [])))
    assert variable.numpy().tolist() == [1, 2]


def test_lists_cannot_be_nested_without_limit():
    empty = nested = ops.EmptyTensorList(-1, -1, tf.variant)
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 100 deep"):
        for _ in range(101):
            nested = ops.TensorListPushBack(empty, nested)


def test_functions_cannot_be_nested_without_limit():
    x = tf.constant(1)
    function = tf.function(tf.negative).get_concrete_function(x)
    for _ in range(99):
        function = tf.function(lambda x, inner=function: inner(x)).get_concrete_function(x)
    assert int(function(x)) == -1
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than 100 deep"):
        tf.function(lambda x: function(x))(x)
