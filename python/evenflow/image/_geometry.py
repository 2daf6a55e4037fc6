"""Resizing, cropping, padding and turning images."""

from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.image._checks import as_image, known, on_batch, require, size_of


class ResizeMethod:
    """The methods of `resize`."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


_KERNELS = {"bilinear": "triangle", "bicubic": "keyscubic"} | {
    name: name for name in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")
}


def _floats(sizes: TensorLike) -> Tensor:
    """Sizes as float32, in which TensorFlow works out proportions."""
    return ops.Cast(sizes, dtypes.float32)


def _height_and_width(image: Tensor) -> list[Any]:
    """Each is a number if it is known already."""
    return [size_of(image, -3), size_of(image, -2)]


def resize(
    images: TensorLike,
    size: TensorLike,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes to [height, width], or to the most that fits in it. The result is float32 unless `method` is nearest.

    With `antialias`, every pixel counts when an image shrinks.
    """
    images = convert_to_tensor(images)
    if images.ndim not in (3, 4):
        raise ValueError(f"'images' must have either 3 or 4 dimensions, but its shape is {images.shape}.")
    try:
        size = convert_to_tensor(size, dtypes.int32)
    except (TypeError, ValueError):
        raise ValueError("'size' must be a 1-D int32 Tensor.") from None
    if not size.shape.is_compatible_with([2]):
        raise ValueError("'size' must be a 1-D Tensor of 2 elements: new_height, new_width.")
    if preserve_aspect_ratio:
        current = _floats(_height_and_width(images))
        size = ops.Cast(ops.Round(ops.Min(_floats(size) / current, 0) * current), dtypes.int32)

    def resized(batch: Tensor) -> Tensor:
        if method == ResizeMethod.NEAREST_NEIGHBOR:
            return ops.ResizeNearestNeighbor(batch, size, False, True, name)
        if method == ResizeMethod.AREA:
            return ops.ResizeArea(batch, size, False, name)
        if method == ResizeMethod.BILINEAR and not antialias:
            return ops.ResizeBilinear(batch, size, False, True, name)
        if method == ResizeMethod.BICUBIC and not antialias:
            return ops.ResizeBicubic(batch, size, False, True, name)
        if method not in _KERNELS:
            raise ValueError(f"Resize method is not implemented: {method}")
        scale = _floats(size) / _floats(_height_and_width(batch))
        return ops.ScaleAndTranslate(batch, size, scale, [0.0, 0.0], _KERNELS[method], antialias, name)

    return on_batch(images, resized)


def resize_with_pad(
    image: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
    method: str = ResizeMethod.BILINEAR,
    antialias: bool = False,
) -> Tensor:
    """Resizes without distortion to the most that fits, and centres the result on zeros."""
    image = as_image(image)
    require((target_height > 0) & (target_width > 0), "The target height and width must be > 0.")
    current, target = _floats(_height_and_width(image)), _floats([target_height, target_width])
    fitted = current / ops.Max(current / target, 0)
    top, left = ops.Unpack(ops.Cast((target - fitted) / 2, dtypes.int32), 2)
    resized = on_batch(image, lambda batch: resize(batch, ops.Cast(fitted, dtypes.int32), method, antialias=antialias))
    return pad_to_bounding_box(resized, known(top), known(left), target_height, target_width)


def crop_to_bounding_box(
    image: TensorLike,
    offset_height: TensorLike,
    offset_width: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
) -> Tensor:
    """The part of the image that has this top left corner and this size."""
    image = as_image(image)
    height, width = _height_and_width(image)
    for axis, offset, target, size in (
        ("height", offset_height, target_height, height),
        ("width", offset_width, target_width, width),
    ):
        require(offset >= 0, f"offset_{axis} must be >= 0.")
        require(target > 0, f"target_{axis} must be > 0.")
        require(size >= target + offset, f"{axis} must be >= target + offset.")
    return on_batch(
        image,
        lambda batch: ops.Slice(batch, [0, offset_height, offset_width, 0], [-1, target_height, target_width, -1]),
    )


def pad_to_bounding_box(
    image: TensorLike,
    offset_height: TensorLike,
    offset_width: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
) -> Tensor:
    """Zeros of the target size, with the image's top left corner at the offset."""
    image = as_image(image)
    height, width = _height_and_width(image)
    below, right = target_height - offset_height - height, target_width - offset_width - width
    for axis, before, after in ("height", offset_height, below), ("width", offset_width, right):
        require(before >= 0, f"offset_{axis} must be >= 0.")
        require(after >= 0, f"{axis} must be <= target - offset.")

    def padded(batch: Tensor) -> Tensor:
        result = ops.Pad(batch, [[0, 0], [offset_height, below], [offset_width, right], [0, 0]])
        sizes = [None if isinstance(size, Tensor) else size for size in (target_height, target_width)]
        result.set_shape([batch.shape[0], *sizes, batch.shape[3]])
        return result

    return on_batch(image, padded)


def _at_least_zero(number: Any) -> Any:
    """A number or a tensor, or 0 if it is negative."""
    return ops.Maximum(number, 0) if isinstance(number, Tensor) else max(number, 0)


def resize_with_crop_or_pad(image: TensorLike, target_height: TensorLike, target_width: TensorLike) -> Tensor:
    """Crops the image or pads it with zeros, evenly on both sides, to this size."""
    image = as_image(image)
    height, width = _height_and_width(image)
    cut_rows, cut_columns = _at_least_zero(height - target_height), _at_least_zero(width - target_width)
    cropped = crop_to_bounding_box(image, cut_rows // 2, cut_columns // 2, height - cut_rows, width - cut_columns)
    top, left = _at_least_zero(target_height - height) // 2, _at_least_zero(target_width - width) // 2
    return pad_to_bounding_box(cropped, top, left, target_height, target_width)


def central_crop(image: TensorLike, central_fraction: TensorLike) -> Tensor:
    """The middle of the image, with about this fraction of its height and of its width."""
    image, fraction = as_image(image), known(central_fraction)
    require((fraction > 0) & (fraction <= 1), "central_fraction must be within (0, 1].")

    def margin(size: Any) -> Any:
        whole = ops.Cast(size, dtypes.float64)
        part = ops.Cast(convert_to_tensor(fraction, dtype_hint=dtypes.float64), dtypes.float64)
        return known(ops.Cast((whole - whole * part) / 2, dtypes.int32))

    height, width = _height_and_width(image)
    exact = not any(isinstance(each, Tensor) for each in (height, width, fraction))
    top, left = (int((size - size * fraction) / 2) if exact else margin(size) for size in (height, width))
    return crop_to_bounding_box(image, top, left, height - 2 * top, width - 2 * left)


def flip_left_right(image: TensorLike) -> Tensor:
    """The image with its columns in reverse order."""
    return ops.ReverseV2(as_image(image), [-2])


def flip_up_down(image: TensorLike) -> Tensor:
    """The image with its rows in reverse order."""
    return ops.ReverseV2(as_image(image), [-3])


def transpose(image: TensorLike, name: str | None = None) -> Tensor:
    """The image with its rows as columns."""
    return on_batch(as_image(image), lambda batch: ops.Transpose(batch, [0, 2, 1, 3], name))


def rot90(image: TensorLike, k: TensorLike = 1, name: str | None = None) -> Tensor:
    """The image after `k` quarter turns counter-clockwise."""
    image, count = as_image(image), convert_to_tensor(k, dtypes.int32)
    count.shape.assert_has_rank(0)
    turns = known(count) % 4

    def choose(condition: Any, change: Any, value: Tensor) -> Tensor:
        if isinstance(condition, Tensor):
            return tf.cond(condition, lambda: change(value), lambda: value)
        return change(value) if condition else value

    flipped = choose(turns >= 2, flip_up_down, choose((turns == 1) | (turns == 2), flip_left_right, image))
    return ops.Identity(choose(turns % 2 == 1, transpose, flipped), name)


def extract_patches(
    images: TensorLike,
    sizes: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Tensor:
    """The pixels under each position of a sliding window, along the channels. Each list is [1, rows, columns, 1]."""
    return ops.ExtractImagePatches(images, sizes, strides, rates, padding, name)
