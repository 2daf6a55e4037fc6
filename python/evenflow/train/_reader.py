"""Looking into checkpoints."""

import os
from typing import Any

from evenflow import _core, _protos, dtypes
from evenflow._object_graph import GRAPH_KEY
from evenflow.errors import DataLossError
from evenflow.train._state import latest_checkpoint


class CheckpointReader:
    """The tensors of a checkpoint, by key."""

    def __init__(self, filepattern: Any) -> None:
        self._prefix = os.fsdecode(filepattern)
        self._native = _core.CheckpointReader(os.fsencode(filepattern))
        self._contents = {os.fsdecode(key): (dtype, sizes) for key, dtype, sizes in self._native.contents()}

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        return os.fsdecode(tensor_str) in self._contents

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        """A tensor's value, as a NumPy array or scalar."""
        return self._native.read([os.fsencode(tensor_str)])[0].numpy()

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {key: list(sizes) for key, (_, sizes) in self._contents.items()}

    def get_variable_to_dtype_map(self) -> dict[str, dtypes.DType]:
        return {key: dtypes.as_dtype(dtype) for key, (dtype, _) in self._contents.items()}

    def debug_string(self) -> bytes:
        """A line for each tensor."""
        return b"".join(
            os.fsencode(f"{key} ({_protos.DataType.Name(dtype)}) [{','.join(map(str, sizes))}]\n")
            for key, (dtype, sizes) in self._contents.items()
        )

    def _object_nodes(self) -> Any:
        """The nodes of the object graph, whose links are checked."""
        from google.protobuf.message import DecodeError

        corrupt = DataLossError(None, None, f"The object graph in the checkpoint {self._prefix} is corrupt.")
        try:
            nodes = _protos.TrackableObjectGraph.FromString(self.get_tensor(GRAPH_KEY)).nodes
        except (DecodeError, TypeError):
            raise corrupt from None
        links = [child.node_id for node in nodes for child in node.children]
        links += [slot.slot_variable_node_id for node in nodes for slot in node.slot_variables]
        if not all(0 <= link < len(nodes) for link in [0, *links]):
            raise corrupt
        return nodes


def load_checkpoint(ckpt_dir_or_file: Any) -> CheckpointReader:
    """A reader of the checkpoint with this prefix, or of the latest one in this folder."""
    prefix = latest_checkpoint(ckpt_dir_or_file) if os.path.isdir(ckpt_dir_or_file) else ckpt_dir_or_file
    if prefix is None:
        raise ValueError(f"Couldn't find 'checkpoint' file or checkpoints in given directory {ckpt_dir_or_file}")
    return CheckpointReader(prefix)


def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    """The value that a checkpoint holds under a key."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    """The key and shape of each tensor in a checkpoint, sorted."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())
