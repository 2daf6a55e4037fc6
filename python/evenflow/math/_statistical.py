"""The functions behind probability distributions."""

from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike

__all__ = [
    "betainc",
    "digamma",
    "erf",
    "erfc",
    "erfcinv",
    "erfinv",
    "igamma",
    "igammac",
    "lbeta",
    "lgamma",
    "ndtri",
    "polygamma",
    "zeta",
]


def erf(x: TensorLike, name: str | None = None) -> Tensor:
    """The error function."""
    return ops.Erf(x, name)


def erfc(x: TensorLike, name: str | None = None) -> Tensor:
    """1 - erf(x), accurate for large x."""
    return ops.Erfc(x, name)


def erfinv(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `erf`."""
    return ops.Erfinv(x, name)


def ndtri(x: TensorLike, name: str | None = None) -> Tensor:
    """The quantile function of the standard normal distribution."""
    return ops.Ndtri(x, name)


def erfcinv(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `erfc`."""
    return ops.Mul(ops.Ndtri(convert_to_tensor(x) * 0.5), -(0.5**0.5), name)


def lgamma(x: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
    return ops.Lgamma(x, name)


def digamma(x: TensorLike, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return ops.Digamma(x, name)


def polygamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The a-th derivative of `digamma`."""
    return ops.Polygamma(a, x, name)


def zeta(x: TensorLike, q: TensorLike, name: str | None = None) -> Tensor:
    """Hurwitz's zeta function: the sum of (q + k) ** -x over k = 0, 1, ..."""
    return ops.Zeta(x, q, name)


def igamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularised lower incomplete gamma function."""
    return ops.Igamma(a, x, name)


def igammac(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularised upper incomplete gamma function, 1 - igamma(a, x)."""
    return ops.Igammac(a, x, name)


def betainc(a: TensorLike, b: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The regularised incomplete beta function."""
    return ops.Betainc(a, b, x, name)


def lbeta(x: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the magnitude of the beta function of the numbers along the last axis."""
    x = convert_to_tensor(x)
    return ops.Sub(ops.Sum(ops.Lgamma(x), -1), ops.Lgamma(ops.Sum(x, -1)), name)
