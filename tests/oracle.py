"""Comparing evenflow with the real TensorFlow, which lives beside it in the test process."""

import contextlib
import functools
import os
import resource
import signal
import subprocess
import sys
import time

import evenflow
import numpy as np

TOLERANCES = {"bfloat16": 3e-2, "float16": 4e-3, "float32": 2e-5, "complex64": 2e-5}


@functools.cache
def tensorflow():
    import tensorflow

    assert tensorflow is not evenflow
    return tensorflow


def assert_close(got, want, slack=1.0):
    """The same dtype and shape, and for floats, the same values up to rounding."""
    got, want = as_array(got), as_array(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind not in "fcV":
        return np.testing.assert_array_equal(got, want)
    tolerance = slack * TOLERANCES.get(want.dtype.name, 1e-11)
    wide = np.complex128 if want.dtype.kind == "c" else np.float64
    np.testing.assert_allclose(got.astype(wide), want.astype(wide), rtol=tolerance, atol=tolerance)


def as_array(value):
    if hasattr(value, "numpy"):
        value = value.numpy()
    return np.array(value, object) if isinstance(value, bytes) else np.asarray(value)


def agree(program, slack=1.0, traced=True):
    """Checks that `program(tf)` gives the same nest of tensors on evenflow, eager and traced, as on TensorFlow."""
    want = tensorflow().nest.flatten(program(tensorflow()), expand_composites=True)
    runs = [lambda: program(evenflow)] + traced * [evenflow.function(lambda: program(evenflow))]
    for run in runs:
        got = evenflow.nest.flatten(run(), expand_composites=True)
        assert len(got) == len(want)
        for ours, theirs in zip(got, want, strict=True):
            assert ours is None if theirs is None else assert_close(ours, theirs, slack) is None


def run_python(*arguments, **options):
    """Runs a new interpreter, and gives the finished process."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )


def killed_after(seconds, work):
    """Runs `work`, which never ends, in a forked child, and kills that."""
    child = os.fork()
    if child == 0:
        try:
            work()
        finally:
            os._exit(1)
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL


@contextlib.contextmanager
def files_limited_to(size):
    """Inside the block, writing past `size` bytes fails as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
