"""Edges in images, and how alike two images are."""

import math
from collections.abc import Sequence

import numpy as np

from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.image._checks import as_image, on_batch, require, size_of
from evenflow.image._colour import convert_image_dtype

_PIXELS, _IMAGE = [-3, -2], [-3, -2, -1]
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)  # Wang, Simoncelli and Bovik's (2003)


def _differences(image: Tensor) -> tuple[Tensor, Tensor]:
    """From each row to the next, and from each column to the next."""
    return image[..., 1:, :, :] - image[..., :-1, :, :], image[..., 1:, :] - image[..., :-1, :]


def total_variation(images: TensorLike, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbouring pixels."""
    down, across = _differences(as_image(images))
    return ops.AddV2(ops.Sum(abs(down), _IMAGE), ops.Sum(abs(across), _IMAGE), name)


def image_gradients(image: TensorLike) -> tuple[Tensor, Tensor]:
    """For a batch, the differences to the next row and to the next column. The last of each is zero."""
    batch = convert_to_tensor(image)
    require(batch.ndim == 4, f"image_gradients needs a batch of 4 dimensions, but got the shape {batch.shape}.")
    down, across = _differences(batch)
    return ops.Pad(down, [[0, 0], [0, 1], [0, 0], [0, 0]]), ops.Pad(across, [[0, 0], [0, 0], [0, 1], [0, 0]])


def sobel_edges(image: TensorLike) -> Tensor:
    """For a batch, the Sobel filters' responses down and across, along a new last axis."""
    padded = ops.MirrorPad(image, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    down, across = padded[:, 2:] - padded[:, :-2], padded[:, :, 2:] - padded[:, :, :-2]
    return ops.Pack(
        [down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:], across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]],
        -1,
    )


def _comparable(a: TensorLike, b: TensorLike, max_val: TensorLike) -> tuple[Tensor, Tensor, Tensor]:
    """Two images of one size, and their range, as float32."""
    first, second = as_image(a, None), as_image(b, None)
    for axis in _IMAGE:
        require(
            size_of(first, axis) == size_of(second, axis),
            f"The shapes {first.shape} and {second.shape} must end alike.",
        )
    x, y, top = (convert_image_dtype(each, dtypes.float32) for each in (first, second, ops.Cast(max_val, first.dtype)))
    return x, y, top


def psnr(a: TensorLike, b: TensorLike, max_val: TensorLike, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio of each pair of images, in decibels. `max_val` is the range of their values."""
    x, y, top = _comparable(a, b, max_val)
    return ops.Mul(2 * ops.Log(top) - ops.Log(ops.Mean(ops.SquaredDifference(x, y), _IMAGE)), 10 / math.log(10), name)


def _similarities(
    x: Tensor, y: Tensor, top: Tensor, size: int, sigma: float, k1: float, k2: float
) -> tuple[Tensor, Tensor]:
    """How alike the images are under each position of a Gaussian window: in brightness, and in structure."""
    for axis in _PIXELS:
        require(convert_to_tensor(size_of(x, axis)) >= size, f"The images must be at least {size} pixels each way.")
    bell = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / float(sigma)) ** 2)
    taps = ops.BroadcastTo((bell / bell.sum()).astype(np.float32)[:, None, None, None], [size, 1, size_of(x, -1), 1])

    def blurred(batch: Tensor) -> Tensor:
        for window in taps, ops.Transpose(taps, [1, 0, 2, 3]):
            batch = ops.DepthwiseConv2dNative(batch, window, strides=[1, 1, 1, 1], padding="VALID")
        return batch

    mean_x, mean_y, mean_product, mean_squares = (on_batch(each, blurred) for each in (x, y, x * y, x * x + y * y))
    cross, squares = 2 * mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
    c1, c2 = ops.Square(k1 * top), ops.Square(k2 * top)
    return (cross + c1) / (squares + c1), (2 * mean_product - cross + c2) / (mean_squares - squares + c2)


def ssim(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
    return_index_map: bool = False,
) -> Tensor:
    """The structural similarity (Wang and others, 2004) of each pair of images, or at each place in them."""
    brightness, structure = _similarities(*_comparable(img1, img2, max_val), filter_size, filter_sigma, k1, k2)
    return ops.Mean(brightness * structure, -1 if return_index_map else _IMAGE)


def _halved(batch: Tensor) -> Tensor:
    """The means of 2 by 2 pixels. An odd row or column at the edge is averaged on its own."""
    return ops.AvgPool(batch, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")


def ssim_multiscale(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    power_factors: Sequence[float] = _SCALE_WEIGHTS,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """Structural similarity over one scale for each power factor, each half the size of the last."""
    x, y, top = _comparable(img1, img2, max_val)
    terms = []
    for scale in range(len(power_factors)):
        if scale:
            x, y = on_batch(x, _halved), on_batch(y, _halved)
        brightness, structure = _similarities(x, y, top, filter_size, filter_sigma, k1, k2)
        terms.append(ops.Mean(brightness * structure if scale == len(power_factors) - 1 else structure, _PIXELS))
    return ops.Mean(ops.Prod(ops.Relu(ops.Pack(terms, -1)) ** power_factors, -1), -1)
