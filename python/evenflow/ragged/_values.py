"""Treating dense and ragged tensors alike."""

import operator
from typing import Any

import evenflow as tf
from evenflow.ragged._rows import size_along


def is_ragged(value: Any) -> bool:
    return hasattr(type(value), "row_splits")


def converted(value: Any, dtype_hint: Any = None) -> Any:
    """A ragged tensor as it is, and anything else as a tensor."""
    return value if is_ragged(value) else tf.convert_to_tensor(value, dtype_hint=dtype_hint)


def ranked(value: Any) -> int:
    """The rank of a dense or ragged tensor, which must be known."""
    if value.shape.rank is None:
        raise ValueError("The rank of a tensor must be known to use it as a ragged tensor.")
    return value.shape.rank


def axis_of(value: Any, axis: Any, extra: int = 0) -> int:
    """A constant axis, made non-negative. `extra` allows for axes that are about to be added."""
    known = tf.get_static_value(axis)
    if known is None:
        raise ValueError("The axis of a ragged tensor must be a constant.")
    index, rank = operator.index(known), ranked(value) + extra
    if not -rank <= index < rank:
        raise ValueError(f"axis={index} is out of bounds: expected {-rank} <= axis < {rank}")
    return index % rank


def ragged_rank_of(value: Any) -> int:
    return value.ragged_rank if is_ragged(value) else 0


def nrows_of(value: Any, dtype: Any) -> Any:
    return value.nrows(dtype) if is_ragged(value) else size_along(value, 0, dtype)
