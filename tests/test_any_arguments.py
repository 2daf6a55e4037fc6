"""No argument aborts, hangs or half writes: every op is called with mistakes of every kind.

Calls start from an op's own test cases, so that they get past its first checks, or from nothing but its signature. They
are made in a child process, where a crash can be reported. FUZZ_SEED and FUZZ_CALLS vary and lengthen the run.
"""

import faulthandler
import inspect
import multiprocessing
import os
import resource
import zlib
from pathlib import Path

import evenflow as tf
import numpy as np
import op_table
import pytest
from oracle import as_array

SEED, CALLS = int(os.environ.get("FUZZ_SEED", "0")), int(os.environ.get("FUZZ_CALLS", "150"))
DTYPES = [*op_table.NUMERIC, "bool", "string"]
SIZES = [0, 1, 1, 2, 2, 3, 4, 17]
INTEGERS = [-(2**63), -(2**31), -3, -2, -1, -1, 0, 0, 1, 1, 2, 2, 3, 4, 64, 255, 2**31 - 1, 2**32, 2**62, 2**63 - 1]
FLOATS = [0.0, -0.0, 0.5, -1.0, 1.0, 3.0, 1e-40, 1e10, 1e38, -1e38, np.inf, -np.inf, np.nan]
WORDS = [b"", b" ", b"a", b"1", b"-", b"\xff\xfe", b"(", b"%s{}", b"\0", "é".encode(), b"x" * 300]
# These wait for as long as they are told to.
LONGEST_WAITS = {"timeout_micros": 100, "batch_timeout_micros": 100}
SANITIZED = "LD_PRELOAD" in os.environ
REFUSALS = (tf.errors.OpError, ValueError, TypeError)


class Mistakes:
    """Draws the arguments of calls to one op, as arrays and attribute values."""

    def __init__(self, op):
        self.op, self.signature = op, tf._core.describe_op(op)
        self.rng = np.random.default_rng([SEED, zlib.crc32(op.encode())])
        self.parameters = inspect.signature(getattr(tf._core.ops, op)).parameters
        self.inputs = dict(zip(self.parameters, self.signature["inputs"], strict=False))
        renamed = {"axis": "squeeze_dims"} if op == "Squeeze" else {}
        names = [name for name in self.parameters if name not in self.inputs and name != "name"]
        self.attrs = {name: self.signature["attrs"][renamed.get(name, name)] for name in names}

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def extreme(self, dtype):
        if dtype == np.dtype(object):
            return self.pick(WORDS)
        return np.array(self.pick(INTEGERS if dtype.kind in "iub" else FLOATS)).astype(dtype)

    def array(self, dtype, shape=None):
        if shape is None:
            shape = [self.pick(SIZES[: -1 if i else None]) for i in range(self.pick([0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 7]))]
        return op_table.rand(*shape, low=self.pick([None, 0])).make(dtype, self.rng)

    def changed(self, array):
        dtype, shape = tf.as_dtype(array.dtype).name, list(array.shape)
        kind = self.pick(["value"] * 5 + ["size"] * 3 + ["rank", "shape", "dtype", "hollow"])
        if max(shape, default=0) > 10**6:
            return array
        if kind == "value" and array.size:
            array = array.copy()
            array.flat[self.pick([self.rng.integers(array.size)] * 3 + [slice(None)])] = self.extreme(array.dtype)
            return array
        if kind == "size" and shape:
            shape[self.rng.integers(len(shape))] = self.pick(SIZES)
            return np.resize(array, shape) if array.size else self.array(dtype, shape)
        if kind == "rank":
            return self.pick([array[None], array[..., None], array.reshape(-1)])
        if kind == "hollow" and len(shape) > 1:  # no elements, but sizes that no loop could get through
            empty, huge = self.rng.permutation(len(shape))[:2]
            shape[empty], shape[huge] = 0, 2**40
            return np.empty(shape, array.dtype)
        return self.array(self.pick(DTYPES), shape) if kind == "dtype" else self.array(dtype)

    def attr(self, name, old=None):
        kind, allowed = self.attrs[name]
        if kind == "list(int)" and old:
            return [self.pick(INTEGERS) if self.rng.random() < 0.4 else each for each in old]
        draw = {
            "int": lambda: self.pick(INTEGERS),
            "float": lambda: self.pick(FLOATS),
            "bool": lambda: self.pick([False, True]),
            "type": lambda: self.pick(allowed or DTYPES),
            "string": lambda: self.pick(allowed or WORDS),
            "shape": lambda: self.pick([None, [], [None], [2, 3], [2**62, 4]]),
            "tensor": lambda: self.array(self.pick(DTYPES)),
            "func": lambda: tf.function(
                self.pick([lambda x: False, lambda x: 0.0]), [tf.TensorSpec(None)]
            ).get_concrete_function(),
        }
        if kind.startswith("list"):
            return [draw[kind[5:-1]]() for _ in range(self.pick([0, 1, 2, 4, 5]))]
        return draw[kind]()

    def from_signature(self):
        types = {n: self.pick(allowed).name for n, (kind, allowed) in self.signature["attrs"].items() if kind == "type"}
        call = {
            name: self.attr(name) for name in self.attrs if self.parameters[name].default is inspect.Parameter.empty
        }
        for name, (_, dtype, is_list) in self.inputs.items():
            dtype = types.get(dtype, "float32") if isinstance(dtype, str) else dtype.name
            dtype = self.pick(["float32", "int32"]) if dtype in ("resource", "variant") else dtype
            call[name] = [self.array(dtype) for _ in range(self.pick([0, 1, 2, 3]))] if is_list else self.array(dtype)
        return call

    def draw(self):
        table = op_table.all_tables().get(self.op)
        if not table or self.rng.random() < 0.1:
            return self.from_signature()
        case = op_table.Call(self.op, self.pick(list(table.cases.values())), self.pick(table.dtypes))
        call = dict(zip(self.inputs, case.nested(case.arrays), strict=True)) | case.attrs
        for _ in range(self.pick([1, 1, 2, 3])):
            name = self.pick([*self.inputs, *self.inputs, *self.attrs])
            if name in self.attrs:
                call[name] = self.attr(name, call.get(name))
            elif isinstance(call[name], list):
                call[name] = [self.changed(each) if self.rng.random() < 0.5 else each for each in call[name]]
            else:
                call[name] = self.changed(call[name])
        return call

    def operand(self, name, array):
        tensor = tf.constant(array, tf.string if array.dtype == object else None)
        wanted = self.inputs[name][1]
        if wanted is tf.variant and tensor.ndim and tensor.shape[0] < 99:
            return tf.raw_ops.TensorListFromTensor(tensor, -1)
        return tf.Variable(tensor) if wanted is tf.resource else tensor

    def check(self, call):
        if self.op == "UnbatchGrad" and call["batch_index"].shape[1:] == (3,) and call["id"].size == 1:
            call["batch_index"] = call["batch_index"][:1].copy()
            call["batch_index"][:, 0] = call["id"].flat[0]  # it would rightly wait for any other caller
        attrs = {
            name: min(value, LONGEST_WAITS[name]) if name in LONGEST_WAITS else value
            for name, value in call.items()
            if name in self.attrs
        }
        operands = {
            name: tf.nest.map_structure(lambda a, name=name: self.operand(name, a), call[name]) for name in self.inputs
        }

        def run():
            outputs = getattr(tf._core.ops, self.op)(**operands, **attrs)
            return [each for each in tf.nest.flatten(outputs) if tf.is_tensor(each)]

        try:
            with tf.Graph().as_default():
                promised = [(each.dtype, each.shape) for each in run()]
        except REFUSALS:
            promised = None
        if promised and any((shape.num_elements() or 0) > 10**6 for _, shape in promised):
            return  # a right call, but one for a benchmark
        try:
            outputs = run()
        except REFUSALS as error:
            assert not isinstance(error, tf.errors.InternalError), error
            for name, operand in operands.items():
                if isinstance(operand, tf.Variable):
                    assert (
                        as_array(operand).tobytes() == call[name].tobytes()
                        or as_array(operand).tolist() == call[name].tolist()
                    )
            return
        for output, (dtype, shape) in zip(outputs, promised or (), strict=promised is not None):
            assert output.dtype is dtype
            assert shape.is_compatible_with(output.shape)


def call_many_times(op, progress):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()
    if not SANITIZED:  # the sanitizers need address space, and have a limit of their own
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, used + 2**29))
    mistakes = Mistakes(op)
    with np.errstate(all="ignore"):
        for _ in range(CALLS):
            call = mistakes.draw()
            progress.value = str(
                {
                    k: (v.dtype.name, v.shape, v.flat[:9].tolist()) if isinstance(v, np.ndarray) else v
                    for k, v in call.items()
                }
            ).encode()[:1999]
            mistakes.check(call)


@pytest.mark.parametrize("op", op_table.OPS)
def test_any_arguments(op, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # an op may write to a file that its arguments name
    op_table.all_tables()
    context = multiprocessing.get_context("fork")
    progress = context.RawArray("c", 2000)
    child = context.Process(target=call_many_times, args=(op, progress))
    child.start()
    child.join((20 + CALLS / 10) * (10 if SANITIZED else 1))  # with no address limit, a call may fill gigabytes
    status = child.exitcode
    child.kill()
    child.join()
    assert status == 0, f"{'hung' if status is None else 'failed'} on {op}({progress.value.decode(errors='replace')})"
