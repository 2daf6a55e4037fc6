"""Summary writers, and which of them each thread is using."""

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any

from evenflow import _core
from evenflow._core import Tensor, ops
from evenflow._graph import Operation
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike


class _State(threading.local):
    writer: "FileWriter | None" = None
    step: Any = None
    condition: Any = True


state = _State()


class SummaryWriter:
    """Where summaries go. This base class drops them."""

    def set_as_default(self, step: TensorLike = None) -> None:
        """Sends this thread's summaries here from now on, by default at `step`."""

    @contextlib.contextmanager
    def as_default(self, step: TensorLike = None) -> Iterator["SummaryWriter"]:
        """Sends this thread's summaries here within the block, by default at `step`."""
        outer_writer, outer_step = state.writer, state.step
        self.set_as_default(step)
        try:
            yield self
        finally:
            state.writer = outer_writer
            if step is not None:
                state.step = outer_step

    def init(self) -> None:
        """Does nothing, since a writer is ready when it is made."""

    def flush(self) -> Operation | None:
        """Lets readers see the summaries so far."""
        return None

    def close(self) -> Operation | None:
        """Closes the file. Dropping the writer does that too."""
        return None


class FileWriter(SummaryWriter):
    def __init__(self, handle: Tensor) -> None:
        self.handle, self._closed = handle, False
        _core.identify(handle)

    def set_as_default(self, step: TensorLike = None) -> None:
        if self._closed:
            raise RuntimeError(f"SummaryWriter {self!r} is already closed")
        state.writer = self
        if step is not None:
            state.step = step

    def flush(self) -> Operation | None:
        return None if self._closed else ops.FlushSummaryWriter(self.handle)

    def close(self) -> Operation | None:
        if self._closed:
            return None
        self._closed = _core.executing_eagerly()
        return ops.CloseSummaryWriter(self.handle)


def open_writer(logdir: Any, suffix: TensorLike) -> Tensor:
    """Starts an event file now, even if a graph is being built, and gives its handle."""
    folder = os.fsencode(logdir) if isinstance(logdir, str | os.PathLike) else logdir
    with _core.Scope(None):
        handle = ops.SummaryWriter()
        ops.CreateSummaryFileWriter(handle, folder, 0, 0, suffix)
    return handle


def create_file_writer(
    logdir: Any,
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
    experimental_trackable: bool = False,
    experimental_mesh: Any = None,
) -> SummaryWriter:
    """A writer to a new event file in `logdir`. It queues nothing, so `max_queue` and `flush_millis` always hold."""
    if logdir is None:
        raise ValueError("Argument `logdir` cannot be None")
    if experimental_trackable or experimental_mesh is not None:
        lacks("summary writers that are saved with a model, or placed on a mesh")
    if any(isinstance(each, _core.SymbolicTensor) for each in (logdir, max_queue, flush_millis, filename_suffix)):
        raise ValueError("A writer is made once, while tracing, so its arguments cannot be symbolic tensors.")
    return FileWriter(open_writer(logdir, ".v2" if filename_suffix is None else filename_suffix))


def create_noop_writer() -> SummaryWriter:
    """A writer that does nothing, and leaves the default writer as it is."""
    return SummaryWriter()
