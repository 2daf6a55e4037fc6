"""Ops that are others by another name."""

import evenflow as tf
import numpy as np
import pytest
from op_table import covers, invalid, op_table, rand
from oracle import agree, assert_close, tensorflow
from v1_graphs import ours, session_for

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


for op in ("InplaceUpdate", "InplaceAdd", "InplaceSub"):
    globals()[f"test_{op}"] = op_table(
        op,
        None,
        dtypes=FLOATS,
        large=(rand(2000, 200), list(range(0, 2000, 2)), rand(1000, 200)),
        cases={"rows": (rand(4, 2), [3, -4], rand(2, 2))},
    )


@covers("ParallelConcat", "TensorListScatter", "TensorListConcat", "ToBool", "DeviceIndex", "FakeParam")
def test_ops_that_tensorflow_writes_into_graphs():
    def program(tf):
        ops, x = tf.raw_ops, tf.constant([[1.0, 2.0]])
        items = ops.TensorListScatter(tensor=tf.stack([x, 2 * x]), indices=[1, 0], element_shape=[1, 2])
        return [
            ops.ParallelConcat(values=[x, -x], shape=[2, 2]),
            *ops.TensorListConcat(input_handle=items, element_dtype=tf.float32, element_shape=[1, 2]),
            [ops.ToBool(input=value) for value in (x, "", 3)],
            ops.DeviceIndex(device_names=["GPU", "CPU"]),
            tf.shape(ops.FakeParam(dtype=tf.float32, shape=[2])),
        ]

    agree(lambda tf: tf.function(program, autograph=False)(tf))


@covers("Dequantize")
@pytest.mark.parametrize("dtype", ["quint8", "qint8", "qint16"])
def test_a_graph_with_quantised_weights(dtype):
    real = tensorflow()
    with real.Graph().as_default() as graph:
        levels = np.arange(-6, 6).reshape(3, 4) * 20 + 120 * (dtype == "quint8")
        weights = real.constant(levels.astype(real.as_dtype(dtype).as_numpy_dtype[0]), dtype)
        calls = [(mode, -1.3, 2.0, -1) for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")]
        calls.append(("SCALED", [-1.0, -2.0, -9.0], [1.0, 4.0, 2.0], 0))
        results = [
            real.raw_ops.Dequantize(input=weights, min_range=low, max_range=high, mode=mode, axis=axis).name
            for mode, low, high, axis in calls
        ]
    want = real.compat.v1.Session(graph=graph).run(results)
    for pair in zip(session_for(ours(graph.as_graph_def())).run(results), want, strict=True):
        assert_close(*pair)
