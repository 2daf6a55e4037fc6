"""Weighted losses, which a graph collects."""

from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor
from evenflow._graph_variable import GraphKeys
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike
from evenflow.compat.v1._graphs import add_to_collection, get_collection


class Reduction:
    """What the sum of the weighted losses is divided by."""

    NONE, SUM, MEAN = "none", "weighted_sum", "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


def add_loss(loss: Tensor, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    """Has `get_total_loss` count a loss."""
    if loss_collection and not tf.executing_eagerly():
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    """The losses that have been computed or added."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """What the regularizers of variables gave."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of what the regularizers of variables gave."""
    return tf.add_n(get_regularization_losses(scope) or [tf.constant(0.0)], name)


def get_total_loss(add_regularization_losses: bool = True, name: str = "total_loss", scope: Any = None) -> Tensor:
    """The sum of the collected losses."""
    return tf.add_n(get_losses(scope) + (get_regularization_losses(scope) if add_regularization_losses else []), name)


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Weighs and reduces the losses, and collects the result. The other losses pass their last arguments here."""
    with tf.name_scope(scope or "weighted_loss"):
        losses = convert_to_tensor(losses)
        weights = tf.broadcast_to(tf.cast(weights, losses.dtype), tf.shape(losses))
        counted = {
            Reduction.MEAN: weights,
            Reduction.SUM_BY_NONZERO_WEIGHTS: tf.sign(tf.abs(weights)),
            Reduction.SUM_OVER_BATCH_SIZE: tf.ones_like(weights),
        }
        if reduction not in (*counted, Reduction.NONE, Reduction.SUM):
            raise ValueError(f"Invalid Reduction Key {reduction}.")
        loss = losses * weights if reduction == Reduction.NONE else tf.reduce_sum(losses * weights)
        if reduction in counted:
            loss = tf.math.divide_no_nan(loss, tf.reduce_sum(counted[reduction]), "value")
    add_loss(loss, loss_collection)
    return loss


def _error(labels: TensorLike, predictions: TensorLike) -> Tensor:
    return tf.cast(predictions, tf.float32) - tf.cast(labels, tf.float32)


def absolute_difference(labels: TensorLike, predictions: TensorLike, *args: Any, **kwargs: Any) -> Tensor:
    """The weighted absolute error."""
    return compute_weighted_loss(tf.abs(_error(labels, predictions)), *args, **kwargs)


def mean_squared_error(labels: TensorLike, predictions: TensorLike, *args: Any, **kwargs: Any) -> Tensor:
    """The weighted squared error."""
    return compute_weighted_loss(tf.square(_error(labels, predictions)), *args, **kwargs)


def huber_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike = 1.0,
    delta: float = 1.0,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """Half the squared error up to `delta`, and linear beyond it."""
    error = tf.abs(_error(labels, predictions))
    near = tf.minimum(error, delta)
    return compute_weighted_loss(near * (error - near / 2), weights, *args, **kwargs)


def sigmoid_cross_entropy(
    multi_class_labels: Any, logits: Any, weights: Any = 1.0, label_smoothing: float = 0, *args: Any, **kwargs: Any
) -> Tensor:
    """The weighted cross entropy of independent classes."""
    logits = convert_to_tensor(logits)
    labels = tf.cast(multi_class_labels, logits.dtype) * (1 - label_smoothing) + label_smoothing / 2
    return compute_weighted_loss(tf.nn.sigmoid_cross_entropy_with_logits(labels, logits), weights, *args, **kwargs)


def softmax_cross_entropy(
    onehot_labels: Any, logits: Any, weights: Any = 1.0, label_smoothing: float = 0, *args: Any, **kwargs: Any
) -> Tensor:
    """The weighted cross entropy of exclusive classes."""
    logits = convert_to_tensor(logits)
    labels = tf.cast(onehot_labels, logits.dtype) * (1 - label_smoothing)
    labels = tf.stop_gradient(labels + label_smoothing / tf.cast(tf.shape(labels)[-1], logits.dtype))
    return compute_weighted_loss(tf.nn.softmax_cross_entropy_with_logits(labels, logits), weights, *args, **kwargs)


def sparse_softmax_cross_entropy(labels: TensorLike, logits: TensorLike, *args: Any, **kwargs: Any) -> Tensor:
    """The weighted cross entropy of exclusive classes, which `labels` gives by number."""
    labels = tf.reshape(labels, tf.shape(logits)[:-1])
    return compute_weighted_loss(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits), *args, **kwargs)


__getattr__ = fallback(__name__)
