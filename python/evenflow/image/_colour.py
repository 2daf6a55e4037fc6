"""Converting and adjusting colours. Floats run from 0 to 1, and integers from 0 to their dtype's largest value."""

from collections.abc import Callable
from typing import Any

import numpy as np

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, executing_eagerly, ops
from evenflow._tensor import TensorLike
from evenflow.image._checks import as_image, require, size_of

# Each row gives one channel from red, green and blue: the NTSC and BT.470 coefficients.
_LUMA = [0.299, 0.587, 0.114]
_YIQ = np.array([_LUMA, [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]])
_YUV = np.array([_LUMA, [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]])
_FROM_YIQ = np.array([[1, 0.95598634, 0.6208248], [1, -0.27201283, -0.64720424], [1, -1.10674021, 1.70423049]])
_FROM_YUV = np.array([[1, 0, 1.13988303], [1, -0.394642334, -0.58062185], [1, 2.03206185, 0]])
_GRAY = np.array([[0.2989, 0.587, 0.114]])


def convert_image_dtype(image: TensorLike, dtype: Any, saturate: bool = False, name: str | None = None) -> Tensor:
    """Changes the dtype, and scales the values to its range. `saturate` clips those that do not fit."""
    image, dtype = convert_to_tensor(image), dtypes.as_dtype(dtype)
    source = image.dtype
    if not all(each.is_floating or each.is_integer for each in (source, dtype)):
        raise AttributeError("An image's dtype must be either floating point or integer.")
    if source is dtype or (source.is_floating and dtype.is_floating):
        return ops.Cast(image, dtype, name=name)
    if dtype.is_floating:
        return ops.Mul(ops.Cast(image, dtype), 1 / source.max, name)
    if source.is_floating:
        return _cast(image * (dtype.max + 0.5), dtype, saturate)
    if source.max > dtype.max:
        return _cast(image // ((source.max + 1) // (dtype.max + 1)), dtype, saturate)
    return ops.Mul(_cast(image, dtype, saturate), (dtype.max + 1) // (source.max + 1), name)


def _cast(values: Tensor, dtype: dtypes.DType, saturate: bool) -> Tensor:
    """Casts to an integer dtype, clipping first if asked to."""
    return tf.saturate_cast(values, dtype) if saturate else ops.Cast(values, dtype)


def _adjusted(image: TensorLike, adjust: Callable[[Tensor], Tensor], saturate: bool = True) -> Tensor:
    """Applies an adjustment of float16 or float32 images to one of any dtype."""
    original = convert_to_tensor(image)
    if original.dtype in (dtypes.float16, dtypes.float32):
        return adjust(original)
    return convert_image_dtype(adjust(convert_image_dtype(original, dtypes.float32)), original.dtype, saturate)


def adjust_brightness(image: TensorLike, delta: TensorLike) -> Tensor:
    """Adds `delta`, on the scale from 0 to 1, to every channel."""
    return _adjusted(image, lambda floats: floats + ops.Cast(delta, floats.dtype))


def adjust_contrast(images: TensorLike, contrast_factor: TensorLike) -> Tensor:
    """Scales each channel's distance from its mean over the image."""
    return _adjusted(images, lambda floats: ops.AdjustContrastv2(floats, contrast_factor))


def adjust_gamma(image: TensorLike, gamma: TensorLike = 1, gain: TensorLike = 1) -> Tensor:
    """`gain * image ** gamma`, on the scale from 0 to 1."""
    require(gamma >= 0, "Gamma should be a non-negative real number.")
    return _adjusted(image, lambda floats: gain * floats**gamma)


def adjust_hue(image: TensorLike, delta: TensorLike, name: str | None = None) -> Tensor:
    """Moves the hue of an RGB image round by `delta` turns, from -1 to 1."""
    if executing_eagerly() and abs(delta) > 1:
        raise ValueError("delta must be in the interval [-1, 1].")
    return _adjusted(image, lambda floats: ops.AdjustHue(floats, delta, name), saturate=False)


def adjust_saturation(image: TensorLike, saturation_factor: TensorLike, name: str | None = None) -> Tensor:
    """Scales the saturation of an RGB image."""
    return _adjusted(image, lambda floats: ops.AdjustSaturation(floats, saturation_factor, name), saturate=False)


def per_image_standardization(image: TensorLike) -> Tensor:
    """Each image as float32 with mean 0 and variance 1. One that is nearly uniform is stretched less."""
    floats, axes = ops.Cast(as_image(image, None), dtypes.float32), [-3, -2, -1]
    centred = floats - ops.Mean(floats, axes, True)
    least_variance = 1 / ops.Cast(ops.Prod(ops.Shape(floats)[-3:], 0), dtypes.float32)
    return centred / ops.Sqrt(ops.Maximum(ops.Mean(ops.Square(centred), axes, True), least_variance))


def _mixed(images: TensorLike, weights: np.ndarray[Any, Any]) -> Tensor:
    """The channels that each row of `weights` makes from three."""
    pixels = convert_to_tensor(images)
    shape = ops.Shape(pixels)
    matrix = convert_to_tensor(weights.T.tolist(), pixels.dtype)
    mixed = ops.MatMul(ops.Reshape(pixels, [-1, shape[-1]]), matrix)
    return ops.Reshape(mixed, ops.ConcatV2([shape[:-1], [len(weights)]], 0))


def rgb_to_grayscale(images: TensorLike, name: str | None = None) -> Tensor:
    """One channel of brightness from three of colour."""
    original = convert_to_tensor(images)
    return convert_image_dtype(_mixed(convert_image_dtype(original, dtypes.float32), _GRAY), original.dtype, name=name)


def grayscale_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """Three equal channels from one."""
    gray = convert_to_tensor(images)
    if gray.ndim is not None:
        require(gray.ndim >= 2, "A grayscale image must be at least two-dimensional.")
    require(size_of(gray, -1) == 1, "The last dimension of a grayscale image should be size 1.")
    return ops.ConcatV2([gray] * 3, -1, name)


def rgb_to_hsv(images: TensorLike, name: str | None = None) -> Tensor:
    """Hue, saturation and value, each from 0 to 1, from red, green and blue."""
    return ops.RGBToHSV(images, name)


def hsv_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """Red, green and blue from hue, saturation and value."""
    return ops.HSVToRGB(images, name)


def rgb_to_yiq(images: TensorLike) -> Tensor:
    """NTSC's luma and chroma from red, green and blue."""
    return _mixed(images, _YIQ)


def yiq_to_rgb(images: TensorLike) -> Tensor:
    """Red, green and blue from NTSC's luma and chroma."""
    return _mixed(images, _FROM_YIQ)


def rgb_to_yuv(images: TensorLike) -> Tensor:
    """PAL's luma and chroma from red, green and blue."""
    return _mixed(images, _YUV)


def yuv_to_rgb(images: TensorLike) -> Tensor:
    """Red, green and blue from PAL's luma and chroma."""
    return _mixed(images, _FROM_YUV)
