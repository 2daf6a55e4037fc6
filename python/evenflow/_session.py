"""TensorFlow 1's way of running a graph."""

import contextlib
import functools
from typing import Any, Self

from evenflow import _core, nest
from evenflow._core import Tensor, convert_to_tensor
from evenflow._graph import Graph, Operation, current_graph
from evenflow._namespace import lacks

_MOST_RUNS = 256


@functools.cache
def _global_graph() -> Graph:
    return Graph()


def get_default_graph() -> Graph:
    """The graph that is being built, or else a global one."""
    return current_graph() or _global_graph()


def import_graph_def(
    graph_def: Any,
    input_map: dict[str, Any] | None = None,
    return_elements: list[str] | None = None,
    name: str | None = None,
    op_dict: None = None,
    producer_op_list: Any = None,
) -> list[Tensor | Operation] | None:
    """Adds a GraphDef's nodes to the default graph, under the scope `name`, and gives those in `return_elements`.

    `input_map` replaces tensors of the GraphDef, by name. An op that evenflow lacks is an error only if a run needs it.
    """
    if not hasattr(graph_def, "SerializeToString"):
        raise TypeError("Argument `graph_def` must be a GraphDef proto.")
    graph = get_default_graph()
    with graph.as_default(), graph.name_scope("import" if name is None else name):
        replaced = [(key, convert_to_tensor(value)) for key, value in (input_map or {}).items()]
        places = _core.import_graph_def(graph._native, graph_def.SerializeToString(), replaced, return_elements or [])
    elements = [
        graph._operation(node) if output < 0 else graph._operation(node).outputs[output] for node, output in places
    ]
    return None if return_elements is None else elements


class _Run:
    """One combination of feeds and fetches, compiled."""

    def __init__(self, graph: Graph, fetches: list[Any], feeds: list[Any], values: list[Any]) -> None:
        self.feeds = [_element(graph, feed, "feed") for feed in feeds]
        if not all(isinstance(feed, Tensor) for feed in self.feeds):
            raise TypeError("Only tensors can be fed.")
        elements = [_element(graph, fetch, "fetch") for fetch in fetches]
        self.gives_value = [isinstance(element, Tensor) for element in elements]
        tensors = [element for element in elements if isinstance(element, Tensor)]
        targets = [element._index for element in elements if isinstance(element, Operation)]
        self.closure = _core.prune(graph._native, self.feeds, self.converted(values), tensors, targets)

    def converted(self, values: list[Any]) -> list[Tensor]:
        tensors = [convert_to_tensor(value, feed.dtype) for feed, value in zip(self.feeds, values, strict=True)]
        for feed, tensor in zip(self.feeds, tensors, strict=True):
            if not feed.shape.is_compatible_with(tensor.shape):
                raise ValueError(
                    f"Cannot feed value of shape {tensor.shape} for Tensor {feed.name}, which has shape {feed.shape}"
                )
        return tensors

    def __call__(self, values: list[Any]) -> list[Any]:
        results = iter(self.closure(self.converted(values)))
        return [next(results).numpy() if gives_value else None for gives_value in self.gives_value]


def _element(graph: Graph, value: Any, role: str) -> Any:
    try:
        return graph.as_graph_element(value)
    except (KeyError, ValueError) as error:
        kind = TypeError if role == "feed" else ValueError
        raise kind(f"Cannot interpret the {role} {value!r}: {error.args[0]}") from None


def _key(element: Any) -> Any:
    return _core.identify(element) if isinstance(element, Tensor) else element


class Session:
    """Runs parts of a graph."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        if target:
            lacks("sessions on remote targets")
        self.graph = graph or get_default_graph()
        self._runs: dict[Any, _Run] | None = {}
        self._scopes = contextlib.ExitStack()

    def run(
        self, fetches: Any, feed_dict: dict[Any, Any] | None = None, options: None = None, run_metadata: None = None
    ) -> Any:
        """Computes a nest of tensors and operations, given as such or by name, with some tensors' values fed."""
        if self._runs is None:
            raise RuntimeError("Attempted to use a closed Session.")
        if options is not None or run_metadata is not None:
            lacks("the `options` and `run_metadata` of Session.run")
        flat_fetches, feeds, values = nest.flatten(fetches), list(feed_dict or ()), list((feed_dict or {}).values())
        key = tuple(map(_key, flat_fetches)), tuple(map(_key, feeds))
        with _core.Scope(None):
            run = self._runs.get(key)
            if run is None:
                if len(self._runs) >= _MOST_RUNS:
                    self._runs.clear()
                run = self._runs[key] = _Run(self.graph, flat_fetches, feeds, values)
            return nest.pack_sequence_as(fetches, run(values))

    def close(self) -> None:
        """Frees the compiled plans."""
        self._runs = None

    def __enter__(self) -> Self:
        self._scopes.enter_context(self.graph.as_default())
        return self

    def __exit__(self, *exception: object) -> None:
        self._scopes.close()
        self.close()
