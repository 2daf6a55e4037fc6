"""Assertions about ranks and sizes. What is known while tracing raises ValueError, and the rest is checked later."""

import functools
import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from evenflow import dtypes
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import Operation, control_dependencies, group, no_op
from evenflow._shape import TensorShape
from evenflow._tensor import TensorLike, get_static_value, is_tensor
from evenflow.debugging._types import assert_type
from evenflow.debugging._values import Assert, label, prefix


def _shaped(x: TensorLike) -> Any:
    """`x` as something with a shape. A sparse tensor stays as it is."""
    return x if isinstance(x, CompositeTensor) and hasattr(x, "dense_shape") else convert_to_tensor(x)


def _sizes(x: Any) -> Tensor:
    """The shape, as it is when the graph runs."""
    return ops.Shape(x) if isinstance(x, Tensor) else ops.Cast(x.dense_shape, dtypes.int32)


def _subject(x: Any) -> str:
    """How a message about sizes begins."""
    return f"Tensor {label(x) if isinstance(x, Tensor) else type(x).__name__}"


def _rank_argument(rank: TensorLike) -> Any:
    """A number if the rank is known already, and otherwise a tensor."""
    rank = convert_to_tensor(rank)
    assert_type(rank, dtypes.int32)
    if rank.ndim:
        raise ValueError("Rank must be a scalar.")
    known = get_static_value(rank)
    return ops.EnsureShape(rank, ()) if known is None else int(known)


def _assert_rank(
    x: TensorLike, wording: str, relation: Any, ranks: Iterable[TensorLike], message: str | None, name: str | None
) -> Operation | None:
    """Checks that `relation(rank of x, rank)` for one of `ranks`."""
    x, wanted = _shaped(x), [_rank_argument(rank) for rank in ranks]
    needs = f"{prefix(message)}{_subject(x)} must have rank{wording}"
    if x.shape.rank is not None and not any(map(is_tensor, wanted)):
        if any(relation(x.shape.rank, rank) for rank in wanted):
            return no_op(name)
        shown = tuple(wanted) if wording == " in" else wanted[0]
        raise ValueError(f"{needs} {shown}.  Received rank {x.shape.rank}, shape {x.shape}")
    sizes = _sizes(x)
    holds = functools.reduce(ops.LogicalOr, (relation(ops.Size(sizes), rank) for rank in wanted), False)
    return Assert(holds, [needs, *wanted, "Received shape: ", sizes], name=name)


def assert_rank(
    x: TensorLike, rank: TensorLike, message: str | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x` has this rank."""
    return _assert_rank(x, "", operator.eq, [rank], message, name)


def assert_rank_at_least(
    x: TensorLike, rank: TensorLike, message: str | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x` has this rank or a higher one."""
    return _assert_rank(x, " at least", operator.ge, [rank], message, name)


def assert_rank_in(
    x: TensorLike, ranks: Iterable[TensorLike], message: str | None = None, name: str | None = None
) -> Operation | None:
    """Checks that `x` has one of these ranks."""
    return _assert_rank(x, " in", operator.eq, ranks, message, name)


def assert_scalar(tensor: TensorLike, message: str | None = None, name: str | None = None) -> None:
    """Raises ValueError unless `tensor` is known to be a scalar."""
    shape = convert_to_tensor(tensor).shape
    if shape.rank != 0:
        raise ValueError(f"{prefix(message)}Expected scalar shape, saw shape: {shape}.")


def _is_ellipsis(symbol: Any) -> bool:
    """Whether a symbol stands for any number of leading axes."""
    return symbol is ... or (isinstance(symbol, str) and symbol == "*")


def _symbols(x: Any, shape: Any) -> tuple[bool, list[Any]]:
    """Whether a specified shape starts with an ellipsis, and the rest of it."""
    if not isinstance(shape, Iterable):
        raise ValueError(f"{_subject(x)}: the specified shape must be an iterable, but is {shape!r}.")
    symbols = list(shape)
    if any(map(_is_ellipsis, symbols[1:])):
        raise ValueError(f"{_subject(x)}: `...` or `*` is only allowed as the first entry of a shape.")
    open_ended = bool(symbols) and _is_ellipsis(symbols[0])
    return open_ended, symbols[open_ended:]


def _size(x: Any, axis: int) -> Any:
    """The size of an axis counted from the end, as a number if it is known. A scalar counts as one element."""
    if x.shape.rank is not None and (size := x.shape[axis] if x.shape.rank else 1) is not None:
        return size
    return ops.ConcatV2([[1], _sizes(x)], 0)[axis]


def _explicit_size(symbol: Any) -> Any:
    """The size that a symbol spells out, or None if it is a name."""
    if is_tensor(symbol):
        known = get_static_value(symbol)
        return ops.Cast(symbol, dtypes.int32) if known is None else int(known)
    try:
        return int(symbol)
    except (TypeError, ValueError):
        return None


def assert_shapes(
    shapes: Iterable[tuple[TensorLike, Any]] | Mapping[Any, Any],
    data: Sequence[Any] | None = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation | None:
    """Checks pairs of a tensor and its shape.

    In a shape, a number is a size, None or "." is any size, and a first `...` or "*" is any number of axes. Anything
    else names a size, which must be the same wherever it appears. A scalar and a vector of one element pass for each
    other.

    >>> assert_shapes([([[1, 2, 3]], ("rows", "columns")), ([4, 5, 6], ("columns",))])
    """
    named: dict[Hashable, tuple[Any, str]] = {}
    checks = []
    for x, shape in shapes.items() if isinstance(shapes, Mapping) else shapes:
        if shape is None or (isinstance(shape, TensorShape) and shape.rank is None):
            continue
        x = _shaped(x)
        open_ended, symbols = _symbols(x, shape)
        if open_ended:
            checks.append(assert_rank_at_least(x, len(symbols) if len(symbols) > 1 else 0, message))
        else:
            checks.append(assert_rank(x, len(symbols), message) if symbols[1:] else assert_rank_in(x, (0, 1), message))
            symbols = symbols or [1]
        with control_dependencies(checks[-1:]):
            for axis, symbol in enumerate(symbols, -len(symbols)):
                if symbol is None or (isinstance(symbol, str) and symbol == "."):
                    continue
                size, place = _size(x, axis), f"dimension {axis if open_ended else axis + len(symbols)}"
                wanted, source = _explicit_size(symbol), "Specified explicitly"
                if wanted is None:
                    wanted, source = named.setdefault(symbol, (size, f"Specified by t{_subject(x)[1:]} {place}"))
                needs = f"{prefix(message)}{source}.  {_subject(x)} {place} must have size"
                if size is not wanted and (is_tensor(size) or is_tensor(wanted)):
                    shown = [needs, wanted, "Received shape: ", _sizes(x)] if data is None else list(data)
                    checks.append(Assert(ops.Equal(size, wanted), shown, summarize))
                elif size is not wanted and size != wanted:
                    raise ValueError(f"{needs} {wanted}.  Received size {size}, shape {x.shape}")
    return group(checks, name=name)
