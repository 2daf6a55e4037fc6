"""Crossing the rows of dense, sparse and ragged matrices."""

from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, ops
from evenflow.ragged._tensor import RaggedTensor
from evenflow.sparse._cross import DEFAULT_HASH_KEY, features, sparse_parts


def _crossed(inputs: Sequence[Any], hashed: bool, num_buckets: int, hash_key: int, name: str | None) -> RaggedTensor:
    tensors = features(inputs)
    ragged = [each for each in tensors if isinstance(each, RaggedTensor)]
    for each in ragged:
        each.shape.assert_has_rank(2)
    narrow = ragged and all(each.row_splits.dtype is tf.int32 for each in ragged)
    values, splits = ops.RaggedCross(
        [each.values for each in ragged],
        [each.row_splits for each in ragged],
        *sparse_parts(tensors),
        [each for each in tensors if isinstance(each, Tensor)],
        "".join(
            "D" if isinstance(each, Tensor) else "R" if isinstance(each, RaggedTensor) else "S" for each in tensors
        ),
        hashed,
        num_buckets,
        (hash_key + 2**63) % 2**64 - 2**63,
        tf.int64 if hashed else tf.string,
        tf.int32 if narrow else tf.int64,
        name,
    )
    return RaggedTensor(values, splits)


def cross(inputs: Sequence[Any], name: str | None = None) -> RaggedTensor:
    """Every way to take one value from the same row of each input, joined as text.

    >>> cross([tf.ragged.constant([["a", "b"]]), tf.constant([[1]])])
    <tf.RaggedTensor [[b'a_X_1', b'b_X_1']]>
    """
    return _crossed(inputs, False, 0, 0, name)


def cross_hashed(
    inputs: Sequence[Any], num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> RaggedTensor:
    """As `cross`, with a hash of each, in `num_buckets` unless that is 0."""
    return _crossed(inputs, True, num_buckets or 0, DEFAULT_HASH_KEY if hash_key is None else hash_key, name)
