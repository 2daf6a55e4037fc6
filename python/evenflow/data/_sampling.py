"""Choosing elements at random. Each draw is the one that TensorFlow makes, so seeded orders are the same."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._seeds import _LIMIT, op_seeds
from evenflow.data import _structure
from evenflow.data._functions import spread
from evenflow.data._handles import common_spec

if TYPE_CHECKING:
    from evenflow.data._dataset import Dataset


def seeds(seed: Any) -> tuple[Any, Any]:
    """A dataset's two seeds. Its own may be a tensor."""
    if not tf.is_tensor(seed):
        return op_seeds(seed)
    first, second = op_seeds(1)[0], convert_to_tensor(seed, tf.int64) % _LIMIT
    return first, second if first else tf.where(second == 0, tf.constant(_LIMIT, tf.int64), second)


def chosen(datasets: Sequence[Dataset], choices: Dataset, stop_on_empty: bool) -> Dataset:
    if not datasets:
        raise ValueError("`datasets` should not be empty.")
    if not isinstance(choices, tf.data.Dataset) or not _structure.is_scalar(choices.element_spec, tf.int64):
        raise TypeError(f"`choice_dataset` must be a dataset of `tf.int64` scalars, but is {choices!r}.")
    specs = functools.reduce(common_spec, [dataset.element_spec for dataset in datasets])
    handles = [dataset._variant_tensor for dataset in datasets]
    op = ops.DirectedInterleaveDataset
    return choices._made(op, specs, choices, handles, stop_on_empty_dataset=stop_on_empty)._inheriting(*datasets)


def _draw(logits: Any, seed: Tensor) -> Tensor:
    return tf.reshape(tf.random.stateless_categorical(tf.reshape(logits, [1, -1]), 1, seed), [])


def sampled(datasets: Sequence[Dataset], weights: Any, seed: Any, stop_on_empty: bool, varies: bool | None) -> Dataset:
    if not datasets:
        raise ValueError("`datasets` should not be empty.")
    if isinstance(weights, tf.data.Dataset):
        pairs = tf.data.Dataset.zip(weights, tf.data.Dataset.random(seed, varies).batch(2))
        return chosen(datasets, pairs.map(lambda odds, key: _draw(tf.math.log(odds), key)), stop_on_empty)
    logits: Any = [1.0] * len(datasets)
    if weights is not None:
        if not convert_to_tensor(weights).shape.is_compatible_with([len(datasets)]):
            raise ValueError(f"There must be a weight for each of the {len(datasets)} datasets, but got {weights!r}.")
        if not isinstance(weights, Tensor):
            kept = [pair for pair in zip(datasets, weights, strict=True) if pair[1] > 0]
            datasets, weights = zip(*kept or [(datasets[0].take(0), 1.0)], strict=True)
        weights = convert_to_tensor(weights)
        if weights.dtype not in (tf.float32, tf.float64):
            raise TypeError(f"`weights` must be float32 or float64, but is {weights.dtype.name}.")
        logits = tf.math.log(weights)
    if len(datasets) == 1:
        return datasets[0]
    keys = tf.data.Dataset.random(seed, varies).batch(2)
    return chosen(datasets, keys.map(lambda key: _draw(logits, key)), stop_on_empty)


def _running_shares(classes: Dataset, count: Any) -> Dataset:
    """For each element, the share of each class among those seen so far, which is revised every 32 elements."""
    step, head_start = 32, 10

    def revise(seen: Tensor, more: Tensor) -> tuple[Tensor, Tensor]:
        seen += tf.reduce_sum(tf.one_hot(more, count, dtype=tf.int64), 0)
        return seen, tf.tile(tf.cast(seen / tf.reduce_sum(seen), tf.float32)[None], [step, 1])

    return classes.batch(step).scan(tf.fill([count], np.int64(head_start)), revise).unbatch()


def resampled(dataset: Dataset, class_func: Callable[..., Any], target: Any, initial: Any, seed: Any) -> Dataset:
    """Mixes elements as they come with elements that have passed a test of chance, so that the fewest are wasted.

    Where r is each class's wanted share over its given share, min(r) of the result can be taken as it comes. The rest
    accepts a class with probability (r - min(r)) / (max(r) - min(r)).
    """
    target = tf.cast(target, tf.float32)

    def odds(shares: Tensor) -> tuple[Tensor, Tensor]:
        ratios = target / (shares + np.finfo(np.float32).tiny)
        least = tf.reduce_min(ratios)
        return (ratios - least) / (tf.reduce_max(ratios) - least), least

    def labelled(*parts: Any) -> tuple[Any, Any]:
        return spread(class_func)(parts), parts[0] if len(parts) == 1 else parts

    pairs = dataset.map(labelled)
    if initial is None:
        all_odds = _running_shares(dataset.map(class_func), target.shape[0] or tf.shape(target)[0]).map(odds)
        wanted = given = None
    else:
        initial = tf.cast(initial, tf.float32)
        all_odds = tf.data.Dataset.from_tensors(odds(initial)).repeat()
        wanted, given = tf.get_static_value(target), tf.get_static_value(initial)
    tested = tf.data.Dataset.zip(all_odds, pairs)
    accepted = tested.filter(lambda chances, pair: tf.random.uniform([], seed=seed) < tf.gather(chances[0], pair[0]))
    accepted = accepted.map(lambda _, pair: pair)
    if wanted is not None and given is not None:
        with np.errstate(all="ignore"):
            unchanged = np.min(wanted / given)
        if unchanged in (0, 1):
            return pairs if unchanged else accepted
    weights = all_odds.map(lambda _, least: tf.stack([least, 1 - least]))
    return sampled([pairs, accepted], weights, seed, True, None)
