"""Whole files."""

import os
from typing import Any

from evenflow._core import Scope, Tensor, ops
from evenflow._graph import Graph, Operation
from evenflow._tensor import TensorLike
from evenflow._variable import Variable


def read_file(filename: TensorLike, name: str | None = None) -> Tensor:
    """All the bytes of a file, as a scalar string."""
    return ops.ReadFile(filename, name)


def write_file(filename: TensorLike, contents: TensorLike, name: str | None = None) -> Operation | None:
    """Replaces a file by a scalar string, making its folder if need be. A failure leaves the file as it was."""
    return ops.WriteFile(filename, contents, name)


def matching_files(pattern: TensorLike, name: str | None = None) -> Tensor:
    """The paths that match a pattern, or any of a vector of them, sorted."""
    return ops.MatchingFiles(pattern, name)


def match_filenames_once(pattern: TensorLike, name: str | None = None) -> Variable:
    """A variable that holds what `matching_files` gives now."""
    return Variable(matching_files(pattern), trainable=False, name=name or "matching_filenames")


def as_graph_def(graph: Any) -> Any:
    """The GraphDef of a graph, or a message as it is."""
    if hasattr(graph, "SerializeToString"):
        return graph
    if not isinstance(graph, Graph):
        raise ValueError(f"A Graph or a GraphDef is needed, but got {graph!r}.")
    return graph.as_graph_def()


def write_graph(graph_or_graph_def: Any, logdir: Any, name: str, as_text: bool = True) -> str:
    """Writes a GraphDef to the file `name` in `logdir`, and gives its path."""
    from google.protobuf import text_format

    graph_def, path = as_graph_def(graph_or_graph_def), os.path.join(logdir, name)
    with Scope(None):
        write_file(
            path, text_format.MessageToString(graph_def) if as_text else graph_def.SerializeToString(deterministic=True)
        )
    return path
