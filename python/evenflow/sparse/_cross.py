"""Crossing features: every way to take one value from the same row of each of some matrices."""

from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow._composite import CompositeTensor
from evenflow._core import ops
from evenflow._tensor import TensorLike
from evenflow.sparse._tensor import SparseTensor

DEFAULT_HASH_KEY = 0xDECAFCAFFE


def features(inputs: Sequence[Any]) -> list[Any]:
    """The inputs as tensors of any kind, whose values are strings or int64."""
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"The inputs must be a list, but are a {type(inputs).__name__}.")
    if not inputs:
        raise ValueError("There must be at least one input to cross.")
    tensors: list[Any] = [each if isinstance(each, CompositeTensor) else tf.convert_to_tensor(each) for each in inputs]
    return [each if each.dtype is tf.string else tf.cast(each, tf.int64) for each in tensors]


def sparse_parts(tensors: list[Any]) -> list[list[Any]]:
    """The indices, the values and the shapes of those that are sparse."""
    return [[each._components()[part] for each in tensors if isinstance(each, SparseTensor)] for part in range(3)]


def _operands(inputs: Sequence[Any]) -> list[list[Any]]:
    tensors = features(inputs)
    return [*sparse_parts(tensors), [each for each in tensors if not isinstance(each, SparseTensor)]]


def cross(inputs: Sequence[Any], name: str | None = None, separator: TensorLike = None) -> SparseTensor:
    """Joins each cross as text, with the sparse inputs' values before the dense ones'."""
    return SparseTensor(*ops.SparseCrossV2(*_operands(inputs), "_X_" if separator is None else separator, name))


def cross_hashed(
    inputs: Sequence[Any], num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> SparseTensor:
    """Hashes each cross, into `num_buckets` unless that is 0."""
    options = True, num_buckets, hash_key or DEFAULT_HASH_KEY, tf.int64, tf.int64
    return SparseTensor(*ops.SparseCross(*_operands(inputs), *options, name))
