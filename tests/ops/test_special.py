"""Special functions. NumPy has few of them, so the references are TensorFlow and their identities."""

import math

import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, invalid, op_table, rand, values
from oracle import agree, assert_close

FULL = ["float32", "float64"]
LARGE = (300, 1000)
RANGES = {
    "Erf": (-3, 3),
    "Erfc": (-3, 3),
    "Erfinv": (-0.99, 0.99),
    "Ndtri": (0.01, 0.99),
    "Lgamma": (0.1, 9),
    "Digamma": (0.1, 9),
    "Dawsn": (-12, 12),
    "Expint": (0.1, 9),
    "FresnelCos": (-5, 5),
    "FresnelSin": (-5, 5),
    "Spence": (0.01, 4),
    **{f"Bessel{kind}": (-10, 10) for kind in ("I0", "I1", "I0e", "I1e", "J0", "J1")},
    **{f"Bessel{kind}": (0.1, 10) for kind in ("K0", "K1", "K0e", "K1e", "Y0", "Y1")},
}

for op, (low, high) in RANGES.items():
    globals()[f"test_{op}"] = op_table(
        op,
        None,
        dtypes=FULL,
        cases={"matrix": (rand(5, 9, low=low, high=high),)},
        large=(rand(*LARGE, low=low, high=high),),
    )


def positive(*shape):
    return rand(*shape, low=0.1, high=9)


def fraction(*shape):
    return rand(*shape, low=0, high=1)


for op in ("Igamma", "Igammac", "IgammaGradA"):
    globals()[f"test_{op}"] = op_table(
        op,
        None,
        dtypes=FULL,
        cases={
            "broadcast": (positive(5, 1), positive(9)),
            "edges": (values([1, -1, 1, np.nan, 1]), values([0, 1, -1, 1, np.inf])),
        },
        large=(positive(50_000), positive(50_000)),
        gradient=op != "IgammaGradA" and ["broadcast"],
        twice=False,
    )

test_betainc = op_table(
    "Betainc",
    None,
    dtypes=FULL,
    cases={
        "matrices": (positive(5, 9), positive(5, 9), fraction(5, 9)),
        "scalars": (positive(), positive(4), fraction()),
        "edges": (values([0, 1, 1, 1, 1, np.inf]), values([1, 0, 1, 1, 1, 1]), values([0.5, 0.5, 0, 1, 2, 0.5])),
        "broadcast": (positive(2), positive(1), fraction(), invalid("[1]")),
    },
    large=(positive(30_000), positive(30_000), fraction(30_000)),
    gradient=["matrices", "scalars"],
    fixed=(0, 1),
)
test_zeta = op_table(
    "Zeta",
    None,
    dtypes=FULL,
    cases={
        "broadcast": (rand(5, 1, low=1.1, high=30), positive(9)),
        "edges": (values([1, 0.5, 2, 2, 3, 2.5, 2, 3]), values([1, 1, 0, -1, -1, -1.5, -1.5, -4.25])),
    },
    large=(rand(30_000, low=1.1, high=5), positive(30_000)),
    gradient=["broadcast"],
    fixed=(0,),
)
test_polygamma = op_table(
    "Polygamma",
    None,
    dtypes=FULL,
    cases={
        "orders": (values([[0], [1], [2], [5]]), positive(9)),
        "edges": (values([0.5, -1, 1, 1]), values([1, 1, 0, -0.5])),
    },
    large=(values(1), positive(30_000)),
    gradient=["orders"],
    fixed=(0,),
)


@pytest.mark.parametrize(("op", "orders"), [("betainc", [2.5, 0.5]), ("zeta", [2.5]), ("polygamma", [2.0])])
def test_only_the_last_operand_has_a_gradient(op, orders):
    def program(tf):
        operands = [tf.constant(value) for value in (*orders, [0.2, 0.7])]
        with tf.GradientTape() as tape:
            tape.watch(operands)
            result = getattr(tf.math, op)(*operands)
        return tape.gradient(result, operands)

    agree(program)


@pytest.mark.parametrize("op", RANGES)
def test_any_value_in_any_dtype(op):
    edges = np.array([0, 0.25, 1, -1, 3e4, -3e4, np.inf, -np.inf, np.nan])
    for dtype in FLOAT[2:]:
        narrow = tf.cast(edges, dtype)
        got = getattr(tf.raw_ops, op)(narrow)
        assert_close(got, tf.cast(getattr(tf.raw_ops, op)(tf.cast(narrow, tf.float32)), dtype), slack=0)
        assert np.isnan(float(got[-1]))


@pytest.mark.parametrize("op", [op for op in RANGES if op not in ("Erfinv", "Ndtri")])
def test_over_many_scales(op):
    x = np.geomspace(1e-9, 600, 2000)
    x = np.concatenate([x] if op[-2:] in ("Y0", "Y1") or "BesselK" in op else [x, -x])
    agree(lambda tf: getattr(tf.raw_ops, op)(x=x), traced=False, slack=0.1)
    single = x.astype(np.float32)
    wide = getattr(tf.raw_ops, op)(single.astype(np.float64))
    assert_close(getattr(tf.raw_ops, op)(single), tf.cast(wide, tf.float32), slack=0.2)


def test_bessel_functions_at_the_ends_of_their_domains():
    x, special = np.array([0, np.inf, -1]), tf.math.special
    for function, want in {
        special.bessel_i0: [1, np.inf],
        special.bessel_i1e: [0, 0],
        special.bessel_j0: [1, 0],
        special.bessel_j1: [0, 0],
        special.bessel_k0: [np.inf, 0, np.nan],
        special.bessel_k1e: [np.inf, 0, np.nan],
        special.bessel_y1: [-np.inf, 0, np.nan],
    }.items():
        assert_close(function(x[: len(want)]), np.array(want, float), slack=1e-4)


def test_digamma_at_its_root_and_at_one():
    assert abs(tf.math.digamma(np.float64(1.4616321449683622))) < 2e-16
    assert float(tf.math.digamma(np.float64(1))) == pytest.approx(-np.euler_gamma, rel=1e-15)


def test_zeta_far_below_zero_takes_no_longer():
    assert float(tf.math.zeta(np.float64(2), -1e15 + 0.5)) == pytest.approx(math.pi**2, rel=1e-14)
