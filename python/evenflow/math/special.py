"""Bessel functions, and integrals that have no closed form."""

from evenflow._core import Tensor, ops
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike


def bessel_i0(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
    return ops.BesselI0(x, name)


def bessel_i0e(x: TensorLike, name: str | None = None) -> Tensor:
    """bessel_i0(x) * exp(-abs(x)), which stays in range for large x."""
    return ops.BesselI0e(x, name)


def bessel_i1(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 1."""
    return ops.BesselI1(x, name)


def bessel_i1e(x: TensorLike, name: str | None = None) -> Tensor:
    """bessel_i1(x) * exp(-abs(x)), which stays in range for large x."""
    return ops.BesselI1e(x, name)


def bessel_j0(x: TensorLike, name: str | None = None) -> Tensor:
    """The Bessel function of the first kind, of order 0."""
    return ops.BesselJ0(x, name)


def bessel_j1(x: TensorLike, name: str | None = None) -> Tensor:
    """The Bessel function of the first kind, of order 1."""
    return ops.BesselJ1(x, name)


def bessel_k0(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of the second kind, of order 0."""
    return ops.BesselK0(x, name)


def bessel_k0e(x: TensorLike, name: str | None = None) -> Tensor:
    """bessel_k0(x) * exp(x), which stays in range for large x."""
    return ops.BesselK0e(x, name)


def bessel_k1(x: TensorLike, name: str | None = None) -> Tensor:
    """The modified Bessel function of the second kind, of order 1."""
    return ops.BesselK1(x, name)


def bessel_k1e(x: TensorLike, name: str | None = None) -> Tensor:
    """bessel_k1(x) * exp(x), which stays in range for large x."""
    return ops.BesselK1e(x, name)


def bessel_y0(x: TensorLike, name: str | None = None) -> Tensor:
    """The Bessel function of the second kind, of order 0."""
    return ops.BesselY0(x, name)


def bessel_y1(x: TensorLike, name: str | None = None) -> Tensor:
    """The Bessel function of the second kind, of order 1."""
    return ops.BesselY1(x, name)


def dawsn(x: TensorLike, name: str | None = None) -> Tensor:
    """Dawson's integral: exp(-x ** 2) times the integral of exp(t ** 2) from 0 to x."""
    return ops.Dawsn(x, name)


def expint(x: TensorLike, name: str | None = None) -> Tensor:
    """The integral of exp(t) / t up to x, which must be positive."""
    return ops.Expint(x, name)


def fresnel_cos(x: TensorLike, name: str | None = None) -> Tensor:
    """The integral of cos(pi / 2 * t ** 2) from 0 to x."""
    return ops.FresnelCos(x, name)


def fresnel_sin(x: TensorLike, name: str | None = None) -> Tensor:
    """The integral of sin(pi / 2 * t ** 2) from 0 to x."""
    return ops.FresnelSin(x, name)


def spence(x: TensorLike, name: str | None = None) -> Tensor:
    """The integral of log(t) / (1 - t) from 1 to x."""
    return ops.Spence(x, name)


__getattr__ = fallback(__name__)
