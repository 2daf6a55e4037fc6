"""Element-wise functions and reductions. Functions of several tensors broadcast them."""

# ruff: noqa: F401, F403
# mypy: implicit-reexport

from evenflow import _namespace
from evenflow._core import Tensor, ops
from evenflow._reductions import *
from evenflow._tensor import TensorLike
from evenflow.math._arithmetic import *
from evenflow.math._elementary import *
from evenflow.math._logic import *
from evenflow.math._statistical import *
from evenflow.math.special import bessel_i0, bessel_i0e, bessel_i1, bessel_i1e


def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """exp(logits), scaled to sum to 1 along an axis; by default, the last."""
    from evenflow import nn

    return nn.softmax(logits, axis, name)


def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """The logarithm of `softmax`, accurate even where that is tiny."""
    from evenflow import nn

    return nn.log_softmax(logits, axis, name)


def invert_permutation(x: TensorLike, name: str | None = None) -> Tensor:
    """The vector y for which y[x[i]] is i."""
    return ops.InvertPermutation(x, name)


__getattr__ = _namespace.fallback(__name__)
