"""The default step, and the parts from which to build new kinds of summary."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from evenflow._core import Tensor, ops
from evenflow._graph import name_scope
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike
from evenflow.summary._recording import record, tag_for
from evenflow.summary._writer import state


def get_step() -> Any:
    """This thread's default step, if it has one."""
    return state.step


def set_step(step: TensorLike) -> None:
    """Sets this thread's default step. A `tf.function` sees later changes only to a variable."""
    state.step = step


@contextlib.contextmanager
def summary_scope(name: str | None, default_name: str = "summary", values: Any = None) -> Iterator[tuple[str, str]]:
    """Gives the tag for a name, and a name scope that is made from it."""
    name = name or default_name
    tag = tag_for(name)
    with name_scope(re.sub(r"[^-/\w.]", "", name) or default_name) as scope:
        yield tag, scope


def write_raw_pb(tensor: TensorLike, step: TensorLike = None, name: str | None = None) -> Tensor:
    """Writes serialized Summary messages as one event, and gives whether it did."""
    return record(step, lambda writer, at: ops.WriteRawProtoSummary(writer, at, tensor, name))


__getattr__ = fallback(__name__)
