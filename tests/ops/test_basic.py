import evenflow as tf
import pytest
from op_table import MOVED, invalid, op_table, rand

test_ensure_shape = op_table(
    "EnsureShape",
    lambda x, shape: x,
    dtypes=MOVED,
    cases={
        "partial": (rand(2, 3), {"shape": [None, 3]}),
        "any": (rand(2), {"shape": None}),
        "other size": (rand(2, 3), {"shape": [None, 4]}, invalid("must have shape [?,4]")),
    },
    large=(rand(1000, 1000), {"shape": [None, 1000]}),
)
test_identity_n = op_table(
    "IdentityN",
    lambda tensors: tensors,
    dtypes=MOVED,
    cases={"two": ([rand(2, 3), rand(4)],), "mixed dtypes": ([rand(), [1, 2]],)},
    large=([rand(1000, 1000), rand(1000)],),
)
test_stop_gradient = op_table(
    "StopGradient",
    lambda x: x,
    dtypes=MOVED,
    cases={"matrix": (rand(2, 3),)},
    large=(rand(1000, 1000),),
    gradient=False,
)


def test_ensure_shape_tells_a_trace_the_shape_and_still_checks_it():
    checked = tf.function(lambda x: tf.ensure_shape(x, [2]), [tf.TensorSpec(None)]).get_concrete_function()
    assert checked.output_shapes == [2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="must have shape"):
        checked([1.0])
