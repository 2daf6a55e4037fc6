"""Neural network functions that TensorFlow 2 dropped or changed. The others are found in `tf.nn`."""

from typing import Any

import evenflow as tf
from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike
from evenflow.compat.v1._spellings import namespace


def dropout(
    x: TensorLike,
    keep_prob: TensorLike = None,
    noise_shape: TensorLike = None,
    seed: int | None = None,
    name: str | None = None,
    rate: TensorLike = None,
) -> Tensor:
    """Keeps each element with the probability `keep_prob`, or 1 - `rate`, and scales up those that it keeps."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout() takes exactly one of `keep_prob` and `rate`.")
    return tf.nn.dropout(x, 1.0 - keep_prob if rate is None else rate, noise_shape, seed, name)


def softmax_cross_entropy_with_logits(
    labels: TensorLike = None, logits: TensorLike = None, dim: int = -1, name: str | None = None, axis: Any = None
) -> Tensor:
    """The cross entropy of each example. No gradient reaches the labels."""
    labels = tf.stop_gradient(labels) if tf.is_tensor(labels) else labels
    return tf.nn.softmax_cross_entropy_with_logits(labels, logits, dim if axis is None else axis, name)


def xw_plus_b(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """`x @ weights + biases`."""
    return tf.nn.bias_add(tf.matmul(x, weights), biases, name=name or "xw_plus_b")


def relu_layer(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """`relu(x @ weights + biases)`."""
    return tf.nn.relu(xw_plus_b(x, weights, biases), name or "relu_layer")


def fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike = None,
    variance: TensorLike = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: float = 1.0,
) -> tuple[Tensor, ...]:
    """The normalised images, and their mean and variance: the batch's own while training."""
    moments = [tf.constant([]) if each is None else each for each in (mean, variance)]
    options = (epsilon, exponential_avg_factor, data_format, is_training, name)
    return tuple(ops.FusedBatchNormV3(x, scale, offset, *moments, *options)[:3])


__getattr__ = namespace("nn")
