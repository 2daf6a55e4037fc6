"""Checkpoints whose keys are variables' names, and the .meta files that hold their graphs."""

import contextlib
import os
import time
from collections.abc import Mapping
from typing import Any

import evenflow as tf
from evenflow import _core, _protos
from evenflow._core import Tensor, ops
from evenflow._graph import Graph, current_graph
from evenflow._graph_variable import GraphKeys
from evenflow._meta_graph import export_meta, import_meta, write_message
from evenflow._namespace import lacks
from evenflow._session import get_default_graph
from evenflow.compat.v1._graphs import get_collection, placeholder_with_default
from evenflow.train._manager import delete_checkpoint
from evenflow.train._state import checkpoint_exists, write_checkpoint_state


def _slice_of(variable: Any) -> str:
    """Which part of a saved tensor the variable is, as the ops spell it."""
    part = getattr(variable, "_slice", None)
    if part is None:
        return ""
    extents = ":".join(f"{start},{size}" for start, size in zip(part.var_offset, part.var_shape, strict=True))
    return " ".join([*map(str, part.full_shape), extents])


def _by_key(var_list: Any) -> list[tuple[str, Any]]:
    if isinstance(var_list, Mapping):
        return [(key, each) for key in sorted(var_list) for each in tf.nest.flatten(var_list[key])]
    variables = {each.ref(): each for each in var_list}.values()
    keys = [each._slice.full_name if _slice_of(each) else each.name.removesuffix(":0") for each in variables]
    if len({(key, _slice_of(each)) for key, each in zip(keys, variables, strict=True)}) < len(keys):
        raise ValueError("At least two variables have the same name.")
    return sorted(zip(keys, variables, strict=True), key=lambda pair: pair[0])


class Saver:
    """Saves and restores variables: a list of them, a dict by key, or else the graph's global ones."""

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: None = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if builder is not None or defer_build or write_version != 2:
            lacks("a Saver's `builder` and `defer_build`, and checkpoints in the first format")
        self._reshape, self._pads = reshape, pad_step_number
        self._kept: dict[str, float] = {}
        self._last_preserved = time.time()
        self.saver_def = saver_def
        if saver_def is not None:
            return
        if var_list is None and tf.executing_eagerly():
            raise RuntimeError("When eager execution is enabled, `var_list` must specify the variables to save")
        if var_list is None and any(op.type.startswith("Mutable") for op in get_default_graph().get_operations()):
            lacks("saving mutable tables with a new Saver; give it a `var_list` to leave them out")
        self._variables = _by_key(get_collection(GraphKeys.GLOBAL_VARIABLES) if var_list is None else var_list)
        if not self._variables and not allow_empty:
            raise ValueError("No variables to save")
        self.saver_def = _protos.SaverDef(
            max_to_keep=max_to_keep, keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours, version=write_version
        )
        if self._variables and not tf.executing_eagerly():
            with tf.init_scope(), tf.name_scope(name or "save"):
                prefix = placeholder_with_default(filename or "model", (), "Const")
                self.saver_def.filename_tensor_name = prefix.name
                self.saver_def.save_tensor_name = self._write(prefix).name
                self.saver_def.restore_op_name = self._read(prefix).name

    def _layout(self) -> tuple[list[str], list[str]]:
        return [key for key, _ in self._variables], [_slice_of(each) for _, each in self._variables]

    def _write(self, prefix: Any) -> Tensor:
        written = ops.SaveV2(prefix, *self._layout(), [each.read_value() for _, each in self._variables])
        with tf.control_dependencies([written]):
            return tf.identity(prefix, "control_dependency")

    def _read(self, prefix: Any) -> Any:
        """Every shape is checked before any variable changes."""
        variables = [each for _, each in self._variables]
        values = ops.RestoreV2(prefix, *self._layout(), [each.dtype for each in variables])
        fit = ops.Reshape if self._reshape else ops.EnsureShape
        fitted = [fit(value, each.shape) for value, each in zip(values, variables, strict=True)]
        with tf.control_dependencies([tf.group(fitted)]):
            assigned = list(map(ops.AssignVariableOp, variables, fitted))
        return tf.group(assigned, name="restore_all")

    def as_saver_def(self) -> Any:
        """The SaverDef, which names the operations that save and restore."""
        return self.saver_def

    @property
    def last_checkpoints(self) -> list[str]:
        """The prefixes that this saver has written and not deleted, oldest first."""
        return list(self._kept)

    def _retire(self) -> list[str]:
        """Forgets the checkpoints beyond `max_to_keep`, and gives those that are not to be kept for good."""
        doomed = []
        while 0 < self.saver_def.max_to_keep < len(self._kept):
            prefix = next(iter(self._kept))
            if (
                written := self._kept.pop(prefix)
            ) > self._last_preserved + 3600 * self.saver_def.keep_checkpoint_every_n_hours:
                self._last_preserved = written
            else:
                doomed.append(prefix)
        return doomed

    def save(
        self,
        sess: Any,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Writes a checkpoint, with the graph beside it, and gives its prefix: `save_path`, then any `global_step`."""
        prefix = os.fsdecode(save_path)
        if global_step is not None:
            step = tf.compat.v1.train.global_step(sess, global_step) if tf.is_tensor(global_step) else int(global_step)
            prefix += f"-{step:08d}" if self._pads else f"-{step}"
        if self.saver_def.save_tensor_name:
            sess.run(self.saver_def.save_tensor_name, {self.saver_def.filename_tensor_name: prefix})
        elif self._variables:
            self._write(prefix)
        else:
            return None
        if write_meta_graph and self.saver_def.save_tensor_name:
            try:
                export_meta_graph(f"{prefix}.{meta_graph_suffix}", saver_def=self.saver_def, graph=sess.graph)
            except tf.errors.UnimplementedError as error:  # a graph that calls Python can still keep its variables
                tf.get_logger().warning("%s has no .%s file: %s", prefix, meta_graph_suffix, error.message)
        if write_state:
            self._kept.pop(prefix, None)
            self._kept[prefix] = time.time()
            doomed = self._retire()
            write_checkpoint_state(os.path.dirname(prefix), self.last_checkpoints, filename=latest_filename)
            for old in doomed:
                delete_checkpoint(old)
                with contextlib.suppress(FileNotFoundError):
                    os.remove(f"{old}.{meta_graph_suffix}")
        return prefix

    def restore(self, sess: Any, save_path: Any) -> None:
        """Gives the variables the values in a checkpoint. They need not have been initialised."""
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        prefix = os.fsdecode(save_path)
        if not checkpoint_exists(prefix):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {prefix}")
        if self.saver_def.restore_op_name:
            sess.run(self.saver_def.restore_op_name, {self.saver_def.filename_tensor_name: prefix})
        elif self._variables:
            self._read(prefix)

    def export_meta_graph(
        self, filename: Any = None, collection_list: Any = None, as_text: bool = False, **options: Any
    ) -> Any:
        """`export_meta_graph`, with this saver's SaverDef."""
        return export_meta_graph(filename, None, None, self.saver_def, collection_list, as_text, **options)


def export_meta_graph(
    filename: Any = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Any = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
) -> Any:
    """The graph and its collections as a MetaGraphDef, which it also writes to `filename` if there is one."""
    if export_scope:
        lacks("the `export_scope` of export_meta_graph")
    meta = export_meta(graph or get_default_graph(), graph_def, saver_def, collection_list)
    if meta_info_def is not None:
        meta.meta_info_def.MergeFrom(meta_info_def)
    if filename:
        write_message(filename, meta, as_text)
    return meta


def import_meta_graph(
    meta_graph_or_file: Any, clear_devices: bool = False, import_scope: str | None = None, input_map: Any = None
) -> Saver | None:
    """Adds a saved graph and its collections to the default graph, and gives a Saver if it has variables."""
    if current_graph() is None:
        raise RuntimeError("Exporting/importing meta graphs is not supported when eager execution is enabled.")
    meta, folder = meta_graph_or_file, ""
    if not hasattr(meta, "graph_def"):
        if not os.path.exists(meta):
            raise OSError(f"File does not exist. Received: {os.fsdecode(meta)}.")
        folder = os.path.dirname(os.path.abspath(meta))
        meta = _protos.MetaGraphDef.FromString(_core.read_meta_graph(os.fsencode(meta)))
    prefix = import_meta(meta, folder, import_scope, input_map)
    if not meta.saver_def.restore_op_name:
        variables = get_collection(GraphKeys.GLOBAL_VARIABLES, prefix)
        return Saver({each.name[len(prefix) : -2]: each for each in variables}) if variables else None
    saver_def = _protos.SaverDef.FromString(meta.saver_def.SerializeToString())
    for field in ("filename_tensor_name", "save_tensor_name", "restore_op_name"):
        setattr(saver_def, field, prefix + getattr(saver_def, field))
    return Saver(saver_def=saver_def)
