"""Table-driven op tests. A case is one row: the op's inputs, then optionally a dict of attributes and an error.

Each row runs for each dtype: eagerly, and traced with known shapes, unknown sizes and unknown ranks. Results are
compared with the NumPy reference and with TensorFlow, and gradients with finite differences.
"""

import dataclasses
import functools
import importlib.util
import inspect
import zlib
from pathlib import Path

import evenflow as tf
import numpy as np
import pytest
from oracle import as_array, assert_close, tensorflow

SIGNED = ["int8", "int16", "int32", "int64"]
INTEGER = [*SIGNED, "uint8", "uint16", "uint32", "uint64"]
FLOAT = ["float32", "float64", "float16", "bfloat16"]
COMPLEX = ["complex64", "complex128"]
INEXACT = FLOAT + COMPLEX
REAL = FLOAT + INTEGER
NUMERIC = REAL + COMPLEX
# One dtype of each width, for ops that only move elements.
MOVED = ["float32", "float64", "uint8", "int16", "complex128", "string"]

TABLES = {}  # by op; the per-op benchmark and the fuzz test start from these too
COVERED = set()
OPS = [name for name, op in vars(tf._core.ops).items() if type(op).__name__ == "RawOp"]
DTYPE = object()  # as an attribute's value, the dtype being tested


@dataclasses.dataclass
class Input:
    """An input of the dtype being tested. Any other array, number or list of numbers in a row is passed as it is."""

    make: object
    variable: bool = False


@dataclasses.dataclass
class Refusal:
    text: str
    error: str
    oracle: bool


def rand(*shape, low=None, high=None):
    """Random values: by default in (-2, 2) for floats, and small for integers."""

    def make(dtype, rng):
        if dtype == "string":
            return np.array([b"w%d" % n for n in rng.integers(99, size=shape).flat], object).reshape(shape)
        if dtype == "bool":
            return np.asarray(rng.random(shape) < 0.5)
        if dtype in INTEGER:
            least = max(int(np.ceil(-5 if low is None else low)), -5 * (dtype in SIGNED))
            return np.asarray(rng.integers(least, max(6 if high is None else int(high), least + 1), shape, dtype))
        parts = rng.uniform(-2 if low is None else low, 2 if high is None else high, (2, *shape))
        return np.asarray(parts[0] + 1j * parts[1] if dtype in COMPLEX else parts[0]).astype(numpy_dtype(dtype))

    return Input(make)


def values(literal):
    """These values, in the dtype being tested."""
    return Input(lambda dtype, rng: np.asarray(literal).astype(numpy_dtype(dtype)))


def var(*shape, **bounds):
    """A variable with random values, or given one Input, with those. Its final value counts as a result."""
    return Input((shape[0] if shape and isinstance(shape[0], Input) else rand(*shape, **bounds)).make, variable=True)


def ints(literal, dtype=np.int32):
    return np.asarray(literal, dtype)


def no_ints(*shape):
    return np.zeros(shape, np.int32)


def picks(limit, *shape):
    """Random int32 indices below `limit`."""
    return Input(lambda dtype, rng: np.asarray(rng.integers(limit, size=shape, dtype=np.int32)))


def invalid(text, error="InvalidArgumentError", oracle=True):
    """The call is refused with this text. Without `oracle`, TensorFlow is not asked, since it aborts or accepts."""
    return Refusal(text, error, oracle)


def covers(*ops):
    """Marks a test as the one for ops that a table cannot express."""
    COVERED.update(ops)
    return lambda test: test


@functools.cache
def all_tables():
    """TABLES, once every test file has added its own."""
    for path in sorted(Path(__file__).parent.rglob("test_*.py")):
        spec = importlib.util.spec_from_file_location(f"cases_{path.stem}", path)
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
    return TABLES


def numpy_dtype(dtype):
    return tf.as_dtype(dtype).as_numpy_dtype


class Call:
    """One row, for one dtype."""

    def __init__(self, op, row, dtype):
        rng = np.random.default_rng(zlib.crc32(op.encode()))
        self.op, self.refusal = op, next((item for item in row if isinstance(item, Refusal)), None)
        attrs = next((item for item in row if isinstance(item, dict)), {})
        self.attrs = {name: dtype if value is DTYPE else value for name, value in attrs.items()}
        self._row = [item for item in row if not isinstance(item, dict | Refusal)]
        self._lists = [is_list for _, _, is_list in tf._core.describe_op(op)["inputs"]]
        items = [each for item, is_list in self._pairs() for each in (item if is_list else [item])]
        self.arrays = [
            item.make(dtype, rng) if isinstance(item, Input) else as_array(tf.constant(item)) for item in items
        ]
        self.is_variable = [isinstance(item, Input) and item.variable for item in items]

    def _pairs(self):
        return zip(self._row, self._lists, strict=True)

    def nested(self, flat):
        """Regroups a flat list of inputs into the op's arguments."""
        rest = iter(flat)
        return [[next(rest) for _ in item] if is_list else next(rest) for item, is_list in self._pairs()]

    def operands(self, module, arrays=None):
        tensors = [module.constant(a, module.string if a.dtype == object else None) for a in arrays or self.arrays]
        return [module.Variable(t) if held else t for t, held in zip(tensors, self.is_variable, strict=True)]

    def keywords(self, operands):
        names = inspect.signature(getattr(tf._core.ops, self.op)).parameters
        handles = [getattr(operand, "handle", operand) for operand in operands]
        return dict(zip(names, self.nested(handles), strict=False)) | self.attrs

    def apply(self, module, operands):
        outputs = getattr(module.raw_ops, self.op)(**self.keywords(operands))
        return [t for t in module.nest.flatten(outputs) if hasattr(t, "dtype")]

    def results(self, outputs, operands):
        """The outputs, and then what the variables hold."""
        return [as_array(t) for t in outputs + [o for o, held in zip(operands, self.is_variable, strict=True) if held]]

    def eager(self, module, operands=None):
        operands = operands or self.operands(module)
        return self.results(self.apply(module, operands), operands)

    def traced(self, shape_of, operands, body=None):
        """A concrete function of the tensors among the operands, whose specs have shape `shape_of(array)`."""
        free = [i for i, held in enumerate(self.is_variable) if not held]

        def run(*tensors):
            given = dict(zip(free, tensors, strict=True))
            return (body or (lambda o: self.apply(tf, o)))([given.get(i, o) for i, o in enumerate(operands)])

        function = tf.function(run).get_concrete_function(
            *(tf.TensorSpec(shape_of(self.arrays[i]), operands[i].dtype) for i in free)
        )
        return function, [operands[i] for i in free]


VIEWS = {"known": np.shape, "unknown sizes": lambda array: [None] * array.ndim, "unknown rank": lambda array: None}


def check_refusal(call):
    operands = call.operands(tf)
    with pytest.raises(getattr(tf.errors, call.refusal.error)) as raised:
        call.apply(tf, operands)
    assert call.refusal.text in raised.value.message
    for view in VIEWS.values():
        with pytest.raises((type(raised.value), ValueError, TypeError)):
            function, tensors = call.traced(view, operands)
            function(*tensors)
    for operand, array in zip(operands, call.arrays, strict=True):
        np.testing.assert_array_equal(as_array(operand), array, "a refused call changed its operands")
    if call.refusal.oracle:
        with pytest.raises(getattr(tensorflow().errors, call.refusal.error)):
            call.eager(tensorflow())


def check_traced(call, eager):
    def with_constants(operands):
        fixed = [
            o if held else tf.constant(a, o.dtype)
            for o, a, held in zip(operands, call.arrays, call.is_variable, strict=True)
        ]
        return call.apply(tf, fixed)

    for view, body in [(np.shape, with_constants), *((view, None) for view in VIEWS.values())]:
        operands = call.operands(tf)
        function, tensors = call.traced(view, operands, body)
        outputs = function(*tensors)
        for promised, output in zip(function.structured_outputs, outputs, strict=True):
            assert promised.shape.is_compatible_with(output.shape)
        for got, want in zip(call.results(outputs, operands), eager, strict=True):
            assert_close(got, want, slack=0)


def check_reference(call, reference, eager, slack):
    wide = [a.astype(np.float32) if a.dtype.name in ("float16", "bfloat16") else a.copy() for a in call.arrays]
    with np.errstate(all="ignore"):
        want = reference(*call.nested(wide), **call.attrs)
        want = list(want) if isinstance(want, tuple | list) else [want]
        for got, expected in zip(eager, want, strict=True):
            assert_close(got, as_array(expected).astype(got.dtype), slack)


def check_tensorflow(call, eager, slack, required):
    try:
        want = call.eager(tensorflow())
    except (tensorflow().errors.NotFoundError, tensorflow().errors.InvalidArgumentError) as error:
        lacks_dtype = "not in the list of allowed values" in error.message or "Could not find device" in error.message
        if required or not lacks_dtype:
            raise
        return
    for got, expected in zip(eager, want, strict=True):
        assert_close(got, expected, slack)


def check_gradient(call, fixed, twice):
    """Compares the derivative of a random projection of the outputs, along a random direction in each input.

    It then does the same for a projection of those derivatives.
    """
    rng = np.random.default_rng(0)
    sources = [i for i, array in enumerate(call.arrays) if array.dtype.kind in "fc" and i not in fixed]

    def noise(like):
        return rand(*like.shape).make(tf.as_dtype(like.dtype).name, rng)

    def outputs(operands):
        return [t for t in call.apply(tf, operands) if t.dtype.is_floating or t.dtype.is_complex]

    def projected(function):
        weights = [noise(t) for t in function(call.operands(tf))]
        # The square makes even a linear op's gradient depend on its inputs.
        return lambda operands: tf.add_n(
            [
                tf.reduce_sum(tf.cast(tf.math.real(t * w + t * t / 8), "float64"))
                for t, w in zip(function(operands), weights, strict=True)
            ]
        )

    def gradients_of(function):
        def gradients(operands):
            with tf.GradientTape() as tape:
                tape.watch([operands[i] for i in sources])
                total = function(operands)
            found = tape.gradient(total, [operands[i] for i in sources], unconnected_gradients="zero")
            return [tf.convert_to_tensor(each) for each in found]

        return gradients

    def compare(function):
        for source, gradient in zip(sources, gradients_of(function)(call.operands(tf)), strict=True):
            direction = noise(call.arrays[source])
            single = any(t.dtype.name in ("float32", "complex64") for t in [direction, *results])
            step, tolerance = (1e-3, 2e-2) if single else (1e-6, 1e-4)

            def moved(by, source=source, direction=direction):
                arrays = [
                    np.asarray(a + by * direction, a.dtype) if i == source else a for i, a in enumerate(call.arrays)
                ]
                return float(function(call.operands(tf, arrays)))

            assert gradient.shape == direction.shape
            slope = np.sum(np.conj(gradient.numpy()) * direction).real
            expected = (moved(step) - moved(-step)) / (2 * step)
            assert slope == pytest.approx(expected, rel=tolerance, abs=tolerance * (1 if single else 0.1))

    results = outputs(call.operands(tf))
    if not results or not sources:
        return
    compare(first := projected(outputs))
    gradients = gradients_of(first)
    function, tensors = call.traced(VIEWS["unknown sizes"], call.operands(tf), gradients)
    for got, want in zip(function(*tensors), gradients(call.operands(tf)), strict=True):
        assert_close(got, want, slack=100)
    if twice:
        compare(projected(gradients))


@dataclasses.dataclass
class Table:
    reference: object
    dtypes: list
    cases: dict
    large: tuple
    gradient: object


def op_table(op, reference, *, dtypes, cases, large, gradient=True, twice=True, fixed=(), oracle=True, slack=1.0):
    """Makes the test for an op.

    `reference` takes the inputs as arrays and the attributes as keywords, and returns the outputs followed by the
    variables' final values. It is None if TensorFlow is the only reference. The first case and `large` are what the
    per-op benchmark times, in the first dtype; `large` is checked here once too. `gradient` is False for an op without
    one, or the names of the cases where it is smooth, and `twice` says the same of the gradient's own. `fixed` lists
    the positions of float inputs that get none. `oracle` is False, or the cases to leave out, where TensorFlow is
    wrong. `slack` scales the tolerances.
    """
    TABLES[op] = Table(reference, dtypes, cases, large, gradient)
    COVERED.add(op)
    assert reference or oracle is True
    precise = {"float64", "complex128"} & {*dtypes} or {"float32"}

    @pytest.mark.parametrize("case", [*cases, "large"])
    def test(case):
        for dtype in dtypes[:1] if case == "large" else dtypes:
            call = Call(op, large if case == "large" else cases[case], dtype)
            if call.refusal:
                return check_refusal(call)
            try:
                eager, scaled = call.eager(tf), slack * (50 if case == "large" else 1)
                if reference and not (case == "large" and oracle):
                    check_reference(call, reference, eager, scaled)
                if oracle is True or (oracle and case not in oracle):
                    check_tensorflow(call, eager, scaled, required=dtype == dtypes[0] and not op.startswith("_"))
                if case != "large" and dtype in (dtypes[0], dtypes[-1]):
                    check_traced(call, eager)
                if case != "large" and dtype in precise and (gradient is True or (gradient and case in gradient)):
                    check_gradient(call, fixed, twice is True or (twice and case in twice))
            except Exception as error:
                error.add_note(f"with dtype {dtype}")
                raise

    return test
