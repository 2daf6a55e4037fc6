"""Activation functions."""

import math
from typing import Any

from evenflow._array import concat, transpose
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.errors import InvalidArgumentError


def relu(features: TensorLike, name: str | None = None) -> Tensor:
    """max(features, 0)."""
    return ops.Relu(features, name)


def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """min(max(features, 0), 6)."""
    return ops.Relu6(features, name)


def leaky_relu(features: TensorLike, alpha: float = 0.2, name: str | None = None) -> Tensor:
    """`features` where it is positive, and `alpha` times it elsewhere."""
    x = convert_to_tensor(features)
    return ops.LeakyRelu(ops.Cast(x, "float32") if x.dtype.is_integer else x, alpha, name)


def crelu(features: TensorLike, axis: int = -1, name: str | None = None) -> Tensor:
    """The positive part of `features` joined to the negative part's magnitude, which doubles `axis`."""
    x = convert_to_tensor(features)
    return relu(concat([x, -x], axis), name)


def elu(features: TensorLike, name: str | None = None) -> Tensor:
    """`features` where it is positive, and exp(features) - 1 elsewhere."""
    return ops.Elu(features, name)


def selu(features: TensorLike, name: str | None = None) -> Tensor:
    """`elu`, scaled so that layers keep a mean of 0 and a variance of 1."""
    return ops.Selu(features, name)


def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> Tensor:
    """`features` times the normal distribution function of it, or with `approximate`, a tanh curve close to that."""
    x = convert_to_tensor(features)
    if not x.dtype.is_floating:
        raise ValueError(f"`features` has dtype {x.dtype.name}, but must be a floating point tensor.")
    if approximate:
        return ops.Mul(0.5 * x, 1.0 + ops.Tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))), name)
    return ops.Mul(0.5 * x, ops.Erfc(x * -math.sqrt(0.5)), name)


def silu(features: TensorLike, beta: TensorLike = 1.0) -> Tensor:
    """features * sigmoid(beta * features), also called swish."""
    x = convert_to_tensor(features)
    if isinstance(beta, int | float):
        return x * ops.Sigmoid(x if beta == 1 else x * beta)
    return x * ops.Sigmoid(x * ops.Cast(beta, x.dtype))


def _along(op: Any, logits: TensorLike, axis: int | None, name: str | None) -> Tensor:
    """Applies an op that works on the last axis to another."""
    if axis is None or axis == -1:
        return op(logits, name)
    logits = convert_to_tensor(logits)
    if logits.ndim is None or not -logits.ndim <= axis < logits.ndim:
        raise InvalidArgumentError(None, None, f"`axis` is {axis}, but the logits have shape {logits.shape}.")
    order = list(range(logits.ndim))
    order[axis], order[-1] = order[-1], order[axis]
    return transpose(op(transpose(logits, order)), order, name=name)


def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """exp(logits), scaled to sum to 1 along an axis; by default, the last."""
    return _along(ops.Softmax, logits, axis, name)


def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """log(softmax(logits)), without overflow."""
    return _along(ops.LogSoftmax, logits, axis, name)
