"""What the stateful functions, the stateless ones and generators share."""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np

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


_BY_NAME = {"philox": 1, "threefry": 2, "autoselect": 3}


def algorithm_id(alg: Any) -> Any:
    """The number of an algorithm that is given by name, as an Algorithm, or as a number already."""
    if isinstance(alg, str):
        name = alg.strip().lower().replace("-", "").replace("_", "")
        if name not in _BY_NAME:
            raise ValueError(f"Argument `alg` got unsupported value {alg!r}.")
        return _BY_NAME[name]
    if not isinstance(alg, Algorithm | int | Tensor):
        raise TypeError(f"Argument `alg` must be a name, a number or an Algorithm, but got {alg!r}.")
    return alg.value if isinstance(alg, Algorithm) else alg


def check_dtype(dtype: Any, *integers: dtypes.DType, floats: bool = True) -> dtypes.DType:
    """`dtype` as a DType, which must be one of `integers` or, if they are allowed, a float."""
    result = dtypes.as_dtype(dtype)
    if result not in integers and not (floats and result.is_floating):
        allowed = ", ".join([each.name for each in integers] + floats * ["a float"])
        raise ValueError(f"Argument `dtype` got invalid value {result.name}, but must be one of: {allowed}.")
    return result


def uniform(
    stream: Stream, shape: TensorLike, minval: TensorLike, maxval: TensorLike, dtype: Any, name: str | None
) -> Tensor:
    """Samples from [minval, maxval), or from all of an integer dtype if both are None."""
    dtype = check_dtype(dtype, dtypes.int32, dtypes.int64, dtypes.uint32, dtypes.uint64)
    if not dtype.is_integer:
        return stretched(lambda: ops.StatelessRandomUniformV2(shape, *stream(), dtype, name), minval, maxval, dtype)
    if (minval is None) != (maxval is None):
        raise ValueError(f"For the integer dtype {dtype!r}, `minval` and `maxval` must be both None or both given.")
    if minval is None:
        return ops.StatelessRandomUniformFullIntV2(shape, *stream(), dtype, name)
    low, high = convert_to_tensor(minval, dtype), convert_to_tensor(maxval, dtype)
    return ops.StatelessRandomUniformIntV2(shape, *stream(), low, high, name)


def stretched(draw: Callable[[], Tensor], minval: TensorLike, maxval: TensorLike, dtype: Any) -> Tensor:
    """Moves samples from [0, 1) to [minval, maxval)."""
    maxval = 1 if maxval is None else maxval
    if _is(minval, 0):
        return scaled(draw, maxval, 0, dtype)
    low = convert_to_tensor(minval, dtype)
    return scaled(draw, convert_to_tensor(maxval, dtype) - low, low, dtype)


def scaled(draw: Callable[[], Tensor], scale: TensorLike, shift: TensorLike, dtype: Any) -> Tensor:
    """`draw() * scale + shift`, without passes that would change nothing. A bad argument uses up no samples."""
    factor = None if _is(scale, 1) else convert_to_tensor(scale, dtype)
    offset = None if _is(shift, 0) else convert_to_tensor(shift, dtype)
    samples = draw() if factor is None else draw() * factor
    return samples if offset is None else samples + offset


def gamma(draw: Callable[[Tensor], Tensor], alpha: TensorLike, beta: TensorLike, dtype: Any) -> Tensor:
    """Gamma samples with the rate `beta`, from those that `draw` gives for a rate of 1. None is ever zero."""
    alpha = convert_to_tensor(alpha, dtype)
    if beta is None:
        samples = draw(alpha)
    else:
        beta = convert_to_tensor(beta, dtype)
        samples = draw(alpha + ops.ZerosLike(beta)) / beta
    normal_range = np.float32 if alpha.dtype is dtypes.bfloat16 else alpha.dtype.as_numpy_dtype
    return ops.Maximum(samples, float(np.finfo(normal_range).tiny))


def class_dtype(dtype: Any) -> dtypes.DType:
    """The dtype of the classes that a categorical sampler gives."""
    return check_dtype(dtype or dtypes.int64, dtypes.int32, dtypes.int64, floats=False)


def _is(value: Any, number: int) -> bool:
    """Whether `value` is this Python number, rather than a tensor that may hold it."""
    return type(value) in (int, float) and value == number
