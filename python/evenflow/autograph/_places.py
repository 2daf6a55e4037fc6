"""The variables, attributes and items that a traced block assigns, and the values in them."""

import contextlib
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evenflow import _core, nest
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, VariableBase, convert_to_tensor
from evenflow.autograph._templates import RESULT

UNDEFINED: Any = type("Undefined", (), {"__repr__": lambda self: "undefined"})()


class Place:
    """`find` gives an object and a key."""

    # Whether the value may be read after the statement, and in an iteration of a loop before it is assigned.
    is_read_after = is_read_first = True

    def __init__(self, name: str, find: Callable[[], Any]) -> None:
        self.name, self._find = name, find

    def __str__(self) -> str:
        return "The return value" if self.name == RESULT else f"'{self.name}'"

    def get(self) -> Any:
        try:
            return self._get(*self._find())
        except (NameError, AttributeError, LookupError, ValueError):
            return UNDEFINED

    def set(self, value: Any) -> None:
        if value is not UNDEFINED:
            return self._set(*self._find(), value)
        with contextlib.suppress(NameError, AttributeError, LookupError, ValueError):
            self._delete(*self._find())

    _get: Any = getattr
    _set: Any = setattr
    _delete: Any = delattr


class Attribute(Place):
    pass


class Item(Place):
    _get, _set, _delete = operator.getitem, operator.setitem, operator.delitem


class Local(Place):
    def __init__(self, name: str, reader: Any, is_read_after: bool, is_read_first: bool = True) -> None:
        super().__init__(name, lambda: (reader.__closure__[0], "cell_contents"))
        self.is_read_after, self.is_read_first = is_read_after, is_read_first


class Global(Item):
    def __init__(self, name: str, reader: Any) -> None:
        super().__init__(name, lambda: (reader.__globals__, name))


def values_in(places: Sequence[Place]) -> list[Any]:
    return [place.get() for place in places]


def put(places: Sequence[Place], values: Sequence[Any]) -> None:
    """Each place gets containers of its own, which a block may change."""
    for place, value in zip(places, values, strict=True):
        place.set(nest.map_structure(lambda leaf: leaf, value) if type(value) in (list, dict) else value)


def is_staged(value: Any) -> bool:
    """Whether control flow that depends on this value must become an op."""
    return isinstance(value, Tensor | VariableBase) and not _core.executing_eagerly()


def is_carried(leaf: Any) -> bool:
    """Whether an op can pass it on. Any other object must stay the same."""
    kinds = (Tensor, VariableBase, CompositeTensor, numbers.Number, str, bytes, np.ndarray, np.generic)
    return isinstance(leaf, kinds) or hasattr(leaf, "__tf_tensor__")


def as_tensor(leaf: Any, like: Any = None) -> Any:
    if isinstance(leaf, CompositeTensor):
        return leaf
    return convert_to_tensor(leaf, dtype_hint=like.dtype if isinstance(like, Tensor) else None)


def stand_in(value: Any) -> Any:
    """Zeros like `value`, for a path on which it is not used."""

    def zeros(leaf: Any) -> Any:
        return _core.stand_in(leaf) if isinstance(leaf, Tensor) else leaf

    return nest.map_structure(zeros, value, expand_composites=True)


def paired_leaves(place: Place, first: Any, second: Any, when: tuple[str, str]) -> list[tuple[Any, Any]]:
    """The leaves of two values that one place may hold."""

    def refusal(rule: str) -> str:
        contrast = f"{place} is {first!r} {when[0]}, but {second!r} {when[1]}."
        return f"{contrast} When control flow depends on a tensor, {rule}."

    if (first is None) != (second is None) or (first is UNDEFINED) != (second is UNDEFINED):
        raise ValueError(refusal("every path must give it a value"))
    try:
        nest.assert_same_structure(first, second, check_types=False)
    except ValueError:
        raise TypeError(refusal("it must keep its structure")) from None
    pairs = list(zip(nest.flatten(first), nest.flatten(second), strict=True))
    if not all(a is b or (is_carried(a) and is_carried(b)) for a, b in pairs):
        raise TypeError(refusal("only tensors can change"))
    return pairs


def carried_leaves(values: Any) -> list[Any]:
    return list(filter(is_carried, nest.flatten(values)))


def with_carried(values: Any, leaves: Sequence[Any]) -> Any:
    """`values`, with these in place of its carried leaves."""
    remaining = iter(leaves)
    return nest.map_structure(lambda leaf: next(remaining) if is_carried(leaf) else leaf, values)
