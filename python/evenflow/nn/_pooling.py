"""Pooling."""

from collections.abc import Sequence
from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._seeds import op_seeds
from evenflow._tensor import TensorLike
from evenflow.nn._layout import with_space_to_batch
from evenflow.nn._windows import Layout, spatial_rank

_OPS = {"MAX": (ops.MaxPool, ops.MaxPool3D), "AVG": (ops.AvgPool, ops.AvgPool3D)}


def _pool(
    kind: str, layout: Layout, input: TensorLike, ksize: Any, strides: Any, padding: Any, name: str | None
) -> Tensor:
    op, attrs = _OPS[kind][layout.spatial == 3], layout.attrs(padding, ksize=ksize, strides=strides)
    return layout.apply(lambda x: op(x, name=name, **attrs), convert_to_tensor(input))


def max_pool(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """The maximum in each window of a batch of sequences, images or volumes."""
    images = convert_to_tensor(input)
    layout = Layout(spatial_rank("input", images, data_format), data_format)
    return _pool("MAX", layout, images, ksize, strides, padding, name)


def max_pool1d(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str = "NWC", name: str | None = None
) -> Tensor:
    """The maximum in each window of a batch of sequences."""
    return _pool("MAX", Layout(1, data_format), input, ksize, strides, padding, name)


def max_pool2d(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """The maximum in each window of a batch of images."""
    return _pool("MAX", Layout(2, data_format), input, ksize, strides, padding, name)


def max_pool3d(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    """The maximum in each window of a batch of volumes."""
    return _pool("MAX", Layout(3, data_format), input, ksize, strides, padding, name)


def avg_pool(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """The mean in each window of a batch of sequences, images or volumes. Padding is not counted."""
    images = convert_to_tensor(input)
    layout = Layout(spatial_rank("input", images, data_format), data_format)
    return _pool("AVG", layout, images, ksize, strides, padding, name)


def avg_pool1d(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str = "NWC", name: str | None = None
) -> Tensor:
    """The mean in each window of a batch of sequences. Padding is not counted."""
    return _pool("AVG", Layout(1, data_format), input, ksize, strides, padding, name)


def avg_pool2d(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """The mean in each window of a batch of images. Padding is not counted."""
    return _pool("AVG", Layout(2, data_format), input, ksize, strides, padding, name)


def avg_pool3d(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    """The mean in each window of a batch of volumes. Padding is not counted."""
    return _pool("AVG", Layout(3, data_format), input, ksize, strides, padding, name)


def pool(
    input: TensorLike,
    window_shape: Sequence[int],
    pooling_type: str,
    strides: Sequence[int] | None = None,
    padding: str = "VALID",
    data_format: str | None = None,
    dilations: Sequence[int] | None = None,
    name: str | None = None,
) -> Tensor:
    """The "MAX" or the "AVG" of each window, whose taps may be `dilations` apart."""
    if pooling_type not in _OPS or not 1 <= len(window_shape) <= 3:
        raise ValueError(f"{len(window_shape)}-D {pooling_type!r} pooling is not supported.")
    layout = Layout(len(window_shape), data_format)
    rates = [1] * layout.spatial if dilations is None else list(dilations)
    if any(rate > 1 for rate in rates) and (padding == "SAME" or max(layout.per_axis(strides, "strides")) > 1):
        raise ValueError('`dilations` above 1 need "VALID" padding and strides of 1.')

    def undilated(images: Tensor, _: int, padding: Any) -> Tensor:
        return _pool(pooling_type, layout, images, window_shape, strides, padding, name)

    return with_space_to_batch(input, rates, padding, undilated, data_format=data_format)


def max_pool_with_argmax(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    output_dtype: Any = dtypes.int64,
    include_batch_in_index: bool = False,
    name: str | None = None,
) -> Any:
    """The maximum in each window, and its first position in the flattened image or batch."""
    if data_format != "NHWC":
        raise ValueError(f'`data_format` is {data_format!r}, but must be "NHWC".')
    layout = Layout(2, data_format)
    ksize, strides = layout.per_axis(ksize, "ksize"), layout.per_axis(strides, "strides")
    return ops.MaxPoolWithArgmax(input, ksize, strides, padding, output_dtype, include_batch_in_index, name)


def _fractional(
    op: Any, value: TensorLike, ratio: Any, pseudo_random: bool, overlapping: bool, seed: int, name: str | None
) -> Any:
    ratios = [*ratio] if isinstance(ratio, list | tuple) else [ratio]
    if len(ratios) <= 2:
        ratios = [1, ratios[0], ratios[-1], 1]
    if len(ratios) != 4 or ratios[0] != 1 or ratios[3] != 1:
        raise ValueError(f"pooling_ratio is {ratio}, but only the rows and the columns can be pooled.")
    return op(value, ratios, pseudo_random, overlapping, seed != 0, *(op_seeds(seed) if seed else (0, 0)), name)


def fractional_max_pool(
    value: TensorLike,
    pooling_ratio: Any,
    pseudo_random: bool = False,
    overlapping: bool = False,
    seed: int = 0,
    name: str | None = None,
) -> Any:
    """The maximum in cells of random sizes, which shrink the images by a ratio that need not be whole.

    Also gives the boundaries of the rows and of the columns. A `seed` other than 0 gives the same ones each time.
    """
    return _fractional(ops.FractionalMaxPool, value, pooling_ratio, pseudo_random, overlapping, seed, name)


def fractional_avg_pool(
    value: TensorLike,
    pooling_ratio: Any,
    pseudo_random: bool = False,
    overlapping: bool = False,
    seed: int = 0,
    name: str | None = None,
) -> Any:
    """As `fractional_max_pool`, with the mean of each cell."""
    return _fractional(ops.FractionalAvgPool, value, pooling_ratio, pseudo_random, overlapping, seed, name)
