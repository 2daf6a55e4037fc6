"""Powers, logarithms, and the trigonometric and hyperbolic functions."""

from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike

__all__ = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cos",
    "cosh",
    "exp",
    "expm1",
    "log",
    "log1p",
    "log_sigmoid",
    "pow",
    "rsqrt",
    "sigmoid",
    "sin",
    "sinh",
    "softplus",
    "softsign",
    "sqrt",
    "square",
    "tan",
    "tanh",
    "xlog1py",
    "xlogy",
]


def square(x: TensorLike, name: str | None = None) -> Tensor:
    """x * x."""
    return ops.Square(x, name)


def sqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """The square root."""
    return ops.Sqrt(x, name)


def rsqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / sqrt(x)."""
    return ops.Rsqrt(x, name)


def pow(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x to the power y."""
    return ops.Pow(x, y, name)


def exp(x: TensorLike, name: str | None = None) -> Tensor:
    """e to the power x."""
    return ops.Exp(x, name)


def expm1(x: TensorLike, name: str | None = None) -> Tensor:
    """exp(x) - 1, accurate for small x."""
    return ops.Expm1(x, name)


def log(x: TensorLike, name: str | None = None) -> Tensor:
    """The natural logarithm."""
    return ops.Log(x, name)


def log1p(x: TensorLike, name: str | None = None) -> Tensor:
    """log(1 + x), accurate for small x."""
    return ops.Log1p(x, name)


def xlogy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * log(y), or 0 where x is 0."""
    return ops.Xlogy(x, y, name)


def xlog1py(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """x * log(1 + y), or 0 where x is 0."""
    return ops.Xlog1py(x, y, name)


def sin(x: TensorLike, name: str | None = None) -> Tensor:
    """The sine."""
    return ops.Sin(x, name)


def cos(x: TensorLike, name: str | None = None) -> Tensor:
    """The cosine."""
    return ops.Cos(x, name)


def tan(x: TensorLike, name: str | None = None) -> Tensor:
    """The tangent."""
    return ops.Tan(x, name)


def asin(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse sine, in [-pi/2, pi/2]."""
    return ops.Asin(x, name)


def acos(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse cosine, in [0, pi]."""
    return ops.Acos(x, name)


def atan(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse tangent, in [-pi/2, pi/2]."""
    return ops.Atan(x, name)


def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The angle of the point (x, y), in [-pi, pi]."""
    return ops.Atan2(y, x, name)


def sinh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic sine."""
    return ops.Sinh(x, name)


def cosh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic cosine."""
    return ops.Cosh(x, name)


def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    """The hyperbolic tangent."""
    return ops.Tanh(x, name)


def asinh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse hyperbolic sine."""
    return ops.Asinh(x, name)


def acosh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""
    return ops.Acosh(x, name)


def atanh(x: TensorLike, name: str | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""
    return ops.Atanh(x, name)


def sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """1 / (1 + exp(-x))."""
    return ops.Sigmoid(x, name)


def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """log(1 + exp(features))."""
    return ops.Softplus(features, name)


def softsign(features: TensorLike, name: str | None = None) -> Tensor:
    """features / (1 + abs(features))."""
    return ops.Softsign(features, name)


def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """log(sigmoid(x)), accurate for very negative x."""
    return ops.Neg(ops.Softplus(ops.Neg(x)), name)
