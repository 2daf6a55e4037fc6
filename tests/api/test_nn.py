import inspect

import evenflow
import numpy as np
import pytest
from oracle import agree, assert_close, tensorflow


def data(*shape, dtype="float32"):
    return np.random.default_rng(shape).uniform(-2, 2, shape).astype(dtype)


SEQUENCES, IMAGES, VOLUMES = data(2, 9, 3), data(2, 7, 8, 3), data(1, 4, 5, 6, 3)
TAPS, SQUARE, CUBE = data(3, 3, 4), data(3, 2, 3, 4), data(2, 2, 3, 3, 4)
LOGITS = np.float32([[0, -30, 1.5, 40], [2, -0.5, 0.25, -3]])
LABELS = np.float32([[0.5, 0, 0.5, 0], [0, 1, 0, 0]])
FORMATS = {1: "NWC", 2: "NHWC", 3: "NDHWC"}
PAIRS = [[0, 0], [1, 2], [0, 1], [0, 0]]
SAMPLED = np.int64([1, 4, 0]), np.float32([[0.3, 0.2], [0.1, 0.4]]), np.float32([0.5, 0.25, 0.125])


def sparse(tf, values):
    return tf.sparse.SparseTensor([[0, 0], [0, 2], [2, 1], [2, 2], [3, 0]], values, [5, 3])


# Each is a function of `tf` and of the tensor beside it, by which it is differentiated too.
DIFFERENTIABLE = {
    **{
        name: (LOGITS, lambda tf, x, name=name: getattr(tf.nn, name)(x))
        for name in [
            "relu",
            "relu6",
            "leaky_relu",
            "crelu",
            "elu",
            "selu",
            "softsign",
            "softplus",
            "gelu",
            "silu",
            "softmax",
            "log_softmax",
        ]
    },
    "approximate gelu": (LOGITS, lambda tf, x: tf.nn.gelu(x, True)),
    "swish": (LOGITS, lambda tf, x: tf.nn.swish(x, 0.5)),
    "softmax along an axis": (IMAGES, lambda tf, x: tf.nn.softmax(x, 1)),
    "l2": (SEQUENCES, lambda tf, x: [tf.nn.l2_loss(x), tf.nn.l2_normalize(x, 1)]),
    "top_k": (LOGITS, lambda tf, x: tf.nn.top_k(x, 2).values),
    "bias_add": (SEQUENCES, lambda tf, x: [tf.nn.bias_add(x, x[0, 0]), tf.nn.bias_add(x, x[0, :, 0], "NCW")]),
    "conv1d": (SEQUENCES, lambda tf, x: tf.nn.conv1d(x, TAPS, 2, "SAME")),
    "conv1d filter": (TAPS, lambda tf, w: tf.nn.conv1d(IMAGES, w, [1, 1, 1], "VALID")),
    "conv2d": (SQUARE, lambda tf, w: tf.nn.conv2d(IMAGES, w, [2, 1], PAIRS)),
    "conv2d of nested batches": (VOLUMES, lambda tf, x: tf.nn.conv2d(x, SQUARE, 1, "SAME")),
    "conv3d": (CUBE, lambda tf, w: tf.nn.conv3d(VOLUMES, w, [1, 1, 2, 1, 1], "SAME")),
    "convolution": (
        IMAGES,
        lambda tf, x: [tf.nn.convolution(x, SQUARE, dilations=2), tf.nn.convolution(x[0], TAPS, 2)],
    ),
    "atrous": (IMAGES, lambda tf, x: tf.nn.atrous_conv2d(x, SQUARE, 2, "SAME")),
    "conv1d_transpose": (data(2, 5, 4), lambda tf, y: tf.nn.conv1d_transpose(y, TAPS, tf.constant([2, 9, 3]), 2)),
    "conv2d_transpose": (SQUARE, lambda tf, w: tf.nn.conv2d_transpose(data(2, 4, 4, 4), w, IMAGES.shape, 2)),
    "conv3d_transpose": (data(1, 2, 3, 3, 4), lambda tf, y: tf.nn.conv3d_transpose(y, CUBE, VOLUMES.shape, 2)),
    "conv_transpose": (data(2, 5, 4), lambda tf, y: tf.nn.conv_transpose(y, TAPS, [2, 9, 3], 2)),
    "atrous transpose": (
        data(2, 7, 8, 4),
        lambda tf, y: tf.nn.atrous_conv2d_transpose(y, SQUARE, [2, 7, 8, 3], 2, "SAME"),
    ),
    "depthwise": (SQUARE, lambda tf, w: tf.nn.depthwise_conv2d(IMAGES, w, [1] * 4, "SAME", dilations=[2, 3])),
    "depthwise gradients": (
        data(2, 7, 8, 12),
        lambda tf, y: [
            tf.nn.depthwise_conv2d_backprop_input(IMAGES.shape, SQUARE, y, [1] * 4, "SAME"),
            tf.nn.depthwise_conv2d_backprop_filter(IMAGES, SQUARE.shape, y, [1] * 4, "SAME"),
        ],
    ),
    "separable": (IMAGES, lambda tf, x: tf.nn.separable_conv2d(x, SQUARE, data(1, 1, 12, 2), [1, 2, 2, 1], "VALID")),
    "dilation2d": (IMAGES, lambda tf, x: tf.nn.dilation2d(x, data(2, 3, 3), [1] * 4, "SAME", "NHWC", [1] * 4)),
    "erosion2d": (IMAGES, lambda tf, x: tf.nn.erosion2d(x, data(2, 3, 3), [1] * 4, "VALID", "NHWC", [1, 2, 1, 1])),
    **{
        f"{kind}_pool{n}d": (
            x,
            lambda tf, x, kind=kind, n=n: [
                getattr(tf.nn, f"{kind}_pool{n}d")(x, 3, 2, "SAME"),
                getattr(tf.nn, f"{kind}_pool")(x, [2] * n, [1], "VALID", FORMATS[n]),
                tf.nn.pool(x, [2] * n, kind.upper(), data_format=FORMATS[n], dilations=[2] * n),
                tf.nn.pool(x, [3] * n, kind.upper(), [2] * n, "SAME", FORMATS[n]),
            ],
        )
        for kind in ("max", "avg")
        for n, x in enumerate([SEQUENCES, IMAGES, VOLUMES], 1)
    },
    "with_space_to_batch": (
        IMAGES,
        lambda tf, x: tf.nn.with_space_to_batch(
            x, [2, 3], "SAME", lambda y, _, p: tf.nn.avg_pool2d(y, 2, 1, p), [2, 2]
        ),
    ),
    "space_to_batch": (IMAGES, lambda tf, x: tf.nn.space_to_batch(x, [2, 2], [[1, 0], [0, 0]])),
    "space_to_depth": (IMAGES, lambda tf, x: tf.nn.depth_to_space(tf.nn.space_to_depth(x[:, 1:], 2), 2)),
    "moments": (IMAGES, lambda tf, x: [tf.nn.moments(x, [0, 1]), tf.nn.moments(x, -1, keepdims=True)]),
    "weighted_moments": (IMAGES, lambda tf, x: tf.nn.weighted_moments(x, [0, 2], abs(data(8, 1)))),
    "sufficient_statistics": (
        IMAGES,
        lambda tf, x: tf.nn.normalize_moments(*tf.nn.sufficient_statistics(x, [0, -2], 0.5)),
    ),
    "batch_normalization": (
        IMAGES,
        lambda tf, x: [
            tf.nn.batch_normalization(x, *tf.nn.moments(x, [0, 1, 2]), x[0, 0, 0], x[0, 0, 1], 0.01),
            tf.nn.batch_normalization(x, 0.5, 2.0, None, None, 0.01),
            tf.nn.batch_norm_with_global_normalization(x, 0.5, 2.0, 1.0, 3.0, 0.01, False),
        ],
    ),
    "lrn": (IMAGES, lambda tf, x: tf.nn.lrn(x, 1, beta=0.75)),
    "stateless_dropout": (
        IMAGES,
        lambda tf, x: [
            tf.nn.experimental.stateless_dropout(x, 0.25, [1, 2]),
            tf.nn.experimental.stateless_dropout(x, tf.constant(0.5), [1, 2], noise_shape=[None, 1, 1, 3]),
            tf.nn.dropout(x, 0),
        ],
    ),
    "softmax cross entropy": (
        LOGITS,
        lambda tf, x: [
            tf.nn.softmax_cross_entropy_with_logits(LABELS, x),
            tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(x / 9), x),
            tf.nn.softmax_cross_entropy_with_logits(LABELS.T[None], tf.transpose(x)[None], 1),
            tf.nn.softmax_cross_entropy_with_logits([0, 1, 0, 0], x[0]),
        ],
    ),
    "sparse cross entropy": (
        SEQUENCES,
        lambda tf, x: [
            tf.nn.sparse_softmax_cross_entropy_with_logits(np.arange(18).reshape(2, 9) % 3, x),
            tf.nn.sparse_softmax_cross_entropy_with_logits(2, x[0, 0]),
        ],
    ),
    "sigmoid cross entropy": (LOGITS, lambda tf, x: tf.nn.sigmoid_cross_entropy_with_logits(LABELS, x)),
    "weighted cross entropy": (LOGITS + 0.1, lambda tf, x: tf.nn.weighted_cross_entropy_with_logits(LABELS, x, 3.0)),
    "poisson": (LOGITS / 20, lambda tf, x: [tf.nn.log_poisson_loss(LABELS * 3, x, full) for full in (False, True)]),
    "average loss": (
        LOGITS,
        lambda tf, x: [
            tf.nn.compute_average_loss(x),
            tf.nn.compute_average_loss(x, [0.5, 2], 8),
            tf.nn.scale_regularization_loss(x),
        ],
    ),
    "embedding_lookup": (
        data(8, 3),
        lambda tf, x: [
            tf.nn.embedding_lookup(x, [[1, 7], [1, 0]], max_norm=2.0),
            tf.nn.embedding_lookup([x[:3], x[3:6], x[6:]], [[7, 2, 3], [5, 6, 0]]),
        ],
    ),
    "embedding_lookup_sparse": (
        data(8, 3),
        lambda tf, x: [
            tf.nn.embedding_lookup_sparse(x, sparse(tf, [1, 7, 1, 0, 3]), weights, combiner)
            for combiner in ("mean", "sum", "sqrtn")
            for weights in (None, sparse(tf, [0.5, 2, 1, 3, 1]))
        ],
    ),
    "safe_embedding_lookup_sparse": (
        data(8, 3),
        lambda tf, x: [
            tf.nn.safe_embedding_lookup_sparse(x, sparse(tf, np.int64([1, 7, -1, 0, 3])), weights, default_id=default)
            for weights, default in [(None, None), (sparse(tf, [0.5, 2, 1, 3, -1]), 2)]
        ],
    ),
    "sampled losses": (
        data(6, 4),
        lambda tf, w: [
            loss(w, w[:, 0], np.int64([[1, 2], [5, 3]]), LOGITS / 20, 3, 6, 2, SAMPLED, remove)
            for loss in (tf.nn.nce_loss, tf.nn.sampled_softmax_loss)
            for remove in (False, True)
        ],
    ),
    "ctc_loss": (
        data(7, 3, 5),
        lambda tf, x: [
            tf.nn.ctc_loss(tf.constant([[1, 1, 2], [3, 2, 0], [2, 0, 0]]), x, [3, 2, 1], [7, 5, 2]),
            tf.nn.ctc_loss(
                tf.sparse.SparseTensor([[0, 0], [0, 1], [1, 0], [2, 0]], [0, 3, 1, 1], [3, 2]),
                x,
                None,
                [7, 5, 2],
                blank_index=-1,
            ),
        ],
    ),
}


def with_gradient(tf, function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        results = tf.nest.flatten(function(tf, x))
        total = sum(tf.reduce_sum(tf.sin(y)) for y in results)
    return [*results, tf.convert_to_tensor(tape.gradient(total, x))]


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_values_and_gradients(name):
    array, function = DIFFERENTIABLE[name]
    agree(lambda tf: with_gradient(tf, function, tf.constant(array)), slack=10)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_sizes_need_not_be_known_while_tracing(name):
    array, function = DIFFERENTIABLE[name]
    signature = [evenflow.TensorSpec([None] * array.ndim)]
    traced = evenflow.function(lambda x: with_gradient(evenflow, function, x), input_signature=signature)
    for got, want in zip(traced(array), with_gradient(evenflow, function, evenflow.constant(array)), strict=True):
        assert_close(got, want)


REPEATS = np.int32([[1, 1, 2, 2, 1], [0, 0, 3, 4, 4]])
DISCRETE = {
    "in_top_k": lambda tf: tf.nn.in_top_k([2, 1], LOGITS, 2),
    "zero_fraction": lambda tf: tf.nn.zero_fraction(LABELS),
    "argmax": lambda tf: tf.nn.max_pool_with_argmax(IMAGES, 2, 2, "SAME", include_batch_in_index=True),
    "collapse_repeated": lambda tf: tf.nn.collapse_repeated(REPEATS, tf.constant([5, 3])),
    "ctc_unique_labels": lambda tf: tf.nn.ctc_unique_labels(REPEATS),
    "ctc_greedy_decoder": lambda tf: [
        tf.nn.ctc_greedy_decoder(data(9, 2, 3), [9, 6], *options) for options in [(), (False, 0)]
    ],
    "accidental hits": lambda tf: tf.nn.compute_accidental_hits([[1, 2], [0, 4]], SAMPLED[0], 2),
}


@pytest.mark.parametrize("name", DISCRETE)
def test_values(name):
    agree(DISCRETE[name])


def test_seeded_dropout():
    def program(tf):
        tf.random.set_seed(3)
        return [tf.nn.dropout(IMAGES, rate, seed=seed) for rate, seed in [(0.3, 1), (0, None), (0.5, None)]]

    agree(program, traced=False)


def test_losses_sample_their_own_candidates():
    def program(tf):
        tf.random.set_seed(3)
        weights = tf.constant(data(20, 4))
        return tf.nn.sampled_softmax_loss(weights, weights[:, 0], np.int64([[1], [5]]), LOGITS / 20, 5, 20, seed=1)

    agree(program, traced=False)


def test_channels_first():
    nn, first = evenflow.nn, SEQUENCES.transpose(0, 2, 1)
    for call in [
        lambda x, layout: nn.conv1d(x, TAPS, 2, "SAME", layout),
        lambda x, layout: nn.max_pool(x, 3, 2, "SAME", layout),
        lambda x, layout: nn.pool(x, [2], "AVG", data_format=layout, dilations=[3]),
    ]:
        assert_close(call(first, "NCW"), call(SEQUENCES, "NWC").numpy().transpose(0, 2, 1))


def test_labels_that_cannot_be_aligned_have_infinite_loss():
    assert evenflow.nn.ctc_loss([[1, 1]], data(2, 1, 3), [2], [2]).numpy().tolist() == [np.inf]


MISTAKES = {
    "strides": lambda tf: tf.nn.conv2d(IMAGES, SQUARE, [1, 1, 1], "SAME"),
    "format": lambda tf: tf.nn.conv1d(SEQUENCES, TAPS, 1, "SAME", "WNC"),
    "bias format": lambda tf: tf.nn.bias_add(LOGITS, LOGITS[0], "CN"),
    "rate": lambda tf: tf.nn.dropout(IMAGES, 1.0),
    "integer dropout": lambda tf: tf.nn.dropout([1, 2], 0.5),
    "integer gelu": lambda tf: tf.nn.gelu([1, 2]),
    "pooling type": lambda tf: tf.nn.pool(IMAGES, [2, 2], "MIN"),
    "sparse labels": lambda tf: tf.nn.sparse_softmax_cross_entropy_with_logits([[0, 1]], LOGITS),
    "sigmoid labels": lambda tf: tf.nn.sigmoid_cross_entropy_with_logits(LABELS[0], LOGITS),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes(name):
    for tf in (evenflow, tensorflow()):
        with pytest.raises(ValueError):
            MISTAKES[name](tf)


def test_parameters_are_tensorflows():
    for name in set(dir(evenflow.nn)) & set(dir(tensorflow().nn)):
        ours, theirs = getattr(evenflow.nn, name), getattr(tensorflow().nn, name)
        if inspect.isfunction(ours) and not name.startswith("_"):
            assert list(inspect.signature(ours).parameters) == list(inspect.signature(theirs).parameters), name
