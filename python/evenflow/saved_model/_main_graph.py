"""The graph that TensorFlow 1, TensorFlow Serving and the C API run a SavedModel through."""

import os
import re
from typing import Any

from evenflow import dtypes, nest
from evenflow._composite import CompositeTensor
from evenflow._concrete import ConcreteFunction
from evenflow._core import Tensor, ops
from evenflow._graph import Graph, Operation
from evenflow._object_graph import GRAPH_KEY
from evenflow._trackable import TrackableResource
from evenflow._variable import Variable
from evenflow.saved_model import PREDICT_METHOD_NAME
from evenflow.saved_model._asset import Asset
from evenflow.saved_model._objects import SavedObjects
from evenflow.saved_model._structures import encode_shape, encode_type_spec

_INIT_SIGNATURE = "__saved_model_init_op"
_SPARSE = 1


def _node_name(text: str) -> str:
    return re.sub(r"[^\w.\-/]", "_", text, flags=re.ASCII).lstrip("_-/") or "node"


def _describe(value: Any, info: Any) -> None:
    """Fills in a TensorInfo."""
    if isinstance(value, CompositeTensor) and (spec := encode_type_spec(value)).type_spec_class != _SPARSE:
        info.composite_tensor.type_spec = spec.SerializeToString()
        for part in nest.flatten(value, expand_composites=True):
            if part is not None:
                _describe(part, info.composite_tensor.components.add())
        return
    info.dtype = value.dtype.as_datatype_enum
    info.tensor_shape.CopyFrom(encode_shape(value.shape))
    if isinstance(value, CompositeTensor):
        names, sparse = (part.name for part in value._components()), info.coo_sparse
        sparse.indices_tensor_name, sparse.values_tensor_name, sparse.dense_shape_tensor_name = names
    else:
        info.name = value.name


class MainGraph:
    """Builds the graph, and says in `meta`, a MetaGraphDef, what its nodes are for."""

    def __init__(self, saved: SavedObjects, signatures: Any, state: dict[str, Tensor] | None, meta: Any) -> None:
        self.graph, self._saved, self._objects, self._meta = Graph(), saved, saved.graph.objects, meta
        self.assets: dict[str, str] = {}  # the path of each file in the assets folder
        self._values: dict[int, Tensor] = {}
        self._initializers: list[Operation] = []
        with self.graph.as_default():
            for number, obj in enumerate(self._objects):
                if isinstance(obj, Variable | Asset | TrackableResource | Tensor):
                    self._value(number)
            for number, obj in enumerate(self._objects):
                if isinstance(obj, TrackableResource):
                    with self.graph.control_dependencies(self._initializers[-1:]):
                        self._call(self._child(number, "_initialize"), [])
                    self._initializers.append(self._last())
            meta.signature_def[_INIT_SIGNATURE].outputs[_INIT_SIGNATURE].name = self._after(self._initializers, "init")
            for key, function in signatures.items():
                self._add_signature(key, function)
            if state is not None:
                self._add_saver(state)

    def _last(self) -> Operation:
        return self.graph._operation(len(self.graph._native) - 1)

    def _after(self, operations: list[Operation], name: str) -> str:
        with self.graph.control_dependencies(operations):
            return str(ops.NoOp(name).name)

    def _child(self, number: int, name: str) -> ConcreteFunction:
        return self._saved.traces[self._saved.graph.children[number][name]][0]

    def _call(self, function: ConcreteFunction, inputs: list[Tensor]) -> Any:
        bound = [self._value(number) for number in self._saved.bound_inputs(function)]
        dtypes = [result.dtype for result in function.outputs]
        results = ops.StatefulPartitionedCall([*inputs, *bound], dtypes, function)
        return function._pack(results if dtypes else [])

    def _value(self, number: int) -> Tensor:
        """What functions are given in place of an object that they captured."""
        if number not in self._values:
            obj = self._objects[number]
            with self.graph.control_dependencies(None):
                if isinstance(obj, Variable):
                    value = self._handle(obj.name.removesuffix(":0"), obj.dtype, obj.shape)
                elif isinstance(obj, Asset):
                    value = self._asset(obj, self._saved.message.nodes[number].asset)
                elif isinstance(obj, TrackableResource):
                    value = self._call(self._child(number, "_create_resource"), [])
                else:
                    value = ops.Const(obj, obj.dtype)
                    self._saved.message.nodes[number].constant.operation = value.op.name
            self._values[number] = value
        value = self._values[number]
        return ops.ReadVariableOp(value, dtypes.string) if isinstance(self._objects[number], Asset) else value

    def _handle(self, name: str, dtype: Any, shape: Any) -> Tensor:
        shared_name = self.graph._native.unique_name(f"variables/{_node_name(name)}")
        return ops.VarHandleOp(dtype, shape, shared_name=shared_name, name=_node_name(name))

    def _asset(self, asset: Asset, message: Any) -> Tensor:
        """A loader feeds the file's path only to the init op, which keeps it in a variable."""
        path = os.fsdecode(asset.asset_path.numpy())
        filename = stem = os.path.basename(os.path.normpath(path))
        for count in range(1, len(self.assets) + 2):
            if os.path.realpath(self.assets.setdefault(filename, path)) == os.path.realpath(path):
                break
            filename = f"{stem}_{count}"
        fed, handle = ops.Placeholder(dtypes.string, [], "asset_path"), self._handle("asset", dtypes.string, [])
        with self.graph.control_dependencies(self._initializers[-1:]):
            self._initializers.append(ops.AssignVariableOp(handle, fed))
        message.asset_file_def_index = len(self._meta.asset_file_def)
        _describe(fed, self._meta.asset_file_def.add(filename=os.fsencode(filename)).tensor_info)
        return handle

    def _add_signature(self, key: str, function: ConcreteFunction) -> None:
        signature = self._meta.signature_def[key]
        signature.method_name = PREDICT_METHOD_NAME
        specs = function.structured_input_signature[1]
        inputs = {
            name: ops.Placeholder(spec.dtype, spec.shape, _node_name(f"{key}_{name}")) for name, spec in specs.items()
        }
        for infos, values in (signature.inputs, inputs), (signature.outputs, self._call(function, [*inputs.values()])):
            for name, value in values.items():
                _describe(value, infos[name])

    def _add_saver(self, state: dict[str, Tensor]) -> None:
        graph, functions = self._saved.graph, self._saved.state_functions
        prefix = ops.Placeholder(dtypes.string, [], "saver_filename")
        owned = {number: self._call(pair.save, []) for number, pair in functions.items()}
        for number, obj in enumerate(self._objects):
            if isinstance(obj, Variable):
                owned[number] = {"VARIABLE_VALUE": ops.ReadVariableOp(self._values[number], obj.dtype)}
        current = {graph.key(number, name): tensor for number, own in owned.items() for name, tensor in own.items()}
        current[GRAPH_KEY] = ops.Const(state[GRAPH_KEY], dtypes.string)
        keys, slices = list(current), [""] * len(current)
        with self.graph.control_dependencies([ops.SaveV2(prefix, keys, slices, list(current.values()))]):
            saved = ops.Identity(prefix, "save")
        read = dict(
            zip(keys, ops.RestoreV2(prefix, keys, slices, [each.dtype for each in current.values()]), strict=True)
        )
        assignments = []
        for number, own in owned.items():
            tensors = [read[graph.key(number, name)] for name in sorted(own)]
            if number in functions:
                self._call(functions[number].restore, tensors)
            else:
                ops.AssignVariableOp(self._values[number], tensors[0])
            assignments.append(self._last())
        saver = self._meta.saver_def
        saver.filename_tensor_name, saver.save_tensor_name = prefix.name, saved.name
        saver.restore_op_name, saver.version = self._after(assignments, "restore"), saver.V2
