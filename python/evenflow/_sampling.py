"""Turning a Philox stream into samples, for the stateless functions and for generators."""

import enum
from collections.abc import Callable
from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike

Stream = Callable[[], tuple[Tensor, Tensor, Any]]
"""Gives the key, the counter and the algorithm. It is called once the other arguments have been checked."""


class Algorithm(enum.Enum):
    """A random number algorithm. evenflow has Philox, which is also what AUTO_SELECT chooses."""

    PHILOX = 1
    THREEFRY = 2
    AUTO_SELECT = 3


def algorithm_id(alg: Any) -> Any:
    if isinstance(alg, str):
        name = alg.strip().upper().replace("-", "_")
        if name not in Algorithm.__members__:
            raise ValueError(f"Argument `alg` got unsupported string value {alg!r}.")
        alg = Algorithm[name]
    return alg.value if isinstance(alg, Algorithm) else alg


def uniform(
    stream: Stream, shape: TensorLike, minval: TensorLike, maxval: TensorLike, dtype: Any, name: str | None
) -> Tensor:
    dtype = dtypes.as_dtype(dtype)
    if dtype.is_integer and (minval is None) != (maxval is None):
        raise ValueError(f"For the integer dtype {dtype!r}, `minval` and `maxval` must be both None or both given.")
    if dtype.is_integer and minval is None:
        return ops.StatelessRandomUniformFullIntV2(shape, *stream(), dtype, name)
    low, high = convert_to_tensor(minval, dtype), convert_to_tensor(1 if maxval is None else maxval, dtype)
    if dtype.is_integer:
        return ops.StatelessRandomUniformIntV2(shape, *stream(), low, high, name)
    samples = ops.StatelessRandomUniformV2(shape, *stream(), dtype, name)
    return _scaled(samples, None if maxval is None and _is(minval, 0) else high - low, minval)


def normal(
    stream: Stream, shape: TensorLike, mean: TensorLike, stddev: TensorLike, dtype: Any, name: str | None
) -> Tensor:
    return _scaled(ops.StatelessRandomNormalV2(shape, *stream(), dtype, name), None if _is(stddev, 1) else stddev, mean)


def _is(value: Any, number: int) -> bool:
    return isinstance(value, int | float) and value == number


def _scaled(samples: Tensor, scale: TensorLike, shift: TensorLike) -> Tensor:
    """Skips the passes over the samples that would change nothing."""
    if scale is not None:
        samples = samples * convert_to_tensor(scale, samples.dtype)
    return samples if _is(shift, 0) else samples + convert_to_tensor(shift, samples.dtype)
