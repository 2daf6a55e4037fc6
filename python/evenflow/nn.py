"""The parts of neural networks."""

from typing import Any

from evenflow._array import gather, transpose
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._namespace import fallback, lacks
from evenflow._tensor import TensorLike
from evenflow.math import sigmoid as sigmoid
from evenflow.math import softplus as softplus
from evenflow.math import tanh as tanh


def relu(features: TensorLike, name: str | None = None) -> Tensor:
    """max(features, 0)."""
    return ops.Relu(features, name)


def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """min(max(features, 0), 6)."""
    return ops.Relu6(features, name)


def leaky_relu(features: TensorLike, alpha: float = 0.2, name: str | None = None) -> Tensor:
    """`features` where it is positive, and `alpha` times it elsewhere."""
    x = convert_to_tensor(features)
    return ops.LeakyRelu(ops.Cast(x, "float32") if x.dtype.is_integer else x, alpha, name)


def _along(op: Any, logits: TensorLike, axis: int | None, name: str | None) -> Tensor:
    """Applies an op that works on the last axis to another."""
    if axis is None or axis == -1:
        return op(logits, name)
    logits = convert_to_tensor(logits)
    if logits.ndim is None or not -logits.ndim <= axis < logits.ndim:
        raise ValueError(f"`axis` is {axis}, but the logits have shape {logits.shape}.")
    order = list(range(logits.ndim))
    order[axis], order[-1] = order[-1], order[axis]
    return transpose(op(transpose(logits, order)), order, name=name)


def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """exp(logits), scaled to sum to 1 along an axis; by default, the last."""
    return _along(ops.Softmax, logits, axis, name)


def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """log(softmax(logits)), without overflow."""
    return _along(ops.LogSoftmax, logits, axis, name)


def softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, axis: int = -1, name: str | None = None
) -> Tensor:
    """The cross entropy between the distributions `labels` and `softmax(logits)`."""
    logits = convert_to_tensor(logits)
    return ops.Neg(ops.Sum(ops.Cast(labels, logits.dtype) * log_softmax(logits, axis), axis), name)


def sparse_softmax_cross_entropy_with_logits(labels: TensorLike, logits: TensorLike, name: str | None = None) -> Tensor:
    """The cross entropy between the classes `labels` and `softmax(logits)`, whose last axis is the classes."""
    labels, logits = convert_to_tensor(labels), convert_to_tensor(logits)
    if logits.ndim == 0 or not logits.shape[:-1].is_compatible_with(labels.shape):
        raise ValueError(f"`labels` of shape {labels.shape} do not match `logits` of shape {logits.shape}.")
    rows = ops.Reshape(log_softmax(logits), [-1, ops.Shape(logits)[-1]])
    return ops.Reshape(-gather(rows, ops.Reshape(labels, [-1]), batch_dims=1), ops.Shape(labels), name)


def bias_add(value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Adds one number to each channel."""
    return ops.BiasAdd(value, bias, "NCHW" if data_format and data_format.startswith("NC") else None, name)


def embedding_lookup(
    params: TensorLike, ids: TensorLike, max_norm: float | None = None, name: str | None = None
) -> Tensor:
    """The rows of `params` at `ids`."""
    if max_norm is not None or (isinstance(params, list) and len(params) > 1):
        lacks("embedding_lookup with `max_norm` or sharded `params`")
    return gather(params[0] if isinstance(params, list) else params, ids, name=name)


def _per_axis(value: Any, data_format: str, argument: str) -> list[int]:
    """Expands one number, or one for each spatial axis, to one for each axis."""
    values = list(value) if isinstance(value, list | tuple) else [1 if value is None else value]
    if len(values) not in (1, 2, 4):
        raise ValueError(f"`{argument}` should be of length 1, 2 or 4, but is {value!r}.")
    if len(values) == 4:
        return values
    spatial = values * (2 // len(values))
    return [1, 1, *spatial] if data_format == "NCHW" else [1, *spatial, 1]


def _window(strides: Any, padding: Any, data_format: str | None) -> dict[str, Any]:
    data_format = data_format or "NHWC"
    attrs = {"strides": _per_axis(strides, data_format, "strides"), "padding": padding, "data_format": data_format}
    if not isinstance(padding, str):
        attrs.update(padding="EXPLICIT", explicit_paddings=[amount for pair in padding for amount in pair])
    return attrs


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
    dilations = _per_axis(dilations, data_format, "dilations")
    return ops.Conv2D(input, filters, dilations=dilations, name=name, **_window(strides, padding, data_format))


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
    attrs = {"dilations": _per_axis(dilations, data_format, "dilations"), **_window(strides, padding, data_format)}
    return ops.Conv2DBackpropInput(output_shape, filters, input, name=name, **attrs)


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
    attrs = {
        "dilations": _per_axis(dilations, data_format or "NHWC", "dilations"),
        **_window(strides, padding, data_format),
    }
    return ops.DepthwiseConv2dNative(input, filter, name=name, **attrs)


def max_pool2d(
    input: TensorLike, ksize: Any, strides: Any, padding: Any, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """The maximum in each window of a batch of images."""
    return ops.MaxPool(
        input, ksize=_per_axis(ksize, data_format, "ksize"), name=name, **_window(strides, padding, data_format)
    )


def avg_pool2d(
    input: TensorLike, ksize: Any, strides: Any, padding: str, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """The mean in each window of a batch of images. Padding is not counted."""
    return ops.AvgPool(
        input, ksize=_per_axis(ksize, data_format, "ksize"), name=name, **_window(strides, padding, data_format)
    )


def depth_to_space(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Spreads each pixel's channels over a square of `block_size` x `block_size` pixels."""
    return ops.DepthToSpace(input, block_size, data_format, name)


def space_to_depth(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """The inverse of `depth_to_space`."""
    return ops.SpaceToDepth(input, block_size, data_format, name)


__getattr__ = fallback(__name__)
