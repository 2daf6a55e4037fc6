import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, NUMERIC, REAL, Input, ints, invalid, no_ints, op_table, rand, values

NAN, INF = np.nan, np.inf


def along(reduce):
    return lambda x, axes, keep_dims=False: reduce(x, axis=tuple(axes.flat), keepdims=keep_dims)


def axis_cases(make=rand):
    return {
        "rows": (make(3, 5), 1),
        "columns": (make(4, 3), ints([0], np.int64)),
        "apart": (make(2, 3, 2, 2), [-1, 1]),
        "everything": (make(2, 3), [0, 1]),
        "kept": (make(2, 3, 2), [1], {"keep_dims": True}),
        "no axes": (make(3), no_ints(0)),
        "axis of one": (make(3, 1), 1),
        "scalar": (make(), no_ints(0)),
        "empty result": (make(0, 3), 1),
        "no such axis": (make(2, 3), 2, invalid("must be in [-2, 2)")),
        "axis twice": (make(2, 3), [1, -1], invalid("names axis 1 twice")),
    }


EMPTY = {"empty axis": (rand(0, 3), 0)}
LONG = {"long rows": (rand(2, 2100), 1), "long columns": (rand(70, 19), 0), "large planes": (rand(2, 41, 53), 1)}
LARGE = (rand(2000, 2000), 1)
SMOOTH = list(axis_cases())


def mean(x, **options):
    return np.mean(x, **options) if x.dtype.kind in "fc" else np.trunc(np.mean(x, **options))


def norm(x, **options):
    return np.sqrt(np.sum(np.abs(x.astype(np.complex128)) ** 2, **options))


def extremum(reduce, sign):
    def reference(x, **options):
        limit = sign * INF if x.dtype.kind == "f" else np.iinfo(x.dtype).max if sign > 0 else np.iinfo(x.dtype).min
        return reduce(x, initial=limit, **options)

    return along(reference)


def mostly(truth):
    return lambda *shape: Input(lambda dtype, rng: np.asarray((rng.random(shape) < 0.85) == truth))


# TensorFlow adds the half types up in their own precision.
ROUNDED = list(LONG)
test_sum = op_table(
    "Sum", along(np.sum), dtypes=NUMERIC, cases=axis_cases() | EMPTY | LONG, large=LARGE, oracle=ROUNDED, slack=2
)
test_mean = op_table("Mean", along(mean), dtypes=NUMERIC, cases=axis_cases() | LONG, large=LARGE, oracle=ROUNDED)
test_prod = op_table(
    "Prod",
    along(np.prod),
    dtypes=NUMERIC,
    cases=axis_cases() | EMPTY | {"zeros": (values([[0, 2, 3], [0, 0, 3], [0, 0, 0]]), 1)},
    large=(rand(2000, 2000, low=0.99, high=1.01), 1),
)
test_euclidean_norm = op_table(
    "EuclideanNorm",
    along(norm),
    dtypes=NUMERIC,
    cases=axis_cases(lambda *shape: rand(*shape, high=3, low=-3)) | EMPTY | LONG,
    large=LARGE,
    oracle=ROUNDED,
    gradient=SMOOTH,
)
for name, reference in {"Max": extremum(np.max, -1), "Min": extremum(np.min, 1)}.items():
    globals()[f"test_{name.lower()}"] = op_table(
        name, reference, dtypes=REAL, cases=axis_cases() | EMPTY | LONG, large=LARGE, gradient=SMOOTH
    )
for name, reduce, truth in [("All", np.all, True), ("Any", np.any, False)]:
    globals()[f"test_{name.lower()}"] = op_table(
        name,
        along(reduce),
        dtypes=["bool"],
        cases=axis_cases(mostly(truth)) | EMPTY | {"long rows": (mostly(truth)(30, 9), 1)},
        large=(rand(4000, 2000), 0),
    )

test_l2_loss = op_table(
    "L2Loss",
    lambda t: np.sum(t * t) / 2,
    dtypes=FLOAT,
    cases={"matrix": (rand(3, 4),), "scalar": (rand(),), "empty": (rand(0, 2),)},
    large=(rand(2000, 2000),),
)

for name, find in {"ArgMax": np.argmax, "ArgMin": np.argmin}.items():
    globals()[f"test_{name.lower()}"] = op_table(
        name,
        lambda x, axis, output_type=None, find=find: find(x, axis),
        dtypes=[*REAL, "bool"],
        cases={
            "rows": (rand(3, 5), 1),
            "middle": (rand(3, 4, 5), -2, {"output_type": "int32"}),
            "long rows": (rand(3, 200), 1),
            "few columns": (rand(70, 3), 0),
            "many columns": (rand(5, 600), 0),
            "ties": (values([[1, 0, 1, 0]]), 1),
            "empty result": (rand(2, 0), 0),
            "empty axis": (rand(2, 0), 1, invalid("axis 1 is empty")),
            "no such axis": (rand(2), 1, invalid("must be in [-1, 1)")),
            "narrow result": (rand(40_000), 0, {"output_type": "int16"}, invalid("cannot hold 39999", oracle=False)),
        },
        large=(rand(2000, 1000), 1),
    )


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("place", [0, 7, 99])
def test_extrema_find_the_first_nan(axis, place):
    lines = np.arange(300, dtype=np.float32).reshape(3, 100)
    lines[:, [place, 99]] = NAN
    x = lines if axis == 1 else lines.T
    assert np.isnan([tf.reduce_max(x, axis), tf.reduce_min(x, axis)]).all()
    assert tf.argmax(x, axis).numpy().tolist() == tf.argmin(x, axis).numpy().tolist() == [place] * 3


def test_argmin_sees_the_ties_that_relu_makes():
    quietest = tf.function(lambda x: tf.argmin(tf.nn.relu(x)))
    assert int(quietest(tf.constant([3.0, -1.0, -7.0]))) == 1


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
@pytest.mark.parametrize("shape", [(100_000,), (100_000, 2)])
def test_half_types_accumulate_wide(dtype, shape):
    x = tf.fill(shape, tf.constant(3, dtype))
    assert (tf.reduce_mean(x, 0).numpy() == 3).all()
    with tf.GradientTape() as tape:
        tape.watch(x)
        top = tf.reduce_max(x, 0) * 1024
    np.testing.assert_allclose(tape.gradient(top, x).numpy().astype(float), 1024 / 100_000, rtol=1e-2)


def test_a_long_sum_keeps_its_precision():
    assert float(tf.reduce_sum(tf.fill([3_000_000], 0.1))) == pytest.approx(300_000, rel=2e-6)


def test_integer_means_and_norms_do_not_wrap():
    assert int(tf.reduce_mean([2**31 - 1] * 3)) == 2**31 - 1
    assert int(tf.math.reduce_euclidean_norm([300_000, -400_000])) == 500_000


def test_tied_extrema_share_the_gradient():
    x = tf.constant([2.0, 1.0, 2.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        top = tf.reduce_max(x)
    assert tape.gradient(top, x).numpy().tolist() == [0.5, 0, 0.5]
