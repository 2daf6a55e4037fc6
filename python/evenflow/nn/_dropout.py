"""Dropout, from any source of random numbers."""

import numbers
from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def _noise_shape(x: Tensor, noise_shape: Any) -> Any:
    """None, as a whole or as one size, stands for that of `x`."""
    if noise_shape is None:
        return ops.Shape(x)
    if tf.is_tensor(noise_shape):
        return noise_shape
    return [ops.Shape(x)[axis] if size is None else size for axis, size in enumerate(noise_shape)]


def _is_zero(rate: TensorLike) -> bool:
    return isinstance(rate, numbers.Real) and float(rate) == 0


def general_dropout(
    x: TensorLike,
    rate: TensorLike,
    uniform_sampler: Callable[..., Tensor],
    noise_shape: Any = None,
    name: str | None = None,
) -> Tensor:
    """`dropout` that takes its random numbers from `uniform_sampler(shape=..., dtype=...)`."""
    x = convert_to_tensor(x)
    if not x.dtype.is_floating:
        raise ValueError(f"`x` has dtype {x.dtype.name}, but must be a floating point tensor.")
    if tf.is_tensor(rate) and rate.dtype == x.dtype and rate.shape.is_compatible_with([]):
        scaled = x / (1 - rate)
    elif not isinstance(rate, numbers.Real) or not 0 <= float(rate) < 1:
        raise ValueError(
            f"`rate` must be a scalar {x.dtype.name} tensor or a float in the range [0, 1), but is {rate!r}."
        )
    elif _is_zero(rate):
        return x
    else:
        rate = float(rate)
        scaled = x * (1 / (1 - rate))
    kept = uniform_sampler(shape=_noise_shape(x, noise_shape), dtype=x.dtype) >= rate
    return ops.SelectV2(kept, scaled, 0, name)


def dropout(
    x: TensorLike, rate: TensorLike, noise_shape: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """Zeroes each element with probability `rate`, and scales the rest up so that the expected sum stays the same.

    Along an axis where `noise_shape` has size 1, elements are dropped together.
    """
    if _is_zero(rate):
        tf.random.uniform([0], seed=seed)  # later ops get the same seeds whatever the rate
    return general_dropout(x, rate, lambda **wanted: tf.random.uniform(seed=seed, **wanted), noise_shape, name)


def stateless_dropout(
    x: TensorLike,
    rate: TensorLike,
    seed: TensorLike,
    rng_alg: Any = None,
    noise_shape: Any = None,
    name: str | None = None,
) -> Tensor:
    """`dropout` that is determined by a pair of integers."""
    alg = "auto_select" if rng_alg is None else rng_alg
    return general_dropout(
        x, rate, lambda **wanted: tf.random.stateless_uniform(seed=seed, alg=alg, **wanted), noise_shape, name
    )
