"""TensorFlow 1's way of running a graph."""

import collections
import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from evenflow import _core, dtypes, nest
from evenflow._composite import CompositeTensor
from evenflow._core import EagerTensor, SymbolicTensor, Tensor, convert_to_tensor, ops
from evenflow._graph import Graph, Operation, current_graph
from evenflow._namespace import lacks
from evenflow._variable import Variable

_MOST_RUNS = 256

SparseTensorValue = collections.namedtuple("SparseTensorValue", "indices values dense_shape")
IndexedSlicesValue = collections.namedtuple("IndexedSlicesValue", "values indices dense_shape")
RaggedTensorValue = collections.namedtuple("RaggedTensorValue", "values row_splits")
_VALUE_TYPES: dict[str, Any] = {
    "SparseTensor": SparseTensorValue,
    "IndexedSlices": IndexedSlicesValue,
    "RaggedTensor": RaggedTensorValue,
}


class _Defaults(threading.local):
    def __init__(self) -> None:
        self.sessions: list[Session] = []
        self.graph_mode: _core.Scope | None = None


_defaults = _Defaults()
_global_graph: Graph | None = None


def get_default_graph() -> Graph:
    """The graph that is being built, or else a global one."""
    global _global_graph
    if _global_graph is None:
        _global_graph = Graph()
    return current_graph() or _global_graph


def disable_eager_execution() -> None:
    """From now on, this thread's ops join the default graph, for a `Session` to run."""
    if _core.executing_eagerly():
        _defaults.graph_mode = _core.Scope(get_default_graph()._native)
        _defaults.graph_mode.__enter__()


def enable_eager_execution(config: Any = None, device_policy: Any = None, execution_mode: Any = None) -> None:
    """Undoes `disable_eager_execution`."""
    if _defaults.graph_mode is not None:
        _defaults.graph_mode.__exit__()
        _defaults.graph_mode = None


def reset_default_graph() -> None:
    """Replaces the global graph with an empty one."""
    global _global_graph
    if current_graph() not in (None, _global_graph):
        raise AssertionError("Do not use tf.reset_default_graph() to clear nested graphs. Exit the nesting first.")
    _global_graph = Graph()
    if _defaults.graph_mode is not None:
        enable_eager_execution()
        disable_eager_execution()


def get_default_session() -> "Session | None":
    """The session of the innermost `with` block in this thread, or the latest `InteractiveSession`."""
    return _defaults.sessions[-1] if _defaults.sessions else None


def session_for(graph: Graph, session: "Session | None") -> "Session":
    """The session in which `eval` or `run` acts."""
    session = session or get_default_session()
    if session is None:
        raise ValueError("No default session is registered. Use `with sess.as_default()`, or pass a session.")
    if session.graph is not graph:
        raise ValueError("Cannot use the session: its graph is different from the tensor's or the operation's.")
    return session


def import_into_default_graph(
    graph_def: Any, folder: Any, input_map: dict[str, Any] | None, wanted: list[str], name: str
) -> tuple[str, list[Tensor | Operation]]:
    """Gives the scope that the nodes went under, and the elements that are wanted. They may read files in `folder`."""
    graph = get_default_graph()
    with graph.as_default(), graph.name_scope(name or graph._native.scope) as scope:
        replaced = [(key, convert_to_tensor(value)) for key, value in (input_map or {}).items()]
        serialized = graph_def.SerializeToString()
        places = _core.import_graph_def(graph._native, serialized, os.fsencode(folder), replaced, wanted)
    operations = [(graph._operation(node), output) for node, output in places]
    return scope, [operation if output < 0 else operation.outputs[output] for operation, output in operations]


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
    scope = "import" if name is None else name
    _, elements = import_into_default_graph(graph_def, "", input_map, list(return_elements or ()), scope)
    return None if return_elements is None else elements


def _element(graph: Graph, value: Any, role: str) -> Any:
    """A variable stands for its handle, so that it is read once the run is over."""
    try:
        return graph.as_graph_element(getattr(value, "handle", value))
    except (KeyError, ValueError) as error:
        kind = TypeError if role == "feed" else ValueError
        raise kind(f"Cannot interpret the {role} {value!r}: {error.args[0]}") from None


def _fed(feed: Tensor, value: Any) -> Tensor:
    """To feed a variable is to put another in its place for one run."""
    held = _core.contents(feed) if feed.dtype is dtypes.resource and not isinstance(value, Tensor) else None
    if held:
        return Variable(value, dtype=held[0], shape=held[1]).handle
    if isinstance(value, list | tuple | int | float) and feed.dtype not in (None, dtypes.string):
        value = np.asarray(value, feed.dtype.as_numpy_dtype)
    tensor = convert_to_tensor(value, feed.dtype)
    if not feed.shape.is_compatible_with(tensor.shape):
        raise ValueError(
            f"Cannot feed value of shape {tensor.shape} for Tensor {feed.name}, which has shape {feed.shape}"
        )
    return tensor


def _fetched(result: Tensor) -> Any:
    held = _core.contents(result) if result.dtype is dtypes.resource else None
    return (ops.ReadVariableOp(result, held[0]) if held else result).numpy()


def _as_parts(leaf: Any) -> Any:
    """A sparse, ragged or sliced tensor as the named tuple of its parts."""
    if not isinstance(leaf, CompositeTensor) or type(leaf).__name__ not in _VALUE_TYPES:
        return leaf
    kind = _VALUE_TYPES[type(leaf).__name__]
    return kind(*(() if (part := getattr(leaf, field)) is None else _as_parts(part) for field in kind._fields))


def _feed_pairs(feed: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(feed, CompositeTensor):
        feed, value = _as_parts(feed), _as_parts(value)
    if not isinstance(feed, tuple):
        yield feed, value
        return
    for pair in zip(feed, value, strict=True):
        yield from _feed_pairs(*pair)


class _Run:
    """One combination of feeds and fetches, compiled."""

    def __init__(self, session: "Session", fetches: list[Any], feeds: list[Any], values: list[Any]) -> None:
        self.feeds = [_element(session.graph, feed, "feed") for feed in feeds]
        if not all(isinstance(feed, Tensor) for feed in self.feeds):
            raise TypeError("Only tensors can be fed.")
        # What was known while the graph was built, such as a gradient's shape, may not be a node of it.
        self.fetches = [
            each if type(each) is EagerTensor else _element(session.graph, each, "fetch") for each in fetches
        ]
        tensors = [each for each in self.fetches if type(each) is SymbolicTensor]
        targets = [each._index for each in self.fetches if isinstance(each, Operation)]
        self.closure = session._native.prune(self.feeds, list(map(_fed, self.feeds, values)), tensors, targets)

    def __call__(self, values: list[Any]) -> list[Any]:
        results = iter(self.closure(list(map(_fed, self.feeds, values))))
        return [
            None if isinstance(each, Operation) else _fetched(next(results) if type(each) is SymbolicTensor else each)
            for each in self.fetches
        ]


def _key(element: Any) -> Any:
    return _core.identify(element) if isinstance(element, Tensor | Variable) else element


class Session:
    """Runs parts of a graph. It owns the values of the graph's variables and tables."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        if target:
            lacks("sessions on remote targets")
        if getattr(config, "operation_timeout_in_ms", 0) > 0:
            lacks("a session's `operation_timeout_in_ms`")
        self.graph = graph or get_default_graph()
        self._state: _core.Session | None = _core.Session(self.graph._native)
        self._runs: dict[Any, _Run] = {}
        self._scopes = contextlib.ExitStack()

    @property
    def _native(self) -> _core.Session:
        if self._state is None:
            raise RuntimeError("Attempted to use a closed Session.")
        return self._state

    @property
    def graph_def(self) -> Any:
        """The graph as a GraphDef."""
        return self.graph.as_graph_def(add_shapes=False)

    def run(
        self, fetches: Any, feed_dict: dict[Any, Any] | None = None, options: None = None, run_metadata: None = None
    ) -> Any:
        """Computes a nest of tensors, variables and operations, given as such or by name, with some values fed."""
        if options is not None or run_metadata is not None:
            lacks("the `options` and `run_metadata` of Session.run")
        flat_fetches = nest.flatten(fetches)
        if any(isinstance(fetch, CompositeTensor) for fetch in flat_fetches):
            flat_fetches = nest.flatten(fetches := nest.map_structure(_as_parts, fetches))
        pairs = [pair for item in (feed_dict or {}).items() for pair in _feed_pairs(*item)]
        feeds, values = [feed for feed, _ in pairs], [value for _, value in pairs]
        key = tuple(map(_key, flat_fetches)), tuple(map(_key, feeds))
        with _core.Scope(None):
            run = self._runs.get(key)
            if run is None:
                if len(self._runs) >= _MOST_RUNS:
                    self._runs.clear()
                run = self._runs[key] = _Run(self, flat_fetches, feeds, values)
            return nest.pack_sequence_as(fetches, run(values))

    def make_callable(self, fetches: Any, feed_list: list[Any] | None = None) -> Callable[..., Any]:
        """A function from values for `feed_list` to those of `fetches`."""
        return lambda *values: self.run(fetches, dict(zip(feed_list or (), values, strict=True)))

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Self]:
        """Makes this the session that `eval` and `run` use in this thread."""
        sessions = _defaults.sessions
        sessions.append(self)
        try:
            yield self
        finally:
            del sessions[~sessions[::-1].index(self)]

    def close(self) -> None:
        """Frees the variables, the tables and the compiled plans."""
        self._state = None
        self._runs.clear()

    def __enter__(self) -> Self:
        self._scopes.enter_context(self.graph.as_default())
        return self._scopes.enter_context(self.as_default())

    def __exit__(self, *exception: object) -> None:
        self._scopes.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default one until it is closed. So is its graph, if one is given."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        if graph is not None:
            self._scopes.enter_context(graph.as_default())
        self._scopes.enter_context(self.as_default())

    def close(self) -> None:
        self._scopes.close()
        super().close()
