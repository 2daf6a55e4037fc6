import os
from pathlib import Path

import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, invalid, op_table, rand
from oracle import assert_close, run_python
from windows import Window, window


class Convolution(Window):
    def __init__(self, shape, filter_shape, depthwise, **attrs):
        super().__init__(shape, filter_shape[:-2], **attrs)
        self.depth, self.taps = 1 if depthwise else filter_shape[-2], int(np.prod(filter_shape[:-2]))
        self.filters = filter_shape[-1] * (filter_shape[-2] if depthwise else 1)
        self.groups = self.channels // self.depth

    def x(self, image):
        return self.patches(image).reshape(self.batch, *self.pixels.shape, self.groups, self.depth)

    def w(self, weights):
        return weights.reshape(self.taps, self.depth, self.groups, -1).astype(float)

    def y(self, image):
        return self.flat(image).reshape(self.batch, len(self.pixels), self.groups, self.filters // self.groups)


def references(depthwise):
    def forward(x, w, **attrs):
        c = Convolution(x.shape, w.shape, depthwise, **attrs)
        y = np.einsum("nptgd,tdgf->npgf", c.x(x), c.w(w))
        return c.shaped(y.reshape(c.batch, len(c.pixels), c.filters))

    def to_input(shape, w, dy, **attrs):
        c = Convolution(shape, w.shape, depthwise, **attrs)
        patches = np.einsum("npgf,tdgf->nptgd", c.y(dy), c.w(w))
        return c.summed_back(patches.reshape(c.batch, *c.pixels.shape, c.channels))

    def to_filter(x, shape, dy, **attrs):
        c = Convolution(x.shape, shape, depthwise, **attrs)
        return np.einsum("nptgd,npgf->tdgf", c.x(x), c.y(dy)).reshape(shape)

    return forward, to_input, to_filter


def rows(image, weights, attrs, depthwise):
    """One geometry as a row for the forward op, and for each of its gradients."""
    c = Convolution(image, weights, depthwise, **attrs)
    x, w, dy = (rand(*shape, low=-1, high=1) for shape in (image, weights, c.shape_with(c.filters)))
    return (x, w, attrs), (list(image), w, dy, attrs), (x, list(weights), dy, attrs)


def tables(ops, geometries, large, unlike_tensorflow, refusals, dtypes):
    depthwise = "Depthwise" in ops[0]
    for i, (op, reference) in enumerate(zip(ops, references(depthwise), strict=True)):
        cases = {name: rows(*geometry, depthwise)[i] for name, geometry in geometries.items()} | refusals[i]
        globals()[f"test_{op}"] = op_table(
            op,
            reference,
            dtypes=dtypes,
            cases=cases,
            large=rows(*large, depthwise)[i],
            oracle=unlike_tensorflow[i],
            slack=4,
        )


IMAGE, FILTER, SAME = rand(1, 4, 4, 2), rand(3, 3, 2, 2), window(1, "SAME")
PLANAR = {
    "same": ((2, 5, 6, 3), (3, 3, 3, 4), SAME),
    "valid": ((2, 5, 6, 2), (2, 3, 2, 3), window()),
    "strided": ((2, 7, 8, 3), (3, 4, 3, 2), window(2, "SAME")),
    "strides beyond the filter": ((1, 9, 8, 2), (2, 1, 2, 3), window(3)),
    "pointwise": ((2, 3, 4, 19), (1, 1, 19, 5), window()),
    "filter beyond the image": ((1, 2, 1, 2), (5, 4, 2, 2), SAME),
    "narrow": ((1, 3, 75, 3), (2, 3, 3, 1), window(1, "SAME")),
    "narrow and strided": ((1, 3, 81, 2), (2, 3, 2, 1), window(2, "SAME")),
    "few filters": ((2, 4, 5, 6), (2, 3, 6, 2), window(1, [(1, 3), (0, 1)])),
    "explicit": ((1, 4, 5, 2), (2, 3, 2, 2), window(2, [(3, 0), (1, 4)])),
    "dilated": ((1, 8, 9, 2), (3, 2, 2, 2), window(1, "SAME", dilations=(2, 3))),
    "channels first": ((2, 3, 5, 6), (3, 2, 3, 2), window(2, [(1, 0), (0, 2)], data_format="NCHW")),
    "empty batch": ((0, 4, 4, 2), (3, 3, 2, 2), SAME),
}
GROUPED = {
    "uneven strides": ((1, 7, 9, 2), (3, 3, 2, 2), window((2, 3), "SAME")),
    "groups": ((2, 4, 5, 6), (2, 2, 2, 9), SAME),
    "a group for each channel": ((2, 4, 5, 3), (2, 2, 1, 6), SAME),
    "deep": ((1, 4, 4, 130), (3, 3, 130, 3), SAME),
}
tables(
    ["Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"],
    PLANAR | GROUPED,
    ((8, 28, 28, 32), (3, 3, 32, 64), SAME),
    [["channels first"], *[["channels first", "dilated", "groups", "a group for each channel"]] * 2],
    [
        {
            "wrong depth": (rand(1, 4, 4, 3), FILTER, SAME, invalid("input depth must be")),
            "no fit": (rand(1, 1, 4, 2), FILTER, window(), invalid("Negative dimension size")),
            "zero stride": (IMAGE, FILTER, window(0), invalid("must be 4 positive numbers")),
            "negative padding": (IMAGE, FILTER, window(1, [(-1, 0), (0, 0)]), invalid("none negative")),
            "no taps": (IMAGE, rand(0, 3, 2, 2), SAME, invalid("no elements")),
        },
        {
            "scalar filter": ([4, 4], rand(), IMAGE, SAME, invalid("must have rank 4", oracle=False)),
            "wrong size": ([1, 5, 4, 2], FILTER, IMAGE, SAME, invalid("must have shape [1,5,4,2]")),
            "negative size": ([1, -4, 4, 2], FILTER, IMAGE, SAME, invalid("must be >= 0")),
        },
        {"wrong size": (IMAGE, [3, 3, 2, 3], IMAGE, SAME, invalid("must have shape [1,4,4,3]"))},
    ],
    FLOAT,
)
tables(
    ["DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"],
    PLANAR | {"one filter each": ((2, 4, 13, 37), (3, 3, 37, 1), SAME)},
    ((8, 56, 56, 96), (3, 3, 96, 1), SAME),
    # TensorFlow's CPU kernels ignore `dilations`, and leave the filter's gradient unset for an empty batch.
    [["channels first", "dilated", "empty batch"]] * 3,
    [{"wrong depth": (rand(1, 4, 4, 4), FILTER, SAME, invalid("input depth must be equal"))}, {}, {}],
    FLOAT,
)
tables(
    ["Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"],
    {
        "same": ((2, 3, 4, 5, 2), (2, 3, 3, 2, 3), window(1, "SAME", 5)),
        "strided": ((1, 5, 6, 7, 2), (2, 3, 2, 2, 3), window((2, 1, 3), "VALID", 5)),
        "dilated": ((1, 5, 4, 5, 2), (2, 2, 2, 2, 2), window(1, "SAME", 5, dilations=(3, 1, 2))),
        "channels first": ((1, 2, 3, 4, 5), (2, 2, 2, 2, 3), window(2, "SAME", 5, data_format="NCDHW")),
        "empty batch": ((0, 2, 2, 2, 2), (1, 2, 2, 2, 3), window(1, "SAME", 5)),
    },
    ((2, 12, 12, 12, 16), (3, 3, 3, 16, 32), window(1, "SAME", 5)),
    [["channels first", "dilated"]] * 3,
    [{"flat": (IMAGE, FILTER, window(1, "SAME", 5), invalid("must have rank 5"))}, {}, {}],
    FLOAT,
)


def random_geometry(rng, depthwise):
    """Between them, these reach every tile shape and every remainder of the channels."""
    depth, filters = (int(n) for n in rng.integers(1, 71, 2))
    groups = int(rng.choice([1, 1, 1, 2, 3]))
    taps, strides, dilations = (tuple(rng.integers(1, limit, 2).tolist()) for limit in (6, 4, 3))
    sizes = [(t - 1) * d + int(rng.integers(1, extra)) for t, d, extra in zip(taps, dilations, (4, 14), strict=True)]
    padding = ["SAME", "VALID", rng.integers(0, 5, (2, 2)).tolist()][rng.integers(3)]
    weights = (*taps, depth, groups if depthwise else ((filters - 1) // groups + 1) * groups)
    image = (int(rng.integers(1, 3)), *sizes, depth if depthwise else depth * groups)
    return image, weights, window(strides, padding, dilations=dilations)


@pytest.mark.parametrize("op", ["Conv2D", "DepthwiseConv2dNative"])
def test_random_geometries(op):
    rng, depthwise = np.random.default_rng(1), op != "Conv2D"
    for dtype in ["float32", "float32", "float64"] * 25:
        geometry = random_geometry(rng, depthwise)
        names = [op, f"{op}BackpropInput", f"{op}BackpropFilter"]
        for name, reference, row in zip(names, references(depthwise), rows(*geometry, depthwise), strict=True):
            arrays = [item if isinstance(item, list) else item.make(dtype, rng) for item in row[:-1]]
            got = getattr(tf._core.ops, name)(*arrays, **row[-1])
            assert_close(got, reference(*arrays, **row[-1]).astype(dtype), slack=5)


def test_integers():
    rng = np.random.default_rng(2)
    x, w = rng.integers(-9, 9, (2, 5, 5, 4), np.int32), rng.integers(-9, 9, (3, 3, 1, 8), np.int32)
    forward, to_input, _ = references(depthwise=False)
    y = forward(x, w, **SAME).astype(np.int32)
    assert_close(tf.nn.conv2d(x, w, 1, "SAME"), y)
    assert_close(tf.nn.conv2d_transpose(y, w, x.shape, 1), to_input(x.shape, w, y, **SAME).astype(np.int32))


def test_transpose_takes_height_and_width_alone():
    x, w = np.float32([[1, 2], [3, 4]]), np.float32([[1, 0.5], [-1, 2]])
    assert_close(tf.nn.conv2d_transpose(x[None, ..., None], w[..., None, None], [4, 4], 2)[0, ..., 0], np.kron(x, w))


@pytest.mark.parametrize("shape", [(0, 5, 2), (1, 0, 2)])
def test_gradient_over_nothing_is_zero(shape):
    weights = tf.Variable(tf.ones([3, 2, 2]))
    with tf.GradientTape() as tape:
        result = tf.nn.conv1d(tf.ones(shape), weights, 1, "SAME")
    assert_close(tape.gradient(result, weights), np.zeros((3, 2, 2), np.float32))


# These compare with NumPy alone, so a child interpreter starts quickly.
ON_EACH_TARGET = """
import sys
sys.path[:0] = sys.argv[1:]
import test_conv
test_conv.test_random_geometries("Conv2D")
test_conv.test_random_geometries("DepthwiseConv2dNative")
import op_table, test_cross_entropy, test_normalize, test_pool
for op, table in op_table.TABLES.items():
    for row in table.cases.values():
        call = op_table.Call(op, row, "float32")
        if not call.refusal:
            op_table.check_reference(call, table.reference, call.eager(test_conv.tf), slack=4)
"""


@pytest.mark.parametrize("target", ["avx2", "baseline"])
def test_narrower_simd_targets(target):
    here = Path(__file__).parent
    done = run_python("-c", ON_EACH_TARGET, here, here.parent, env=os.environ | {"EVENFLOW_SIMD": target})
    assert done.returncode == 0, done.stderr
