import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, NUMERIC, covers, invalid, op_table, rand
from oracle import assert_close

FIRST = {"data_format": "NCHW"}


def other_axes(x, data_format):
    return tuple(axis for axis in range(x.ndim) if axis != (1 if data_format.startswith("NC") else x.ndim - 1))


def bias_add(x, bias, data_format="NHWC"):
    return x + np.expand_dims(bias, other_axes(x, data_format))


BIASES = {
    "matrix": (rand(4, 3), rand(3)),
    "images": (rand(2, 3, 2, 19), rand(19)),
    "empty": (rand(0, 3), rand(3)),
    "wrong size": (rand(4, 3), rand(1), invalid("must have shape [3]")),
    "vector": (rand(3), rand(3), invalid("must have rank 2 or more")),
}
MANY = rand(8, 56, 56, 64), rand(64)
test_bias_add_v1 = op_table("BiasAddV1", bias_add, dtypes=FLOAT, cases=BIASES, large=MANY)
test_bias_add = op_table(
    "BiasAdd",
    bias_add,
    dtypes=NUMERIC,
    cases=BIASES | {"first": (rand(2, 3, 4, 5), rand(3), FIRST), "first of three": (rand(2, 3, 4), rand(3), FIRST)},
    large=MANY,
)
test_bias_add_grad = op_table(
    "BiasAddGrad",
    lambda dy, data_format="NHWC": dy.sum(other_axes(dy, data_format)),
    dtypes=NUMERIC,
    cases={name: row[:1] + row[2:] for name, row in BIASES.items() if name != "wrong size"}
    | {"first": (rand(2, 3, 4, 2), FIRST)},
    large=MANY[:1],
)


@covers("_Normalize")
@pytest.mark.parametrize("shapes", [[(4, 19), (19,), (19,), (19,)], [(3, 4), (3, 1), (), (2, 1, 4)]])
def test_normalize(shapes):
    rng = np.random.default_rng(0)
    parts = x, mean, gain, offset = [tf.constant(rng.normal(size=shape)) for shape in shapes]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(parts)
        fused, plain = tf._core.ops._Normalize(*parts), (x - mean) * gain + offset
        squares = fused * fused, plain * plain
    assert_close(fused, plain)
    for got, want in zip(*(tape.gradient(square, parts) for square in squares), strict=True):
        assert_close(got, want)


def batch_norm(version):
    def reference(
        x, scale, offset, mean, variance, epsilon=1e-4, exponential_avg_factor=1, data_format="NHWC", is_training=True
    ):
        axes, running = other_axes(x, data_format), (mean, variance)
        if is_training:
            count = x.size / len(scale)
            mean, variance = x.mean(axes, float), x.var(axes, float)
            new, factor = (mean, variance * count / max(count - 1, 1)), exponential_avg_factor
            running = new if factor == 1 else [a + factor * (b - a) for a, b in zip(running, new, strict=True)]
        center, gain, shift = (np.expand_dims(v, axes) for v in (mean, scale / np.sqrt(variance + epsilon), offset))
        return [(x - center) * gain + shift, *running, mean, variance, 0][: 6 if version == 3 else 5]

    return reference


def batch_norm_grad(dy, x, scale, mean, variance, _=None, epsilon=1e-4, data_format="NHWC", is_training=True):
    axes = other_axes(x, data_format)
    center, inverse, scale = (np.expand_dims(v, axes) for v in (mean, (variance + epsilon) ** -0.5, scale))
    normal = (x - center) * inverse
    pulled = dy - dy.mean(axes, keepdims=True) - normal * (dy * normal).mean(axes, keepdims=True)
    return (pulled if is_training else dy) * scale * inverse, (dy * normal).sum(axes), dy.sum(axes), [], []


def statistics(channels, count):
    """They are float32 whatever the images are."""
    return tuple(np.random.default_rng(channels).uniform(0.5, 2, (count, channels)).astype(np.float32))


for version, suffix in {1: "", 2: "V2", 3: "V3"}.items():
    dtypes = ["float32"] if version == 1 else ["float32", "float16", "bfloat16"]
    shapes = {
        "inference": ((2, 3, 4, 5), 5, {"is_training": False, "epsilon": 0.01}),
        "training": ((2, 3, 4, 19), 19, {}),
        "first": ((2, 3, 4, 5), 3, FIRST),
        "first inference": ((2, 3, 4, 5), 3, FIRST | {"is_training": False}),
        **({"volumes": ((2, 3, 2, 2, 2), 3, {"data_format": "NCDHW"})} if version == 3 else {}),
        "large": ((8, 56, 56, 32), 32, {}),
    }
    spare = [np.float32(0)] * (version == 3)
    forward = {name: (rand(*shape), *statistics(n, 4), attrs) for name, (shape, n, attrs) in shapes.items()}
    forward |= {
        "averaged": (rand(2, 3, 4, 5), *statistics(5, 4), {"exponential_avg_factor": 0.25}),
        "no statistics": (rand(2, 3, 4, 5), *statistics(5, 2), *statistics(0, 2)),
        "wrong scale": (rand(2, 3, 4, 5), *statistics(4, 4), invalid("must have shape [5]")),
    }
    backward = {
        name: (rand(*shape), rand(*shape), *statistics(n, 3), *spare, attrs)
        for name, (shape, n, attrs) in shapes.items()
    }
    for op, reference, cases in [("", batch_norm(version), forward), ("Grad", batch_norm_grad, backward)]:
        large = cases.pop("large")
        # TensorFlow leaves some reserve spaces unset: the third always, and the others in inference.
        oracle = ["first inference"] if op else version < 3 and ["inference", "first inference"]
        globals()[f"test_batch_norm{op}{suffix}"] = op_table(
            f"FusedBatchNorm{op}{suffix}",
            reference,
            dtypes=dtypes,
            cases=cases,
            large=large,
            oracle=oracle,
            slack=4,
        )


def neighbours(x, depth_radius):
    channels = np.arange(x.shape[-1])
    return x @ (abs(channels - channels[:, None]) <= depth_radius)


def lrn(x, depth_radius=5, bias=1, alpha=1, beta=0.5):
    return x / (bias + alpha * neighbours(x * x, depth_radius)) ** beta


def lrn_grad(dy, x, y, depth_radius=5, bias=1, alpha=1, beta=0.5):
    norm = bias + alpha * neighbours(x * x, depth_radius)
    return dy / norm**beta - 2 * alpha * beta * x * neighbours(dy * y / norm, depth_radius)


RESPONSES = {
    "defaults": ((2, 3, 3, 8), {}),
    "powered": ((1, 5, 4, 70), {"depth_radius": 2, "bias": 2.0, "alpha": 0.25, "beta": 0.75}),
    "wide": ((1, 2, 2, 3), {"depth_radius": 1000, "beta": 1.0}),
    "empty": ((0, 2, 2, 3), {}),
}
ACTIVATIONS = rand(8, 28, 28, 96)
test_lrn = op_table(
    "LRN",
    lrn,
    dtypes=FLOAT[:3],
    cases={name: (rand(*shape), attrs) for name, (shape, attrs) in RESPONSES.items()},
    large=(ACTIVATIONS, RESPONSES["powered"][1]),
)
test_lrn_grad = op_table(
    "LRNGrad",
    lrn_grad,
    dtypes=FLOAT[:2],
    cases={name: (*[rand(*shape)] * 3, attrs) for name, (shape, attrs) in RESPONSES.items()},
    large=(*[rand(1, 14, 14, 96)] * 3, RESPONSES["powered"][1]),
)


@covers("_SumNeighbours")
@pytest.mark.parametrize("radius", [0, 2, 2**62])
def test_sum_neighbours(radius):
    x = np.random.default_rng(0).normal(size=(2, 5, 4, 37))
    assert_close(tf._core.ops._SumNeighbours(x, radius), neighbours(x, radius))
