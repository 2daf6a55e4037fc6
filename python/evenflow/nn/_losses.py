"""Losses."""

import math

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def _as_rows(x: Tensor) -> Tensor:
    if x.ndim == 2:
        return x
    sizes = ops.Shape(x)
    return ops.Reshape(x, [ops.Prod(sizes[:-1], 0), sizes[-1]])


def softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, axis: int = -1, name: str | None = None
) -> Tensor:
    """The cross entropy between the distributions `labels` and `softmax(logits)`.

    The gradient assumes that the labels sum to 1 along `axis`.
    """
    logits = convert_to_tensor(logits)
    labels = tf.cast(convert_to_tensor(labels, dtype_hint=logits.dtype), logits.dtype)
    if axis is not None and axis != -1:
        if logits.ndim is None or not -logits.ndim <= axis < logits.ndim:
            raise ValueError(f"`axis` is {axis}, but the logits have shape {logits.shape}.")
        order = list(range(logits.ndim))
        order.append(order.pop(axis))
        logits, labels = ops.Transpose(logits, order), ops.Transpose(labels, order)
    loss = ops.SoftmaxCrossEntropyWithLogits(_as_rows(logits), _as_rows(labels), name)[0]
    return loss if logits.ndim == 2 else ops.Reshape(loss, ops.Shape(logits)[:-1])


def sparse_softmax_cross_entropy_with_logits(labels: TensorLike, logits: TensorLike, name: str | None = None) -> Tensor:
    """The cross entropy between the classes `labels` and `softmax(logits)`, whose last axis is the classes."""
    labels, logits = convert_to_tensor(labels), convert_to_tensor(logits)
    if logits.ndim == 0 or not logits.shape[:-1].is_compatible_with(labels.shape):
        raise ValueError(f"`labels` of shape {labels.shape} do not match `logits` of shape {logits.shape}.")
    if logits.ndim == 2:
        return ops.SparseSoftmaxCrossEntropyWithLogits(logits, labels, name)[0]
    if not (labels.shape.is_fully_defined() and logits.shape.is_fully_defined()):
        # Flattening would hide labels that have the right count in the wrong shape.
        labels = ops.BroadcastTo(labels, ops.Shape(logits)[:-1])
    loss = ops.SparseSoftmaxCrossEntropyWithLogits(_as_rows(logits), ops.Reshape(labels, [-1]))[0]
    return ops.Reshape(loss, ops.Shape(labels), name)


def _matched(labels: TensorLike, logits: TensorLike, names: str = "`logits` and `labels`") -> tuple[Tensor, Tensor]:
    if labels is None or logits is None:
        raise ValueError(f"Both {names} must be provided.")
    logits = convert_to_tensor(logits)
    labels = convert_to_tensor(labels, dtype_hint=logits.dtype)
    if not labels.shape.is_compatible_with(logits.shape):
        raise ValueError(f"{names} must have the same shape, but have {logits.shape} and {labels.shape}.")
    return labels, logits


def sigmoid_cross_entropy_with_logits(
    labels: TensorLike = None, logits: TensorLike = None, name: str | None = None
) -> Tensor:
    """The cross entropy between each probability in `labels` and the sigmoid of its logit."""
    labels, logits = _matched(labels, logits)
    positive = logits >= 0
    # Selecting, rather than relu and abs, keeps the gradient right at 0.
    remainder = ops.Log1p(ops.Exp(ops.SelectV2(positive, -logits, logits)))
    return ops.AddV2(ops.SelectV2(positive, logits, 0) - logits * labels, remainder, name)


def weighted_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, pos_weight: TensorLike, name: str | None = None
) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, with the positive class's term multiplied by `pos_weight`."""
    labels, logits = _matched(labels, logits)
    return ops.AddV2((1 - labels) * ops.Softplus(logits), labels * pos_weight * ops.Softplus(-logits), name)


def log_poisson_loss(
    targets: TensorLike, log_input: TensorLike, compute_full_loss: bool = False, name: str | None = None
) -> Tensor:
    """The negative log likelihood of counts under Poisson rates exp(log_input).

    The constant log(targets!) is left out, or with `compute_full_loss`, added by Stirling's approximation.
    """
    targets, log_input = _matched(targets, log_input, "`log_input` and `targets`")
    loss = ops.Sub(ops.Exp(log_input), log_input * targets, name)
    if not compute_full_loss:
        return loss
    stirling = targets * ops.Log(targets) - targets + 0.5 * ops.Log(2 * math.pi * targets)
    return loss + ops.SelectV2((targets >= 0) & (targets <= 1), ops.ZerosLike(loss), stirling)


def l2_loss(t: TensorLike, name: str | None = None) -> Tensor:
    """Half the sum of the squares."""
    return ops.L2Loss(t, name)


def compute_average_loss(
    per_example_loss: TensorLike, sample_weight: TensorLike = None, global_batch_size: TensorLike = None
) -> Tensor:
    """The weighted sum of the losses over the batch size, which by default is the size of their first axis."""
    losses = convert_to_tensor(per_example_loss)
    if losses.ndim == 0:
        raise ValueError("`per_example_loss` is a scalar, but must have one entry for each example.")
    size = ops.Shape(losses)[0] if global_batch_size is None else convert_to_tensor(global_batch_size)
    if not size.dtype.is_integer:
        raise TypeError(f"`global_batch_size` has dtype {size.dtype.name}, but must be an integer.")
    if size.ndim:
        raise ValueError(f"`global_batch_size` has shape {size.shape}, but must be a scalar.")
    if global_batch_size is not None:
        ops.Assert(size >= 0, ["global_batch_size must be non-negative.", size])
    if sample_weight is not None:
        weights = tf.cast(sample_weight, losses.dtype)
        if weights.ndim and losses.ndim and abs(weights.ndim - losses.ndim) == 1:
            weights = ops.Squeeze(weights, [-1]) if weights.ndim > losses.ndim else ops.ExpandDims(weights, -1)
        losses = losses * weights
    if losses.dtype.is_integer:
        losses = tf.cast(losses, tf.float64)
    return ops.DivNoNan(tf.reduce_sum(losses), tf.cast(size, losses.dtype))


def scale_regularization_loss(regularization_loss: TensorLike) -> Tensor:
    """One replica's share of the summed losses. There is one replica."""
    return tf.reduce_sum(regularization_loss) / 1
