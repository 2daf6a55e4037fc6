"""TensorFlow 1's graphs and sessions."""

from typing import Any

import evenflow
from evenflow import _core, _protos
from evenflow._core import Tensor, ops
from evenflow._graph import Graph as Graph
from evenflow._namespace import fallback
from evenflow._session import Session as Session
from evenflow._session import get_default_graph as get_default_graph
from evenflow._session import import_graph_def as import_graph_def
from evenflow._tensor import TensorLike

_MESSAGES = ("AttrValue", "GraphDef", "NameAttrList", "NodeDef")
# Only names that mean the same in both versions may be borrowed.
_UNCHANGED = ("DType", "Operation", "Tensor", "TensorShape", "constant", "control_dependencies", "device", "errors")


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor whose value each `Session.run` must feed."""
    if _core.executing_eagerly():
        raise RuntimeError("tf.placeholder() is not compatible with eager execution.")
    return ops.Placeholder(dtype, shape, name)


def placeholder_with_default(input: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """`input`, unless `Session.run` feeds another value."""
    return ops.PlaceholderWithDefault(input, evenflow.TensorShape(shape), name)


def __getattr__(name: str) -> Any:
    if name in _MESSAGES:
        return getattr(_protos, name)
    if name in _UNCHANGED or isinstance(vars(evenflow).get(name), evenflow.DType):
        return getattr(evenflow, name)
    return fallback(__name__)(name)
