"""Whether a summary is written, and writing it."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import Operation
from evenflow._tensor import TensorLike
from evenflow.io._files import as_graph_def
from evenflow.summary._writer import SummaryWriter, state


@contextlib.contextmanager
def record_if(condition: Any) -> Iterator[None]:
    """Within the block, summaries are written only if this holds: a bool, a tensor, or a callable that gives one."""
    outer, state.condition = state.condition, condition
    try:
        yield
    finally:
        state.condition = outer


def _condition() -> Any:
    return state.writer is not None and (state.condition() if callable(state.condition) else state.condition)


def should_record_summaries() -> Tensor:
    """Whether there is a default writer, and `record_if` lets it write."""
    return convert_to_tensor(_condition())


def _as_step(step: TensorLike) -> Tensor:
    if step is None:
        raise ValueError("No step set. Give one as an argument, or through tf.summary.experimental.set_step().")
    tensor = convert_to_tensor(step, dtype_hint=tf.int64)
    return ops.Cast(tensor, tf.int64) if tensor.dtype is not tf.int64 and tensor.dtype.is_integer else tensor


def record(step: TensorLike, emit: Callable[[Tensor, Tensor], Operation | None]) -> Tensor:
    """Calls `emit` with the writer's handle and the step, unless recording is off, and gives whether it did."""

    def written() -> Tensor:
        assert state.writer is not None
        operation = emit(state.writer.handle, _as_step(state.step if step is None else step))
        if operation is None:
            return convert_to_tensor(True)
        with tf.control_dependencies([operation]):
            return ops.Identity(True)

    condition = _condition()
    if tf.is_tensor(condition):
        return tf.cond(condition, written, lambda: convert_to_tensor(False))
    return written() if condition else convert_to_tensor(False)


def tag_for(name: str) -> str:
    scope = tf.get_current_name_scope()
    return f"{scope}/{name}" if scope else name


def write(
    tag: TensorLike, tensor: Any, step: TensorLike = None, metadata: Any = None, name: str | None = None
) -> Tensor:
    """Writes any tensor with a SummaryMetadata, and gives whether it did. A callable is called only if it will."""

    def emit(writer: Tensor, at: Tensor) -> Operation | None:
        serialized = metadata.SerializeToString() if hasattr(metadata, "SerializeToString") else metadata
        value = tensor() if callable(tensor) else tensor
        return ops.WriteSummary(writer, at, value, tag, b"" if serialized is None else serialized, name)

    return record(step, emit)


def graph(graph_data: Any) -> Tensor:
    """Writes a Graph or a GraphDef, and gives whether it did."""
    if not tf.executing_eagerly():
        raise ValueError("graph() cannot be invoked inside a graph context.")
    return record(0, lambda writer, at: ops.WriteGraphSummary(writer, at, as_graph_def(graph_data).SerializeToString()))


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> Operation | None:
    """Flushes a writer, or the default one."""
    if writer is not None and not isinstance(writer, SummaryWriter):
        raise ValueError(f"writer is {writer!r}, but must be a SummaryWriter.")
    writer = writer or state.writer
    return writer.flush() if writer else tf.no_op()
