"""Losses over many classes that look at only a sample of the wrong ones."""

from typing import Any

import numpy as np

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.nn._embedding import embedding_lookup
from evenflow.nn._losses import sigmoid_cross_entropy_with_logits, softmax_cross_entropy_with_logits

_EXCLUDED = float(np.finfo(np.float32).min)


def _hits(true_classes: Tensor, sampled: Tensor) -> Tensor:
    """[example, true class, candidate]: whether the two are the same."""
    return ops.Equal(true_classes[:, :, None], sampled)


def compute_accidental_hits(
    true_classes: TensorLike,
    sampled_candidates: TensorLike,
    num_true: int,
    seed: int | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The examples and the candidates where a candidate is a true class, and a logit that rules each out.

    Nothing is random, so `seed` has no effect.
    """
    classes = ops.EnsureShape(convert_to_tensor(true_classes, tf.int64), [None, num_true])
    found = ops.Where(_hits(classes, convert_to_tensor(sampled_candidates, tf.int64)))
    return tf.cast(found[:, 0], tf.int32), found[:, 2], ops.Fill(ops.Shape(found)[:1], _EXCLUDED, name)


def _sampled_problem(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int,
    sampled_values: Any,
    remove_accidental_hits: bool,
    seed: int | None,
) -> tuple[Tensor, Tensor]:
    """The labels and the logits of the true classes followed by the sampled ones, corrected for the sampling."""
    labels, inputs = ops.Reshape(tf.cast(labels, tf.int64), [-1, num_true]), convert_to_tensor(inputs)
    if sampled_values is None:
        sampled_values = tf.random.log_uniform_candidate_sampler(labels, num_true, num_sampled, True, num_classes, seed)
    sampled, true_counts, sampled_counts = (ops.StopGradient(value) for value in sampled_values)
    sampled = tf.cast(sampled, tf.int64)

    def rows(params: Any, ids: Tensor) -> Tensor:
        return tf.cast(embedding_lookup(params, ids), inputs.dtype)

    true = tf.reduce_sum(inputs[:, None] * rows(weights, labels), -1) + rows(biases, labels)
    false = ops.MatMul(inputs, rows(weights, sampled), transpose_b=True) + rows(biases, sampled)
    if remove_accidental_hits:
        false += tf.cast(ops.SelectV2(tf.reduce_any(_hits(labels, sampled), 1), _EXCLUDED, 0.0), false.dtype)
    true -= tf.cast(ops.Log(true_counts), true.dtype)
    false -= tf.cast(ops.Log(sampled_counts), false.dtype)
    return tf.concat([ops.OnesLike(true) / num_true, ops.ZerosLike(false)], 1), tf.concat([true, false], 1)


def nce_loss(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    name: str | None = "nce_loss",
) -> Tensor:
    """Each example's loss at telling its true classes from sampled ones, one class at a time."""
    problem = _sampled_problem(
        weights,
        biases,
        labels,
        inputs,
        num_sampled,
        num_classes,
        num_true,
        sampled_values,
        remove_accidental_hits,
        None,
    )
    return tf.reduce_sum(sigmoid_cross_entropy_with_logits(*problem), 1, name=name)


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    seed: int | None = None,
    name: str | None = "sampled_softmax_loss",
) -> Tensor:
    """Each example's softmax cross entropy over its true classes and the sampled ones."""
    problem = _sampled_problem(
        weights,
        biases,
        labels,
        inputs,
        num_sampled,
        num_classes,
        num_true,
        sampled_values,
        remove_accidental_hits,
        seed,
    )
    return softmax_cross_entropy_with_logits(*problem, name=name)
