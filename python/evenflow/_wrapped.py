"""Parts of a TensorFlow 1 graph as functions: `wrap_function`, and what `tf.saved_model.load` makes of such a model."""

import inspect
import types
from collections.abc import Callable
from typing import Any

from evenflow import nest
from evenflow._composite import CompositeTensor
from evenflow._concrete import ConcreteFunction
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import Graph, Operation
from evenflow._graph_variable import GraphKeys, GraphVariable
from evenflow._meta_graph import import_saved_model, initialize, tensor_from_info
from evenflow._session import Session
from evenflow._spec import TensorSpec
from evenflow._trackable import AutoTrackable
from evenflow._variable import Variable
from evenflow.saved_model._structures import flat_parameters


class _State:
    """A session, with an eager variable for each of its graph's."""

    def __init__(self, graph: Graph) -> None:
        self.session = Session(graph=graph)
        listed = graph.get_collection(GraphKeys.GLOBAL_VARIABLES) + graph.get_collection(GraphKeys.LOCAL_VARIABLES)
        self.originals = [each for each in dict.fromkeys(listed) if isinstance(each, GraphVariable)]
        self.variables = [
            Variable._from_handle(self.session._native.variable(each.handle, each.trainable)) for each in self.originals
        ]

    def element(self, leaf: Any) -> Any:
        graph = self.session.graph
        if hasattr(leaf, "tensor_shape"):
            return tensor_from_info(leaf, graph)
        return leaf if leaf is None or isinstance(leaf, CompositeTensor) else graph.as_graph_element(leaf)

    def prune(
        self, feeds: Any, fetches: Any, name: str | None = None, input_signature: Any = None
    ) -> "WrappedFunction":
        """A function from the tensors in `feeds`, flattened, to the nest `fetches`. Either may be given by name."""
        flat = nest.flatten(nest.map_structure(self.element, feeds), expand_composites=True)
        return WrappedFunction(self, {f"arg{i}": feed for i, feed in enumerate(flat)}, len(flat), fetches)


class WrappedFunction(ConcreteFunction):
    """A function whose `graph` is a whole TensorFlow 1 graph, of which `prune` makes others. They share its state."""

    def __init__(self, state: _State, arguments: dict[str, Any], positional: int, fetches: Any) -> None:
        """Each argument is a nest of the graph's tensors and Python values."""
        fetches = nest.map_structure(state.element, fetches)
        leaves = nest.flatten(fetches, expand_composites=True)
        self._feeds = [leaf for leaf in nest.flatten([*arguments.values()], True) if isinstance(leaf, Tensor)]
        self._fetches = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        targets = [leaf._index for leaf in leaves if isinstance(leaf, Operation)]
        closure = state.session._native.prune(self._feeds, self._feeds, self._fetches, targets)

        def spec(leaf: Any, name: str) -> Any:
            return TensorSpec(leaf.shape, leaf.dtype, name) if isinstance(leaf, Tensor) else leaf

        specs = {
            name: nest.map_structure(lambda leaf, name=name: spec(leaf, name), value, expand_composites=True)
            for name, value in arguments.items()
        }
        outputs = nest.map_structure(lambda leaf: None if isinstance(leaf, Operation) else leaf, fetches)
        super().__init__(closure, flat_parameters(specs, positional), specs, outputs)
        self.graph, self.prune, self._kept = state.session.graph, state.prune, state

    @property
    def inputs(self) -> list[Tensor]:
        return list(self._feeds)

    @property
    def outputs(self) -> list[Tensor]:
        return list(self._fetches)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """All the graph's variables, and the eager ones that the function uses."""
        own = {id(each): each for each in (*self._kept.variables, *super().variables)}
        return tuple(own.values())


def wrap_function(fn: Callable[..., Any], signature: Any, name: str | None = None) -> WrappedFunction:
    """Traces `fn` once as TensorFlow 1 code, with a placeholder for each TensorSpec. Its variables are initialised."""

    def placeholder(leaf: Any) -> Any:
        return ops.Placeholder(leaf.dtype, leaf.shape, leaf.name or "args") if isinstance(leaf, TensorSpec) else leaf

    def result(leaf: Any) -> Any:
        return leaf if leaf is None or isinstance(leaf, Operation) else ops.Identity(convert_to_tensor(leaf))

    with Graph().as_default() as graph:
        arguments = nest.map_structure(placeholder, list(signature), expand_composites=True)
        outputs = nest.map_structure(result, fn(*arguments), expand_composites=True)
    state = _State(graph)
    state.session.run([each.initializer for each in state.originals if each.initializer is not None])
    parameters = inspect.signature(fn).parameters.values()
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    names += [f"args_{i}" for i in range(len(arguments))]
    return WrappedFunction(state, dict(zip(names, arguments, strict=False)), len(arguments), outputs)


def load_graph_model(export_dir: Any, tags: Any) -> AutoTrackable:
    """A TensorFlow 1 SavedModel as an object with `signatures`, `variables`, `graph` and `prune`."""
    with Graph().as_default() as graph:
        meta, _ = import_saved_model(export_dir, tags, "")
    state = _State(graph)
    initialize(state.session, meta, export_dir, "")

    def function(signature: Any) -> WrappedFunction:
        inputs, outputs = (
            {key: tensor_from_info(side[key], graph) for key in sorted(side)}
            for side in (signature.inputs, signature.outputs)
        )
        return WrappedFunction(state, inputs, int(len(inputs) == 1), outputs)

    model = AutoTrackable()
    model.variables = list(state.variables)
    vars(model).update(
        signatures=types.MappingProxyType(
            {key: function(meta.signature_def[key]) for key in sorted(meta.signature_def) if not key.startswith("__")}
        ),
        graph=graph,
        prune=state.prune,
        tensorflow_version=meta.meta_info_def.tensorflow_version,
        tensorflow_git_version=meta.meta_info_def.tensorflow_git_version,
    )
    return model
