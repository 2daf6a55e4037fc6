"""Loading a SavedModel into a session, and writing one from a session. Other names are found in `tf.saved_model`."""

import os
import shutil
import sys
from typing import Any

import evenflow as tf
from evenflow import _protos
from evenflow._graph_variable import GraphKeys, GraphVariable
from evenflow._meta_graph import export_meta, import_saved_model, initialize, write_message
from evenflow._meta_graph import tensor_from_info as get_tensor_from_tensor_info  # noqa: F401
from evenflow.compat.v1._saver import Saver
from evenflow.compat.v1._spellings import namespace

# TensorFlow 1 has each of these names in a module of its own as well.
builder = constants = loader = signature_constants = signature_def_utils = tag_constants = utils = sys.modules[__name__]

LEGACY_INIT_OP_KEY, MAIN_OP_KEY = "legacy_init_op", "saved_model_main_op"

load_v2 = tf.saved_model.load
maybe_saved_model_directory = tf.saved_model.contains_saved_model


def load(sess: Any, tags: Any, export_dir: Any, import_scope: str | None = None, **saver_kwargs: Any) -> Any:
    """Adds a SavedModel's graph to the session's, restores and initialises it, and gives its MetaGraphDef."""
    if unknown := saver_kwargs.keys() - {"input_map", "clear_devices"}:
        raise TypeError(f"load() got unexpected keyword arguments {sorted(unknown)}")
    with sess.graph.as_default():
        meta, prefix = import_saved_model(export_dir, tags, import_scope, saver_kwargs.get("input_map"))
    initialize(sess, meta, export_dir, prefix)
    return meta


def build_tensor_info(tensor: Any) -> Any:
    """The TensorInfo of a dense or sparse tensor, or of a variable's value."""
    tensor = tensor._as_graph_element() if isinstance(tensor, GraphVariable) else tensor
    info = _protos.TensorInfo(dtype=tensor.dtype.as_datatype_enum)
    info.tensor_shape.unknown_rank = tensor.shape.rank is None
    for size in tensor.shape.as_list() if tensor.shape.rank else ():
        info.tensor_shape.dim.add(size=-1 if size is None else size)
    if not isinstance(tensor, tf.SparseTensor):
        info.name = tensor.name
        return info
    for part in ("indices", "values", "dense_shape"):
        setattr(info.coo_sparse, f"{part}_tensor_name", getattr(tensor, part).name)
    return info


def build_signature_def(inputs: Any = None, outputs: Any = None, method_name: str | None = None) -> Any:
    """A SignatureDef of two dicts of TensorInfos."""
    return _protos.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _signature(kind: str, inputs: dict[str, Any], outputs: dict[str, Any]) -> Any:
    sides = [
        {key: build_tensor_info(each) for key, each in side.items() if each is not None} for side in (inputs, outputs)
    ]
    if not all(sides):
        raise ValueError(f"A signature needs inputs and outputs, but got {inputs} and {outputs}.")
    return build_signature_def(sides[0], sides[1], f"tensorflow/serving/{kind}")


def predict_signature_def(inputs: dict[str, Any], outputs: dict[str, Any]) -> Any:
    """A SignatureDef of two dicts of tensors."""
    return _signature("predict", inputs, outputs)


def regression_signature_def(examples: Any, predictions: Any) -> Any:
    """A SignatureDef from serialised Examples to numbers."""
    return _signature("regress", {"inputs": examples}, {"outputs": predictions})


def classification_signature_def(examples: Any, classes: Any, scores: Any) -> Any:
    """A SignatureDef from serialised Examples to labels, scores or both."""
    return _signature("classify", {"inputs": examples}, {"classes": classes, "scores": scores})


class Builder:
    """Writes a SavedModel into a new or empty folder. It can be loaded only once `save` has finished."""

    def __init__(self, export_dir: Any) -> None:
        self._folder, self._model = os.fsdecode(export_dir), _protos.SavedModel(saved_model_schema_version=1)
        if os.path.exists(self._folder) and os.listdir(self._folder):
            raise AssertionError(f"Export directory {self._folder} already exists, and isn't empty.")
        os.makedirs(self._folder, exist_ok=True)

    def _add_asset(self, meta: Any, tensor: Any) -> None:
        source = os.fsdecode(tf.get_static_value(tensor))
        os.makedirs(assets := os.path.join(self._folder, "assets"), exist_ok=True)
        name = f"{len(meta.asset_file_def)}_" * any(
            each.filename == os.path.basename(source) for each in meta.asset_file_def
        )
        name += os.path.basename(source)
        shutil.copyfile(source, os.path.join(assets, name))
        meta.asset_file_def.add(filename=name).tensor_info.name = tensor.name

    def _add(self, graph: Any, tags: Any, signatures: Any, assets: Any, init_op: Any, saver: Saver | None) -> Saver:
        with graph.as_default():
            saver = saver or Saver(allow_empty=True)
        meta = export_meta(graph, saver_def=saver.saver_def if saver.saver_def.restore_op_name else None)
        meta.meta_info_def.tags.extend(tags)
        for key, signature in (signatures or {}).items():
            meta.signature_def[key].CopyFrom(signature)
        if init_op is not None:
            meta.collection_def[MAIN_OP_KEY].node_list.value[:] = [init_op.name]
        for tensor in assets or ():
            self._add_asset(meta, tensor)
        self._model.meta_graphs.append(meta)
        return saver

    def add_meta_graph_and_variables(
        self,
        sess: Any,
        tags: Any,
        signature_def_map: Any = None,
        assets_collection: Any = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Adds the session's graph, and writes the values of its variables."""
        if self._model.meta_graphs:
            raise AssertionError("Variables have already been saved. Please invoke `add_meta_graph()` instead.")
        saver = self._add(sess.graph, tags, signature_def_map, assets_collection, main_op or legacy_init_op, saver)
        os.makedirs(variables := os.path.join(self._folder, "variables"), exist_ok=True)
        saver.save(sess, os.path.join(variables, "variables"), write_meta_graph=False, write_state=False)

    def add_meta_graph(
        self,
        tags: Any,
        signature_def_map: Any = None,
        assets_collection: Any = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Adds the default graph, which shares the variables that were written."""
        if not self._model.meta_graphs:
            raise AssertionError("Variables have not been saved. Please invoke `add_meta_graph_and_variables()` first.")
        graph = tf.compat.v1.get_default_graph()
        self._add(graph, tags, signature_def_map, assets_collection, main_op or legacy_init_op, saver)

    def save(self, as_text: bool = False) -> bytes:
        """Writes saved_model.pb, or saved_model.pbtxt, and gives its path."""
        path = os.fsencode(os.path.join(self._folder, "saved_model.pbtxt" if as_text else "saved_model.pb"))
        write_message(path, self._model, as_text)
        return path


SavedModelBuilder = Builder


def simple_save(session: Any, export_dir: Any, inputs: Any, outputs: Any, legacy_init_op: Any = None) -> None:
    """Writes a SavedModel for serving, with one signature from a dict of tensors to another."""
    writer = Builder(export_dir)
    signatures = {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(inputs, outputs)}
    assets = session.graph.get_collection(GraphKeys.ASSET_FILEPATHS)
    writer.add_meta_graph_and_variables(session, [tf.saved_model.SERVING], signatures, assets, legacy_init_op)
    writer.save()


__getattr__ = namespace("saved_model")
