"""TensorFlow 1's resizing, which samples at the corners of pixels. The other functions are found in `tf.image`."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.compat.v1._spellings import namespace


class ResizeMethod:
    """How `resize` interpolates."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


def _resizer(op: Any) -> Callable[..., Tensor]:
    def resize(
        images: TensorLike,
        size: TensorLike,
        align_corners: bool = False,
        name: Any = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        return op(images, size, align_corners, half_pixel_centers, name)

    resize.__doc__ = f"Resizes a batch of images with the op {op.__name__}."
    return resize


resize_bilinear = _resizer(ops.ResizeBilinear)
resize_nearest_neighbor = _resizer(ops.ResizeNearestNeighbor)
resize_bicubic = _resizer(ops.ResizeBicubic)


def resize_area(images: TensorLike, size: TensorLike, align_corners: bool = False, name: str | None = None) -> Tensor:
    """Resizes a batch of images by averaging what each new pixel covers."""
    return ops.ResizeArea(images, size, align_corners, name)


def resize(
    images: TensorLike,
    size: TensorLike,
    method: int | str = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes an image or a batch of them. With `preserve_aspect_ratio`, to the largest size that fits."""
    resizers: list[Any] = [resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area]
    by_method = dict(enumerate(resizers)) | dict(zip(("bilinear", "nearest", "bicubic", "area"), resizers, strict=True))
    images = convert_to_tensor(images)
    if method not in by_method or images.ndim not in (3, 4):
        raise ValueError(f"Cannot resize images of shape {images.shape} by the method {method!r}.")
    if preserve_aspect_ratio:
        old = tf.cast(tf.shape(images)[-3:-1], tf.float32)
        size = tf.cast(tf.round(old * tf.reduce_min(tf.cast(size, tf.float32) / old)), tf.int32)
    if images.ndim == 4:
        return by_method[method](images, size, align_corners, name)
    return tf.squeeze(by_method[method](images[None], size, align_corners), 0, name)


resize_images = resize

__getattr__ = namespace("image")
