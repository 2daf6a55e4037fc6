"""Iterative solvers."""

from typing import Any, NamedTuple

import evenflow as tf
from evenflow._core import Tensor
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike


class CGState(NamedTuple):
    """The steps taken, the solution, its residual, the next direction, and the residual's preconditioned square."""

    i: Tensor
    x: Tensor
    r: Tensor
    p: Tensor
    gamma: Tensor


def conjugate_gradient(
    operator: Any,
    rhs: TensorLike,
    preconditioner: Any = None,
    x: TensorLike = None,
    tol: float = 1e-5,
    max_iter: int = 20,
    name: str = "conjugate_gradient",
) -> CGState:
    """Solves for a positive definite operator, until the residual has shrunk by `tol`."""
    if not (operator.is_self_adjoint and operator.is_positive_definite):
        raise ValueError("`operator` must be hinted self-adjoint and positive definite.")

    def towards(r: Tensor) -> tuple[Tensor, Tensor]:
        z = r if preconditioner is None else preconditioner.matvec(r)
        return z, tf.reduce_sum(tf.math.conj(r) * z, -1)

    def step(i: Tensor, x: Tensor, r: Tensor, p: Tensor, gamma: Tensor) -> tuple[Tensor, ...]:
        image = operator.matvec(p)
        length = tf.math.divide_no_nan(gamma, tf.reduce_sum(tf.math.conj(p) * image, -1))[..., None]
        r = r - length * image
        z, next_gamma = towards(r)
        return i + 1, x + length * p, r, z + tf.math.divide_no_nan(next_gamma, gamma)[..., None] * p, next_gamma

    def size(r: Tensor) -> Tensor:
        return tf.math.real(tf.norm(r, axis=-1))

    x = tf.zeros_like(rhs) if x is None else x
    r = rhs - operator.matvec(x)
    p, gamma = towards(r)
    blank, enough = tf.zeros_like(p), tol * size(r)
    start = tf.constant(0), x + blank, r + blank, p, gamma
    return CGState(
        *tf.while_loop(lambda i, x, r, p, gamma: (i < max_iter) & tf.reduce_any(size(r) > enough), step, start)
    )


__getattr__ = fallback(__name__)
