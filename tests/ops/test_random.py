import statistics

import evenflow as tf
import numpy as np
import pytest
from op_table import DTYPE, FLOAT, MOVED, Input, covers, ints, invalid, op_table, rand, values, var
from oracle import agree, assert_close, run_python, tensorflow

WIDE_INTEGER = ["int32", "int64", "uint32", "uint64"]
SAMPLED = ["float32", "float64", "float16"]
SEED = ([7, -3],)
# The low word of the counter carries into the high one within a few blocks.
KEY = (ints([2**63 + 5], np.uint64), ints([2**64 - 3, 9], np.uint64), 1)
TYPED = {"dtype": DTYPE}


def stream_cases(stream, *rest):
    cases = {
        "matrix": ([2, 3], *stream, *rest),
        "scalar": (ints([]), *stream, *rest),
        "empty": ([0, 3], *stream, *rest),
        "several chunks": (ints([2051], np.int64), *stream, *rest),
        "negative size": ([-2], *stream, *rest, invalid("must be >= 0")),
    }
    if stream is SEED:
        return cases | {"short seed": ([2], [1], *rest, invalid("seed has shape [1]"))}
    cases["empty, by any algorithm"] = ([0], *KEY[:2], 0, *rest)
    cases["unknown algorithm"] = ([2], *KEY[:2], 0, *rest, invalid("unsupported algorithm"))
    return cases | {"short counter": ([2], KEY[0], KEY[0], 1, *rest, invalid("Philox needs 2", oracle=False))}


for version, stream in {"": SEED, "V2": KEY}.items():
    for name in ["RandomUniform", "RandomNormal", "TruncatedNormal", "RandomUniformFullInt"]:
        globals()[f"test_stateless_{name}{version}"] = op_table(
            f"Stateless{name}{version}",
            None,
            dtypes=WIDE_INTEGER if name.endswith("Int") else FLOAT,
            cases=stream_cases(stream, TYPED),
            large=([400_000], *stream, TYPED),
        )
    globals()[f"test_stateless_uniform_int{version}"] = op_table(
        f"StatelessRandomUniformInt{version}",
        None,
        dtypes=WIDE_INTEGER if version else WIDE_INTEGER[:2],
        cases=stream_cases(stream, values(3), values(1000))
        | {
            "wide range": (
                [9],
                *stream,
                Input(lambda dtype, rng: np.asarray(np.iinfo(dtype).min, dtype)),
                Input(lambda dtype, rng: np.asarray(np.iinfo(dtype).max, dtype)),
            ),
            "no range": ([2], *stream, values(3), values(3), invalid("must be less than maxval")),
        },
        large=([500_000], *stream, values(3), values(1000)),
    )

for version, stream in {"V2": SEED, "V3": KEY}.items():
    globals()[f"test_stateless_gamma{version}"] = op_table(
        f"StatelessRandomGamma{version}",
        None,
        dtypes=SAMPLED,
        cases={
            "each method": ([3, 4], *stream, values([0.3, 1, 1.1, 40])),
            "many rejections": ([700, 2], *stream, values([0.01, 1.01])),
            "impossible": ([2, 3], *stream, values([np.nan, -1, np.inf])),
            "wrong shape": ([2, 3], *stream, values([1, 2]), invalid("must end with")),
        },
        large=([20_000, 4], *stream, values([0.3, 1, 2.5, 40])),
        gradient=False,
    )

test_gamma_grad = op_table(
    "RandomGammaGrad",
    None,
    dtypes=["float32", "float64"],
    cases={
        "broadcast": (rand(4, 1, low=0.1, high=5), rand(9, low=0.01, high=9)),
        "big alphas": (values([50, 50, 300]), values([45, 60, 310])),
        "edges": (values([1, -1, 1, np.nan]), values([0, 1, -1, 1])),
    },
    large=(rand(30_000, low=0.1, high=5), rand(30_000, low=0.01, high=9)),
    gradient=False,
    slack=10,
)

test_stateless_poisson = op_table(
    "StatelessRandomPoisson",
    None,
    dtypes=[*SAMPLED, "int32", "int64"],
    cases={
        "both methods": ([3, 4], *SEED, values([1, 9, 10, 500]), TYPED),
        "many rejections": ([600, 3], *SEED, values([0, 6, 11]), TYPED),
        "wrong shape": ([2, 3], *SEED, values([1, 2]), TYPED, invalid("must end with")),
    },
    large=([15_000, 4], *SEED, values([0.5, 5, 12, 500]), TYPED),
    gradient=False,
)

test_stateless_binomial = op_table(
    "StatelessRandomBinomial",
    None,
    dtypes=["float32", "float64"],
    cases={
        "both methods": ([3, 4], *SEED, values([5, 30, 100, 1000]), values([0.3, 0.9, 0.5, 0.8])),
        "broadcast": ([90, 3, 4], *SEED, values([[7], [25], [400]]), values([0.02, 0.4, 0.6, 0.97]), TYPED),
        "certain": ([2, 4], *SEED, values([0, 5, 5, -1]), values([0.5, 0, 1, 0.5]), {"dtype": "int32"}),
        "as halves": ([40], *SEED, values(300), values(0.25), {"dtype": "float16"}),
        "wrong shape": ([2, 3], *SEED, values([1, 2]), values(0.5), invalid("must end with")),
    },
    large=([20_000, 4], *SEED, values([5, 30, 100, 1e5]), values([0.3, 0.9, 0.5, 0.8])),
    gradient=False,
)

STATE = values([-300, 4, 77])


def generator_binomials(state, algorithm, shape, counts, probs):
    """TensorFlow's op fails to advance a state that shares its memory with an array; a skip unshares it."""
    generator = tensorflow().random.Generator.from_state(state.tolist(), int(algorithm))
    generator.skip(0)
    return generator.binomial(shape, counts, probs, "int64"), generator.state


test_stateful_binomial = op_table(
    "StatefulRandomBinomial",
    generator_binomials,
    oracle=False,
    dtypes=["int64"],
    cases={
        "both methods": (var(STATE), np.int64(1), [3, 2], [5.0, 100.0], [0.3, 0.6]),
        "short state": (var(2), np.int64(1), [3], 5.0, 0.3, invalid("at least 3 words")),
    },
    large=(var(STATE), np.int64(1), [40_000, 2], [5.0, 100.0], [0.3, 0.6]),
)

for name, (alg, delta) in {"RngReadAndSkip": (np.int32, np.uint64), "RngSkip": (np.int64, np.int64)}.items():
    globals()[f"test_{name}"] = op_table(
        name,
        None,
        dtypes=["int64"],
        cases={
            "carry": (var(STATE), alg(1), delta(5)),
            "unknown algorithm": (var(STATE), alg(9), delta(5), invalid("unsupported algorithm")),
        },
        large=(var(STATE), alg(1), delta(2**50)),
    )

test_key_counter = op_table(
    "StatelessRandomGetKeyCounter",
    None,
    dtypes=["int32", "int64"],
    cases={"seed": (values([1, -2]),), "long seed": (values([1, 2, 3]), invalid("seed has shape [3]"))},
    large=(values([2**31 - 1, 0]),),
)

test_stateless_multinomial = op_table(
    "StatelessMultinomial",
    None,
    dtypes=SAMPLED,
    cases={
        "rows": (rand(3, 5), 7, *SEED),
        "masked": (values([[0, -np.inf, 1, np.nan, np.inf] * 4]), 30, *SEED, {"output_dtype": "int32"}),
        "no samples": (rand(2, 3), 0, *SEED),
        "no classes": (rand(2, 0), 1, *SEED, invalid("at least one class")),
        "negative": (rand(2, 3), -1, *SEED, invalid("must be non-negative")),
    },
    large=(rand(1, 5000), 30_000, *SEED),  # with more rows, TensorFlow's samples depend on its thread count
    gradient=False,
)

test_stateless_shuffle = op_table(
    "StatelessShuffle",
    None,
    dtypes=MOVED,
    cases={
        "rows": (rand(7, 2), *KEY),
        "vector": (rand(50), *KEY),
        "scalar": (rand(), *KEY),
        "empty": (rand(3, 0), *KEY),
    },
    large=(rand(100_000, 4), *KEY),
    gradient=False,
)

# Normal, uniform and exponential proposals, and a mirrored tail.
BOUNDS = [0.0, 0.5, 1.0, 0.0], 1.0, [-2.0, 0.0, 4.0, -np.inf], [2.0, 1.0, 9.0, -1.0]

test_stateless_bounded_normal = op_table(
    "StatelessParameterizedTruncatedNormal",
    None,
    dtypes=["float32", "float64"],
    cases={
        "each method": ([3, 4], *SEED, *map(values, BOUNDS)),
        "no deviation": ([2], *SEED, *map(values, [0, 0, -1, 1]), invalid("Invalid parameters")),
    },
    large=([8], *SEED, *map(values, [0, 1, -1, 2])),  # with more samples, TensorFlow's depend on its thread count
    gradient=False,
)

SEEDS = {"seed": 5, "seed2": -8}
CLASSES = {"true_classes": np.array([[1, 4], [0, 2]], np.int64), "num_true": 2, "num_sampled": 5}
STATEFUL = {
    "RandomUniform": [{"shape": [5], "dtype": dtype} for dtype in FLOAT],
    "RandomStandardNormal": [{"shape": [5], "dtype": dtype} for dtype in FLOAT],
    "TruncatedNormal": [{"shape": [30], "dtype": dtype} for dtype in FLOAT],
    "RandomUniformInt": [{"shape": [5], "minval": kind(-3), "maxval": kind(99)} for kind in (np.int32, np.int64)],
    "RandomShuffle": [{"value": np.arange(10)}, {"value": [["a", "b"], ["c", "d"], ["e", "f"]]}],
    "Multinomial": [{"logits": [[0.0, 1.0, 0.5], [2.0, 1.0, 2.0]], "num_samples": 9}],
    "RandomGamma": [{"shape": [4], "alpha": np.array([0.5, 1, 3], dtype)} for dtype in SAMPLED],
    "RandomPoissonV2": [{"shape": [4], "rate": [0.5, 30.0], "dtype": dtype} for dtype in ("int64", "float32")],
    "ParameterizedTruncatedNormal": [
        dict(zip(["shape", "means", "stdevs", "minvals", "maxvals"], row, strict=True))
        for row in [([4, 3], *BOUNDS), ([2, 3], *map(np.float64, [1, 2, 0, 5]))]
    ],
    "UniformCandidateSampler": [CLASSES | {"unique": unique, "range_max": 7} for unique in (True, False)],
    "LogUniformCandidateSampler": [CLASSES | {"unique": unique, "range_max": 9} for unique in (True, False)],
    "AllCandidateSampler": [CLASSES | {"unique": True}],
    "FixedUnigramCandidateSampler": [
        CLASSES | {"unique": True, "range_max": 8, "unigrams": [5, 1, 9, 2, 2, 7, 3], "num_reserved_ids": 1},
        CLASSES | {"unique": False, "range_max": 6, "unigrams": list(range(1, 13)), "num_shards": 2, "distortion": 0.5},
    ],
}


@covers(*STATEFUL)
@pytest.mark.parametrize("op", STATEFUL)
@pytest.mark.parametrize("traced", [False, True])
def test_a_stateful_op_carries_on_along_its_stream(op, traced):
    def program(tf):
        def draw():
            return [getattr(tf.raw_ops, op)(**arguments, **SEEDS) for arguments in STATEFUL[op]]

        tf.random.set_seed(None)
        draw = tf.function(draw) if traced else draw
        return [draw() for _ in range(3)]

    agree(program, traced=False)


@covers("StatelessRandomGetAlg")
def test_the_algorithm_is_philox():
    agree(lambda tf: tf.raw_ops.StatelessRandomGetAlg())


def test_poisson_rates_that_the_dtype_cannot_hold():
    rates = [1e12, np.inf, np.nan]
    assert tf.random.stateless_poisson([2], [1, 2], rates[:2]).numpy().tolist() == [2**31 - 1] * 2
    np.testing.assert_allclose(tf.random.stateless_poisson([3], [1, 2], rates, tf.float32), rates, rtol=1e-4)


def test_a_gamma_sample_with_a_huge_alpha_moves_with_it():
    slopes = tf.raw_ops.RandomGammaGrad(alpha=np.array([9e4, 2e5]), sample=np.array([9e4, 2e5]) * 1.002)
    np.testing.assert_allclose(slopes, 1.001, rtol=1e-5)


def test_a_bounded_normal_sample_keeps_its_quantile():
    given = np.array([0.5, 2.0, -1.0, 3.0])

    def at_quantile(quantile, mean, deviation, low, high):
        normal = statistics.NormalDist(mean, deviation)
        return normal.inv_cdf(normal.cdf(low) + quantile * (normal.cdf(high) - normal.cdf(low)))

    parameters = tf.Variable(given)
    with tf.GradientTape() as tape:
        sample = tf.random.stateless_parameterized_truncated_normal([], [1, 2], *tf.unstack(parameters))
    low, high, here = map(statistics.NormalDist(*given[:2]).cdf, [*given[2:], float(sample)])
    quantile = (here - low) / (high - low)
    moved = [at_quantile(quantile, *given + step) - at_quantile(quantile, *given - step) for step in 1e-5 * np.eye(4)]
    np.testing.assert_allclose(tape.gradient(sample, parameters), np.array(moved) / 2e-5, rtol=1e-5)


SAMPLES = """
import sys, numpy as np, evenflow as tf
tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[2]))
r, shape, seed = tf.random, [30_000, 2], [1, 2]
np.savez(sys.argv[1], r.stateless_uniform(shape, seed), r.stateless_uniform(shape, seed, dtype="float64"),
         r.stateless_uniform(shape, seed, 0, 99, "int64"), r.stateless_binomial(shape, seed, [9.0, 900.0], 0.3),
         r.stateless_poisson(shape, seed, [3.0, 30.0]), r.stateless_categorical(np.eye(300), 50, seed),
         r.stateless_normal(shape, seed), r.stateless_truncated_normal(shape, seed),
         r.stateless_gamma(shape, seed, [0.5, 3.0], dtype="float64"))
"""


def test_samples_do_not_depend_on_threads_or_the_simd_target(tmp_path, monkeypatch):
    def samples(threads):
        finished = run_python("-c", SAMPLES, tmp_path / "samples.npz", threads)
        assert finished.returncode == 0, finished.stderr
        with np.load(tmp_path / "samples.npz") as arrays:
            return list(arrays.values())

    want = samples(1)
    for got, expected in zip(samples(3), want, strict=True):
        np.testing.assert_array_equal(got, expected)
    for target in ("avx2", "baseline"):
        monkeypatch.setenv("EVENFLOW_SIMD", target)
        for i, (got, expected) in enumerate(zip(samples(2), want, strict=True)):
            # The last three take logarithms and sines, which round differently without fused multiply-add.
            assert_close(got, expected, slack=0.1 if target == "baseline" and i >= 6 else 0)
