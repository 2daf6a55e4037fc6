"""ConcreteFunction, and the cache that lets calls skip Python."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from evenflow import _core, nest
from evenflow._arguments import _Same, is_plain, matching_inputs
from evenflow._composite import CompositeTensor, composite_spec
from evenflow._core import EagerTensor, Tensor
from evenflow._graph import Graph
from evenflow._spec import TensorSpec
from evenflow._tracing import packer
from evenflow._variable import Variable, variables_with_ids

_MOST_CALLS = 1024


def _distinct(leaf: Any) -> Any:
    return _core.alias(leaf) if type(leaf) is EagerTensor else leaf.view() if isinstance(leaf, np.ndarray) else leaf


class Dispatcher(_core.Dispatcher):
    """Resolves each new kind of call in Python, and has the native side remember the answer."""

    def __init__(self) -> None:
        self._calls = {}

    def _resolve(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple["ConcreteFunction", list[Any]]:
        """The trace for a call, and the arguments that are its inputs."""
        raise NotImplementedError

    def _call_anew(self, key: bytes | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        key = key if key is not None and is_plain((args, kwargs)) else None
        if key is not None:
            # One tensor may be passed twice, but its places must be told apart.
            args, kwargs = nest.map_structure(_distinct, (args, kwargs))
        concrete, inputs = self._resolve(args, kwargs)
        if key is not None:
            places = {id(leaf): i for i, leaf in enumerate(_core.call_tensors(args, kwargs))}
            if len(inputs) == len(places) and all(id(leaf) in places for leaf in inputs):
                if len(self._calls) >= _MOST_CALLS:
                    self._calls.clear()
                pack = None if isinstance(concrete.structured_outputs, Tensor) else concrete._pack
                self._calls[key] = concrete._closure, tuple(places[id(leaf)] for leaf in inputs), pack
        return concrete._pack(concrete._closure(inputs))


class ConcreteFunction(Dispatcher):
    """One trace of a function: a graph, and the arguments that it takes."""

    def __init__(
        self, closure: _core.Closure, signature: inspect.Signature, arguments: dict[str, Any], outputs: Any
    ) -> None:
        """`arguments` has a nest of TensorSpecs and Python values for each parameter of the signature."""
        super().__init__()
        self._closure, self._signature, self._arguments = closure, signature, arguments
        self.graph = Graph._of(closure.graph)
        self.structured_outputs = outputs
        self._pack = packer(outputs)
        self._specs = [leaf for leaf in nest.flatten([*arguments.values()], True) if isinstance(leaf, TensorSpec)]
        self._kept: Any = None  # what must live as long as the function

    def _resolve(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple["ConcreteFunction", list[Any]]:
        given = self._signature.bind_partial(*args, **kwargs).arguments
        inputs = []
        for name, template in self._arguments.items():
            if name not in given:
                if not any(isinstance(leaf, TensorSpec) for leaf in nest.flatten(template, True)):
                    continue  # Python values are part of the trace, and may be left out
                given[name] = self._signature.parameters[name].default
            if given[name] is inspect.Parameter.empty:
                raise TypeError(f"{self.graph.name}() is missing the required argument '{name}'.")
            inputs += matching_inputs(template, given[name], f"Argument '{name}' of {self.graph.name}()")
        return self, inputs

    @property
    def name(self) -> bytes:
        return self._closure.name.encode()

    @property
    def inputs(self) -> list[Tensor]:
        """The graph's parameters, its captures included."""
        return self.graph.inputs

    @property
    def outputs(self) -> list[Tensor]:
        return self.graph.outputs

    @property
    def captured_inputs(self) -> list[Tensor]:
        return self._closure.captures

    @property
    def variables(self) -> tuple[Variable, ...]:
        return variables_with_ids([_core.identify(capture) for capture in self.captured_inputs])

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and the keyword arguments, with a TensorSpec for each tensor."""
        arguments = nest.map_structure(lambda leaf: leaf.get() if isinstance(leaf, _Same) else leaf, self._arguments)
        bound = inspect.BoundArguments(self._signature, arguments)
        return bound.args, bound.kwargs

    @property
    def output_shapes(self) -> Any:
        return nest.map_structure(lambda leaf: getattr(leaf, "shape", None), self.structured_outputs)

    @property
    def output_dtypes(self) -> Any:
        return nest.map_structure(lambda leaf: getattr(leaf, "dtype", None), self.structured_outputs)

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        """The types of the parameters and of the result, and if `verbose`, of the captures."""
        types = {name: _type_text(template) for name, template in self._arguments.items()}
        result = _type_text(self.structured_outputs)
        if not verbose:
            return f"({', '.join(f'{name}: {text}' for name, text in types.items())}) -> {result}"
        kinds = self._signature.parameters
        parameters = [f"  {name} ({kinds[name].kind.name}): {text}" for name, text in types.items()]
        captures = [f"  {_core.identify(each)}: {_type_text(each)}" for each in self.captured_inputs] or ["  None"]
        return "\n".join(["Input Parameters:", *parameters, "Output Type:", f"  {result}", "Captures:", *captures])

    def __str__(self) -> str:
        return f"ConcreteFunction {self.pretty_printed_signature()}"

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.pretty_printed_signature(False)} at {id(self):#X}>"


def _type_text(template: Any) -> str:
    if isinstance(template, Mapping):
        return f"Dict[{', '.join(f'[{key!r}, {_type_text(item)}]' for key, item in template.items())}]"
    if (items := nest._children(template, False)) is not None:
        return f"{type(template).__name__.title()}[{', '.join(map(_type_text, items))}]"
    if isinstance(template, Tensor | TensorSpec):
        return repr(TensorSpec.from_tensor(template))
    if isinstance(template, CompositeTensor):
        return repr(composite_spec(template) or template)
    return f"Literal[{template.get() if isinstance(template, _Same) else template!r}]"
