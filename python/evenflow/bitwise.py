"""Operations on the bits of integers."""

from evenflow._core import Tensor, ops
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike


def bitwise_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits that are set in both x and y."""
    return ops.BitwiseAnd(x, y, name)


def bitwise_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits that are set in x or y."""
    return ops.BitwiseOr(x, y, name)


def bitwise_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The bits that differ between x and y."""
    return ops.BitwiseXor(x, y, name)


def invert(x: TensorLike, name: str | None = None) -> Tensor:
    """x with every bit flipped."""
    return ops.Invert(x, name)


def left_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x << y. The count is limited to between 0 and the width less one."""
    return ops.LeftShift(x, y, name)


def right_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x >> y, keeping the sign. The count is limited as for `left_shift`."""
    return ops.RightShift(x, y, name)


__getattr__ = fallback(__name__)
