"""NumPy's API on tensors. NumPy is the reference for its results."""

from typing import Any

import numpy as np

from evenflow import dtypes
from evenflow._array import cast, ones_like
from evenflow._core import Tensor, VariableBase, convert_to_tensor, ops
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike
from evenflow.math import imag
from evenflow.nest import flatten

ndarray = Tensor


def _promoted(*values: Any) -> list[Tensor]:
    """The values as tensors of NumPy's common dtype."""
    operands = [v if isinstance(v, Tensor | VariableBase | int | float | complex) else _as_array(v) for v in values]
    typed = [v.dtype for v in operands if isinstance(v, Tensor | VariableBase)]
    if len(typed) == len(operands) and all(dtype is typed[0] for dtype in typed):
        return [convert_to_tensor(v) for v in operands]
    dtype = np.result_type(*(v.dtype.as_numpy_dtype if isinstance(v, Tensor | VariableBase) else v for v in operands))
    return [cast(convert_to_tensor(v, dtype_hint=dtype), dtype) for v in operands]


def _as_array(value: Any) -> Tensor:
    has_tensors = any(isinstance(leaf, Tensor | VariableBase) for leaf in flatten(value))
    return convert_to_tensor(value if has_tensors else np.asarray(value))


def isreal(x: TensorLike) -> Tensor:
    """Whether the imaginary part is zero."""
    [x] = _promoted(x)
    return ops.Equal(imag(x), 0) if x.dtype.is_complex else ones_like(x, dtypes.bool)


def isclose(
    a: TensorLike, b: TensorLike, rtol: TensorLike = 1e-05, atol: TensorLike = 1e-08, equal_nan: bool = False
) -> Tensor:
    """Whether |a - b| <= atol + rtol * |b|. Shapes that cannot broadcast raise.

    >>> isclose([1.0, 2.0], [1.000001, 2.1]).numpy().tolist()
    [True, False]
    """
    a, b = _promoted(a, b)
    if not (a.dtype.is_floating or a.dtype.is_complex):
        a, b = cast(a, dtypes.float64), cast(b, dtypes.float64)
    close = ops._IsClose(a, b, *(cast(t, a.dtype) if isinstance(t, Tensor) else t for t in (rtol, atol)))
    return close | (ops.NotEqual(a, a) & ops.NotEqual(b, b)) if equal_nan else close


__getattr__ = fallback(__name__)
