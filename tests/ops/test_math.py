"""Functions of one number, complex parts and casts."""

import evenflow as tf
import numpy as np
import pytest
from op_table import COMPLEX, FLOAT, INEXACT, NUMERIC, SIGNED, Input, invalid, op_table, rand, values
from oracle import agree, assert_close

LARGE = (1000, 1000)
# The reference, the dtypes, and the range in which the function is smooth.
FUNCTIONS = {
    "Abs": (np.abs, FLOAT + SIGNED, -2, 2),
    "Neg": (np.negative, INEXACT + SIGNED, -2, 2),
    "Sign": (np.sign, INEXACT + SIGNED, -2, 2),
    "Square": (np.square, NUMERIC, -2, 3),
    "Sqrt": (np.sqrt, INEXACT, 0.1, 4),
    "Rsqrt": (lambda x: 1 / np.sqrt(x), INEXACT, 0.1, 4),
    "Reciprocal": (np.reciprocal, INEXACT, 0.1, 4),
    "Inv": (np.reciprocal, INEXACT, 0.1, 4),
    "Exp": (np.exp, INEXACT, -2, 2),
    "Expm1": (np.expm1, INEXACT, -2, 2),
    "Log": (np.log, INEXACT, 0.1, 4),
    "Log1p": (np.log1p, INEXACT, -0.5, 2),
    "Sin": (np.sin, INEXACT, -2, 2),
    "Cos": (np.cos, INEXACT, -2, 2),
    "Tan": (np.tan, INEXACT, -1.3, 1.3),
    "Asin": (np.arcsin, INEXACT, -0.9, 0.9),
    "Acos": (np.arccos, INEXACT, -0.9, 0.9),
    "Atan": (np.arctan, INEXACT, -2, 2),
    "Sinh": (np.sinh, INEXACT, -2, 2),
    "Cosh": (np.cosh, INEXACT, -2, 2),
    "Asinh": (np.arcsinh, INEXACT, -2, 2),
    "Acosh": (np.arccosh, INEXACT, 1.1, 4),
    "Atanh": (np.arctanh, INEXACT, -0.9, 0.9),
    "Conj": (np.conj, COMPLEX, -2, 2),
    "Floor": (np.floor, FLOAT, -3, 3),
    "Ceil": (np.ceil, FLOAT, -3, 3),
    "Rint": (np.rint, FLOAT, -3, 3),
    "Round": (np.round, FLOAT + SIGNED, -3, 3),
}

for op, (reference, dtypes, low, high) in FUNCTIONS.items():
    globals()[f"test_{op}"] = op_table(
        op,
        reference,
        dtypes=dtypes,
        cases={"matrix": (rand(3, 7, low=low, high=high),), "empty": (rand(0, 3),)},
        large=(rand(*LARGE, low=low, high=high),),
        gradient=op != "Sign" and ["matrix"],
        oracle=op != "Round",  # TensorFlow's kernel turns every integer into zero
    )

for op, reference in {"Real": np.real, "Imag": np.imag, "Angle": np.angle, "ComplexAbs": np.abs}.items():
    globals()[f"test_{op}"] = op_table(
        op,
        reference,
        dtypes=["complex64"],
        cases={"matrix": (rand(3, 7),), "axes": (values([0, 1, -1, 2j, 3e30 + 4e30j]),), "empty": (rand(0, 3),)},
        large=(rand(*LARGE),),
    )

test_complex = op_table(
    "Complex",
    lambda real, imag: real + 1j * imag,
    dtypes=["float32"],
    cases={"broadcast": (rand(3, 1), rand(4)), "mismatch": (rand(3), rand(4), invalid("[3]"))},
    large=(rand(*LARGE), rand(*LARGE)),
)

test_cast = op_table(
    "Cast",
    lambda x, DstT: (x if DstT in ("bool", *COMPLEX) else x.real).astype(tf.as_dtype(DstT).as_numpy_dtype),
    dtypes=[*NUMERIC, "bool"],
    cases={to: (rand(19, low=0, high=9), {"DstT": to}) for to in ["int32", "uint8", "bool", "float64", "complex64"]}
    | {
        "float16": (
            Input(lambda dtype, rng: np.arange(3).astype(tf.as_dtype(dtype).as_numpy_dtype)),
            {"DstT": "float16"},
        )
    },
    large=(rand(*LARGE), {"DstT": "int32"}),
    gradient=["float64"],
)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("part", ["real", "imag", "abs", "angle"])
def test_parts_and_their_gradients(part, dtype):
    def program(tf):
        z = tf.constant([1 + 2j, -3 + 0.5j, 0], dtype)
        with tf.GradientTape() as tape:
            tape.watch(z)
            result = getattr(tf.math, part)(z)
        return result, tape.gradient(result, z)[:2]

    agree(program)


def test_parts_of_real_literals():
    agree(lambda tf: [op(**{key: [1.5, -2]}) for op, key in parts(tf)])


def parts(tf):
    return [
        (tf.raw_ops.Real, "input"),
        (tf.raw_ops.Imag, "input"),
        (tf.raw_ops.ComplexAbs, "x"),
        (tf.raw_ops.Conj, "input"),
    ]


@pytest.mark.parametrize(
    ("source", "target", "step"),
    [
        ("float32", "float16", 2**-10),
        ("float32", "bfloat16", 2**-7),
        ("float64", "float32", 2**-23),
        ("float64", "bfloat16", 2**-7),
        ("complex128", "complex64", 2**-23),
    ],
)
def test_truncating_cast_rounds_towards_zero(source, target, step):
    x = tf.constant([2 - step / 4, step / 4 - 2, np.inf, np.nan], source)
    want = tf.constant([2 - step, step - 2, np.inf, np.nan], target)
    assert_close(tf.raw_ops.Cast(x=x, DstT=target, Truncate=True), want, slack=0)


def test_floats_saturate_as_integers():
    assert tf.cast([np.nan, 3e9, -np.inf], tf.int32).numpy().tolist() == [0, 2**31 - 1, -(2**31)]
