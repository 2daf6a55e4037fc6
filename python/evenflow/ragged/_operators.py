"""RaggedTensor's operators."""

import operator
from collections.abc import Callable
from typing import Any

import evenflow as tf


def _operator(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        from evenflow.ragged._math import elementwise

        return elementwise(function, operands[::-1] if reflected else operands)

    return method


def _both_ways(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function), _operator(function, reflected=True)


def _compared(compare: Callable[..., Any], ragged: Any, other: Any, otherwise: bool) -> Any:
    """As for dense tensors, comparing with what cannot broadcast gives a plain bool."""
    try:
        return otherwise if other is None else compare(ragged, other)
    except (tf.errors.InvalidArgumentError, ValueError):
        return otherwise


class Operators:
    """They apply to each element, and broadcast."""

    _overloads_operators = True
    __array_ufunc__ = None  # so that NumPy's operators defer too

    def __eq__(self, other: Any) -> Any:
        return _compared(tf.equal, self, other, False)

    def __ne__(self, other: Any) -> Any:
        return _compared(tf.not_equal, self, other, True)

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __pow__, __rpow__ = _both_ways(operator.pow)
    __and__, __rand__ = _both_ways(operator.and_)
    __or__, __ror__ = _both_ways(operator.or_)
    __xor__, __rxor__ = _both_ways(operator.xor)
    __lt__, __gt__ = _both_ways(operator.lt)
    __le__, __ge__ = _both_ways(operator.le)
    __neg__, __abs__, __invert__ = _operator(operator.neg), _operator(operator.abs), _operator(operator.invert)
