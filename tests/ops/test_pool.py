import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, Input, covers, invalid, numpy_dtype, op_table, rand, values
from oracle import assert_close
from windows import Window, window

ORDERED = [*FLOAT, "int8", "uint8", "int32", "uint64"]


def sliding(shape, ksize, strides, padding, include_batch_in_index=False, Targmax=None, **attrs):
    return Window(shape, list(ksize), list(strides), padding, **attrs)


def first_peaks(patches):
    """[batch, output, tap, channel]: whether the tap is the first maximum."""
    return patches.argmax(2)[:, :, None] == np.arange(patches.shape[2])[:, None]


def max_pool(x, *lists, **attrs):
    w = sliding(x.shape, *lists, **attrs)
    return w.shaped(w.patches(x, -np.inf).max(2))


def max_pool_grad(x, y, dy, *lists, **attrs):
    w = sliding(x.shape, *lists, **attrs)
    return w.summed_back(first_peaks(w.patches(x, -np.inf)) * w.flat(dy)[:, :, None])


def max_pool_grad_grad(x, y, dx, *lists, **attrs):
    w = sliding(x.shape, *lists, **attrs)
    return w.shaped((first_peaks(w.patches(x, -np.inf)) * w.patches(dx)).sum(2))


def avg_pool(x, **attrs):
    w = sliding(x.shape, **attrs)
    return w.shaped(w.patches(x).sum(2) / w.inside.sum(1)[:, None])


def avg_pool_grad(shape, dy, **attrs):
    w = sliding(shape, **attrs)
    return w.summed_back((w.flat(dy) / w.inside.sum(1)[:, None])[:, :, None])


def with_argmax(x, **attrs):
    counted = x.shape if attrs.get("include_batch_in_index") else (1, *x.shape[1:])
    places = np.broadcast_to(np.arange(np.prod(counted)).reshape(counted), x.shape)
    return max_pool(x, **attrs), max_pool_grad_grad(x, None, places, **attrs).astype(attrs.get("Targmax", "int64"))


def fixed(shape):
    """Values that are the same each time they are made, so that other inputs can be derived from them."""
    return Input(lambda dtype, rng: rand(*shape).make(dtype, np.random.default_rng(0)))


def derived(function, x):
    return Input(lambda dtype, rng: function(x.make(dtype, rng), numpy_dtype(dtype)))


def pooled(shape, attrs):
    w = sliding(shape, **attrs)
    return rand(*w.shape_with(w.channels))


def forward_row(shape, attrs):
    return rand(*shape), attrs


def backward_row(shape, attrs, to_peaks=True):
    x = fixed(shape)
    y = derived(lambda array, dtype: max_pool(array, **attrs).astype(dtype), x)
    return x, y, pooled(shape, attrs) if to_peaks else rand(*shape), attrs


def twice_backward_row(shape, attrs):
    return backward_row(shape, attrs, to_peaks=False)


def argmax_row(shape, attrs, to_peaks=True):
    attrs = {name: value for name, value in attrs.items() if name != "Targmax"}
    argmax = derived(lambda array, dtype: with_argmax(array, **attrs)[1], fixed(shape))
    return fixed(shape), pooled(shape, attrs) if to_peaks else rand(*shape), argmax, attrs


def mean_backward_row(shape, attrs):
    return list(shape), pooled(shape, attrs), attrs


def as_inputs(make_row):
    def row(shape, attrs):
        *inputs, attrs = make_row(shape, attrs)
        return *inputs, attrs["ksize"], attrs["strides"], {k: attrs[k] for k in attrs.keys() - {"ksize", "strides"}}

    return row


LAST = {
    "halved": ((2, 4, 6, 3), window(2, ksize=2)),
    "overlapping": ((2, 5, 14, 19), window(1, "SAME", ksize=3)),
    "uneven": ((1, 7, 9, 70), window((2, 3), "SAME", ksize=(3, 4))),
    "narrow": ((1, 3, 75, 3), window(1, "SAME", ksize=3)),
    "narrow and strided": ((1, 4, 81, 1), window(2, "SAME", ksize=2)),
    "gaps": ((1, 7, 8, 1), window(3, ksize=(2, 1))),
    "beyond the image": ((1, 2, 3, 2), window(1, "SAME", ksize=7)),
    "empty batch": ((0, 4, 4, 2), window(2, ksize=2)),
    "large": ((8, 56, 56, 32), window(2, "SAME", ksize=3)),
}
PLANAR = LAST | {"channels first": ((2, 3, 5, 6), window(2, "SAME", ksize=3, data_format="NCHW"))}
PADDED = PLANAR | {"explicit": ((1, 4, 5, 2), window(2, [(2, 0), (1, 2)], ksize=3))}
ARGMAX = LAST | {"with batch": ((3, 4, 4, 2), window(1, ksize=2, include_batch_in_index=True, Targmax="int64"))}
VOLUMETRIC = {
    "halved": ((2, 4, 4, 6, 3), window(2, rank=5, ksize=2)),
    "overlapping": ((1, 4, 5, 6, 18), window((1, 2, 1), "SAME", 5, ksize=(2, 3, 3))),
    "channels first": ((1, 2, 3, 4, 5), window(2, "SAME", 5, ksize=2, data_format="NCDHW")),
    "large": ((2, 16, 24, 24, 16), window(2, "SAME", 5, ksize=2)),
}
IMAGE, HALVED = rand(1, 4, 4, 2), window(2, ksize=2)
OUTSIDE = {
    "outside": (IMAGE, rand(1, 1, 1, 2), np.int64([[[[0, 32]]]]), window(4, ksize=4), invalid("holds 32", oracle=False))
}
REFUSALS = {
    "MaxPool": {
        "no window": (IMAGE, window(ksize=0), invalid("must be 4 positive numbers")),
        "no fit": (IMAGE, window(ksize=6), invalid("Negative dimension size")),
    },
    "MaxPoolV2": {"short": (IMAGE, [2, 2], [1] * 4, {"padding": "SAME"}, invalid("must have shape [4]"))},
    "MaxPoolGrad": {"wrong grad": (IMAGE, rand(1, 2, 2, 2), IMAGE, HALVED, invalid("must have shape [1,2,2,2]"))},
    "AvgPoolGrad": {"wrong grad": ([1, 4, 4, 2], IMAGE, HALVED, invalid("must have shape [1,2,2,2]", oracle=False))},
    "MaxPoolGradWithArgmax": OUTSIDE,
}


def table(op, reference, make_row, geometries, dtypes=ORDERED, oracle=("channels first", "explicit")):
    cases = {name: make_row(*geometry) for name, geometry in geometries.items()}
    large = cases.pop("large")
    return op_table(
        op, reference, dtypes=dtypes, cases=cases | REFUSALS.get(op, {}), large=large, oracle=oracle, slack=3
    )


def by_argmax(reference):
    return lambda x, grad, argmax, **attrs: reference(x, None, grad, **attrs)


test_max_pool = table("MaxPool", max_pool, forward_row, PADDED)
test_max_pool_v2 = table("MaxPoolV2", max_pool, as_inputs(forward_row), PLANAR, FLOAT)
test_max_pool_3d = table("MaxPool3D", max_pool, forward_row, VOLUMETRIC, FLOAT)
test_max_pool_grad = table("MaxPoolGrad", max_pool_grad, backward_row, PADDED, [*FLOAT, "int32"])
test_max_pool_grad_v2 = table("MaxPoolGradV2", max_pool_grad, as_inputs(backward_row), PLANAR, FLOAT[:2])
test_max_pool_3d_grad = table("MaxPool3DGrad", max_pool_grad, backward_row, VOLUMETRIC, FLOAT[:2])
test_max_pool_grad_grad = table("MaxPoolGradGrad", max_pool_grad_grad, twice_backward_row, PLANAR)
test_grad_grad_v2 = table("MaxPoolGradGradV2", max_pool_grad_grad, as_inputs(twice_backward_row), PLANAR, FLOAT[:2])
test_max_pool_3d_grad_grad = table("MaxPool3DGradGrad", max_pool_grad_grad, twice_backward_row, VOLUMETRIC, FLOAT[:2])
test_with_argmax = table("MaxPoolWithArgmax", with_argmax, forward_row, ARGMAX, oracle=["empty batch"])
test_grad_with_argmax = table("MaxPoolGradWithArgmax", by_argmax(max_pool_grad), argmax_row, ARGMAX, FLOAT)
test_grad_grad_with_argmax = table(  # TensorFlow has no CPU kernel
    "MaxPoolGradGradWithArgmax", by_argmax(max_pool_grad_grad), lambda *g: argmax_row(*g, False), ARGMAX, FLOAT, False
)
test_avg_pool = table("AvgPool", avg_pool, forward_row, PLANAR, FLOAT)
test_avg_pool_3d = table("AvgPool3D", avg_pool, forward_row, VOLUMETRIC, FLOAT)
test_avg_pool_grad = table("AvgPoolGrad", avg_pool_grad, mean_backward_row, PLANAR, FLOAT)
test_avg_pool_3d_grad = table("AvgPool3DGrad", avg_pool_grad, mean_backward_row, VOLUMETRIC, FLOAT)


@covers("_PaddedMaxPoolGradGrad")
def test_second_derivative_with_explicit_padding():
    x, y, dx, attrs = twice_backward_row(*PADDED["explicit"])
    arrays = [item.make("float32", np.random.default_rng(1)) for item in (x, y, dx)]
    want = max_pool_grad_grad(*arrays, **attrs).astype(np.float32)
    assert_close(tf._core.ops._PaddedMaxPoolGradGrad(*arrays, **attrs), want)


def test_pooling_over_channels():
    x = np.random.default_rng(0).random((2, 3, 3, 6), np.float32)
    assert_close(tf.nn.max_pool2d(x, [1, 1, 1, 3], [1, 1, 1, 3], "VALID"), x.reshape(2, 3, 3, 2, 3).max(-1))


def test_nan_is_the_maximum_and_infinities_are_kept():
    x = values([1, np.nan, 3, np.nan, -np.inf, -np.inf]).make("float32", None).reshape(1, 1, 6, 1)
    want = np.float32([np.nan, np.nan, -np.inf]).reshape(1, 1, 3, 1)
    peaks, places = tf.nn.max_pool_with_argmax(x, [1, 2], [1, 2], "VALID")
    assert_close(peaks, want)
    assert_close(tf.nn.max_pool2d(x, [1, 2], [1, 2], "VALID"), want)
    assert places.numpy().ravel().tolist() == [1, 3, 4]


@pytest.mark.parametrize("channels", [1, 3, 70])
def test_nan_survives_every_tile(channels):
    rng, attrs = np.random.default_rng(0), window(1, "SAME", ksize=3)
    x = rng.choice(np.float32([np.nan, np.inf, -np.inf, *range(60)]), (1, 3, 79, channels))
    assert_close(tf.raw_ops.MaxPool(input=x, **attrs), max_pool(x, **attrs).astype(np.float32))


def test_huge_windows_and_strides():
    x = np.arange(6, dtype=np.float32).reshape(1, 2, 3, 1)
    assert tf.nn.avg_pool2d(x, 2**31 - 1, 2**31 - 1, "SAME").numpy().tolist() == [[[[2.5]]]]


def dilation(part):
    def reference(x, weights, dy=None, *, rates, **attrs):
        w = Window(x.shape, weights.shape[:2], dilations=rates, **attrs)
        sums = w.patches(x, -np.inf) + weights.reshape(-1, w.channels)
        if dy is None:
            return w.shaped(sums.max(2))
        flows = first_peaks(sums) * w.flat(dy)[:, :, None]
        return w.summed_back(flows) if part == "BackpropInput" else flows.sum((0, 1)).reshape(weights.shape)

    def row(shape, taps, attrs):
        w = Window(shape, taps, attrs["strides"], attrs["padding"], attrs["rates"])
        return rand(*shape), rand(*taps, w.channels), *([rand(*w.shape_with(w.channels))] if part else []), attrs

    cases = {
        "same": row((2, 4, 5, 3), (3, 3), window(1, "SAME", rates=1)),
        "strided and dilated": row((1, 8, 9, 19), (2, 3), window((2, 1), rates=(3, 2))),
        "empty batch": row((0, 3, 3, 2), (2, 2), window(rates=1)),
    }
    cases["wrong depth"] = (rand(2, 4, 5, 2), *cases["same"][1:], invalid("must have shape [?,?,2]"))
    large = row((4, 32, 32, 32), (3, 3), window(1, "SAME", rates=1))
    dtypes = ["float32", "float64", "int32", "int8"]
    return op_table(
        f"Dilation2D{part}", reference, dtypes=dtypes, cases=cases, large=large, gradient=not part, twice=False
    )


test_dilation = dilation("")
test_dilation_to_input = dilation("BackpropInput")
test_dilation_to_filter = dilation("BackpropFilter")
