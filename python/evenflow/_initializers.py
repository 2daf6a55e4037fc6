"""Callables that make the first value of a variable."""

from typing import Any, Self

import numpy as np

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor
from evenflow._tensor import TensorLike, constant


class Initializer:
    """Gives a tensor when called with a shape and a dtype. Its attributes are its constructor's arguments."""

    def get_config(self) -> dict[str, Any]:
        """The arguments that would make an equal initializer."""
        return dict(vars(self))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The initializer that `get_config` describes."""
        return cls(**{key: value for key, value in config.items() if key != "dtype"})


def _shape(shape: TensorLike, partition: dict[str, Any]) -> TensorLike:
    """The shape to fill, which is a partition's if one is named."""
    if unknown := partition.keys() - {"partition_shape", "partition_offset"}:
        raise TypeError(f"Keyword argument should be partition_shape or partition_offset, but got {sorted(unknown)}.")
    return partition.get("partition_shape", shape)


def _numeric(dtype: Any) -> dtypes.DType:
    """`dtype` as a DType, which must hold numbers or booleans."""
    result = dtypes.as_dtype(dtype)
    if result in (dtypes.string, dtypes.resource, dtypes.variant):
        raise ValueError(f"Argument `dtype` expected to be numeric or boolean, but got {result.name}.")
    return result


class Zeros(Initializer):
    """Fills with zeros."""

    def __call__(self, shape: TensorLike, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        return tf.zeros(_shape(shape, kwargs), _numeric(dtype))


class Ones(Initializer):
    """Fills with ones."""

    def __call__(self, shape: TensorLike, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        return tf.ones(_shape(shape, kwargs), _numeric(dtype))


class Constant(Initializer):
    """Fills with one number, or with as many numbers as the shape holds."""

    def __init__(self, value: Any = 0, support_partition: bool = False) -> None:
        if not np.isscalar(value) and not isinstance(value, list | tuple | np.ndarray):
            raise TypeError(f"The value must be a number, a list or an array, but got a {type(value).__name__}.")
        self.value, self.support_partition = value, support_partition

    def __call__(self, shape: TensorLike, dtype: Any = None, **kwargs: Any) -> Tensor:
        _shape(shape, kwargs)
        if kwargs and not self.support_partition:
            raise ValueError("This initializer was made without `support_partition`, so it cannot fill a partition.")
        return constant(self.value, dtype, shape)

    def get_config(self) -> dict[str, Any]:
        """The value, by name."""
        return {"value": self.value}


class RandomUniform(Initializer):
    """Fills with samples from [minval, maxval). With a seed, every call gives the same ones."""

    def __init__(self, minval: TensorLike = -0.05, maxval: TensorLike = 0.05, seed: int | None = None) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def __call__(self, shape: TensorLike, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        from evenflow import random

        if self.seed is None:
            return random.uniform(_shape(shape, kwargs), self.minval, self.maxval, dtype)
        return random.stateless_uniform(_shape(shape, kwargs), [self.seed, 0], self.minval, self.maxval, dtype)


class RandomNormal(Initializer):
    """Fills with normal samples. With a seed, every call gives the same ones."""

    def __init__(self, mean: TensorLike = 0.0, stddev: TensorLike = 0.05, seed: int | None = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def __call__(self, shape: TensorLike, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        from evenflow import _sampling, random

        dtype = _sampling.check_dtype(dtype)
        if self.seed is None:
            return random.normal(_shape(shape, kwargs), self.mean, self.stddev, dtype)
        return random.stateless_normal(_shape(shape, kwargs), [self.seed, 0], self.mean, self.stddev, dtype)


zeros_initializer = Zeros
ones_initializer = Ones
constant_initializer = Constant
random_uniform_initializer = RandomUniform
random_normal_initializer = RandomNormal
