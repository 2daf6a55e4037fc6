"""Makes `import tensorflow` give evenflow."""

import importlib
import os
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from typing import Any


def _messages(*names: str) -> dict[str, str]:
    return {name: f"_protos.{name}" for name in names}


# The internal modules that real programs import, and where evenflow keeps each of their names.
_INTERNAL: dict[str, dict[str, str]] = {
    "core.example.example_pb2": _messages("Example", "SequenceExample"),
    "core.example.feature_pb2": _messages(
        "BytesList", "Feature", "FeatureList", "FeatureLists", "Features", "FloatList", "Int64List"
    ),
    "core.framework.summary_pb2": _messages("HistogramProto", "Summary", "SummaryMetadata"),
    "core.util.event_pb2": _messages("Event", "SessionLog"),
    "core.framework.attr_value_pb2": {"AttrValue": "_protos.AttrValue", "NameAttrList": "_protos.NameAttrList"},
    "core.framework.graph_pb2": {"GraphDef": "_protos.GraphDef"},
    "core.framework.node_def_pb2": {"NodeDef": "_protos.NodeDef"},
    "python.framework.auto_control_deps_utils": {
        "READ_ONLY_RESOURCE_INPUTS_ATTR": "_graph.READ_ONLY_RESOURCE_INPUTS",
        "get_read_write_resource_inputs": "_graph.get_read_write_resource_inputs",
    },
    "python.framework.graph_util": {
        name: f"compat.v1.graph_util.{name}" for name in ("convert_variables_to_constants", "extract_sub_graph")
    },
    "python.platform.gfile": {"Exists": "io.gfile.exists", "FastGFile": "io.gfile.GFile", "GFile": "io.gfile.GFile"},
    "python.saved_model.loader": {"load": "compat.v1.saved_model.load"},
    "python.saved_model.signature_constants": {
        name: f"saved_model.{name}" for name in ("DEFAULT_SERVING_SIGNATURE_DEF_KEY", "PREDICT_METHOD_NAME")
    },
    "python.saved_model.tag_constants": {name: f"saved_model.{name}" for name in ("SERVING", "TRAINING")},
    "python.ops.gen_batch_ops": {
        "batch": "raw_ops.Batch",
        "unbatch": "raw_ops.Unbatch",
        "unbatch_grad": "raw_ops.UnbatchGrad",
    },
    "python.ops.gen_stateless_random_ops": {"stateless_random_binomial": "raw_ops.StatelessRandomBinomial"},
    "python.ops.stateless_random_ops": {
        "stateless_random_binomial": "random.stateless_binomial",
        "stateless_random_normal": "random.stateless_normal",
        "stateless_random_uniform": "random.stateless_uniform",
    },
}

# On the path of child interpreters, its `tensorflow` package calls `install`.
_SHIM = os.path.join(os.path.dirname(__file__), "_path")


def _internal_module(path: str) -> types.ModuleType:
    module = types.ModuleType(f"tensorflow.{path}")
    module.__path__ = []

    def __getattr__(name: str) -> Any:
        if name not in _INTERNAL.get(path, ()):
            raise AttributeError(f"evenflow lacks {module.__name__}.{name}")
        owner, attribute = _INTERNAL[path][name].rsplit(".", 1)
        return getattr(importlib.import_module(f"evenflow.{owner}"), attribute)

    setattr(module, "__getattr__", __getattr__)  # noqa: B010
    return module


class _Finder:
    """Finds `tensorflow.x` as `evenflow.x`, or in the table of internal modules."""

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("tensorflow."):
            return None
        inner = name.removeprefix("tensorflow.")
        if any(f"{known}.".startswith(f"{inner}.") for known in _INTERNAL):
            module = _internal_module(inner)
        else:
            try:
                module = importlib.import_module(f"evenflow.{inner}")
            except ModuleNotFoundError:
                raise ModuleNotFoundError(f"evenflow lacks the module {name}", name=name) from None
        return ModuleSpec(name, self, loader_state=module, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        """Swaps the blank module for the real one, which the import system then leaves as it is."""
        assert module.__spec__ is not None
        sys.modules[module.__name__] = module.__spec__.loader_state


def install() -> None:
    """Makes `import tensorflow` give evenflow, here and in child interpreters. Call it before anything imports that."""
    evenflow, present = sys.modules["evenflow"], sys.modules.get("tensorflow")
    if present is evenflow:
        return
    if present is not None and not (getattr(present, "__file__", None) or "").startswith(_SHIM):
        raise RuntimeError(
            "TensorFlow has been imported already. Call evenflow.install() first, or restart the kernel."
        )
    sys.modules["tensorflow"] = evenflow
    sys.meta_path.insert(0, _Finder())
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if _SHIM not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([_SHIM, *filter(None, paths)])
    if _SHIM not in sys.path:
        # multiprocessing gives its children this path in place of their own. The first entry is the script's folder.
        sys.path.insert(1, _SHIM)
