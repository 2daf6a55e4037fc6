"""Types for annotations and `isinstance`."""

from typing import Any

import numpy as np

from evenflow._concrete import ConcreteFunction
from evenflow._concrete import Dispatcher as Callable
from evenflow._core import Tensor, VariableBase
from evenflow._function import Function as PolymorphicFunction
from evenflow._namespace import fallback

__all__ = ["Callable", "ConcreteFunction", "GenericFunction", "PolymorphicFunction", "TensorLike", "TraceType"]

GenericFunction = PolymorphicFunction
TensorLike: Any = (
    Tensor | VariableBase | int | float | bool | str | bytes | complex | tuple | list | np.ndarray | np.generic
)


class TraceType:
    """The base of what an argument's `__tf_tracing_type__` returns. Arguments whose types are equal share a trace."""


__getattr__ = fallback(__name__)
