"""Random numbers. Each seed gives the same samples as it does in TensorFlow."""

# Importing here is exporting.
# ruff: noqa: F401
# mypy: implicit-reexport

from collections.abc import Sequence
from typing import Any

from evenflow import _sampling, dtypes, raw_ops
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._generator import Generator, create_rng_state, get_global_generator, set_global_generator
from evenflow._namespace import fallback
from evenflow._sampling import Algorithm
from evenflow._seeds import op_seeds, set_seed
from evenflow._stateless import (
    fold_in,
    split,
    stateless_binomial,
    stateless_categorical,
    stateless_gamma,
    stateless_normal,
    stateless_parameterized_truncated_normal,
    stateless_poisson,
    stateless_truncated_normal,
    stateless_uniform,
)
from evenflow._tensor import TensorLike


def uniform(
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Samples from [minval, maxval). `maxval` is 1 by default for floats, and must be given for integers."""
    dtype = _sampling.check_dtype(dtype, dtypes.int32, dtypes.int64)
    if not dtype.is_integer:
        return _sampling.stretched(
            lambda: ops.RandomUniform(shape, dtype, *op_seeds(seed), name), minval, maxval, dtype
        )
    if maxval is None:
        raise ValueError(f"Must specify maxval for integer dtype {dtype!r}.")
    return ops.RandomUniformInt(
        shape, convert_to_tensor(minval, dtype), convert_to_tensor(maxval, dtype), *op_seeds(seed), name
    )


def normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Samples from a normal distribution."""
    return _sampling.scaled(lambda: ops.RandomStandardNormal(shape, dtype, *op_seeds(seed), name), stddev, mean, dtype)


def truncated_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal samples within two standard deviations of the mean."""
    return _sampling.scaled(lambda: ops.TruncatedNormal(shape, dtype, *op_seeds(seed), name), stddev, mean, dtype)


def gamma(
    shape: TensorLike,
    alpha: TensorLike,
    beta: TensorLike = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` gamma samples for each `alpha` and rate `beta`, whose axes come last."""
    shape = convert_to_tensor(shape, dtypes.int32)
    return _sampling.gamma(lambda alpha: ops.RandomGamma(shape, alpha, *op_seeds(seed), name), alpha, beta, dtype)


def poisson(
    shape: TensorLike, lam: TensorLike, dtype: Any = dtypes.float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`shape` Poisson samples for each mean in `lam`, whose axes come last."""
    return ops.RandomPoissonV2(convert_to_tensor(shape, dtypes.int32), lam, *op_seeds(seed), dtype, name)


def categorical(
    logits: TensorLike, num_samples: TensorLike, dtype: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """For each row of unnormalised log probabilities, `num_samples` classes."""
    dtype = _sampling.class_dtype(dtype)
    return ops.Multinomial(logits, num_samples, *op_seeds(seed), dtype, name)


def shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of `value` in a random order."""
    return ops.RandomShuffle(value, *op_seeds(seed), name)


def _seed_attributes(seed: int | None) -> dict[str, int]:
    """An op's two seeds, as keywords."""
    return dict(zip(("seed", "seed2"), op_seeds(seed), strict=True))


def uniform_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Picks classes below `range_max`, all equally likely.

    Gives them, then how often each true class and each picked class is expected to be picked.
    """
    return raw_ops.UniformCandidateSampler(
        true_classes=true_classes,
        num_true=num_true,
        num_sampled=num_sampled,
        unique=unique,
        range_max=range_max,
        name=name,
        **_seed_attributes(seed),
    )


def log_uniform_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Like `uniform_candidate_sampler`, but by Zipf's law, for classes that are sorted from the commonest."""
    return raw_ops.LogUniformCandidateSampler(
        true_classes=true_classes,
        num_true=num_true,
        num_sampled=num_sampled,
        unique=unique,
        range_max=range_max,
        name=name,
        **_seed_attributes(seed),
    )


def fixed_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Like `uniform_candidate_sampler`, but in proportion to `unigrams ** distortion`. Reserved ids get no weight."""
    return raw_ops.FixedUnigramCandidateSampler(
        true_classes=true_classes,
        num_true=num_true,
        num_sampled=num_sampled,
        unique=unique,
        range_max=range_max,
        vocab_file=vocab_file,
        distortion=distortion,
        num_reserved_ids=num_reserved_ids,
        num_shards=num_shards,
        shard=shard,
        unigrams=unigrams,
        name=name,
        **_seed_attributes(seed),
    )


def all_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None = None,
    name: str | None = None,
) -> Any:
    """Like `uniform_candidate_sampler`, but picks every class below `num_sampled` once."""
    return raw_ops.AllCandidateSampler(
        true_classes=true_classes,
        num_true=num_true,
        num_sampled=num_sampled,
        unique=unique,
        name=name,
        **_seed_attributes(seed),
    )


__getattr__ = fallback(__name__, ("experimental",))
