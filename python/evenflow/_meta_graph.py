"""Between graphs and MetaGraphDefs, which add collections, a saver and signatures to a GraphDef."""

import contextlib
import os
from typing import Any

import evenflow as tf
from evenflow import _core, _protos
from evenflow._core import Tensor
from evenflow._graph import Graph, Operation
from evenflow._graph_variable import GraphKeys, GraphVariable
from evenflow._namespace import lacks
from evenflow._session import Session, get_default_graph, import_into_default_graph
from evenflow.errors import InvalidArgumentError, NotFoundError


def _import_collections(meta: Any, graph: Graph, scope: str) -> None:
    from google.protobuf.message import DecodeError

    variables: dict[str, GraphVariable] = {}

    def variable(serialized: bytes) -> GraphVariable:
        definition = _protos.VariableDef.FromString(serialized)
        if definition.variable_name not in variables:
            variables[definition.variable_name] = GraphVariable.from_proto(definition, graph, scope)
        return variables[definition.variable_name]

    for key, collection in sorted(meta.collection_def.items()):
        kind = collection.WhichOneof("kind")
        items = getattr(collection, kind).value if kind else ()
        for item in items:
            # Tools that rewrite a graph often leave its collections naming nodes that have gone.
            with contextlib.suppress(KeyError, ValueError, TypeError, DecodeError):
                if kind == "node_list":
                    item = graph.as_graph_element(scope + item)
                elif kind == "bytes_list" and (key.endswith("variables") or key == GraphKeys.GLOBAL_STEP):
                    item = variable(item)
                    item._trainable |= key == GraphKeys.TRAINABLE_VARIABLES  # older files do not say
                graph.add_to_collection(key, item)


def import_meta(meta: Any, folder: Any, scope: str | None, input_map: Any = None) -> str:
    """Adds the nodes and collections to the default graph, and gives the prefix of their names."""
    prefix, _ = import_into_default_graph(meta.graph_def, folder, input_map, [], scope or "")
    _import_collections(meta, get_default_graph(), prefix)
    return prefix


def import_saved_model(export_dir: Any, tags: Any, scope: str | None, input_map: Any = None) -> tuple[Any, str]:
    """The same for one of a SavedModel's graphs, whose MetaGraphDef it gives too."""
    try:
        tags = [tags] if isinstance(tags, str) else None if tags is None else list(tags)
        meta = _protos.MetaGraphDef.FromString(_core.read_saved_meta_graph(os.fsencode(export_dir), tags))
        return meta, import_meta(meta, export_dir, scope, input_map)
    except NotFoundError as error:
        raise OSError(error.message) from None
    except (InvalidArgumentError, ValueError) as error:
        raise ValueError(f"{os.fsdecode(export_dir)}: {getattr(error, 'message', error)}") from None


def initialize(session: Session, meta: Any, export_dir: Any, prefix: str) -> None:
    """Restores an imported SavedModel's variables, and fills its tables."""
    parts = ("saver_def", "collection_def", "signature_def", "asset_file_def")
    without_graph = _protos.MetaGraphDef(**{part: getattr(meta, part) for part in parts})
    with _core.Scope(None):
        session._native.initialize(without_graph.SerializeToString(), os.fsencode(export_dir), prefix)


def _export_collection(collection: Any, items: list[Any]) -> None:
    """One of things that have no saved form is left out, as in TensorFlow."""
    if all(isinstance(item, GraphVariable) for item in items):
        collection.bytes_list.value.extend(item.to_proto().SerializeToString() for item in items)
    elif all(isinstance(item, Tensor | Operation | GraphVariable) for item in items):
        collection.node_list.value.extend(item.name for item in items)
    elif all(isinstance(item, str | bytes) for item in items):
        collection.bytes_list.value.extend(map(tf.compat.as_bytes, items))
    elif all(isinstance(item, int | float) for item in items):
        (collection.int64_list if all(isinstance(item, int) for item in items) else collection.float_list).value.extend(
            items
        )


def export_meta(graph: Graph, graph_def: Any = None, saver_def: Any = None, collections: Any = None) -> Any:
    """A MetaGraphDef of the graph, with all its collections unless some are named."""
    meta = _protos.MetaGraphDef(graph_def=graph_def or graph.as_graph_def(), saver_def=saver_def)
    meta.meta_info_def.tensorflow_version = tf.__version__
    for key in graph.get_all_collection_keys() if collections is None else collections:
        if items := graph.get_collection(key):
            _export_collection(meta.collection_def[key], items)
            if not meta.collection_def[key].WhichOneof("kind"):
                del meta.collection_def[key]
    return meta


def write_message(path: Any, message: Any, as_text: bool) -> None:
    """Writes a file atomically."""
    from google.protobuf import text_format

    contents = text_format.MessageToString(message).encode() if as_text else message.SerializeToString()
    _core.replace_file(os.fsencode(path), contents)


def tensor_from_info(tensor_info: Any, graph: Graph | None = None, import_scope: str | None = None) -> Any:
    """The dense, sparse or ragged tensor that a TensorInfo names."""
    graph = graph or get_default_graph()

    def find(name: str) -> Tensor:
        scoped = f"{import_scope}/{name}" if import_scope else name
        return graph.get_tensor_by_name(scoped if ":" in name else f"{scoped}:0")

    if tensor_info.HasField("coo_sparse"):
        parts = (
            getattr(tensor_info.coo_sparse, f"{part}_tensor_name") for part in ("indices", "values", "dense_shape")
        )
        with graph.as_default():
            return tf.SparseTensor(*map(find, parts))
    if tensor_info.HasField("composite_tensor"):
        kind = _protos.TypeSpecProto.FromString(tensor_info.composite_tensor.type_spec).type_spec_class
        first, *rest = (find(part.name) for part in tensor_info.composite_tensor.components)
        with graph.as_default():
            if kind == _protos.TypeSpecProto.SPARSE_TENSOR_SPEC:
                return tf.SparseTensor(first, *rest)
            if kind == _protos.TypeSpecProto.RAGGED_TENSOR_SPEC:
                return tf.RaggedTensor.from_nested_row_splits(first, rest, validate=False)
        lacks("signatures with composite tensors that are neither sparse nor ragged")
    return find(tensor_info.name)
