"""Tracing the functions that transformations call."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow import _core, nest
from evenflow._composite import CompositeTensor, composite_spec
from evenflow._core import Tensor, convert_to_tensor
from evenflow._spec import TensorSpec
from evenflow._tracing import Trace, name_of, packer
from evenflow._tracing import spec_of as spec_of_tensor
from evenflow.data import _structure
from evenflow.data._handles import common_spec, is_same_nest


def spread(function: Callable[..., Any]) -> Callable[[Any], Any]:
    """A user's function of an element, which takes the items of a plain tuple as separate arguments."""
    converted = converted_function(function)
    return lambda element: converted(*element) if type(element) is tuple else converted(element)


def converted_function(function: Callable[..., Any]) -> Callable[..., Any]:
    if not callable(function):
        raise TypeError(f"A dataset's transformation needs a function, but got {function!r}.")
    return tf.autograph.converted(function)


class Traced:
    """A function of flat lists of tensors, as an op's attribute, and the tensors that it captures."""

    def __init__(self, name: str, body: Callable[..., list[Tensor]], parameters: list[TensorSpec]) -> None:
        self._closure = _core.Closure(Trace(name, body, parameters).graph._native)
        self.captures = self._closure.captures


class ElementFunction(Traced):
    """A user's function from an element to an element, whose specs are then `output_spec`."""

    def __init__(
        self, function: Callable[..., Any], specs: Any, finish: Callable[[Any], Any] = lambda result: result
    ) -> None:
        """`finish` may check or convert the function's result."""
        call = spread(function)

        def body(*flat: Tensor) -> list[Tensor]:
            result = _as_element(finish(call(_structure.decoder(specs)(flat))), function)
            self.output_spec = _structure.spec_of(result)
            return _structure.encoded(self.output_spec, result)

        super().__init__(name_of(function), body, _structure.flat_specs(specs))


def _as_element(result: Any, function: Callable[..., Any]) -> Any:
    try:
        return _structure.normalized(tuple(result) if isinstance(result, list) else result)
    except (TypeError, ValueError) as error:
        raise TypeError(f"Unsupported return value from {name_of(function)}: {result!r}. {error}") from None


def predicate(function: Callable[..., Any], specs: Any) -> ElementFunction:
    """A function that must give one bool."""
    traced = ElementFunction(function, specs)
    if not _structure.is_scalar(traced.output_spec, tf.bool):
        raise ValueError(f"A predicate must return a `tf.bool` scalar tensor, but returns {traced.output_spec}.")
    return traced


def dataset_function(function: Callable[..., Any], specs: Any) -> ElementFunction:
    """A function that must give a dataset."""
    traced = ElementFunction(function, specs)
    if not isinstance(traced.output_spec, tf.data.DatasetSpec):
        raise TypeError(f"{name_of(function)} must return a `Dataset` object, but returns {traced.output_spec}.")
    return traced


def _as_state(value: Any) -> Any:
    if _structure.is_nest(value):
        return nest._rebuilt(value, [_as_state(item) for item in nest._children(value, False) or ()])
    return value if value is None or isinstance(value, CompositeTensor) else convert_to_tensor(value)


def _template(state: Any) -> Any:
    def describe(leaf: Any) -> Any:
        whole = composite_spec(leaf)
        return whole or nest.map_structure(
            lambda t: t if t is None else spec_of_tensor(t), leaf, expand_composites=True
        )

    return nest.map_structure(describe, state)


def _tensors_in(state: Any) -> list[Any]:
    return [leaf for leaf in nest.flatten(state, expand_composites=True) if leaf is not None]


class Fold(Traced):
    """A user's function from a state and an element to the next state, and with `emits`, an element too.

    It is traced until the state's specs are general enough for every step. The state may hold any composite tensor,
    such as a TensorArray, and goes to the op as its components.
    """

    def __init__(self, function: Callable[..., Any], initial: Any, specs: Any, emits: bool) -> None:
        call, initial = converted_function(function), _as_state(initial)
        self.initial, self._template = _tensors_in(initial), _template(initial)
        count = len(self.initial)

        def body(*flat: Tensor) -> list[Tensor]:
            result = call(self.packed(flat[:count]), _structure.decoder(specs)(flat[count:]))
            if emits and not (isinstance(result, tuple | list) and len(result) == 2):
                raise TypeError(
                    f"{name_of(function)} must return the new state and an element, but returns {result!r}."
                )
            state, output = result if emits else (result, ())
            state = _as_state(tuple(state) if isinstance(state, list) and not emits else state)
            self._next, output = _template(state), _structure.normalized(output)
            self.output_spec = _structure.spec_of(output)
            return _tensors_in(state) + _structure.encoded(self.output_spec, output)

        while True:
            self.state_specs = _tensors_in(self._template)
            super().__init__(name_of(function), body, self.state_specs + _structure.flat_specs(specs))
            if not self._relax():
                break

    def _relax(self) -> bool:
        """Makes the state's specs cover the next state too. False if they did already."""
        before, after = nest.flatten(self._template), nest.flatten(self._next)
        if not is_same_nest(self._template, self._next) or [*map(type, before)] != [*map(type, after)]:
            raise TypeError(f"The new state must be like the initial state, {self._template}, but is {self._next}.")
        relaxed = [
            common_spec(old, new) if composite_spec(old) or (isinstance(old, TensorSpec) and not old._held) else old
            for old, new in zip(before, after, strict=True)
        ]
        self._template = nest.pack_sequence_as(self._template, relaxed)
        return any(old is not new and old != new for old, new in zip(before, relaxed, strict=True))

    def packed(self, tensors: Any) -> Any:
        """The state that has these components."""
        return packer(self._template)([*tensors])
