"""Callables that make a variable's first value. Unlike TensorFlow 2's, they use the stateful random ops."""

import math
from typing import Any

import evenflow as tf
from evenflow import _initializers
from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike
from evenflow.compat.v1._spellings import namespace

_TRUNCATED_DEVIATION = 0.87962566103423978  # of a standard normal that is cut off at 2


class _Initializer(_initializers.Initializer):
    def __init__(self, dtype: Any = tf.float32) -> None:
        self.dtype = tf.as_dtype(dtype)

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        raise NotImplementedError

    def __call__(self, shape: TensorLike, dtype: Any = None, partition_info: None = None) -> Tensor:
        return self._make(shape, tf.as_dtype(dtype or self.dtype))


class zeros(_Initializer):
    """Fills with zeros."""

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        return tf.zeros(shape, dtype)


class ones(_Initializer):
    """Fills with ones."""

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        return tf.ones(shape, dtype)


class constant(_Initializer):
    """Fills with one number, or with as many numbers as the shape holds."""

    def __init__(self, value: Any = 0, dtype: Any = tf.float32) -> None:
        super().__init__(dtype)
        self.value = value

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        return tf.constant(self.value, dtype, shape)


class random_uniform(_Initializer):
    """Fills with samples from [minval, maxval)."""

    def __init__(self, minval: Any = 0.0, maxval: Any = None, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(dtype)
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        return tf.random.uniform(shape, self.minval, self.maxval, dtype, self.seed)


class random_normal(_Initializer):
    """Fills with normal samples."""

    def __init__(self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(dtype)
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        return tf.random.normal(shape, self.mean, self.stddev, dtype, self.seed)


class truncated_normal(random_normal):
    """Fills with normal samples that are within two deviations of the mean."""

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        return tf.random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class variance_scaling(_Initializer):
    """Fills with samples whose variance is `scale` over the number of a unit's inputs, its outputs, or their mean."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = tf.float32,
    ) -> None:
        super().__init__(dtype)
        if scale <= 0 or mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"`scale` must be positive, and `mode` fan_in, fan_out or fan_avg. Got {scale}, {mode!r}.")
        if distribution not in ("normal", "truncated_normal", "untruncated_normal", "uniform"):
            raise ValueError(f"Unknown `distribution` {distribution!r}.")
        self.scale, self.mode, self.distribution, self.seed = scale, mode, distribution, seed

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        *window, inputs, outputs = list(shape) if len(shape) > 1 else [math.prod(shape)] * 2
        fan = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[self.mode]
        deviation = math.sqrt(self.scale / max(1, fan * math.prod(window)))
        if self.distribution == "uniform":
            return tf.random.uniform(shape, -math.sqrt(3) * deviation, math.sqrt(3) * deviation, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return tf.random.normal(shape, 0.0, deviation, dtype, self.seed)
        return tf.random.truncated_normal(shape, 0.0, deviation / _TRUNCATED_DEVIATION, dtype, self.seed)


class glorot_uniform(variance_scaling):
    """Uniform samples, scaled by the mean number of a unit's inputs and outputs."""

    def __init__(self, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class glorot_normal(variance_scaling):
    """Truncated normal samples, scaled by the mean number of a unit's inputs and outputs."""

    def __init__(self, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


def he_uniform(seed: int | None = None) -> variance_scaling:
    """Uniform samples, with a variance of 2 over the number of a unit's inputs."""
    return variance_scaling(2.0, "fan_in", "uniform", seed)


def he_normal(seed: int | None = None) -> variance_scaling:
    """Truncated normal samples, with a variance of 2 over the number of a unit's inputs."""
    return variance_scaling(2.0, "fan_in", "truncated_normal", seed)


class orthogonal(_Initializer):
    """Fills with a random orthogonal matrix, whose columns are the last axis, times `gain`."""

    def __init__(self, gain: float = 1.0, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(dtype)
        self.gain, self.seed = gain, seed

    def _make(self, shape: Any, dtype: tf.DType) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"The tensor to initialize must be at least two-dimensional, but has shape {shape}.")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        q, r = ops.Qr(tf.random.normal([max(rows, columns), min(rows, columns)], dtype=dtype, seed=self.seed))
        q *= tf.sign(ops.MatrixDiagPart(r))
        return self.gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)


__getattr__ = namespace(
    "initializers",
    defined={
        "compat.v1._graphs": "tables_initializer",
        "compat.v1._variables": """global_variables=global_variables_initializer variables=variables_initializer
            local_variables=local_variables_initializer""",
    },
)
