"""Saving SavedModels."""

import dataclasses
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import evenflow
from evenflow import _core, _protos
from evenflow._concrete import ConcreteFunction
from evenflow._graph import inside_function
from evenflow._namespace import lacks
from evenflow._object_graph import ObjectGraph, write_state
from evenflow._trackable import Trackable
from evenflow.io._paths import Using
from evenflow.saved_model import ASSETS_DIRECTORY, SAVED_MODEL_FILENAME_PB, SAVED_MODEL_SCHEMA_VERSION, SERVING
from evenflow.saved_model._folder import replacing
from evenflow.saved_model._main_graph import MainGraph
from evenflow.saved_model._objects import SavedObjects, traces_of
from evenflow.saved_model._signatures import signature_map


@dataclasses.dataclass
class SaveOptions:
    """Options for saving. Those about devices and custom ops change nothing, as evenflow has one and none."""

    namespace_whitelist: Sequence[str] | None = None
    save_debug_info: bool = False
    function_aliases: dict[str, Any] | None = None
    experimental_debug_stripper: bool = False
    experimental_io_device: str | None = None
    experimental_variable_policy: Any = None
    experimental_custom_gradients: bool = True
    experimental_image_format: bool = False
    experimental_skip_saver: bool = False
    experimental_sharding_callback: Any = None
    extra_tags: Sequence[str] | None = None

    def _check(self) -> None:
        for name in (
            "save_debug_info",
            "experimental_debug_stripper",
            "experimental_image_format",
            "experimental_sharding_callback",
        ):
            if getattr(self, name):
                lacks(f"the `{name}` of SaveOptions")


def _describe_versions(info: Any, options: SaveOptions, saved: SavedObjects) -> None:
    info.tags[:] = [SERVING, *(options.extra_tags or ())]
    info.tensorflow_version, info.tensorflow_git_version = evenflow.__version__, "evenflow"
    for alias, function in (options.function_aliases or {}).items():
        listed = function if isinstance(function, Sequence) else [function]
        traces = [
            trace for each in listed for trace in ([each] if isinstance(each, ConcreteFunction) else traces_of(each))
        ]
        info.function_aliases.update({saved.names[id(trace)]: alias for trace in traces if id(trace) in saved.names})


def _write(folder: Path, model: bytes, state: dict[str, Any], assets: dict[str, str]) -> None:
    (folder / ASSETS_DIRECTORY).mkdir()
    for name, source in assets.items():
        (shutil.copytree if os.path.isdir(source) else shutil.copyfile)(source, folder / ASSETS_DIRECTORY / name)
    write_state(os.fsencode(folder / "variables" / "variables"), state)
    (folder / SAVED_MODEL_FILENAME_PB).write_bytes(model)


def save(
    obj: Any, export_dir: str | os.PathLike[str], signatures: Any = None, options: SaveOptions | None = None
) -> None:
    """Saves an object, all that it leads to, and the traces of their functions. It is atomic and synced.

    `signatures` is a function with fixed arguments, or a dict of those, for servers to call.
    """
    if inside_function():
        raise AssertionError("tf.saved_model.save is not supported inside a traced @tf.function.")
    if not _core.executing_eagerly():
        lacks("tf.saved_model.save inside a TensorFlow 1 graph")
    if not isinstance(obj, Trackable):
        raise ValueError(f"Expected an object of type `Trackable`, such as a `tf.Module`, to save, but got {obj!r}.")
    options = options or SaveOptions()
    options._check()
    signatures = signature_map(obj, signatures)
    exporter = _core.Exporter(options.experimental_custom_gradients is not False)
    saved = SavedObjects(ObjectGraph(obj, {"signatures": signatures}, "savedmodel", cache={}).add_slots(), exporter)
    state = saved.graph.state()

    model = _protos.SavedModel(saved_model_schema_version=SAVED_MODEL_SCHEMA_VERSION)
    meta = model.meta_graphs.add()
    main = MainGraph(saved, signatures, None if options.experimental_skip_saver else state, meta)
    _describe_versions(meta.meta_info_def, options, saved)
    meta.object_graph_def.CopyFrom(saved.message)
    meta.graph_def.ParseFromString(exporter.finish(main.graph._native))
    for path in main.assets.values():
        with Using(path):
            os.stat(path)
    with Using(export_dir) as local, replacing(os.fsdecode(local)) as folder:
        _write(folder, model.SerializeToString(deterministic=True), state, main.assets)
