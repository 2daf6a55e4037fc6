"""The objects of a SavedModel, as a message."""

from typing import Any, NamedTuple

from evenflow import _core, _protos, dtypes
from evenflow._concrete import ConcreteFunction
from evenflow._core import Tensor
from evenflow._function import Function
from evenflow._logging import get_logger
from evenflow._object_graph import ObjectGraph, has_state
from evenflow._spec import TensorSpec
from evenflow._tracing import Trace
from evenflow._trackable import TrackableResource, is_function
from evenflow._variable import Variable, variables_with_ids
from evenflow.saved_model._asset import Asset
from evenflow.saved_model._functions import WHOLE_STATE, RestoredFunction
from evenflow.saved_model._signatures import input_names
from evenflow.saved_model._structures import (
    NotEncodableError,
    encode,
    encode_parameters,
    encode_shape,
    fixed_parameters,
)

_CONTAINERS = {list: "trackable_list_wrapper", tuple: "trackable_tuple_wrapper", dict: "trackable_dict_wrapper"}


class _CapturedTensor(NamedTuple):
    """A value that a custom gradient takes from the function that it is in."""

    name: str
    function: str


class StateFunctions(NamedTuple):
    save: ConcreteFunction
    restore: ConcreteFunction


def traces_of(function: Any) -> list[ConcreteFunction]:
    """The traces to save of a `tf.function`, or of a loaded one."""
    if isinstance(function, RestoredFunction):
        return function.concrete_functions
    if function.input_signature is not None:
        function.get_concrete_function()
    return [trace for alike in list(function._traces.values()) for trace in alike]


def _in_saved_order(function: ConcreteFunction) -> ConcreteFunction:
    """The function with its tensors in TensorFlow's order, in which all keyword arguments are sorted."""
    args, kwargs = function.structured_input_signature
    if list(kwargs) == sorted(kwargs):
        return function
    kwargs = dict(sorted(kwargs.items()))
    trace = Trace(function._closure.name, lambda args, kwargs: function(*args, **kwargs), (args, kwargs))
    signature = fixed_parameters(function._signature, args, kwargs)
    arguments = dict(zip(signature.parameters, [*args, *kwargs.values()], strict=True))
    return ConcreteFunction(_core.Closure(trace.graph._native), signature, arguments, trace.outputs)


def _state_functions(obj: Any) -> StateFunctions:
    save = Function(obj._serialize_to_tensors, (), False, autograph=False).get_concrete_function()
    specs = {name: TensorSpec(None, tensor.dtype) for name, tensor in save.structured_outputs.items()}

    def restore(restored_tensors: dict[str, Tensor]) -> None:
        obj._restore_from_tensors(restored_tensors)

    return StateFunctions(save, Function(restore, [specs], False, autograph=False).get_concrete_function())


class SavedObjects:
    """All that a root leads to, with the functions' traces and the constants that those capture."""

    def __init__(self, graph: ObjectGraph, exporter: _core.Exporter) -> None:
        self.graph, self._exporter = graph, exporter
        self.message = _protos.SavedObjectGraph()
        self.state_functions: dict[int, StateFunctions] = {}
        self.names: dict[int, str] = {}  # of the concrete functions in the library, by id
        self.traces: dict[int, list[ConcreteFunction]] = {}
        # TensorFlow loads slots only into Keras 2's optimisers, so here they are ordinary children.
        while graph.slots:
            optimizer, slots = graph.slots.popitem()
            graph.children[optimizer] |= {f"_slot_{name}_{slot}": slot for _, name, slot in slots}
        self._owners = {
            _core.identify(tensor): number
            for number, obj in enumerate(graph.objects)
            if (tensor := self._captured_as(obj)) is not None
        }
        for number, obj in enumerate(graph.objects):  # it grows meanwhile
            if isinstance(obj, ConcreteFunction):
                self._add_trace(obj, graph.paths[number])
            elif is_function(obj):
                self._add_function(number, obj)
            elif has_state(obj) and not isinstance(obj, Variable):
                self._add_state_functions(number, obj)
        for gradient in exporter.gradients():
            self._add_gradient(*gradient)
        for number, obj, node in graph.add_nodes(self.message):
            self._describe(number, obj, node)

    @staticmethod
    def _captured_as(obj: Any) -> Tensor | None:
        if isinstance(obj, Variable):
            return obj.handle
        if isinstance(obj, TrackableResource):
            return obj.resource_handle
        return obj.asset_path if isinstance(obj, Asset) else None

    def _owner(self, capture: Tensor, where: str) -> int:
        identity = _core.identify(capture)
        if identity in self._owners:
            return self._owners[identity]
        if capture.dtype is dtypes.resource:
            what = "".join(f", the variable '{each.name}'" for each in variables_with_ids([identity]))
            raise AssertionError(
                f"Tried to export a function which references an 'untracked' resource{what}. Whatever '{where}' "
                "uses must be reachable from the saved object, as an attribute is."
            )
        if capture.dtype is dtypes.variant or not isinstance(capture, _core.EagerTensor):
            raise ValueError(
                f"'{where}' cannot be saved, since it captures {capture!r}. Make that inside the function."
            )
        return self._owners.setdefault(identity, self.graph.add(capture, ""))

    def bound_inputs(self, function: ConcreteFunction) -> list[int]:
        """The objects that a saved trace captures."""
        return [self._owner(capture, "") for capture in function.captured_inputs]

    def _add_trace(self, function: ConcreteFunction, where: str) -> None:
        if id(function) in self.names:
            return
        call = encode(function.structured_input_signature)
        ordered = _in_saved_order(function)
        name = self._exporter.add_function(ordered._closure)
        entry = self.message.concrete_functions[name]
        entry.canonicalized_input_signature.CopyFrom(call)
        entry.output_signature.CopyFrom(encode(function.structured_outputs))
        entry.bound_inputs[:] = [self._owner(capture, where) for capture in ordered.captured_inputs]
        self.names[id(function)] = name

    def _add_function(self, number: int, function: Any) -> None:
        where, self.traces[number] = self.graph.paths[number], []
        for trace in traces_of(function):
            try:
                encode(trace.structured_input_signature)
            except NotEncodableError as error:
                get_logger().warning("A trace of '%s' is left out of the SavedModel. %s", where, error)
                continue
            self._add_trace(trace, where)
            self.traces[number].append(trace)

    def _add_state_functions(self, number: int, obj: Any) -> None:
        if not obj._state_is_traceable:
            message = "The state of '%s' is in the SavedModel's checkpoint, but loading the model will not restore it."
            get_logger().warning(message, self.graph.paths[number])
        elif obj._serialize_to_tensors():
            self.state_functions[number] = _state_functions(obj)
            for function in self.state_functions[number]:
                self.graph.add(function, self.graph.paths[number])

    def _add_gradient(
        self, name: str, owner: str, function: _core.Closure, captured: list[str], given: list[int]
    ) -> None:
        entry, results = self.message.concrete_functions[name], iter(function.graph.results())
        seeds = function.graph.parameters()[: len(given)]
        specs = [TensorSpec(seed.shape, seed.dtype, f"result_grads_{i}") for i, seed in enumerate(seeds)]
        entry.canonicalized_input_signature.CopyFrom(encode(((None, *specs), {})))
        entry.output_signature.CopyFrom(encode([next(results) if each else None for each in given]))
        entry.bound_inputs[:] = [self.graph.add(_CapturedTensor(tensor, owner), "") for tensor in captured]

    def _describe(self, number: int, obj: Any, node: Any) -> None:
        """Assets and constants are finished with the main graph, which holds them."""
        if number in self.state_functions:
            saveable = node.saveable_objects[WHOLE_STATE]
            saveable.save_function, saveable.restore_function = (
                self.graph.numbers[id(each)] for each in self.state_functions[number]
            )
        if isinstance(obj, Variable):
            self._describe_variable(obj, node.variable)
        elif isinstance(obj, ConcreteFunction):
            self._describe_trace(obj, node.bare_concrete_function)
        elif is_function(obj):
            node.function.concrete_functions[:] = [self.names[id(trace)] for trace in self.traces[number]]
            node.function.function_spec.CopyFrom(encode_parameters(obj._signature, obj.input_signature))
        elif isinstance(obj, TrackableResource):
            node.resource.SetInParent()
            node.dependencies.add(
                node_id=self.graph.children[number]["_create_resource"], local_name="_create_resource"
            )
        elif isinstance(obj, _CapturedTensor):
            node.captured_tensor.name, node.captured_tensor.concrete_function = obj
        elif not isinstance(obj, Asset | Tensor):
            named = (identifier for kind, identifier in _CONTAINERS.items() if isinstance(obj, kind))
            node.user_object.identifier = next(named, None) or obj._object_identifier
            node.user_object.version.producer = node.user_object.version.min_consumer = 1

    @staticmethod
    def _describe_variable(variable: Variable, message: Any) -> None:
        message.dtype, message.name = variable.dtype.as_datatype_enum, variable.name.removesuffix(":0")
        message.shape.CopyFrom(encode_shape(variable.shape))
        message.trainable = variable.trainable
        message.synchronization, message.aggregation = variable.synchronization.value, variable.aggregation.value

    def _describe_trace(self, function: ConcreteFunction, message: Any) -> None:
        args, kwargs = function.structured_input_signature
        message.concrete_function_name = self.names[id(function)]
        if not args and all(isinstance(each, TensorSpec) for each in kwargs.values()):  # as a signature is
            message.argument_keywords[:] = sorted(kwargs)
            message.allowed_positional_arguments = len(kwargs) == 1
        else:
            message.argument_keywords[:] = input_names(_in_saved_order(function))
            message.allowed_positional_arguments = len(message.argument_keywords)
            message.function_spec.CopyFrom(encode_parameters(fixed_parameters(function._signature, args, kwargs)))
