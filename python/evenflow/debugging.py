"""Assertions."""

from typing import Any

from evenflow._core import ops
from evenflow._graph import Operation
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike


def Assert(
    condition: TensorLike, data: list[Any], summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError, showing up to `summarize` elements of each of `data`, unless `condition` holds."""
    return ops.Assert(condition, list(data), summarize, name)


__getattr__ = fallback(__name__)
