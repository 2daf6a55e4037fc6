"""Convolutions and their transposes."""

from typing import Any

from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.nn._windows import Layout, spatial_rank


def _operands(input: TensorLike, filters: TensorLike) -> tuple[Tensor, Tensor]:
    images = convert_to_tensor(input, dtype_hint=filters.dtype if isinstance(filters, Tensor) else None)
    return images, convert_to_tensor(filters, dtype_hint=images.dtype)


def _convolve(
    layout: Layout, input: TensorLike, filters: TensorLike, strides: Any, padding: Any, dilations: Any, name: str | None
) -> Tensor:
    images, weights = _operands(input, filters)
    op = ops.Conv3D if layout.spatial == 3 else ops.Conv2D
    attrs = layout.attrs(padding, strides=strides, dilations=dilations)
    return layout.apply_to_batches(lambda x: op(x, layout.filter(weights), name=name, **attrs), images)


def _transposed(
    layout: Layout,
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Any,
    padding: Any,
    dilations: Any,
    name: str | None,
) -> Tensor:
    images, weights = _operands(input, filters)
    op = ops.Conv3DBackpropInputV2 if layout.spatial == 3 else ops.Conv2DBackpropInput
    attrs = layout.attrs(padding, strides=strides, dilations=dilations)
    return layout.apply(lambda x: op(layout.shape(output_shape), layout.filter(weights), x, name=name, **attrs), images)


def conv1d(
    input: TensorLike,
    filters: TensorLike,
    stride: Any,
    padding: Any,
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slides `filters`, of shape [width, inputs, outputs], over a batch of sequences."""
    return _convolve(Layout(1, data_format), input, filters, stride, padding, dilations, name)


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slides `filters`, of shape [height, width, inputs, outputs], over a batch of images."""
    return _convolve(Layout(2, data_format), input, filters, strides, padding, dilations, name)


def conv3d(
    input: TensorLike,
    filters: TensorLike,
    strides: Any,
    padding: Any,
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slides `filters`, of shape [depth, height, width, inputs, outputs], over a batch of volumes."""
    return _convolve(Layout(3, data_format), input, filters, strides, padding, dilations, name)


def convolution(
    input: TensorLike,
    filters: TensorLike,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv1d`, `conv2d` or `conv3d`, as the rank of `filters` says."""
    images, weights = _operands(input, filters)
    spatial = spatial_rank("filters", images if weights.ndim is None else weights, data_format)
    return _convolve(Layout(spatial, data_format), images, weights, strides, padding, dilations, name)


def atrous_conv2d(value: TensorLike, filters: TensorLike, rate: int, padding: str, name: str | None = None) -> Tensor:
    """`conv2d` with the filter's taps `rate` pixels apart."""
    return conv2d(value, filters, 1, padding, dilations=rate, name=name)


def conv1d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv1d`, with `filters` of shape [width, outputs, inputs]."""
    return _transposed(Layout(1, data_format), input, filters, output_shape, strides, padding, dilations, name)


def conv2d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv2d`, with `filters` of shape [height, width, outputs, inputs]."""
    return _transposed(Layout(2, data_format), input, filters, output_shape, strides, padding, dilations, name)


def conv3d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv3d`, with `filters` of shape [depth, height, width, outputs, inputs]."""
    return _transposed(Layout(3, data_format), input, filters, output_shape, strides, padding, dilations, name)


def conv_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Any,
    padding: Any = "SAME",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `convolution`."""
    images, weights = _operands(input, filters)
    layout = Layout(spatial_rank("filters", images if weights.ndim is None else weights, data_format), data_format)
    return _transposed(layout, images, weights, output_shape, strides, padding, dilations, name)


def atrous_conv2d_transpose(
    value: TensorLike, filters: TensorLike, output_shape: TensorLike, rate: int, padding: str, name: str | None = None
) -> Tensor:
    """The transpose of `atrous_conv2d`."""
    return conv2d_transpose(value, filters, output_shape, 1, padding, dilations=rate, name=name)


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Convolves each channel with its own filters; `filter` has shape [height, width, channels, multiplier]."""
    attrs = Layout(2, data_format).attrs(padding, strides=strides, dilations=dilations)
    return ops.DepthwiseConv2dNative(input, filter, name=name, **attrs)


def depthwise_conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike,
    out_backprop: TensorLike,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d` with respect to its input."""
    attrs = Layout(2, data_format).attrs(padding, strides=strides, dilations=dilations)
    return ops.DepthwiseConv2dNativeBackpropInput(input_sizes, filter, out_backprop, name=name, **attrs)


def depthwise_conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d` with respect to its filter."""
    attrs = Layout(2, data_format).attrs(padding, strides=strides, dilations=dilations)
    return ops.DepthwiseConv2dNativeBackpropFilter(input, filter_sizes, out_backprop, name=name, **attrs)


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`depthwise_conv2d`, and then a 1x1 convolution that mixes the channels."""
    filtered, mixer = _operands(
        depthwise_conv2d(input, depthwise_filter, strides, padding, data_format, dilations), pointwise_filter
    )
    if not mixer.shape.is_compatible_with([1, 1, None, None]):
        raise ValueError(f"`pointwise_filter` has shape {mixer.shape}, but must have shape [1, 1, inputs, outputs].")
    return _convolve(Layout(2, data_format), filtered, mixer, 1, "VALID", 1, name)


def dilation2d(
    input: TensorLike,
    filters: TensorLike,
    strides: Any,
    padding: str,
    data_format: str,
    dilations: Any,
    name: str | None = None,
) -> Tensor:
    """The greatest of input + filters in each window; `filters` has shape [height, width, channels]."""
    if data_format != "NHWC":
        raise ValueError(f'`data_format` is {data_format!r}, but must be "NHWC".')
    return ops.Dilation2D(input, filters, strides, dilations, padding, name)


def erosion2d(
    value: TensorLike,
    filters: TensorLike,
    strides: Any,
    padding: str,
    data_format: str,
    dilations: Any,
    name: str | None = None,
) -> Tensor:
    """The least of value - filters in each window, with the filters reflected."""
    images, weights = _operands(value, filters)
    return ops.Neg(dilation2d(-images, ops.ReverseV2(weights, [0, 1]), strides, padding, data_format, dilations), name)
