"""Comparisons and boolean algebra."""

from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike

__all__ = [
    "equal",
    "greater",
    "greater_equal",
    "is_finite",
    "is_inf",
    "is_nan",
    "less",
    "less_equal",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "not_equal",
]


def is_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether x is NaN."""
    return ops.IsNan(x, name)


def is_inf(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether x is infinite."""
    return ops.IsInf(x, name)


def is_finite(x: TensorLike, name: str | None = None) -> Tensor:
    """Whether x is neither infinite nor NaN."""
    return ops.IsFinite(x, name)


def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x == y. Unlike `==`, it raises for shapes that cannot broadcast."""
    return ops.Equal(x, y, None, name)


def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x != y. Unlike `!=`, it raises for shapes that cannot broadcast."""
    return ops.NotEqual(x, y, None, name)


def less(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x < y."""
    return ops.Less(x, y, name)


def less_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x <= y."""
    return ops.LessEqual(x, y, name)


def greater(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x > y."""
    return ops.Greater(x, y, name)


def greater_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x >= y."""
    return ops.GreaterEqual(x, y, name)


def logical_not(x: TensorLike, name: str | None = None) -> Tensor:
    """Not x."""
    return ops.LogicalNot(x, name)


def logical_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x and y."""
    return ops.LogicalAnd(x, y, name)


def logical_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x or y."""
    return ops.LogicalOr(x, y, name)


def logical_xor(x: TensorLike, y: TensorLike, name: str | None = "LogicalXor") -> Tensor:
    """x or y, but not both."""
    return ops.NotEqual(ops.LogicalNot(x), ops.LogicalNot(y), None, name)
