import evenflow as tf
import numpy as np
import pytest
from oracle import agree, tensorflow

ROWS = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    "program",
    [
        lambda tf: tf.map_fn(tf.exp, ROWS),
        lambda tf: tf.map_fn(lambda pair: pair[0] * pair[1], (ROWS, ROWS[:, 0]), fn_output_signature=tf.float64),
        lambda tf: tf.map_fn(lambda row: {"n": tf.size(row), "r": row}, ROWS, {"n": tf.int32, "r": tf.float64}),
        lambda tf: tf.map_fn(tf.exp, ROWS[:0], fn_output_signature=tf.TensorSpec([2], tf.float64)).shape[0]
        + tf.constant(0),
        lambda tf: tf.scan(lambda a, x: 2 * a + x, ROWS),
        lambda tf: tf.scan(lambda a, x: 2 * a + x, ROWS, reverse=True),
        lambda tf: tf.scan(lambda a, _: (a[1], a[0] + a[1]), ROWS, (0, 1)),
        lambda tf: [
            fold(lambda a, x: 2 * a + x, ROWS, start) for fold in (tf.foldl, tf.foldr) for start in (None, ROWS[1])
        ],
        lambda tf: [
            tf.switch_case(tf.constant(i), [lambda n=n: tf.constant(n) for n in (5, 6, 7)]) for i in range(-1, 4)
        ],
        lambda tf: [tf.switch_case(tf.constant(i), {0: lambda: tf.ones([])}, lambda: tf.zeros([])) for i in (-1, 0, 1)],
        lambda tf: [
            tf.case(
                [(tf.constant(x) < 1, lambda: tf.ones([])), (tf.constant(x) < 2, lambda: -tf.ones([]))],
                lambda: tf.zeros([]),
            )
            for x in range(3)
        ],
    ],
)
def test_matches_tensorflow(program):
    agree(program)


def test_gradients_flow_through_a_scan_of_unknown_length():
    def gradient(tf, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.scan(lambda a, row: tf.sin(a) * row, x)
        return tape.gradient(y, x)

    spec = [None, 2], "float64"
    agree(lambda tf: tf.function(lambda x: gradient(tf, x), [tf.TensorSpec(*spec)], autograph=False)(ROWS + 1))


def test_an_exclusive_case_refuses_two_true_predicates():
    with pytest.raises(tf.errors.InvalidArgumentError, match="conditions"):
        tf.case([(True, lambda: 1), (True, lambda: 2)], exclusive=True)


def test_a_module_lists_what_it_holds_in_tensorflow_s_order():
    def names(tf):
        class MLPBlock(tf.Module):
            def __init__(self, depth):
                super().__init__(f"block{depth}" if depth == 1 else None)
                with self.name_scope:
                    self.z = tf.Variable(1.0, name="z", trainable=depth != 1)
                    self.inner = [MLPBlock(d) for d in range(depth)]
                    self.a = {"k": tf.Variable(1.0, name="a"), "again": self.z}

        module = MLPBlock(3)
        return [
            [each.name for each in part] for part in (module.variables, module.trainable_variables, module.submodules)
        ]

    assert names(tf) == names(tensorflow())


def test_start_up_settings():
    tf.config.set_visible_devices([], "GPU")
    assert tf.config.experimental.list_physical_devices("GPU") == []
    assert tf.config.get_visible_devices() == tf.config.list_physical_devices()
    assert (tf.version.VERSION, tf.get_logger().name, tf.compat.as_str(b"\xc3\xa9")) == ("2.19.1", "tensorflow", "é")
    with pytest.raises(ValueError, match="Malformed"):
        tf.device("gpu please")
