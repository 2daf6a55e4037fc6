"""Graphs and their operations."""

import contextlib
import importlib
import re
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from evenflow import _core, dtypes
from evenflow._core import SymbolicTensor, Tensor
from evenflow._device import device
from evenflow._namespace import lacks

READ_ONLY_RESOURCE_INPUTS = "_read_only_resource_inputs"


class Operation:
    """A node of a graph."""

    def __init__(self, graph: "Graph", index: int) -> None:
        self.graph, self._index = graph, index
        self._annotations: dict[str, Any] = {}

    @property
    def name(self) -> str:
        return self.graph._native.node_name(self._index)

    @property
    def type(self) -> str:
        return self.graph._native.node_type(self._index)

    @property
    def device(self) -> str:
        return ""

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(self.graph._native.node_inputs(self._index))

    @property
    def outputs(self) -> list[Tensor]:
        return self.graph._native.node_outputs(self._index)

    def values(self) -> tuple[Tensor, ...]:
        return tuple(self.outputs)

    @property
    def control_inputs(self) -> list["Operation"]:
        """The operations that run first, because the program said so or because of the variables that they use."""
        asked, implied = self.graph._native.node_controls(self._index)
        return [self.graph._operation(index) for index in sorted({*asked, *implied})]

    def get_attr(self, name: str) -> Any:
        """The value of an attribute. Raises ValueError if the operation has none of that name."""
        if name in self._annotations:
            return self._annotations[name]
        if name == READ_ONLY_RESOURCE_INPUTS:
            writes = self.graph._native.node_writes(self._index)
            return [i for i, tensor in enumerate(self.inputs) if tensor.dtype is dtypes.resource and i not in writes]
        return self.graph._native.node_attr(self._index, name)

    def _set_attr(self, attr_name: str, attr_value: Any) -> None:
        """Annotates the operation with an AttrValue message. What it computes cannot be changed."""
        if not attr_name.startswith("_"):
            raise ValueError(f"The attribute '{attr_name}' cannot be changed once the operation exists.")
        value = getattr(attr_value, attr_value.WhichOneof("value"))
        if attr_value.HasField("list"):
            value = [item for _, items in value.ListFields() for item in items]
        self._annotations[attr_name] = value

    def run(self, feed_dict: dict[Any, Any] | None = None, session: Any = None) -> None:
        """Runs the operation in a session, or in the default one."""
        from evenflow._session import session_for

        session_for(self.graph, session).run(self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"


def get_read_write_resource_inputs(op: Operation) -> tuple[list[Tensor], list[Tensor]]:
    """The resources that `op` only reads, and those that it may write. The read-only positions are a set."""
    read_only = set(op.get_attr(READ_ONLY_RESOURCE_INPUTS))
    handles = [(i, tensor) for i, tensor in enumerate(op.inputs) if tensor.dtype is dtypes.resource]
    writes = {tensor.name: tensor for i, tensor in handles if i not in read_only}
    reads = {tensor.name: tensor for _, tensor in handles if tensor.name not in writes}
    return list(reads.values()), list(writes.values())


class Graph:
    """Operations and the tensors that flow between them."""

    _live: "weakref.WeakValueDictionary[int, Graph]" = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self._adopt(_core.Graph("", False))

    def _adopt(self, native: _core.Graph) -> None:
        self._native = native
        self._outer: Callable[[], Graph | None] = lambda: None  # the graph that it is being traced in
        self._operations: dict[int, Operation] = {}
        self._collections: dict[Any, list[Any]] = {}
        self.finalized = False
        Graph._live[native.address] = self

    @staticmethod
    def _of(native: _core.Graph) -> "Graph":
        graph = Graph._live.get(native.address)
        if graph is None:
            graph = object.__new__(Graph)
            graph._adopt(native)
        return graph

    def _operation(self, index: int) -> Operation:
        if index not in self._operations:
            self._operations[index] = Operation(self, index)
        return self._operations[index]

    @property
    def name(self) -> str:
        return self._native.name

    @property
    def building_function(self) -> bool:
        return self._native.is_function

    @property
    def inputs(self) -> list[Tensor]:
        """A function's parameters, its captures included."""
        return self._native.parameters()

    @property
    def outputs(self) -> list[Tensor]:
        return self._native.results()

    @contextlib.contextmanager
    def as_default(self) -> Iterator["Graph"]:
        """Sends this thread's ops to the graph."""
        with _core.Scope(self._native):
            yield self

    def finalize(self) -> None:
        """Makes it an error to add operations."""
        _core.finalize(self._native)
        self.finalized = True

    def device(self, device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
        """As `tf.device`. There is one device, so a function that chooses among them is not called."""
        return device(None if callable(device_name_or_function) else device_name_or_function)

    @property
    def collections(self) -> list[Any]:
        """The names of the collections."""
        return list(self._collections)

    def get_all_collection_keys(self) -> list[str]:
        return [name for name in self._collections if isinstance(name, str)]

    def get_collection_ref(self, name: Any) -> list[Any]:
        """The list that the graph keeps under a name."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """A copy of a collection, or the items of it whose names start with a match of the pattern `scope`."""
        items = self._collections.get(name, [])
        return [item for item in items if scope is None or (hasattr(item, "name") and re.match(scope, item.name))]

    def add_to_collection(self, name: Any, value: Any) -> None:
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        for name in (names,) if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def clear_collection(self, name: Any) -> None:
        self._collections.pop(name, None)

    def get_name_scope(self) -> str:
        return self._native.scope.removesuffix("/")

    def as_graph_def(self, from_version: None = None, add_shapes: bool = False) -> Any:
        """The graph as a GraphDef message. With `add_shapes`, each node notes the shapes of its outputs."""
        if from_version is not None:
            lacks("the `from_version` of as_graph_def")
        serialized = _core.Exporter(False).finish(self._native)
        message = importlib.import_module("evenflow._protos").GraphDef.FromString(serialized)
        for node in () if add_shapes else message.node:
            node.attr.pop("_output_shapes", None)
        return message

    def get_operations(self) -> list[Operation]:
        return [self._operation(index) for index in self._native.order()]

    def get_operation_by_name(self, name: str) -> Operation:
        index = self._native.find(name)
        if index is None:
            raise KeyError(f"The name {name!r} refers to an Operation not in the graph.")
        return self._operation(index)

    def get_tensor_by_name(self, name: str) -> Tensor:
        node, _, position = name.rpartition(":")
        if not node or not position.isdecimal():
            raise ValueError(f'The name {name!r} is not a tensor\'s, which has the form "<op_name>:<output_index>".')
        outputs = self.get_operation_by_name(node).outputs
        if int(position) >= len(outputs):
            raise KeyError(
                f"The name {name!r} refers to a Tensor which does not exist: {node!r} has {len(outputs)} outputs."
            )
        return outputs[int(position)]

    def as_graph_element(self, obj: Any) -> Tensor | Operation:
        """The tensor or operation that `obj` is, or names."""
        if isinstance(obj, str):
            return self.get_tensor_by_name(obj) if ":" in obj else self.get_operation_by_name(obj)
        if hasattr(obj, "_as_graph_element"):
            obj = obj._as_graph_element()
        if not isinstance(obj, SymbolicTensor | Operation):
            raise TypeError(f"Can not convert a {type(obj).__name__} into a Tensor or Operation.")
        if obj.graph is not self:
            raise ValueError(f"{obj!r} is not an element of this graph.")
        return obj

    @contextlib.contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """Prefixes the names of new operations. A name that ends in a slash is used as it is."""
        outer = self._native.scope
        if name and not name.endswith("/"):
            name = self._native.unique_name(outer + name) + "/"
        self._native.scope = name or ""
        try:
            yield self._native.scope
        finally:
            self._native.scope = outer

    def _require(self, operation: Operation) -> None:
        """A session runs only what is needed, so the function being traced takes a tensor that needs the operation."""
        if self.building_function:
            return self._native.pin(operation._index)
        with self.as_default(), self.control_dependencies([operation]):
            done = _core.ops.Identity(True)
        _core.ops.Identity(done)

    @contextlib.contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """Makes new operations run after these. None clears the list."""
        outer = self._native.controls
        elements = [getattr(each, "_as_graph_element", lambda each=each: each)() for each in control_inputs or ()]
        ours = [each for each in elements if isinstance(each, SymbolicTensor | Operation)]
        operations = [each if isinstance(each, Operation) else each.op for each in ours]
        for operation in operations:
            if operation.graph is not self and not self.building_function:
                raise ValueError(f"{operation!r} is not an element of this graph.")
            if operation.graph is not self:  # an enclosing function's, which runs it before this one starts
                operation.graph._require(operation)
        added = [operation._index for operation in operations if operation.graph is self]
        self._native.controls = [] if control_inputs is None else outer + added
        try:
            yield
        finally:
            self._native.controls = outer


def current_graph() -> Graph | None:
    """The graph that this thread is building."""
    native = _core.current_graph()
    return None if native is None else Graph._of(native)


def session_graph() -> Graph | None:
    """The TensorFlow 1 graph that this thread is building, or is tracing a function, branch or loop in."""
    graph = current_graph()
    while graph is not None and graph.building_function:
        graph = graph._outer()
    return graph


def last_operation() -> Operation | None:
    """The newest operation of the current graph, which is what an op without outputs returns."""
    graph = current_graph()
    return graph._operation(len(graph._native) - 1) if graph else None


def control_dependencies(control_inputs: Iterable[Any] | None) -> contextlib.AbstractContextManager[None]:
    """In a graph, makes the operations created inside the block run after `control_inputs`."""
    graph = current_graph()
    return graph.control_dependencies(control_inputs) if graph else contextlib.nullcontext()


class _EagerNames(threading.local):
    scope = ""


_eager_names = _EagerNames()


class name_scope:  # a class, so that one can be kept and entered again
    """Prefixes the names of the operations and variables that are created inside the block."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError("name for name_scope must be a string.")
        self.name = name
        self._exits: list[contextlib.ExitStack] = []

    def __enter__(self) -> str:
        self._exits.append(exits := contextlib.ExitStack())
        if graph := current_graph():
            return exits.enter_context(graph.name_scope(self.name))
        outer = _eager_names.scope
        exits.callback(setattr, _eager_names, "scope", outer)
        _eager_names.scope = self.name if self.name.endswith("/") or not self.name else f"{outer}{self.name}/"
        return _eager_names.scope

    def __exit__(self, *exception: object) -> None:
        self._exits.pop().close()


def get_current_name_scope() -> str:
    """The prefix that new names get, without its final slash."""
    graph = current_graph()
    return (graph._native.scope if graph else _eager_names.scope).removesuffix("/")


@contextlib.contextmanager
def _outermost(graph: Graph) -> Iterator[None]:
    with graph.as_default(), graph.control_dependencies(None):
        yield


def init_scope() -> contextlib.AbstractContextManager[None]:
    """Runs the block outside any function that is being traced: eagerly, or in the TensorFlow 1 graph around it."""
    graph = session_graph()
    return _core.Scope(None) if graph is None else _outermost(graph)


def inside_function() -> bool:
    """Whether a `tf.function` is being traced."""
    graph = current_graph()
    return graph is not None and graph.building_function


def no_op(name: str | None = None) -> Operation | None:
    """An operation that does nothing, to hang control dependencies on."""
    return _core.ops.NoOp(name)


def group(*inputs: Any, name: str | None = None) -> Operation | None:
    """An operation that finishes once all of `inputs` have."""
    from evenflow import nest

    with control_dependencies(nest.flatten(inputs)):
        return no_op(name or "group_deps")
