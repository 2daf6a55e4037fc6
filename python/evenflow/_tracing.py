"""Running Python code on symbolic tensors, to get its graph."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from evenflow import _core, dtypes, nest
from evenflow._core import Tensor, convert_to_tensor
from evenflow._graph import Graph, Operation, current_graph
from evenflow._spec import TensorSpec


def spec_of(tensor: Tensor, name: str | None = None) -> TensorSpec:
    """A tensor's spec, with what it holds if it is a handle."""
    spec = TensorSpec(tensor.shape, tensor.dtype, name)
    if tensor.dtype is dtypes.resource or tensor.dtype is dtypes.variant:
        spec._held = _core.contents(tensor)
    return spec


def name_of(function: Any) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


class _Conversion(threading.local):
    wanted = False


_conversion = _Conversion()


@contextlib.contextmanager
def autograph_scope(wanted: bool) -> Iterator[None]:
    """Says whether AutoGraph converts the functions that evenflow calls inside the block."""
    outer, _conversion.wanted = _conversion.wanted, wanted
    try:
        yield
    finally:
        _conversion.wanted = outer


def traceable(function: Callable[..., Any]) -> Callable[..., Any]:
    """A user's function as evenflow should call it now: converted, if a trace that wants that is under way."""
    if not _conversion.wanted or _core.executing_eagerly():
        return function
    from evenflow.autograph._conversion import callee

    return callee(function)


class Trace:
    """The graph of `function(*arguments)`, with a parameter in place of each TensorSpec among the arguments.

    Unless it is to `finish`, the graph has no results yet, and `outputs` is whatever the function returned.
    """

    def __init__(self, name: str, function: Callable[..., Any], arguments: Any, finish: bool = True) -> None:
        self.graph = Graph._of(_core.Graph(name, True))
        if outer := current_graph():
            self.graph._outer = weakref.ref(outer)
        with self.graph.as_default():
            self.arguments = nest.map_structure(self._parameter, arguments, expand_composites=True)
            # The function gets containers of its own, which it may change.
            self.outputs = function(*nest.map_structure(lambda leaf: leaf, self.arguments))
        if finish:
            self.finish(self.outputs)

    def finish(self, outputs: Any) -> None:
        """Makes these the results."""
        with self.graph.as_default():
            self.outputs = nest.map_structure(self._result, outputs, expand_composites=True)

    def _parameter(self, leaf: Any) -> Any:
        if not isinstance(leaf, TensorSpec):
            return leaf
        return self.graph._native.add_parameter(leaf.dtype, leaf.shape, leaf._held, leaf.name or "args")

    def _result(self, leaf: Any) -> Tensor | None:
        if isinstance(leaf, Operation):
            self.graph._native.pin(leaf._index)
        if leaf is None or isinstance(leaf, Operation):
            return None
        try:
            tensor = convert_to_tensor(leaf)
        except ValueError:
            raise TypeError(
                f"{self.graph.name} returned {leaf!r}, but a traced function can return only tensors, values that "
                "convert to tensors, None, and nests of those."
            ) from None
        return self.graph._native.add_result(tensor)


def packer(template: Any) -> Callable[[list[Tensor]], Any]:
    """A function that nests a graph's results like `template`, whose leaves are None where there is no result."""
    leaves = nest.flatten(template, expand_composites=True)
    if type(template) in (tuple, list) and all(isinstance(item, Tensor) for item in template):
        return type(template)
    if type(template) is dict and all(isinstance(item, Tensor | TensorSpec) for item in template.values()):
        positions = {key: sorted(template).index(key) for key in template}
        return lambda results: {key: results[position] for key, position in positions.items()}

    def pack(results: list[Tensor]) -> Any:
        remaining = iter(results)
        return nest._packed(template, iter([None if leaf is None else next(remaining) for leaf in leaves]), True)

    return pack
