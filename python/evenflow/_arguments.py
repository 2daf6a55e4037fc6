"""How the arguments of a call choose a trace."""

import weakref
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from evenflow import dtypes, nest
from evenflow._composite import CompositeTensor, composite_spec
from evenflow._core import Tensor, VariableBase, convert_to_tensor
from evenflow._spec import TensorSpec
from evenflow._tracing import spec_of


def is_input(leaf: Any) -> bool:
    """Whether an argument becomes a parameter of the graph, rather than a part of it."""
    return isinstance(leaf, Tensor | np.ndarray | TensorSpec) or (
        isinstance(leaf, np.generic) and not isinstance(leaf, str | bytes)
    )


def spec_of_input(leaf: Any, name: str | None = None) -> TensorSpec:
    if isinstance(leaf, TensorSpec):
        return leaf if leaf.name or not name or leaf._held else TensorSpec.from_spec(leaf, name)
    return (
        spec_of(leaf, name) if isinstance(leaf, Tensor) else TensorSpec(leaf.shape, dtypes.as_dtype(leaf.dtype), name)
    )


class _Same:
    """Equal only for one object, which it holds weakly if it can."""

    def __init__(self, value: Any, on_death: Callable[[Any], None] | None) -> None:
        self._id = id(value)
        self.get: Callable[[], Any]
        try:
            self.get = weakref.ref(value, on_death)
        except TypeError:
            self.get = lambda: value

    def __hash__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self._id == other._id and self.get() is other.get()


def _leaf_key(leaf: Any, on_death: Callable[[Any], None] | None) -> Hashable:
    if is_input(leaf):
        spec = spec_of_input(leaf)
        return TensorSpec, spec.dtype.name, spec._held
    if hasattr(type(leaf), "__tf_tracing_type__"):
        return leaf.__tf_tracing_type__(None)
    if isinstance(leaf, float):
        return float, leaf.hex()  # tells the zeros apart, and makes NaN equal itself
    if isinstance(leaf, set):
        return set, frozenset(leaf)
    by_value = any("__eq__" in vars(base) for base in type(leaf).__mro__[:-1]) and not isinstance(leaf, VariableBase)
    if by_value and isinstance(leaf, Hashable):
        return type(leaf), leaf
    return None if leaf is None else _Same(leaf, on_death)


def structure_key(value: Any, on_death: Callable[[Any], None] | None = None) -> Hashable:
    """Equal for arguments that differ at most in the shapes and values of their tensors."""
    children = nest._children(value, True)
    if children is None:
        return _leaf_key(value, on_death)
    return type(value), _detail(value), tuple(structure_key(child, on_death) for child in children)


def _detail(structure: Any) -> Hashable:
    """What a structure holds apart from its children."""
    if isinstance(structure, CompositeTensor):
        return structure._static()
    if hasattr(structure, "__tf_flatten__"):
        return structure_key(structure.__tf_flatten__()[0])
    return tuple(sorted(structure)) if isinstance(structure, Mapping) else None


def is_plain(value: Any) -> bool:
    """Whether the native side, which knows other objects by their addresses, compares this argument rightly."""
    if isinstance(value, tuple) or type(value) in (list, dict):
        return all(map(is_plain, value.values() if type(value) is dict else value))
    return nest._children(value, True) is None and not hasattr(type(value), "__tf_tracing_type__")


def is_alive(key: Hashable) -> bool:
    """False once an object that a structure key stands for has gone."""
    if isinstance(key, _Same):
        return key.get() is not None
    return type(key) is not tuple or all(map(is_alive, key))


def matching_inputs(template: Any, value: Any, where: str) -> list[Any]:
    """The parts of `value` at the TensorSpecs of `template`. Raises TypeError if they do not match."""
    if isinstance(template, TensorSpec):
        return [_matching_input(template, value, where)]
    spec, given = composite_spec(template), composite_spec(value)
    if spec is not None and given is not None and not spec.is_compatible_with(given):
        raise TypeError(f"{where} must match {spec!r}, but got {given!r}.")
    ours, theirs = nest._children(template, True), nest._children(value, True)
    if ours is None:
        expected = template.get() if isinstance(template, _Same) else template
        if structure_key(expected) != structure_key(value):
            raise TypeError(f"{where} was traced with the Python value {expected!r}, but got {value!r}.")
        return []
    same_keys = not isinstance(template, Mapping) or (isinstance(value, Mapping) and template.keys() == value.keys())
    if theirs is None or len(ours) != len(theirs) or not same_keys:
        raise TypeError(f"{where} must be nested like {template!r}, but got {value!r}.")
    return [leaf for pair in zip(ours, theirs, strict=True) for leaf in matching_inputs(*pair, where)]


def _matching_input(spec: TensorSpec, value: Any, where: str) -> Any:
    try:
        array = isinstance(value, np.ndarray) and (value.dtype.kind in "SUOT") == (spec.dtype is dtypes.string)
        if not array and not isinstance(value, Tensor | TensorSpec):
            value = convert_to_tensor(value, spec.dtype)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{where} must match {spec!r}: {error}") from None
    if not (array or value.dtype is spec.dtype) or not spec.shape.is_compatible_with(value.shape):
        raise TypeError(f"{where} must match {spec!r}, but got {spec_of_input(value)!r}.")
    return value


def weakened(leaf: Any) -> Any:
    """A Python argument as a trace remembers it, without keeping it alive."""
    key = _leaf_key(leaf, None)
    return key if isinstance(key, _Same) else leaf
