"""Connectionist temporal classification: labelling sequences whose alignment to the labels is unknown."""

import math
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.sparse._tensor import SparseTensor

# Stands for log(0), whose gradients would be NaN.
_IMPOSSIBLE = -1e30


def _shifted(rows: Tensor, places: int, filler: TensorLike) -> Tensor:
    return tf.pad(rows, [[0, 0], [places, 0]], constant_values=filler)[:, :-places]


def _inside(lengths: TensorLike, rows: Tensor) -> Tensor:
    return tf.range(ops.Shape(rows)[1]) < tf.cast(lengths, tf.int32)[:, None]


def _log_sum(terms: Tensor) -> Tensor:
    """log(sum(exp(terms))) along the first axis."""
    peak = ops.StopGradient(tf.reduce_max(terms, 0))
    return peak + ops.Log(tf.reduce_sum(ops.Exp(terms - peak), 0))


def ctc_loss(
    labels: Any,
    logits: TensorLike,
    label_length: TensorLike,
    logit_length: TensorLike,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> Tensor:
    """The negative log probability of each row of labels, summed over its alignments; infinite if there are none.

    `labels` is padded and dense, where the blank is class 0 by default, or a SparseTensor. `unique` is only a hint.
    """
    given = convert_to_tensor(logits)
    if isinstance(labels, SparseTensor):
        if blank_index is None:
            raise ValueError("`blank_index` must be given when `labels` is a SparseTensor.")
        rows = labels.indices[:, 0]
        label_length = ops.UnsortedSegmentSum(ops.OnesLike(rows), rows, labels.dense_shape[0])
        labels = ops.ScatterNd(labels.indices, labels.values, labels.dense_shape)
    scores = ops.LogSoftmax(given if given.dtype == tf.float64 else tf.cast(given, tf.float32))
    if not logits_time_major:
        scores = ops.Transpose(scores, [1, 0, 2])
    steps, batch, classes = ops.Unpack(ops.Shape(scores), 3)
    blank = (blank_index or 0) + (classes if (blank_index or 0) < 0 else 0)
    labels, ends, frames = (
        tf.cast(labels, tf.int32),
        2 * tf.cast(label_length, tf.int32),
        tf.cast(logit_length, tf.int32),
    )
    labels = ops.SelectV2(_inside(label_length, labels), labels, blank)

    # The states are the labels with a blank before, between and after them.
    states = ops.Reshape(tf.stack([ops.ZerosLike(labels) + blank, labels], 2), [batch, 2 * ops.Shape(labels)[1]])
    states = tf.pad(states, [[0, 0], [0, 1]], constant_values=blank)
    may_skip = ops.NotEqual(states, _shifted(states, 2, blank))
    by_state = tf.gather(ops.Transpose(scores, [1, 2, 0]), states, batch_dims=1)
    emissions = tf.TensorArray(scores.dtype, steps).unstack(ops.Transpose(by_state, [2, 0, 1]))

    def advance(step: Tensor, paths: Tensor) -> tuple[Tensor, Tensor]:
        skipped = ops.SelectV2(may_skip, _shifted(paths, 2, _IMPOSSIBLE), _IMPOSSIBLE)
        moved = _log_sum(tf.stack([paths, _shifted(paths, 1, _IMPOSSIBLE), skipped])) + emissions.read(step)
        return step + 1, ops.SelectV2((step < frames)[:, None], ops.Maximum(moved, _IMPOSSIBLE), paths)

    start = (1 - tf.one_hot(tf.zeros([batch], tf.int32), ops.Shape(states)[1], dtype=scores.dtype)) * _IMPOSSIBLE
    last = ops.Maximum(tf.reduce_max(frames), 0)
    loose = [tf.TensorShape([]), tf.TensorShape([None, None])]
    _, paths = tf.while_loop(lambda step, _: step < last, advance, (0, start), tuple(loose))
    endings = [tf.gather(each, ends, batch_dims=1) for each in (paths, _shifted(paths, 1, _IMPOSSIBLE))]
    total = _log_sum(tf.stack(endings))
    return tf.cast(ops.SelectV2(total < _IMPOSSIBLE / 2, math.inf, -total), given.dtype, name)


def _packed_left(values: Tensor, kept: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Closes the gaps in each row: the new coordinates, the kept values, the new shape and the rows' lengths."""
    flags, places = tf.cast(kept, tf.int64), ops.Where(kept)
    columns, lengths = ops.GatherNd(tf.cumsum(flags, 1, exclusive=True), places), tf.reduce_sum(flags, 1)
    shape = tf.stack([ops.Size(lengths, tf.int64), ops.Maximum(tf.reduce_max(lengths), 0)])
    return tf.stack([places[:, 0], columns], 1), ops.GatherNd(values, places), shape, lengths


def _starts_run(rows: Tensor) -> Tensor:
    return ops.NotEqual(rows, _shifted(rows, 1, 0)) | ops.Equal(tf.range(ops.Shape(rows)[1]), 0)


def collapse_repeated(labels: TensorLike, seq_length: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Keeps one of each run of equal labels. Gives the rows, padded with zeros, and their new lengths."""
    labels, seq_length = convert_to_tensor(labels), convert_to_tensor(seq_length)
    *packed, lengths = _packed_left(labels, _starts_run(labels) & _inside(seq_length, labels))
    return ops.ScatterNd(*packed, name=name), tf.cast(lengths, seq_length.dtype)


def ctc_greedy_decoder(
    inputs: TensorLike, sequence_length: TensorLike, merge_repeated: bool = True, blank_index: int | None = None
) -> tuple[list[Any], Tensor]:
    """Takes the best class at each step of time-major logits, and drops the blanks; by default, the last class.

    Gives a list of one SparseTensor, and for each sequence, minus the sum of those logits.
    """
    *decoded, totals = ops.CTCGreedyDecoder(inputs, sequence_length, merge_repeated, blank_index)
    return [SparseTensor(*decoded)], totals


def ctc_beam_search_decoder(
    inputs: TensorLike, sequence_length: TensorLike, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[Any], Tensor]:
    """The likeliest labellings of time-major logits, whose last class is the blank.

    Gives a SparseTensor for each of the `top_paths`, and their log probabilities, with a row for each sequence.
    """
    *parts, scores = ops.CTCBeamSearchDecoder(inputs, sequence_length, beam_width, top_paths, False)
    return [SparseTensor(*components) for components in zip(*parts, strict=True)], scores


def ctc_unique_labels(labels: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Each row's distinct labels in order of appearance, padded with zeros, and each label's place among them."""
    labels = tf.cast(labels, tf.int64)
    first = tf.argmax(tf.cast(ops.Equal(labels[:, :, None], labels[:, None, :]), tf.int32), 2, tf.int32)
    is_new = ops.Equal(first, tf.range(ops.Shape(labels)[1]))
    indices, values, _, _ = _packed_left(labels, is_new)
    places = tf.gather(tf.cumsum(tf.cast(is_new, tf.int32), 1, exclusive=True), first, batch_dims=1)
    return ops.ScatterNd(indices, values, ops.Shape(labels, tf.int64), name=name), places
