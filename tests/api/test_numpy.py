"""tf.experimental.numpy: NumPy's values and TensorFlow's dtypes."""

import evenflow as tf
import numpy as np
import pytest
from numpy_cases import ARRAYS, assert_values, cases, check_against_numpy, dtypes_on, on, on_numpy, traced
from oracle import agree, assert_close, tensorflow

tnp = tf.experimental.numpy


def calls(functions, *arguments):
    return [f"np.{function}({each})" for function in functions.split() for each in arguments]


ELEMENTWISE = [
    *calls("sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh exp expm1 log log1p", "m", "i"),
    *calls("sqrt exp2 log2 log10 sinc", "v", "i", "z", "2"),
    *calls("cbrt floor ceil fix deg2rad rad2deg isposinf isneginf signbit", "odd", "h"),
    *calls("cbrt floor ceil fix deg2rad isposinf isneginf signbit", "i"),
    *calls("abs absolute conj conjugate positive negative square sign real imag", "v", "i", "z"),
    *calls("isnan isinf isfinite isreal iscomplex logical_not", "odd", "i"),
    *calls("add subtract multiply divide true_divide", "m, v", "v, i", "i8, u8", "h, 2", "i, 0.5", "z, t", "1, 2"),
    *calls("maximum minimum floor_divide mod remainder divmod", "m, v", "j, i", "7, i8", "v, [1, 2, 3, 4]"),
    *calls("arctan2 hypot heaviside logaddexp logaddexp2 nextafter", "m, v", "odd, odd", "odd, s"),
    *calls("equal not_equal less less_equal greater greater_equal", "j, i", "i, 2.5", "odd, 0", "b, True"),
    *calls("logical_and logical_or logical_xor", "j, b", "b, False"),
    *calls("bitwise_and bitwise_or bitwise_xor", "i, j", "b, b", "u8, 15"),
    *calls("add multiply maximum minimum", "b, True"),
    *calls("gcd lcm", "j, i", "i, 12"),
    *calls("power float_power", "v, 2", "2, t"),
    *calls("around round", "m", "m, 1", "i", "i8, -1"),
    *calls("isclose allclose", "v, v", "odd, odd", "odd, odd, equal_nan=True", "m, v, 0.5", "i, i + 1, atol=2"),
    *calls("array_equal", "m, m", "m, v", "i, [3.0, -4, 2, 6]", "v, v[None]", "v, v[:3]"),
    *calls("clip", "m, -0.5, 0.5", "i, None, 2.5", "i, 0, None", "m, v, 1"),
    *cases("""
    np.fabs(v); np.reciprocal(v); np.power(i, 3); np.bitwise_not(i); np.bitwise_not(b); np.angle(z, True); np.angle(v)
    np.isreal(z); np.iscomplex(z); np.where(b, m, 0); np.where(j, i, 0.5); np.copy(m)
    """),
]

REDUCTIONS = [
    *calls("sum prod mean max min amax amin var std all any", "t", "i8", "m, -1", "t, (0, 2), keepdims=True", "b"),
    *calls("sum prod", "u8", "nothing, 0", "i, dtype=float", "m, ()"),
    *calls("nansum nanprod nanmean max min", "holes", "holes, 0", "holes, 1, keepdims=True", "i"),
    *calls("count_nonzero ptp argmax argmin cumsum cumprod", "j", "m, 0", "t, -1"),
    *cases("np.var(z); np.mean(v, dtype=float); np.cumsum(u8); np.cumsum(i, dtype=float)"),
]

OTHERS = [
    *calls("array asarray asanyarray", "1", "[1, 2.5]", "[v, i]", "[v, [1.0, 2, 3, 4]]", "[1.9], int", "[]", "1j"),
    *calls("zeros ones", "3", "(2, 0), int", "[], bool"),
    *calls("zeros_like ones_like", "m", "i, float", "[1, 2]"),
    *calls("arange", "4", "1, 2, 0.25", "5, 0, -2", "3, dtype='float32'", "i[0]"),
    *calls("linspace", "0, 1, 5", "0, 1, 4, False, True", "v, 3, 3, axis=-1", "2, 3, 1", "s, 4, 0"),
    *calls("logspace", "0, 2, 3", "v, 2, 3, False, 2.0"),
    *calls("geomspace", "1, 1000, 4", "-1, -16, 4, False", "s, 6, 3"),
    *calls("eye tri", "3", "2, 4, 1", "4, 2, -1, int", "0"),
    *calls("vander", "v", "i, 3, True"),
    *calls("meshgrid", "v, v[:2]", "i, i[:2], i[:3], indexing='ij'"),
    *calls("ix_", "i, [0, 1]", "b, i"),
    *calls("reshape", "t, (4, -1)", "m, 12", "t, (6, 4), 'F'"),
    *calls("ravel transpose squeeze flip atleast_1d atleast_2d atleast_3d nonzero", "v", "j", "t[:1]"),
    *calls("rot90", "m", "m, 2", "t, -1, (2, 0)", "m, 4"),
    *calls("roll", "m, 5", "m, -1, 1", "t, (1, 2), (0, 2)"),
    *calls("tile", "v, 2", "v, (2, 1)", "m, 2", "s, 3"),
    *calls("repeat", "m, 2", "m, [1, 0, 2], 0", "s, 2", "t, 2, -1"),
    *calls("concatenate stack hstack vstack dstack", "[v, i]", "[m, m]"),
    *calls("split", "v, 2", "t, [1, 3], -1"),
    *calls("pad", "m, [[1, 0], [2, 1]], 'constant'", "m, [[1, 2], [2, 0]], 'reflect'", "v, [[2, 3]], 'symmetric'"),
    *calls("take", "m, j, mode='wrap'", "m, [0, 9], 1, mode='clip'"),
    *calls("take_along_axis", "m[:2], j, 1", "m, j[:1], 0"),
    *calls("diag tril triu", "m", "m, 1", "m, -1"),
    *calls("diagonal trace", "m", "t, 1, 1, 2", "t, -1, 2, 0", "j"),
    *calls("sort argsort", "m", "t, 1", "m, None", "i8"),
    *calls("diff", "m", "t, 2, 1", "b", "u8", "v, 0"),
    *calls("average", "m", "i", "m, 1, v", "m, None, m * m", "m, 1, v, True"),
    *calls("dot matmul", "v, v", "m, v", "i, np.transpose(m)", "t, np.transpose(m)", "j, i"),
    *calls("dot inner outer kron", "v, i", "s, m", "m, 2.0"),
    *calls("tensordot", "t, m", "v, v, 0", "t, m, ([1], [0])"),
    *calls("einsum", "'ij,j->i', m, i", "'...ij->...j', t", "'i,i', i, i"),
    *cases("""
    np.array(v, ndmin=3); np.ascontiguousarray(m); np.full((2, 2), 7); np.full((2, 4), v); np.full_like(i, 2.5)
    np.identity(2); np.diag_indices(3); np.expand_dims(m, -1); np.squeeze(t[:1, :1], 1); np.transpose(t, (1, 0, 2))
    np.swapaxes(t, 0, -1); np.moveaxis(t, 0, -1); np.moveaxis(t, (0, 1), (2, 0)); np.flip(t, 1); np.flipud(m)
    np.fliplr(m); np.broadcast_to(v, (2, 4)); np.broadcast_arrays(v, m); np.atleast_2d(s, v); np.append(m, i)
    np.append(m, m, 1); np.stack([m, m], -1); np.hsplit(m, 2); np.vsplit(m, [1]); np.dsplit(t, 2)
    np.compress([0, 1], m, 1); np.compress(b, m); np.select([v > 1, v > 0], [i, v], -1); np.where(j); np.diag(v, -2)
    np.diagflat(j, 1); np.triu(t); np.dot(m, np.swapaxes(t, 1, 2)); np.inner(t, m); np.vdot(m, m); np.kron(j, t)
    np.polyval([1, 0, -2], m); np.polyval([3], v); np.sort(odd)
    """),
]

# TensorFlow refuses these, or gives a dtype that cannot hold NumPy's answer.
BEYOND_TENSORFLOW = [
    *calls("isnan isinf isfinite logical_not around", "z"),
    *calls("arctan2 hypot float_power", "i, j"),
    *calls("less equal greater_equal divide", "u8, 256", "-1, u8"),
    *calls("abs negative sign square reciprocal", "u8"),
    *calls("dot matmul inner", "b, b", "i8, i8", "u8, u8"),
    *calls("pad", "m, 1, 'edge'", "m, (5, 9), 'wrap'", "v, 9, 'reflect'", "v[:1], 2, 'reflect'", "j, 5, 'symmetric'"),
    *calls("pad", "i, 1, 'constant', constant_values=7", "m, (1, 2), 'constant', constant_values=((1, 2), (3, 4))"),
    *calls("argmax argmin", "odd", "b", "s"),
    *cases("""
    np.angle(i); np.angle(t); np.isclose(odd, odd[:, None], odd[-1:] * -1); np.isclose(z, z + 1e-6)
    np.einsum('i,i', i8, i8, dtype=float)
    np.rad2deg(i); np.var(m, 1, ddof=1); np.ix_(b, []); np.take_along_axis(m, i[:1], None); np.size(m, 1)
    np.clip(u8, -5, 300); np.cumsum(b); np.sort(b); np.argsort(j, kind='stable'); np.arange(3, 0); np.vdot(z, z)
    np.linspace(-3, 7, 4, dtype=int); np.linspace(0, 1j, 3); np.geomspace(1j, 8j, 4); np.expand_dims(m, (0, -1))
    np.flip(t, (0, 2)); np.roll(m, 1, (0, 1)); np.concatenate([m, v], None); np.diagonal(m, 7); np.diag(m, -3)
    np.take(m, [-1], mode='raise'); np.meshgrid(v, i, sparse=True); np.full_like(m, 1, shape=2); np.tril(v)
    np.split(v, [3, 1, 9]); np.average(t, (2, 1), np.transpose(m * m)); np.average(m, 0, returned=True)
    np.transpose(t, (-1, 0, 1)); np.sum(b, dtype=bool); np.ascontiguousarray(s); np.add(v, 10**30)
    np.isclose(z, z + 1e-3, atol=[0, 1, 0, 1]); np.nanmean(np.full(70000, 2, 'float16'), dtype='float32')
    """),
]

# These unstack an axis, so they need its size.
NEED_SIZES = [
    *calls("cross", "m[:, :3], v[:3]", "v[:2], i[:2]", "m[:, :2], v[:3]", "m, m * m, axis=0"),
    *cases("np.polyval(v, i); np.concatenate(t); np.stack(m, 1); np.size(t); np.ndim(t)"),
]


@pytest.mark.parametrize("case", ELEMENTWISE + REDUCTIONS + OTHERS + BEYOND_TENSORFLOW + NEED_SIZES)
def test_values_are_numpys(case):
    check_against_numpy(case, unknown_sizes=case not in NEED_SIZES)


def test_elementwise_functions_and_reductions_need_no_rank():
    for case in ELEMENTWISE + REDUCTIONS:
        assert_values(traced(case, lambda _: None), on_numpy(case))


@pytest.mark.parametrize("case", ELEMENTWISE + REDUCTIONS + OTHERS + NEED_SIZES)
def test_dtypes_are_tensorflows(case, monkeypatch):
    real = tensorflow()
    # TensorFlow's functions call this method, which only its process-wide switch would add.
    monkeypatch.setattr(real.Tensor, "astype", lambda a, dtype: real.cast(a, dtype), raising=False)
    assert dtypes_on(tf, case) == dtypes_on(real, case)


def test_promotion_is_tensorflows():
    names = [
        "bool",
        "int8",
        "uint8",
        "int16",
        "int32",
        "uint32",
        "int64",
        "uint64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
        "complex64",
    ]

    def table(library):
        values = [*(library.zeros([1], name) for name in names), True, 1, 1.0, 1j]
        return [library.experimental.numpy.result_type(a, b).name for a in values for b in values]

    assert table(tf) == table(tensorflow())


def test_questions_about_dtypes_and_shapes():
    assert tnp.promote_types(tf.int8, "uint8") == np.int16
    assert tnp.finfo(tf.float32).eps == 2**-23
    assert tnp.finfo(tf.bfloat16).eps == 2**-7
    assert (tnp.issubdtype(tf.float16, tnp.inexact), tnp.issubdtype(tf.int8, tnp.inexact)) == (True, False)
    assert (tnp.iscomplexobj([1j]), tnp.isrealobj([1j]), tnp.isscalar(2), tnp.isscalar([2])) == (True, False) * 2
    assert tnp.shape([[1, 2]]) == [1, 2]
    assert tnp.empty((2, 3), int).shape == tnp.empty_like(ARRAYS["holes"]).shape == [2, 3]
    assert tnp.flatten([[1, 2], [3, 4]], "F").numpy().tolist() == [1, 3, 2, 4]
    assert tnp.equal(["a", "b"], "a").numpy().tolist() == [True, False]


def test_traces_know_the_sizes_that_can_be_known():
    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def shapes(x):
        return tnp.arange(1, 2, 0.25), tnp.pad(x, 1, "edge"), tnp.kron(x, x), tnp.tril(x), tnp.linspace(x[0], 1, 2)

    outputs = shapes.get_concrete_function().structured_outputs
    assert [output.shape.as_list() for output in outputs] == [[4], [None, 5], [None, 9], [None, 3], [2, 3]]


def test_literals_keep_double_precision():
    assert tnp.add(tnp.zeros(1), [0.1]).numpy().tolist() == [0.1]
    assert tnp.array([tnp.zeros(()), 0.1]).numpy().tolist() == [0, 0.1]
    assert int(tnp.asarray(16777217.0, int)) == 16777217


@pytest.mark.parametrize(
    ("case", "error"),
    [
        ("np.add(u8, 256)", OverflowError),
        ("np.add(v, 'a')", TypeError),
        ("np.zeros(2.5)", TypeError),
        ("np.take(v, [0.5])", IndexError),
        ("np.take(v, [4], mode='raise')", tf.errors.InvalidArgumentError),
        ("np.take_along_axis(v, [-5], 0)", tf.errors.InvalidArgumentError),
        ("np.isclose(i, [1, 2])", tf.errors.InvalidArgumentError),
        ("np.pad(v, 1, 'median')", tf.errors.UnimplementedError),
        ("np.experimental_enable_numpy_behavior(dtype_conversion_mode='all')", tf.errors.UnimplementedError),
        *[
            (case, ValueError)
            for case in cases("""
            np.swapaxes(m, 0, 2); np.moveaxis(t, (0, 0), (1, 2)); np.split(v, 3); np.arange(0, 1, 0); np.gcd(v, v)
            np.linspace(0, 1, -1); np.mean(v, out=v); np.where(b, v); np.average(m, weights=v); np.cross(v, v)
            np.pad(v, -1, 'edge'); np.concatenate([]); np.diag(t); np.matmul(s, v); np.clip(v, None, None)
            """)
        ],
    ],
)
def test_mistakes_are_refused(case, error):
    with pytest.raises(error):
        on(tf, case)


@pytest.mark.parametrize(
    "case",
    cases("""
    np.hypot(x, 2); np.logaddexp(x, x[0]); np.logaddexp2(x, 1); np.sinc(x); np.cbrt(x); np.std(x, 0); np.var(x, ddof=1)
    np.sort(x); np.cumprod(x); np.kron(x, x); np.cross(x, x * x); np.array([x[0], [1, x[1, 1], 2]]); np.trace(x, 1)
    np.pad(x, 3, 'reflect'); np.average(x, 0, x[:, 0]); np.linspace(x[0], x[1], 4); np.take_along_axis(x, [[1], [0]], 1)
    np.polyval(x[0], x); np.nanmean(x, 1); np.roll(x, 1); np.diag(x[0], 1); np.clip(x, 0, 1); np.repeat(x, [1, 2], 0)
    np.einsum('ij,kj', x, x); np.geomspace(x[1, 1], 9, 3); np.angle(np.add(x, 1j))
    """),
)
def test_gradients_match_finite_differences(case):
    def loss(x):
        flat = tnp.ravel(eval(case, {"np": tnp, "x": x}))
        return tnp.dot(flat, tnp.cos(tnp.arange(tnp.size(flat))))

    start = np.array([[0.3, -1.2, 0.8], [1.7, 0.6, -0.4]])
    x = tf.Variable(start)
    with tf.GradientTape() as tape:
        value = loss(x)
    nudges = 1e-6 * np.eye(6).reshape(6, 2, 3)
    expected = [float(loss(tf.constant(start + nudge)) - loss(tf.constant(start - nudge))) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(tf.convert_to_tensor(tape.gradient(value, x)).numpy().ravel(), expected, atol=1e-6)


def test_a_seed_gives_tensorflows_samples():
    def program(tf):
        random = tf.experimental.numpy.random
        random.seed(11)
        samples = [
            random.rand(),
            random.rand(2, 3),
            random.randn(3),
            random.random([2]),
            random.standard_normal((1, 2)),
        ]
        samples += [random.uniform(-1, 3, [4]), random.randint(9), random.randint(2, 50, (3,), np.int32)]
        samples += [random.poisson(), random.poisson(30.0, 5)]
        tf.random.set_seed(None)
        return samples

    agree(program, traced=False)


def test_array_parameters_broadcast_to_the_size():
    assert_close(tnp.floor(tnp.random.uniform([0, 10], [1, 11])), np.array([0.0, 10.0]))
    assert_close(tnp.random.poisson([0.0, 1e4], (3, 2)) > 0, np.array([[False, True]] * 3))
