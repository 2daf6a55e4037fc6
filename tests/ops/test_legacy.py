"""Ops that are others by another name."""

import evenflow as tf
from op_table import covers, invalid, op_table, rand
from oracle import agree

FLOATS = ["float32", "float64"]
PADS, CONV = [[0, 0], [1, 2], [2, 1], [0, 0]], {"mode": "REFLECT", "strides": [1, 2, 1, 1], "padding": "VALID"}
# fmt: off
test_accumulate = op_table("AccumulateNV2", lambda terms, shape: sum(terms), dtypes=FLOATS, oracle=False,
                           large=([rand(300, 300)] * 3, {"shape": None}), cases={
    "three":      ([rand(2, 3)] * 3, {"shape": [2, 3]}),
    "two shapes": ([rand(2), rand(3)], {"shape": None}, invalid("shape", oracle=False)),
})
test_sparse_matmul = op_table("SparseMatMul", None, dtypes=["float32"], large=(rand(200, 200), rand(200, 200)), cases={
    "transposed": (rand(3, 2), rand(3, 4), {"transpose_a": True, "b_is_sparse": True}),
    "mismatch":   (rand(3, 2), rand(3, 4), invalid("shape")),
})
test_suppression = op_table("NonMaxSuppression", None, dtypes=["float32"],
                            large=(rand(2000, 4), rand(2000), 100), cases={
    "some":   (rand(30, 4), rand(30), 9, {"iou_threshold": 0.2}),
    "scores": (rand(3, 4), rand(2), 9, invalid("scores")),
})
# TensorFlow gets all but the first image of a batch wrong.
test_pad_conv = op_table("FusedPadConv2D", None, dtypes=FLOATS,
                         large=(rand(1, 64, 64, 16), PADS, rand(3, 3, 16, 16), CONV), cases={
    "reflect":   (rand(1, 5, 6, 2), PADS, rand(3, 2, 2, 3), CONV),
    "symmetric": (rand(1, 5, 6, 2), PADS, rand(3, 2, 2, 3), CONV | {"mode": "SYMMETRIC", "padding": "SAME"}),
})
test_resize_conv = op_table("FusedResizeAndPadConv2D", None, dtypes=["float32"],
                            large=(rand(1, 32, 32, 16), [64, 64], PADS, rand(3, 3, 16, 16), CONV), cases={
    "larger":  (rand(1, 3, 4, 2), [6, 8], PADS, rand(3, 2, 2, 3), CONV),
    "corners": (rand(1, 3, 4, 2), [5, 7], PADS, rand(3, 2, 2, 3), CONV | {"resize_align_corners": True}),
})
# fmt: on


@covers("StatelessRandomGetKeyCounterAlg")
def test_key_counter_and_algorithm():
    agree(lambda tf: tf.raw_ops.StatelessRandomGetKeyCounterAlg(seed=[3, 4]))


@covers("Print")
def test_print_passes_its_input_on(capfd):
    shown = tf.function(lambda x: tf.raw_ops.Print(x, [x, x + 1], "seen: ", first_n=2))
    assert [shown(tf.constant([n])).numpy().tolist() for n in range(3)] == [[0], [1], [2]]
    assert capfd.readouterr().err == "seen: [0][1]\nseen: [1][2]\n"
