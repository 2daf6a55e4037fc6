"""Helpers for testing programs."""

import functools
import tempfile
import unittest
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evenflow import nest
from evenflow._core import convert_to_tensor
from evenflow._namespace import fallback, lacks
from evenflow._tape import GradientTape
from evenflow._tensor import is_tensor

main = unittest.main


def gpu_device_name() -> str:
    """The name of a GPU, or "" since there is none."""
    return ""


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """Whether ops can run on a GPU."""
    return bool(gpu_device_name())


def is_built_with_gpu_support() -> bool:
    """Whether this build could use a GPU."""
    return False


is_built_with_cuda = is_built_with_rocm = is_built_with_gpu_support


def compute_gradient(f: Callable[..., Any], x: Sequence[Any], delta: float | None = None) -> tuple[Any, Any]:
    """The Jacobians of `f(*x)` for each of `x`, as matrices: first a tape's, then those of finite differences."""
    inputs, step = [convert_to_tensor(each) for each in x], delta or 2**-10
    if any(each.dtype.is_complex for each in inputs):
        lacks("compute_gradient of complex arguments")
    with GradientTape() as tape:
        tape.watch(inputs)
        y = f(*inputs)
    exact = tape.jacobian(y, inputs, "zero")

    def estimate(position: int) -> Any:
        start = inputs[position].numpy()

        def moved(element: int, by: float) -> Any:
            changed = np.array(start)
            changed.flat[element] += by
            return np.ravel(f(*inputs[:position], convert_to_tensor(changed), *inputs[position + 1 :]))

        columns = [(moved(i, step) - moved(i, -step)) / (2 * step) for i in range(start.size)]
        return np.reshape(columns, (start.size, np.size(y))).T

    estimates = tuple(map(estimate, range(len(inputs))))
    return tuple(np.reshape(ours, like.shape) for ours, like in zip(exact, estimates, strict=True)), estimates


def _evaluated(value: Any) -> Any:
    return value.numpy() if is_tensor(value) and hasattr(value, "numpy") else value


def _array(value: Any) -> Any:
    return np.asarray(nest.map_structure(_evaluated, value))


class TestCase(unittest.TestCase):
    """A unittest case with assertions on tensors."""

    def evaluate(self, tensors: Any) -> Any:
        """The nest, with NumPy values in place of tensors."""
        return nest.map_structure(_evaluated, tensors)

    def get_temp_dir(self) -> str:
        """A folder that lasts as long as the test."""
        return self._folder

    @functools.cached_property
    def _folder(self) -> str:
        return self.enterContext(tempfile.TemporaryDirectory())

    def _compare(self, check: Callable[[Any, Any], None], a: Any, b: Any, msg: str | None) -> None:
        if isinstance(a, dict):
            self.assertEqual(a.keys(), b.keys(), msg)
            for key in a:
                self._compare(check, a[key], b[key], msg)
            return
        a, b = _array(a), _array(b)
        self.assertEqual(a.shape, b.shape, msg)
        check(a, b)

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        self._compare(functools.partial(np.testing.assert_array_equal, err_msg=msg or ""), a, b, msg)

    def assertAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None) -> None:
        self._compare(functools.partial(np.testing.assert_allclose, rtol=rtol, atol=atol, err_msg=msg or ""), a, b, msg)

    def assertNotAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None) -> None:
        with self.assertRaises(AssertionError, msg=msg):
            self.assertAllClose(a, b, rtol, atol)

    def assertNear(self, f1: float, f2: float, err: float, msg: str | None = None) -> None:
        self.assertAlmostEqual(float(f1), float(f2), delta=err, msg=msg)

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        self.assertGreater(_array(a).min(), _evaluated(comparison_target))

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        self.assertLess(_array(a).max(), _evaluated(comparison_target))

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertGreaterEqual(_array(a).min(), _evaluated(comparison_target))

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertLessEqual(_array(a).max(), _evaluated(comparison_target))

    def assertShapeEqual(self, input_a: Any, input_b: Any, msg: str | None = None) -> None:
        self.assertEqual(tuple(input_a.shape), tuple(input_b.shape), msg)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        self.assertEqual(_array(target).dtype, expected_dtype)


__getattr__ = fallback(__name__)
