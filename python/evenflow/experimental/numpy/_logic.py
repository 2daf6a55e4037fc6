"""Comparisons, tests of each element, and logical and bitwise operations."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._creation import full_like
from evenflow.experimental.numpy._elementwise import Binary, binary, imag, real, unary
from evenflow.experimental.numpy._promotion import as_inexact, asarray, converted, is_inexact, promote

_SAME_WIDTH = {2: dtypes.int16, 4: dtypes.int32, 8: dtypes.int64}


def truth(x: TensorLike) -> Tensor:
    """Whether each element is not zero."""
    return converted(x, dtypes.bool)


def _truths(x1: TensorLike, x2: TensorLike) -> tuple[Tensor, Tensor]:
    return truth(x1), truth(x2)


def comparable(x1: TensorLike, x2: TensorLike) -> Sequence[Tensor]:
    """The two in a dtype that holds both, even if one is a Python int beyond the range of the other."""
    return promote(x1, x2, widen=True)


def _ordering(name: str, op: Any, doc: str) -> Binary:
    return binary(name, op, doc, comparable, lambda x, y: op(ops.Cast(x, dtypes.int8), ops.Cast(y, dtypes.int8)))


def _test(op: Any, of_integers: bool, join_parts: Any = operator.or_) -> Callable[[Tensor], Tensor]:
    """Extends a test of floats to complex numbers, and to integers, for which it has only one answer."""

    def compute(x: Tensor) -> Tensor:
        if x.dtype.is_complex:
            return join_parts(op(real(x)), op(imag(x)))
        return op(x) if x.dtype.is_floating else full_like(x, of_integers, dtypes.bool)

    return compute


def _signbit(x: Tensor) -> Tensor:
    return ops.Bitcast(x, _SAME_WIDTH[x.dtype.size]) < 0 if x.dtype.is_floating else less(x, 0)


def _is_complex(x: Tensor) -> Tensor:
    return ops.NotEqual(imag(x), 0) if x.dtype.is_complex else full_like(x, False, dtypes.bool)


equal = binary("equal", ops.Equal, "x1 == x2. Shapes that cannot broadcast raise.", comparable)
not_equal = binary("not_equal", ops.NotEqual, "x1 != x2. Shapes that cannot broadcast raise.", comparable)
less = _ordering("less", ops.Less, "x1 < x2.")
less_equal = _ordering("less_equal", ops.LessEqual, "x1 <= x2.")
greater = _ordering("greater", ops.Greater, "x1 > x2.")
greater_equal = _ordering("greater_equal", ops.GreaterEqual, "x1 >= x2.")

logical_and = binary("logical_and", ops.LogicalAnd, "Whether both are not zero.", _truths)
logical_or = binary("logical_or", ops.LogicalOr, "Whether either is not zero.", _truths)
logical_xor = binary("logical_xor", ops.NotEqual, "Whether just one is not zero.", _truths)
logical_not = unary("logical_not", ops.LogicalNot, "Whether x is zero.", truth)

bitwise_and = binary("bitwise_and", operator.and_, "x1 & x2.")
bitwise_or = binary("bitwise_or", operator.or_, "x1 | x2.")
bitwise_xor = binary("bitwise_xor", operator.xor, "x1 ^ x2.")
bitwise_not = unary("bitwise_not", operator.invert, "~x.", asarray)

isnan = unary("isnan", _test(ops.IsNan, False), "Whether x is NaN.", asarray)
isinf = unary("isinf", _test(ops.IsInf, False), "Whether x is infinite.", asarray)
isfinite = unary("isfinite", _test(ops.IsFinite, True, operator.and_), "Whether x is not infinite or NaN.", asarray)
isposinf = unary("isposinf", lambda x: ops.Equal(x, math.inf), "Whether x is positive infinity.")
isneginf = unary("isneginf", lambda x: ops.Equal(x, -math.inf), "Whether x is negative infinity.")
signbit = unary("signbit", _signbit, "Whether the sign bit is set, as it is in -0.0.", asarray)
iscomplex = unary("iscomplex", _is_complex, "Whether the imaginary part is not zero.", asarray)
isreal = unary("isreal", lambda x: ~_is_complex(x), "Whether the imaginary part is zero.", asarray)


def _is_close_within(a: Tensor, b: Tensor, rtol: TensorLike, atol: TensorLike) -> Tensor:
    """For any tolerances. The op that does it in one pass takes only scalars."""
    rtol, atol = converted(rtol, a.dtype), converted(atol, a.dtype)
    if rtol.ndim == atol.ndim == 0:
        return ops._IsClose(a, b, rtol, atol)
    return ((abs(a - b) <= real(atol) + real(rtol) * abs(b)) & isfinite(b)) | ops.Equal(a, b)


def isclose(
    a: TensorLike, b: TensorLike, rtol: TensorLike = 1e-05, atol: TensorLike = 1e-08, equal_nan: bool = False
) -> Tensor:
    """Whether |a - b| <= atol + rtol * |b|. Shapes that cannot broadcast raise.

    >>> isclose([1.0, 2.0], [1.000001, 2.1]).numpy().tolist()
    [True, False]
    """
    a, b = promote(a, b, widen=True)
    if not is_inexact(a.dtype):
        a, b = as_inexact(a), as_inexact(b)
    close = (ops._IsClose if type(rtol) is type(atol) is float else _is_close_within)(a, b, rtol, atol)
    return close | (ops.NotEqual(a, a) & ops.NotEqual(b, b)) if equal_nan else close


def allclose(
    a: TensorLike, b: TensorLike, rtol: TensorLike = 1e-05, atol: TensorLike = 1e-08, equal_nan: bool = False
) -> Tensor:
    """Whether `isclose` holds everywhere."""
    return tf.reduce_all(isclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: TensorLike, a2: TensorLike) -> Tensor:
    """Whether the shapes and all the elements are equal."""
    a1, a2 = comparable(a1, a2)
    if not a1.shape.is_compatible_with(a2.shape):
        return convert_to_tensor(False)
    same = tf.reduce_all(ops.Equal(a1, a2, False))
    if a1.shape.is_fully_defined() and a2.shape.is_fully_defined():
        return same
    same_sizes = tf.reduce_all(ops.Equal(ops.Shape(a1, dtypes.int64), ops.Shape(a2, dtypes.int64), False))
    return same & same_sizes & ops.Equal(ops.Rank(a1), ops.Rank(a2))
