"""Fractional pooling."""

import numpy as np
from op_table import invalid, op_table, rand
from oracle import agree
from sparse_cases import longs

FLOATS, IMAGES, LARGE = ["float32", "float64"], rand(2, 11, 8, 3), rand(8, 56, 56, 32)
SEEDED = {"pooling_ratio": [1, 1.5, 2, 1], "deterministic": True, "seed": 5, "seed2": 7}
POOLS = {
    "shuffled": (IMAGES, SEEDED),
    "even": (IMAGES, SEEDED | {"pseudo_random": True, "overlapping": True}),
    "too small": (rand(1, 1, 4, 1), SEEDED, invalid("smaller than the ratio")),
}
test_max, test_average = (
    op_table(f"Fractional{kind}Pool", None, dtypes=FLOATS, twice=False, large=(LARGE, SEEDED), cases=POOLS)
    for kind in ("Max", "Avg")
)


def backward(op, describe):
    def row(images, *cuts):
        cells = rand(images[0], len(cuts[0]) - 1, len(cuts[1]) - 1, images[3])
        return *describe(images, cells), cells, *map(longs, cuts)

    cases = {
        "overlapping": (*row([2, 5, 4, 3], [0, 2, 3, 5], [0, 2, 4]), {"overlapping": True}),
        "falling": (*row([1, 5, 4, 1], [0, 6, 5], [0, 4]), invalid("must rise", oracle=False)),
    }
    large = row([8, 56, 56, 32], range(0, 57, 2), range(0, 57, 2))
    return op_table(
        op,
        reference if "Max" in op else None,
        dtypes=FLOATS,
        gradient=False,
        large=large,
        cases=cases,
        oracle="Max" not in op,
    )


def reference(x, _, dy, rows, columns, overlapping=False):
    dx = np.zeros_like(x)
    for i, j in np.ndindex(dy.shape[1:3]):
        cell = np.s_[:, rows[i] : rows[i + 1] + overlapping, columns[j] : columns[j + 1] + overlapping]
        dx[cell] += (x[cell] == x[cell].max((1, 2), keepdims=True)) * dy[:, i : i + 1, j : j + 1]
    return dx


test_max_grad = backward("FractionalMaxPoolGrad", lambda images, cells: (rand(*images), cells))
test_average_grad = backward("FractionalAvgPoolGrad", lambda images, cells: (longs(images),))


def test_python_functions():
    x = IMAGES.make("float32", np.random.default_rng(0))

    def program(tf):
        tf.random.set_seed(3)
        return tf.nn.fractional_max_pool(x, 1.4, seed=2), tf.nn.fractional_avg_pool(x, [1, 2, 1.5, 1], True, seed=1)

    agree(program, traced=False)
