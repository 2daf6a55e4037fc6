"""The vector maths against libm, over the whole range of floats, on every SIMD target.

Run as a script, this prints the worst error of each function, in ulp, on the target that EVENFLOW_SIMD names.
"""

import ctypes
import functools
import json
import math
import os
import statistics

import evenflow as tf
import numpy as np
import pytest

ALLOWED_ULP = 5
COUNT = 3000


def lanewise(function):
    """Extends a function of Python floats to arrays, with NaN where it raises."""

    def one(x):
        try:
            return function(float(x))
        except (ValueError, OverflowError):
            return math.nan

    return lambda xs: np.array([one(x) for x in xs])


def lgamma(x):
    """libm's own. Python's is less accurate near the roots."""
    function = ctypes.CDLL(None).lgamma
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double]
    return lanewise(function)(x)


def erfinv(x):
    """Newton's method on libm's erf and erfc."""
    if abs(x) >= 1:
        return math.copysign(math.inf, x) if abs(x) == 1 else math.nan
    y = abs(x) if abs(x) < 0.5 else -statistics.NormalDist().inv_cdf((1 - abs(x)) / 2) / math.sqrt(2)
    for _ in range(6):
        excess = math.erf(y) - abs(x) if abs(x) < 0.5 else 1 - abs(x) - math.erfc(y)
        y -= excess * math.exp(y * y) * math.sqrt(math.pi) / 2
    return math.copysign(y, x)


def ndtri(p):
    if p >= 0.25:
        return math.sqrt(2) * erfinv(2 * p - 1)
    if p == 0:
        return -math.inf
    x = statistics.NormalDist().inv_cdf(p)
    if p < 1e-300:  # where erfc loses digits
        return x
    return x - (math.erfc(-x / math.sqrt(2)) / 2 - p) / statistics.NormalDist().pdf(x)


UNARY = {
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": np.log1p,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Sigmoid": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))),
    "Softplus": lambda x: np.logaddexp(0, x),
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Erf": lanewise(math.erf),
    "Erfc": lanewise(math.erfc),
    "Erfinv": lanewise(erfinv),
    "Ndtri": lanewise(ndtri),
    "Lgamma": lgamma,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Rint": np.rint,
}
BINARY = {"Pow": np.power, "Atan2": np.arctan2, "TruncateMod": np.fmod}
EXACT = {"Floor", "Ceil", "Rint", "TruncateMod"}


def edges(dtype):
    limits = np.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 3, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal, 1 / limits.eps + 1]
    return np.array([*sizes, *(-size for size in sizes)], dtype)


def samples(dtype, rng):
    """Any bits at all, every moderate scale, and the places where functions have roots, poles and overflows."""
    bits = np.frombuffer(rng.bytes(COUNT * np.dtype(dtype).itemsize), dtype)
    spread = [rng.uniform(-scale, scale, COUNT) for scale in (1, 3, 8, 30, 110, 760, 9000)]
    small = rng.choice([-1, 1], COUNT) * 2 ** rng.uniform(-54, 0, COUNT)
    near = [small, 1 + small, small - 1, 2 + small, np.arange(COUNT) * (np.pi / 2), np.log(np.finfo(dtype).max) + small]
    return np.concatenate([edges(dtype), np.where(np.isnan(bits), np.nan, bits), *spread, *near]).astype(dtype)


def pairs(dtype, rng):
    """Random pairs, all pairs of edges, and pairs whose powers cover the whole range."""
    x, y = samples(dtype, rng), samples(dtype, rng)
    reaching = rng.uniform(-1.1, 1.1, x.size) * np.log(np.finfo(dtype).max) / np.log(abs(x))
    grid = np.meshgrid(edges(dtype), edges(dtype))
    firsts, seconds = (
        [x, x, abs(x), x, grid[0].ravel()],
        [y, rng.permutation(y), reaching, reaching.round(), grid[1].ravel()],
    )
    return np.concatenate(firsts).astype(dtype), np.concatenate(seconds).astype(dtype)


def worst_error(op, operands):
    """The largest error in ulp, and where it is. A wrong NaN, infinity or sign of zero is infinitely wrong."""
    got = getattr(tf.raw_ops, op)(*operands).numpy()
    exact = (UNARY | BINARY)[op](*(operand.astype(np.longdouble) for operand in operands))
    want = exact.astype(got.dtype)
    errors = abs(got - exact) / np.spacing(np.minimum(abs(want), np.finfo(got.dtype).max / 2))
    errors[(got == want) | (np.isnan(got) & np.isnan(want))] = 0
    errors[np.isnan(errors) | ((got == 0) & (want == 0) & (np.signbit(got) != np.signbit(want)))] = np.inf
    at = np.argmax(errors)
    return float(errors[at]), [repr(array[at]) for array in (*operands, got, want)]


def measure():
    found = {}
    for dtype in (np.float32, np.float64):
        rng = np.random.default_rng(0)
        found |= {f"{op} {dtype.__name__}": worst_error(op, [samples(dtype, rng)]) for op in UNARY}
        found |= {f"{op} {dtype.__name__}": worst_error(op, pairs(dtype, rng)) for op in BINARY}
        bases, exponents = (grid.ravel() for grid in np.meshgrid(np.arange(-40, 41), np.arange(10)))
        held = abs(bases**exponents) < 1 / np.finfo(dtype).eps
        powers = tf.pow(bases.astype(dtype), exponents.astype(dtype)).numpy()
        found[f"whole powers {dtype.__name__}"] = float(abs(powers - bases**exponents)[held].max()), []
    return found


@functools.cache
def measured(target):
    from oracle import run_python

    process = run_python(__file__, env=os.environ | {"EVENFLOW_SIMD": target})
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("op", [*UNARY, *BINARY, "whole powers"])
@pytest.mark.parametrize("target", ["", "avx2", "baseline"], ids=lambda target: target or "best")
def test_close_to_libm(target, op):
    for dtype in ("float32", "float64"):
        error, where = measured(target)[f"{op} {dtype}"]
        assert error <= (0 if op in EXACT or op == "whole powers" else ALLOWED_ULP), where


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        print(json.dumps(measure(), indent=1))
