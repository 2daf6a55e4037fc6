"""Window functions."""

import math
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor
from evenflow._tensor import TensorLike


def _positions(window_length: TensorLike, dtype: Any) -> tuple[Tensor, Tensor]:
    """The positions in the window and its length, in a dtype that holds them exactly."""
    if not tf.as_dtype(dtype).is_floating:
        raise ValueError(f"`dtype` must be a floating dtype, but is {dtype}.")
    length = convert_to_tensor(window_length, tf.int32)
    length.shape.assert_has_rank(0)
    return tf.cast(tf.range(length), tf.float64), tf.cast(length, tf.float64)


def _raised_cosine(
    window_length: TensorLike, periodic: TensorLike, dtype: Any, mean: float, name: str | None
) -> Tensor:
    k, length = _positions(window_length, dtype)
    period = length - 1 + tf.cast(periodic, tf.float64) * (1 - length % 2)
    return tf.cast(tf.where(length > 1, mean - (1 - mean) * tf.cos(2 * math.pi * k / period), 1), dtype, name)


def hann_window(
    window_length: TensorLike, periodic: TensorLike = True, dtype: Any = tf.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that falls to zero. `periodic` leaves off the closing zero, if the length is even."""
    return _raised_cosine(window_length, periodic, dtype, 0.5, name)


def hamming_window(
    window_length: TensorLike, periodic: TensorLike = True, dtype: Any = tf.float32, name: str | None = None
) -> Tensor:
    """Like `hann_window`, but falls only to 0.08."""
    return _raised_cosine(window_length, periodic, dtype, 0.54, name)


def kaiser_window(
    window_length: TensorLike, beta: TensorLike = 12.0, dtype: Any = tf.float32, name: str | None = None
) -> Tensor:
    """Kaiser's window, which narrows as `beta` grows."""
    k, length = _positions(window_length, dtype)
    beta = tf.abs(tf.cast(convert_to_tensor(beta, None, tf.float64), tf.float64))
    x = beta * tf.sqrt(1 - tf.math.divide_no_nan(2 * k + 1 - length, length - 1) ** 2)
    return tf.cast(tf.exp(x - beta) * tf.math.bessel_i0e(x) / tf.math.bessel_i0e(beta), dtype, name)


def kaiser_bessel_derived_window(
    window_length: TensorLike, beta: TensorLike = 12.0, dtype: Any = tf.float32, name: str | None = None
) -> Tensor:
    """A window for `mdct`, made from the running sum of a Kaiser window."""
    sums = tf.cumsum(kaiser_window(window_length // 2 + 1, beta, dtype))
    rising = tf.sqrt(sums[:-1] / sums[-1])
    return tf.concat([rising, rising[::-1]], 0, name)


def vorbis_window(window_length: TensorLike, dtype: Any = tf.float32, name: str | None = None) -> Tensor:
    """The window that Vorbis uses for `mdct`."""
    k, length = _positions(window_length, dtype)
    return tf.cast(tf.sin(math.pi / 2 * tf.sin(math.pi * (k + 0.5) / length) ** 2), dtype, name)
