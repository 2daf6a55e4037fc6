"""Random changes to images. Each has a stateless twin, which a pair of integers determines."""

from typing import Any

import evenflow as tf
from evenflow import dtypes, random
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.image._checks import as_image, require, size_of
from evenflow.image._codecs import adjust_jpeg_quality
from evenflow.image._colour import adjust_brightness, adjust_contrast, adjust_hue, adjust_saturation


def _flipped(image: TensorLike, axis: int, uniform: Any, seed: Any) -> Tensor:
    """Flips each image along an axis, half of the time."""
    original = as_image(image)
    # TensorFlow flips a lone image on a low sample, and one of a batch on a high sample.
    if original.ndim == 3:
        return tf.cond(uniform([], seed=seed) < 0.5, lambda: ops.ReverseV2(original, [axis]), lambda: original)
    if original.ndim == 4:
        flips = uniform([size_of(original, 0), 1, 1, 1], seed=seed) > 0.5
    else:
        samples = uniform(ops.ConcatV2([ops.Shape(original)[:-3], [1, 1, 1]], 0), seed=seed)
        flips = ops.SelectV2(ops.Rank(original) == 3, samples < 0.5, samples > 0.5)
    return ops.SelectV2(flips, ops.ReverseV2(original, [axis]), original)


def _cropped(value: TensorLike, size: TensorLike, uniform: Any, seed: Any, name: str | None) -> Tensor:
    """A part of this size, from anywhere in `value`."""
    whole, sizes = convert_to_tensor(value), convert_to_tensor(size, dtypes.int32)
    slack = ops.Shape(whole) - sizes
    require(ops.All(slack >= 0, 0), "Need value.shape >= size.")
    offsets = uniform(ops.Shape(slack), seed=seed, maxval=dtypes.int32.max, dtype=dtypes.int32)
    return ops.Slice(whole, offsets % (ops.Maximum(slack, 0) + 1), sizes, name)


def _delta(max_delta: float, uniform: Any, seed: Any, most: float = float("inf")) -> Tensor:
    """A sample from [-max_delta, max_delta)."""
    if not 0 <= max_delta <= most:
        raise ValueError(f"max_delta must be in [0, {most}], but got {max_delta}.")
    return uniform([], minval=-max_delta, maxval=max_delta, seed=seed)


def _factor(lower: float, upper: float, uniform: Any, seed: Any) -> Tensor:
    """A sample from [lower, upper)."""
    if not 0 <= lower < upper:
        raise ValueError(f"Need 0 <= lower < upper, but got {lower} and {upper}.")
    return uniform([], minval=lower, maxval=upper, seed=seed)


def _quality(lowest: int, highest: int, uniform: Any, seed: Any) -> Tensor:
    """An integer from [lowest, highest)."""
    if not 0 <= lowest < highest <= 100:
        raise ValueError(f"Need 0 <= min_jpeg_quality < max_jpeg_quality <= 100, but got {lowest} and {highest}.")
    return uniform([], minval=lowest, maxval=highest, seed=seed, dtype=dtypes.int32)


def random_flip_left_right(image: TensorLike, seed: int | None = None) -> Tensor:
    """Reverses the columns of each image, half of the time."""
    return _flipped(image, -2, random.uniform, seed)


def stateless_random_flip_left_right(image: TensorLike, seed: TensorLike) -> Tensor:
    """`random_flip_left_right`, determined by a pair of integers."""
    return _flipped(image, -2, random.stateless_uniform, seed)


def random_flip_up_down(image: TensorLike, seed: int | None = None) -> Tensor:
    """Reverses the rows of each image, half of the time."""
    return _flipped(image, -3, random.uniform, seed)


def stateless_random_flip_up_down(image: TensorLike, seed: TensorLike) -> Tensor:
    """`random_flip_up_down`, determined by a pair of integers."""
    return _flipped(image, -3, random.stateless_uniform, seed)


def random_crop(value: TensorLike, size: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """A part of `value` that has the shape `size`, from a random place."""
    return _cropped(value, size, random.uniform, seed, name)


def stateless_random_crop(value: TensorLike, size: TensorLike, seed: TensorLike, name: str | None = None) -> Tensor:
    """`random_crop`, determined by a pair of integers."""
    return _cropped(value, size, random.stateless_uniform, seed, name)


def random_brightness(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """Adds one random amount, of at most `max_delta` either way, to every pixel."""
    return adjust_brightness(image, _delta(max_delta, random.uniform, seed))


def stateless_random_brightness(image: TensorLike, max_delta: float, seed: TensorLike) -> Tensor:
    """`random_brightness`, determined by a pair of integers."""
    return adjust_brightness(image, _delta(max_delta, random.stateless_uniform, seed))


def random_contrast(image: TensorLike, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """Scales the contrast by a random factor from [lower, upper)."""
    return adjust_contrast(image, _factor(lower, upper, random.uniform, seed))


def stateless_random_contrast(image: TensorLike, lower: float, upper: float, seed: TensorLike) -> Tensor:
    """`random_contrast`, determined by a pair of integers."""
    return adjust_contrast(image, _factor(lower, upper, random.stateless_uniform, seed))


def random_hue(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """Moves the hue round by at most `max_delta` turns either way, which is at most a half."""
    return adjust_hue(image, _delta(max_delta, random.uniform, seed, 0.5))


def stateless_random_hue(image: TensorLike, max_delta: float, seed: TensorLike) -> Tensor:
    """`random_hue`, determined by a pair of integers."""
    return adjust_hue(image, _delta(max_delta, random.stateless_uniform, seed, 0.5))


def random_saturation(image: TensorLike, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """Scales the saturation by a random factor from [lower, upper)."""
    return adjust_saturation(image, _factor(lower, upper, random.uniform, seed))


def stateless_random_saturation(image: TensorLike, lower: float, upper: float, seed: TensorLike = None) -> Tensor:
    """`random_saturation`, determined by a pair of integers."""
    return adjust_saturation(image, _factor(lower, upper, random.stateless_uniform, seed))


def random_jpeg_quality(
    image: TensorLike, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None
) -> Tensor:
    """Adds the artefacts of a JPEG whose quality is random, in [min_jpeg_quality, max_jpeg_quality)."""
    return adjust_jpeg_quality(image, _quality(min_jpeg_quality, max_jpeg_quality, random.uniform, seed))


def stateless_random_jpeg_quality(
    image: TensorLike, min_jpeg_quality: int, max_jpeg_quality: int, seed: TensorLike
) -> Tensor:
    """`random_jpeg_quality`, determined by a pair of integers."""
    return adjust_jpeg_quality(image, _quality(min_jpeg_quality, max_jpeg_quality, random.stateless_uniform, seed))
