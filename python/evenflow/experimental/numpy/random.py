"""NumPy's random functions. They draw from TensorFlow's streams, so a seed gives its samples and not NumPy's."""

import operator
from typing import Any

import numpy as np

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, ops
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._axes import as_shape, broadcast_shape
from evenflow.experimental.numpy._promotion import asarray, dtype_named


def _shape(size: TensorLike) -> Tensor:
    return as_shape(() if size is None else size)


def seed(s: int) -> None:
    """Sets the global seed, as `tf.random.set_seed` does."""
    try:
        s = operator.index(s)
    except TypeError:
        raise ValueError(f"The seed must be an integer, but is {s!r}.") from None
    tf.random.set_seed(s)


def standard_normal(size: TensorLike = None) -> Tensor:
    """Samples from the normal distribution with mean 0 and variance 1."""
    return tf.random.normal(_shape(size), dtype=dtypes.float64)


def randn(*args: TensorLike) -> Tensor:
    """`standard_normal`, with the shape given size by size."""
    return standard_normal(args)


def random(size: TensorLike = None) -> Tensor:
    """Samples from [0, 1)."""
    return tf.random.uniform(_shape(size), dtype=dtypes.float64)


def rand(*size: TensorLike) -> Tensor:
    """`random`, with the shape given size by size."""
    return random(size)


def uniform(low: TensorLike = 0.0, high: TensorLike = 1.0, size: TensorLike = None) -> Tensor:
    """Samples from [low, high). By default, there is one for each pair of bounds."""
    low, high = asarray(low, dtypes.float64), asarray(high, dtypes.float64)
    return random(broadcast_shape(low, high) if size is None else size) * (high - low) + low


def randint(low: TensorLike, high: TensorLike = None, size: TensorLike = None, dtype: Any = np.int64) -> Tensor:
    """Integers from [low, high), or from [0, low). The dtype is int32 or int64."""
    if high is None:
        low, high = 0, low
    dtype = dtype_named(dtype)
    if dtype not in (dtypes.int32, dtypes.int64):
        raise ValueError(f"The dtype of randint must be int32 or int64, but is {dtype.name}.")
    return tf.random.uniform(_shape(size), asarray(low, dtype), asarray(high, dtype), dtype)


def poisson(lam: TensorLike = 1.0, size: TensorLike = None) -> Tensor:
    """Samples from the Poisson distribution with mean `lam`. By default, there is one for each mean."""
    means = tf.convert_to_tensor(lam)
    if size is not None and means.ndim != 0:
        means, size = ops.BroadcastTo(means, _shape(size)), None
    return tf.random.poisson(asarray(_shape(size), dtypes.int32), means, dtypes.int64)


__getattr__ = fallback(__name__)
