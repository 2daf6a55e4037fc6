"""Isotonic regression."""

from op_table import DTYPE, op_table, rand, values
from oracle import agree

test_isotonic = op_table(
    "IsotonicRegression",
    None,
    dtypes=["float32", "float64"],
    gradient=["rows"],
    large=(rand(300, 300),),
    cases={"rows": (rand(3, 9), {"output_dtype": DTYPE}), "ties": (values([[3, 3, 1, 2, 2, 0]]),)},
)


def test_axes_and_directions():
    rows = [[3, 1, 2], [1, 3, 4], [2, 0, 5]]
    agree(lambda tf: [tf.nn.isotonic_regression(rows), tf.nn.isotonic_regression(rows, decreasing=False, axis=0)])
