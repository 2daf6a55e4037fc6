"""The kinds of structure that a tf.function takes, and what a first call may create."""

import dataclasses
import typing
import unittest

import evenflow as tf
import numpy as np
import pytest
from oracle import agree, assert_close, tensorflow


def test_a_first_call_creates_variables_from_its_arguments():
    def program(tf):
        state = {}

        @tf.function(input_signature=[tf.TensorSpec([None, None])])
        def drift(x):
            if not state:
                state["mean"] = tf.Variable(tf.reduce_mean(x, 0), shape=[None])
            return x - state["mean"]

        return drift([[1.0, 2.0], [3.0, 6.0]]), tf.function(lambda x: drift(2 * x))(tf.ones([1, 2]))

    agree(program, traced=False)


def test_a_class_can_say_how_it_is_flattened():
    @dataclasses.dataclass
    class Scaled:
        scale: int
        value: object

        def __tf_flatten__(self):
            return (self.scale,), (self.value,)

        @classmethod
        def __tf_unflatten__(cls, metadata, components):
            return cls(*metadata, *components)

    def program(tf):
        apply = tf.function(lambda s: Scaled(1, s.scale * s.value))
        results = [apply(Scaled(scale, tf.constant(value))).value for scale, value in [(2, 1), (2, 5), (3, 5)]]
        return results, apply.experimental_get_tracing_count()

    agree(program, traced=False)


def test_a_class_can_say_which_of_its_instances_share_a_trace():
    class Unit:
        def __init__(self, factor):
            self.factor = factor

        def __tf_tracing_type__(self, context):
            return self.factor

    scaled = tf.function(lambda unit: tf.constant(unit.factor))
    assert [int(scaled(Unit(factor))) for factor in (2, 2, 3, 2)] == [2, 2, 3, 2]
    assert scaled.experimental_get_tracing_count() == 2


def test_extension_types():
    def program(tf):
        class Masked(tf.experimental.ExtensionType):
            values: tf.Tensor
            mask: tf.Tensor
            label: typing.Optional[str] = None  # noqa: UP045

            def __validate__(self):
                self.values.shape.assert_is_compatible_with(self.mask.shape)

        @tf.experimental.dispatch_for_api(tf.math.reduce_std)
        def masked_std(input_tensor: Masked, axis=None, keepdims=False, name=None):
            return tf.math.reduce_std(tf.boolean_mask(input_tensor.values, input_tensor.mask))

        @tf.function(input_signature=[Masked.Spec(tf.TensorSpec([None]), tf.TensorSpec([None], tf.bool), "a")])
        def doubled(x):
            for _ in tf.range(2):
                x = Masked(x.values * 2, x.mask, x.label)
            return x

        x = doubled(Masked([1.0, 2.0, 4.0], [True, False, True], "a"))
        with pytest.raises(AttributeError):
            x.label = "b"
        with pytest.raises(ValueError, match="compatible"):
            Masked([1.0], [True, False])
        assert tf.type_spec_from_value(x) == Masked.Spec(tf.TensorSpec([3]), tf.TensorSpec([3], tf.bool), "a")
        return (
            x.values,
            x.label,
            tf.math.reduce_std(x),
            x == Masked(x.values, x.mask, "a"),
            x == Masked(x.values, ~x.mask, "a"),
        )

    agree(program, traced=False)


def test_specs_of_tensor_arrays_and_indexed_slices():
    specs = [tf.TensorArraySpec([2], tf.float32), tf.IndexedSlicesSpec([None, 2], tf.float32, tf.int32, tf.int32)]
    total = tf.function(lambda array, rows: array.stack() + tf.convert_to_tensor(rows), specs)
    array = tf.TensorArray(tf.float32, 2, element_shape=[2]).unstack(tf.ones([2, 2]))
    rows = tf.IndexedSlices(tf.ones([1, 2]), tf.constant([1]), tf.constant([2, 2]))
    assert total(array, rows).numpy().tolist() == [[1, 1], [2, 2]]


def test_signatures_print_as_in_tensorflow():
    def printed(tf):
        function = tf.function(lambda x, n=2: (x * n, x))
        function(tf.ones([2]))
        return function.pretty_printed_concrete_signatures(), str(function.get_concrete_function(tf.ones([1]), 3))

    assert printed(tf) == printed(tensorflow())


def test_a_registered_class_converts():
    class Reading:
        degrees = 20.0

    tf.register_tensor_conversion_function(
        Reading, lambda value, dtype, name, as_ref: tf.constant(value.degrees, dtype)
    )
    assert tf.add(Reading(), 1) == 21


def test_the_helpers_for_testing():
    x = np.array([[0.5, 2.0]])
    for ours, theirs in zip(*(m.test.compute_gradient(lambda x: x**3, [x]) for m in (tf, tensorflow())), strict=True):
        assert_close(ours[0], theirs[0])

    class Case(tf.test.TestCase):
        def test_passes(self):
            self.assertAllClose({"a": tf.ones([2])}, {"a": [1, 1 + 1e-7]})

        def test_fails_on_shape(self):
            self.assertAllEqual(tf.ones([2]), 1)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Case).run(unittest.TestResult())
    assert (result.testsRun, len(result.failures), result.errors) == (2, 1, [])
