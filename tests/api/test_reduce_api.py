import evenflow
import numpy as np
import pytest
from oracle import agree

rng = np.random.default_rng(0)
CUBE = rng.normal(size=(3, 4, 5)).astype(np.float32)
MATRIX, VECTOR = CUBE[0], CUBE[0, 0]
COMPLEX = (CUBE[0] + 1j * CUBE[1]).astype(np.complex64)
NUMBERS = rng.integers(4, size=(3, 6), dtype=np.int32)
AXES = [{}, {"axis": 1}, {"axis": [0, -1], "keepdims": True}]


def with_gradient(tf, function, x):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
        loss = tf.sin(y)
    return y, tf.convert_to_tensor(tape.gradient(loss, x))


@pytest.mark.parametrize(
    "name", ["sum", "mean", "prod", "max", "min", "std", "variance", "logsumexp", "euclidean_norm"]
)
def test_reductions(name):
    agree(lambda tf: [with_gradient(tf, lambda x, o=o: getattr(tf.math, f"reduce_{name}")(x, **o), CUBE) for o in AXES])


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cumulative_logsumexp"])
def test_scans(name):
    agree(lambda tf: [getattr(tf.math, name)(CUBE), getattr(tf.math, name)(CUBE, -1, True, True)])


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min"])
def test_segments(name):
    agree(lambda tf: getattr(tf.math, f"segment_{name}")(MATRIX, [0, 0, 2, 2]))


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min", "sqrt_n"])
def test_unsorted_segments(name):
    def program(tf):
        function = getattr(tf.math, f"unsorted_segment_{name}")
        return with_gradient(tf, lambda x: function(x, [1, -1, 1, 0], 2), MATRIX), function(CUBE, NUMBERS[:, :4], 5)

    agree(program)


PROGRAMS = {
    "all and any": lambda tf: [f(CUBE > -1, **o) for f in (tf.reduce_all, tf.reduce_any) for o in AXES],
    "arg": lambda tf: [tf.argmax(CUBE), tf.argmin(CUBE, -1, tf.int32)],
    "complex": lambda tf: [
        tf.math.reduce_variance(COMPLEX, 1),
        tf.math.reduce_std(COMPLEX),
        tf.math.l2_normalize(COMPLEX, 0),
    ],
    "logsumexp extremes": lambda tf: tf.reduce_logsumexp([[900.0, 900], [-np.inf, -np.inf], [np.inf, 1]], 1),
    "count_nonzero": lambda tf: [
        *(tf.math.count_nonzero(NUMBERS, **o) for o in AXES),
        tf.math.count_nonzero(["", "a"], dtype=tf.int32),
        tf.math.count_nonzero([np.nan, -0.0]),
    ],
    "zero_fraction": lambda tf: [tf.math.zero_fraction(NUMBERS), tf.math.zero_fraction(tf.zeros([0]))],
    "l2_normalize": lambda tf: [
        with_gradient(tf, lambda x: tf.math.l2_normalize(x, 1), MATRIX),
        tf.math.l2_normalize([0.0, 0.0]),
        tf.math.l2_normalize(MATRIX, epsilon=100.0),
    ],
    "integer segment mean": lambda tf: tf.math.unsorted_segment_mean([1, 2, 4], [0, 0, 2], 4),
    "sort": lambda tf: [
        with_gradient(tf, lambda x: tf.sort(x, 1) * VECTOR, CUBE),
        tf.sort(NUMBERS, tf.constant(0), "DESCENDING"),
        tf.argsort(NUMBERS, stable=True),
        tf.argsort(CUBE, 0, "DESCENDING"),
    ],
    "top_k": lambda tf: [tf.math.top_k(CUBE).values, tf.math.top_k(NUMBERS, 3, index_type=tf.int64).indices],
    "in_top_k": lambda tf: tf.math.in_top_k([0, 1, 2, 3], MATRIX, 2),
    "approx_max_k": lambda tf: tuple(tf.math.approx_max_k(MATRIX, 2)),
    "searchsorted": lambda tf: [
        tf.searchsorted(np.sort(CUBE), CUBE[..., :2]),
        tf.searchsorted([1, 3, 3], [3, 0], "right", tf.int64),
    ],
    "monotonic": lambda tf: [
        f(x)
        for f in (tf.math.is_non_decreasing, tf.math.is_strictly_increasing)
        for x in ([[1, 2], [2, 3]], [2, 1], 1, [])
    ],
    "unique": lambda tf: [tf.unique(NUMBERS[0]).y, tf.unique_with_counts(["b", "a", "b"], tf.int64).count],
    "bincount": lambda tf: [
        tf.math.bincount(NUMBERS),
        tf.math.bincount(NUMBERS, minlength=6, axis=-1, binary_output=True),
        tf.math.bincount(NUMBERS, weights=NUMBERS / 2, maxlength=3),
        tf.math.bincount(NUMBERS.astype(np.int64), dtype=tf.float32),
        tf.math.bincount(tf.zeros([0], tf.int32)),
    ],
    "ragged and sparse bincount": lambda tf: [
        tf.math.bincount(x, **options)
        for x in (tf.ragged.constant([[1, 3, 1], [], [0]]), tf.sparse.SparseTensor([[0, 1], [2, 0]], [3, 1], [3, 2]))
        for options in ({}, {"axis": -1}, {"axis": -1, "maxlength": 2, "weights": x.with_values(x.values * 2)})
    ],
    "confusion_matrix": lambda tf: [
        tf.math.confusion_matrix(NUMBERS[0], NUMBERS[1]),
        tf.math.confusion_matrix([[1], [2]], [1, 0], 4, [1.5, 2], tf.float32),
    ],
    "histogram": lambda tf: [
        tf.histogram_fixed_width(CUBE, [-1.0, 1.0]),
        tf.histogram_fixed_width_bins(CUBE, [-1.0, 1.0], 7),
    ],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees(name):
    agree(PROGRAMS[name])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: evenflow.sort(x, 1),
        lambda x: evenflow.reduce_logsumexp(x, 1),
        lambda x: evenflow.math.reduce_std(x),
        lambda x: evenflow.searchsorted(evenflow.sort(x), x),
        lambda x: evenflow.math.unsorted_segment_mean(x, [1, 1, 0], 2),
    ],
)
def test_unknown_rank(function):
    traced = evenflow.function(function, input_signature=[evenflow.TensorSpec(None)])
    np.testing.assert_allclose(traced(CUBE), function(CUBE), rtol=1e-6)


def test_approx_min_k_is_exact():
    found = evenflow.math.approx_min_k([3.0, np.nan, 1.0, 2.0], 2)
    assert (found.values.numpy().tolist(), found.indices.numpy().tolist()) == ([1, 2], [2, 3])


def test_half_statistics_are_computed_wide():
    x = np.tile(np.float16([-300, 500]), 40_000)
    assert float(evenflow.math.reduce_std(x)) == 400
    assert float(evenflow.reduce_logsumexp(np.zeros(80_000, np.float16))) == pytest.approx(np.log(80_000), rel=1e-3)
    assert evenflow.math.l2_normalize(np.float16([0, 0])).numpy().tolist() == [0, 0]


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda tf: tf.math.reduce_variance([1, 2])),
        (ValueError, lambda tf: tf.sort([1], direction="UP")),
        (ValueError, lambda tf: tf.searchsorted([1], [1], "middle")),
        (ValueError, lambda tf: tf.math.bincount([1], axis=1)),
        (ValueError, lambda tf: tf.math.bincount([1], [1], binary_output=True)),
        (evenflow.errors.InvalidArgumentError, lambda tf: tf.math.bincount([-1])),
        (evenflow.errors.InvalidArgumentError, lambda tf: tf.math.confusion_matrix([-1], [0])),
        (evenflow.errors.InvalidArgumentError, lambda tf: tf.math.confusion_matrix([0], [2], 2)),
        (evenflow.errors.InvalidArgumentError, lambda tf: tf.histogram_fixed_width_bins([0.0], [0.0, 1.0], 0)),
    ],
)
def test_refusals(error, call):
    with pytest.raises(error):
        call(evenflow)
