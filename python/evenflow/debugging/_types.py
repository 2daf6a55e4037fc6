"""Assertions about types, which are always known at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evenflow import dtypes
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, convert_to_tensor
from evenflow._tensor import TensorLike, is_tensor
from evenflow.debugging._values import prefix

__all__ = ["assert_integer", "assert_proper_iterable", "assert_same_float_dtype", "assert_type", "is_numeric_tensor"]


def assert_type(tensor: TensorLike, tf_type: Any, message: str | None = None, name: str | None = None) -> None:
    """Raises TypeError unless `tensor` has this dtype."""
    found, wanted = (tensor if is_tensor(tensor) else convert_to_tensor(tensor)).dtype, dtypes.as_dtype(tf_type)
    if found != wanted:
        raise TypeError(f"{prefix(message)}tensor must be of type {wanted!r}; got {found!r}")


def assert_integer(x: TensorLike, message: str | None = None, name: str | None = None) -> None:
    """Raises TypeError unless `x` has an integer dtype."""
    dtype = convert_to_tensor(x).dtype
    if not dtype.is_integer:
        raise TypeError(f'{prefix(message)}Expected "x" to be integer type.  Found: tensor of dtype {dtype}')


def assert_same_float_dtype(tensors: Iterable[Any] | None = None, dtype: Any = None) -> dtypes.DType:
    """The one float dtype of `dtype` and the tensors, or float32 if there are none. Otherwise raises ValueError."""
    found = {dtypes.as_dtype(each.dtype) for each in tensors or () if each is not None}
    found |= {dtypes.as_dtype(dtype)} if dtype is not None else set()
    if len(found) > 1:
        raise ValueError(f"The tensors must be of the same type, but are {sorted(each.name for each in found)}.")
    common = found.pop() if found else dtypes.float32
    if not common.is_floating:
        raise ValueError(f"Expected floating point type, got {common}.")
    return common


def assert_proper_iterable(values: Any) -> None:
    """Raises TypeError unless `values` is an iterable other than a tensor, an array or a string."""
    if isinstance(values, Tensor | CompositeTensor | np.ndarray | str | bytes):
        raise TypeError(f'Expected argument "values" to be a "proper" iterable.  Found: {type(values)}')
    if not isinstance(values, Iterable):
        raise TypeError(f'Expected argument "values" to be iterable.  Found: {type(values)}')


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether this is a tensor of numbers."""
    return isinstance(tensor, Tensor) and tensor.dtype.is_numeric
