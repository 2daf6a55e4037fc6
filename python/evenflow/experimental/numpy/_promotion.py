"""Turning arguments into tensors, under NumPy's rules for the dtype of a result.

Python numbers, alone or in lists, are weak: they take the dtype of the tensor they meet, if it can hold their kind.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from evenflow import dtypes
from evenflow._core import Tensor, VariableBase, convert_to_tensor, ops
from evenflow._shape import TensorShape
from evenflow._tensor import TensorLike
from evenflow.dtypes import DType

_NUMBERS = frozenset((bool, int, float, complex))
_SEQUENCES = (list, tuple, range, TensorShape)
_LITERALS = _NUMBERS | set(_SEQUENCES)
_NARROWED = {float: dtypes.float32, complex: dtypes.complex64}

_prefers_float32 = False


def prefer_float32(prefers: bool) -> None:
    """Whether Python's floats count as float32 from now on, instead of being weak."""
    global _prefers_float32
    _prefers_float32 = prefers
    _common.cache_clear()


def dtype_named(dtype: Any) -> DType:
    """Like `tf.as_dtype`, but with NumPy's names: `float` is float64, and so is None."""
    if isinstance(dtype, DType):
        return dtype
    return dtypes.bfloat16 if isinstance(dtype, str) and dtype == "bfloat16" else dtypes.as_dtype(np.dtype(dtype))


def is_inexact(dtype: DType) -> bool:
    """Whether this is a floating or a complex dtype."""
    return dtype._kind in "fc"


def _kinds(values: Any) -> set[Any]:
    """The dtypes of the typed values in a nested sequence, and the Python types of the weak ones."""
    kinds: set[Any] = set(map(type, values))
    if kinds <= _NUMBERS:
        return kinds
    kinds &= _NUMBERS
    for value in values:
        if isinstance(value, Tensor | VariableBase):
            kinds.add(value.dtype)
        elif isinstance(value, _SEQUENCES):
            kinds |= _kinds(value)
        elif isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
            kinds.add(dtypes.as_dtype(value.dtype))
        elif type(value) not in _NUMBERS:
            kinds.add(convert_to_tensor(value).dtype)
    return kinds


@functools.cache
def _common(kinds: frozenset[Any]) -> DType:
    if _prefers_float32:
        kinds = frozenset(_NARROWED.get(kind, kind) for kind in kinds)
    typed = {kind for kind in kinds if isinstance(kind, DType)}
    if len(kinds) == len(typed) == 1:
        return typed.pop()
    if not all(dtype.is_numeric or dtype.is_bool for dtype in typed):
        names = sorted(kind.name if kind in typed else kind.__name__ for kind in kinds)
        raise TypeError(f"There is no common dtype for {' and '.join(names)}.")
    if dtypes.bfloat16 in typed:  # NumPy does not know it: it promotes as float16 does, and with that to float32
        common = _common(kinds - {dtypes.bfloat16} | {dtypes.float32 if dtypes.float16 in typed else dtypes.float16})
        return dtypes.bfloat16 if common is dtypes.float16 else common
    stand_ins = [kind.as_numpy_dtype if kind in typed else kind() for kind in kinds]
    return dtypes.as_dtype(np.result_type(*stand_ins)) if kinds else dtypes.float64


def common_dtype(*values: TensorLike) -> DType:
    """The dtype that the values promote to."""
    return _common(frozenset(_kinds(values)))


def _holds_tensors(values: Any) -> bool:
    if set(map(type, values)) <= _NUMBERS:
        return False
    return any(
        _holds_tensors(value)
        if isinstance(value, _SEQUENCES)
        else not (np.isscalar(value) or type(value) is np.ndarray)
        for value in values
    )


def converted(value: TensorLike, dtype: DType) -> Tensor:
    """`value` as a tensor of this dtype, cast if need be."""
    if type(value) in _NUMBERS:
        if is_inexact(dtype) and type(value) is not complex:
            return convert_to_tensor(float(value), dtype)
        value = np.asarray(value)
    elif isinstance(value, _SEQUENCES):
        if _holds_tensors(value):
            return ops.Pack([converted(item, dtype) for item in value])
        value = np.asarray(value)
    tensor = convert_to_tensor(value)
    if tensor.dtype is dtype:
        return tensor
    return ops.NotEqual(tensor, 0) if dtype is dtypes.bool else ops.Cast(tensor, dtype)


def asarray(a: TensorLike, dtype: Any = None) -> Tensor:
    """`a` as a tensor. Python's numbers become int64, float64 and complex128.

    >>> asarray([1, 2.5]).dtype, asarray([1, 2.5], int).numpy().tolist()
    (tf.float64, [1, 2])
    """
    if dtype is not None:
        return converted(a, dtype_named(dtype))
    if isinstance(a, Tensor):
        return a
    return converted(a, common_dtype(a)) if type(a) in _NUMBERS or isinstance(a, _SEQUENCES) else convert_to_tensor(a)


def as_inexact(a: TensorLike) -> Tensor:
    """`a` as a tensor, with integers and booleans made float64."""
    a = asarray(a)
    return a if is_inexact(a.dtype) else ops.Cast(a, dtypes.float64)


def overflows(value: TensorLike, dtype: DType) -> bool:
    """Whether `value` is a Python int that this integer dtype cannot hold."""
    if type(value) is not int or not dtype.is_integer:
        return False
    count = 1 << 8 * dtype.size
    return not 0 <= (value if dtype.is_unsigned else value + count // 2) < count


def promote(*values: TensorLike, widen: bool = False) -> Sequence[Tensor]:
    """The values as tensors of their common dtype.

    A Python int that does not fit it is an OverflowError, unless `widen` allows a wider dtype.
    """
    dtype = getattr(values[0], "dtype", None)
    for value in values:
        if not isinstance(value, Tensor) or value.dtype is not dtype:
            break
    else:
        return values
    operands = [value if type(value) in _LITERALS else asarray(value) for value in values]
    dtype = common_dtype(*operands)
    for value in operands:
        if overflows(value, dtype):
            if not widen:
                raise OverflowError(f"The Python integer {value} is out of bounds for {dtype.name}.")
            dtype = dtypes.float64 if dtype.size == 8 or overflows(value, dtypes.int64) else dtypes.int64
    return [converted(value, dtype) for value in operands]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that these values and dtypes promote to.

    >>> result_type("int8", np.uint8), result_type(dtypes.float32, 1.0)
    (tf.int16, tf.float32)
    """
    kinds: set[Any] = set()
    for each in arrays_and_dtypes:
        kinds |= {dtype_named(each)} if isinstance(each, DType | np.dtype | type | str) else _kinds([each])
    return _common(frozenset(kinds))


def _numpy_type(dtype: Any) -> Any:
    return dtype.as_numpy_dtype if isinstance(dtype, DType) else dtype


def promote_types(type1: Any, type2: Any) -> np.dtype[Any]:
    """The smallest NumPy dtype that holds the values of both."""
    return np.dtype(result_type(dtype_named(type1), dtype_named(type2)).as_numpy_dtype)


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Whether the first dtype is the second, or lies below it in NumPy's hierarchy."""
    return np.issubdtype(_numpy_type(arg1), _numpy_type(arg2))


def finfo(dtype: Any) -> Any:
    """The limits of a floating dtype."""
    return dtypes.bfloat16._limits() if dtype_named(dtype) is dtypes.bfloat16 else np.finfo(_numpy_type(dtype))


def iscomplexobj(x: TensorLike) -> bool:
    """Whether the dtype is complex, whatever the values."""
    return common_dtype(x).is_complex


def isrealobj(x: TensorLike) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)
