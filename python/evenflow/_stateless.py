"""Random functions whose samples depend on nothing but their arguments."""

from typing import Any

from evenflow import _sampling, dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._sampling import Algorithm
from evenflow._tensor import TensorLike


def _seeded(seed: TensorLike, alg: Any) -> _sampling.Stream:
    """The stream that a pair of integers names."""
    alg = Algorithm.AUTO_SELECT.value if alg is None or alg == "auto_select" else _sampling.algorithm_id(alg)
    if isinstance(alg, int):
        if not Algorithm.PHILOX.value <= alg <= Algorithm.AUTO_SELECT.value:
            raise ValueError(f"Argument `alg` got unsupported value {alg}.")
        if alg == Algorithm.PHILOX.value:  # the same stream, but from a seed of any integer dtype
            seed = ops.Cast(seed, dtypes.int64)
    return lambda: (*ops.StatelessRandomGetKeyCounter(seed), alg)


def stateless_uniform(
    shape: TensorLike,
    seed: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Samples from [minval, maxval), determined by a pair of integers.

    Integer dtypes need both bounds, or None for both to take any value.
    """
    return _sampling.uniform(_seeded(seed, alg), shape, minval, maxval, dtype, name)


def stateless_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Samples from a normal distribution, determined by a pair of integers."""
    stream = _seeded(seed, alg)
    return _sampling.scaled(lambda: ops.StatelessRandomNormalV2(shape, *stream(), dtype, name), stddev, mean, dtype)


def stateless_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Normal samples within two standard deviations of the mean, determined by a pair of integers."""
    stream = _seeded(seed, alg)
    return _sampling.scaled(lambda: ops.StatelessTruncatedNormalV2(shape, *stream(), dtype, name), stddev, mean, dtype)


def stateless_binomial(
    shape: TensorLike,
    seed: TensorLike,
    counts: TensorLike,
    probs: TensorLike,
    output_dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The successes in `counts` trials. `shape` ends with the shape that `counts` and `probs` broadcast to.

    >>> stateless_binomial([3], [1, 2], counts=10.0, probs=1.0).numpy().tolist()
    [10, 10, 10]
    """
    probs = convert_to_tensor(probs, dtype_hint=dtypes.float32)
    return ops.StatelessRandomBinomial(
        shape, seed, convert_to_tensor(counts, dtype_hint=probs.dtype), probs, output_dtype, name
    )


def stateless_parameterized_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    means: TensorLike = 0.0,
    stddevs: TensorLike = 1.0,
    minvals: TensorLike = -2.0,
    maxvals: TensorLike = 2.0,
    name: str | None = None,
) -> Tensor:
    """Normal samples between bounds. `shape` ends with the shape that the four parameters broadcast to."""
    return ops.StatelessParameterizedTruncatedNormal(shape, seed, means, stddevs, minvals, maxvals, name)


def stateless_gamma(
    shape: TensorLike,
    seed: TensorLike,
    alpha: TensorLike,
    beta: TensorLike = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Gamma samples with the rate `beta`. `shape` ends with the shape that `alpha` and `beta` broadcast to."""
    stream = _seeded(seed, None)
    return _sampling.gamma(lambda alpha: ops.StatelessRandomGammaV3(shape, *stream(), alpha, name), alpha, beta, dtype)


def stateless_poisson(
    shape: TensorLike, seed: TensorLike, lam: TensorLike, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """Poisson samples with the means `lam`. `shape` ends with their shape."""
    return ops.StatelessRandomPoisson(shape, seed, lam, dtype, name)


def stateless_categorical(
    logits: TensorLike, num_samples: TensorLike, seed: TensorLike, dtype: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """For each row of unnormalised log probabilities, `num_samples` classes, determined by a pair of integers."""
    return ops.StatelessMultinomial(logits, num_samples, seed, _sampling.class_dtype(dtype), name)


def stateless_shuffle(value: TensorLike, seed: TensorLike, alg: Any = "auto_select", name: str | None = None) -> Tensor:
    """The rows of `value`, in an order that is determined by a pair of integers."""
    return ops.StatelessShuffle(value, *_seeded(seed, alg)(), name)


def split(seed: TensorLike, num: TensorLike = 2, alg: Any = "auto_select") -> Tensor:
    """`num` independent seeds, one in each row."""
    seed = convert_to_tensor(seed)
    return stateless_uniform([num, 2], seed, None, None, seed.dtype, alg=alg)


def fold_in(seed: TensorLike, data: TensorLike, alg: Any = "auto_select") -> Tensor:
    """A new seed that depends on `seed` and on an integer, such as a step number."""
    data = convert_to_tensor(data)
    return ops.Pack([stateless_uniform([], seed, None, None, data.dtype, alg=alg), data])
