"""Fake quantisation. Its gradients are not derivatives, so TensorFlow's are their reference."""

import numpy as np
from op_table import invalid, op_table, rand, values
from oracle import agree

X, BIG = rand(5, 7, 3), rand(500, 30, 16)
ARGS = {
    "default": ({},),
    "nudged": ({"min": -0.3, "max": 1.1, "num_bits": 4},),
    "positive": ({"min": 0.5, "max": 1.5, "narrow_range": True},),
    "backwards": ({"min": 1, "max": 1}, invalid("smaller than max")),
    "bits": ({"num_bits": 17}, invalid("between 2 and 16")),
}
VARS = {
    "nudged": (-0.3, 1.1),
    "negative": (-1.5, -0.5, {"num_bits": 3, "narrow_range": True}),
    "unset": (0.0, 0.0),
    "vector": ([0.0, 0.0], 1.0, invalid("rank 0")),
}
CHANNELS = {
    "three": ([-0.3, 0.0, -2.0], [1.1, 0.0, -0.5], {"num_bits": 5}),
    "too few": ([0.0], [1.0], invalid("must have shape [3]")),
}


def fake_quant(kind, ranges, large):
    for suffix, count in (("", 1), ("Gradient", 2)):
        cases = {name: (*[X] * count, *row) for name, row in ranges.items()}
        op = f"FakeQuantWithMinMax{kind}{suffix}"
        yield op_table(op, None, dtypes=["float32"], gradient=False, large=(*[BIG] * count, *large), cases=cases)


test_args, test_args_gradient = fake_quant("Args", ARGS, ())
test_vars, test_vars_gradient = fake_quant("Vars", VARS, (-1.0, 1.0))
test_channels, test_channels_gradient = fake_quant("VarsPerChannel", CHANNELS, ([-1.0] * 16, [1.0] * 16))

FLOATS, RANGE, RANGES = ["float32", "float64"], (values(-0.5), values(1.25)), (rand(7, high=0), rand(7, low=0))
# fmt: off
ROUND_TRIPS = {
    "own range": (X, *RANGE),
    "given":     (X, *RANGE, {"range_given": True, "num_bits": 4, "narrow_range": True}),
    "unsigned":  (X, values(0), values(1), {"range_given": True, "signed_input": False, "round_mode": "HALF_UP"}),
    "ties":      (values([-2.5, 0.5, 1.5]), values(-128), values(127), {"range_given": True}),
    "own axis":  (X, rand(3), rand(3), {"axis": 2}),
    "zeros":     (values([0, 0]), *RANGE),
    "backwards": (X, *RANGE[::-1], {"range_given": True}, invalid("more than input_max")),
    "no axis":   (X, *RANGE, {"axis": 3}, invalid("axis")),
}
test_v2, test_v4 = (
    op_table(f"QuantizeAndDequantizeV{n}", None, dtypes=FLOATS, gradient=False, large=(BIG, *RANGE), cases=ROUND_TRIPS)
    for n in (2, 4))
test_v3 = op_table("QuantizeAndDequantizeV3", None, dtypes=FLOATS, gradient=False, large=(BIG, *RANGE, 8), cases={
    "given": (X, *RANGE, 3),
    "axes":  (X, *RANGES, 8, {"axis": 1}),
    "own":   (X, *RANGES, 6, {"axis": 1, "range_given": False}),
    "bits":  (X, *RANGE, 0, invalid("num_bits")),
})
test_v4_grad = op_table("QuantizeAndDequantizeV4Grad", None, dtypes=FLOATS, large=(BIG, BIG, *RANGE), cases={
    "whole": (X, X, *RANGE),
    "axis":  (X, X, *RANGES, {"axis": 1}),
})
# fmt: on


def test_python_functions_and_their_gradients():
    def program(tf):
        x = tf.constant(np.linspace(-3, 3, 12, dtype="float32").reshape(4, 3))
        low, high, q = tf.constant([-1.0, -2, 0]), tf.constant([1.0, 0.5, 2]), tf.quantization
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([x, low, high])
            results = [
                q.fake_quant_with_min_max_args(x, -1, 2, 4),
                q.fake_quant_with_min_max_vars(x, low[0], high[0], narrow_range=True),
                q.fake_quant_with_min_max_vars_per_channel(x, low, high, 3),
                q.quantize_and_dequantize(x, -1, 1, range_given=True),
                q.quantize_and_dequantize_v2(x, low[1], high[1], range_given=True),
                q.quantize_and_dequantize(x, low, high, axis=-1),
            ]
        return results, [tape.gradient(y, [x, low, high], x, "zero") for y in results]

    agree(program)
