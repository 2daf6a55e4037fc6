"""What must hold for every op in the registry."""

import inspect

import evenflow as tf
import op_table
import pytest
from oracle import tensorflow


def test_every_op_has_cases():
    op_table.all_tables()
    assert sorted(set(op_table.OPS) - op_table.COVERED) == []


@pytest.mark.parametrize("name", [name for name in op_table.OPS if not name.startswith("_")])
def test_the_signature_is_tensorflow_s(name):
    from tensorflow.python.framework import op_def_registry

    ours, theirs = tf._core.describe_op(name), op_def_registry.get(name)
    for side, args in (("inputs", theirs.input_arg), ("outputs", theirs.output_arg)):
        typed = [
            (a.name, a.type_attr or a.type_list_attr or tf.as_dtype(a.type), bool(a.number_attr or a.type_list_attr))
            for a in args
        ]
        assert ours[side] == typed
    kinds = {attr: kind for attr, (kind, _) in ours["attrs"].items() if not attr.startswith("_")}
    assert kinds == {attr.name: attr.type for attr in theirs.attr}

    def defaults(module):
        parameters = inspect.signature(getattr(module.raw_ops, name)).parameters.values()
        return {p.name: pytest.approx(p.default) if type(p.default) in (float, list) else p.default for p in parameters}

    expected = defaults(tensorflow())
    assert defaults(tf).keys() == expected.keys()
    for parameter, default in inspect.signature(getattr(tf.raw_ops, name)).parameters.items():
        value = default.default
        want = expected[parameter]
        assert value == (tf.as_dtype(want.name) if isinstance(want, tensorflow().DType) else want), parameter
