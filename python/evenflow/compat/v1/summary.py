"""Summaries that a session fetches, for the program to add to a `FileWriter`."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, Self

import evenflow as tf
from evenflow import _protos
from evenflow._core import Scope, Tensor, ops
from evenflow._graph_variable import GraphKeys
from evenflow._namespace import fallback, lacks
from evenflow._session import get_default_graph
from evenflow._tensor import TensorLike
from evenflow.io._files import as_graph_def
from evenflow.io._records import tf_record_iterator
from evenflow.summary import _plugins
from evenflow.summary._writer import open_writer

Keys = Sequence[str] | None


def _collected(summary: Tensor, collections: Keys) -> Tensor:
    if not tf.executing_eagerly():
        for key in [GraphKeys.SUMMARIES] if collections is None else collections:
            get_default_graph().add_to_collection(key, summary)
    return summary


def _summary(op: Any, name: str, family: str | None, collections: Keys, *inputs: Any) -> Tensor:
    """Applies an op whose first input is a tag, which is made unique within the graph as names are."""
    prefix = f"{family}/" if family else ""
    with tf.name_scope(prefix + re.sub(r"[^-/\w.]", "_", name).lstrip("/")) as scope:
        return _collected(op(prefix + scope.rstrip("/"), *inputs, name=scope), collections)


def scalar(name: str, tensor: TensorLike, collections: Keys = None, family: str | None = None) -> Tensor:
    """The summary of one number."""
    return _summary(ops.ScalarSummary, name, family, collections, tensor)


def histogram(name: str, values: TensorLike, collections: Keys = None, family: str | None = None) -> Tensor:
    """The summary of how the elements are spread. They must be finite."""
    return _summary(ops.HistogramSummary, name, family, collections, values)


def text(name: str, tensor: TensorLike, collections: Keys = None) -> Tensor:
    """The summary of strings of Markdown."""
    strings = tf.convert_to_tensor(tensor, tf.string)
    return _summary(ops.TensorSummaryV2, name, None, collections, strings, _plugins.metadata("text"))


def _stretched(images: Tensor) -> Tensor:
    """Scales each image so that its extreme is black or white. Zero is grey if there are negative values."""
    images = tf.where(tf.math.is_finite(images), images, 0)
    signed = tf.reduce_min(images, [1, 2, 3], keepdims=True) < 0
    scale = tf.math.divide_no_nan(tf.where(signed, 127.0, 255.0), tf.reduce_max(abs(images), [1, 2, 3], keepdims=True))
    return tf.cast(images * scale + tf.where(signed, 128.0, 0.0), tf.uint8)


def image(
    name: str, tensor: TensorLike, max_outputs: int = 3, collections: Keys = None, family: str | None = None
) -> Tensor:
    """The summary of the first few of a batch of images. Floats are stretched to the range of a pixel."""
    images = tf.convert_to_tensor(tensor)[:max_outputs]
    files = _plugins.encoded_images(
        images if images.dtype is tf.uint8 else _stretched(tf.cast(images, tf.float32)), max_outputs
    )
    return _summary(ops.TensorSummaryV2, name, family, collections, files, _plugins.metadata("images"))


def audio(
    name: str,
    tensor: TensorLike,
    sample_rate: TensorLike,
    max_outputs: int = 3,
    collections: Keys = None,
    family: str | None = None,
) -> Tensor:
    """The summary of the first few of a batch of clips, with or without an axis of channels."""
    clips = tf.convert_to_tensor(tensor)
    files = _plugins.encoded_clips(
        clips[..., None] if clips.ndim == 2 else clips, tf.cast(sample_rate, tf.int32), max_outputs
    )
    return _summary(ops.TensorSummaryV2, name, family, collections, files, _plugins.metadata("audio"))


def merge(inputs: Sequence[TensorLike], collections: Keys = None, name: str | None = None) -> Tensor:
    """One summary with the values of all of these, whose tags must differ."""
    return _collected(ops.MergeSummary(list(inputs), name), collections or ())


def merge_all(key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Tensor | None:
    """Merges the summaries in one of the graph's collections, if it has any."""
    if tf.executing_eagerly():
        raise RuntimeError("Merging tf.summary.* ops is not compatible with eager execution.")
    summaries = get_default_graph().get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


class FileWriter:
    """Writes to a new event file in `logdir`. It queues nothing, so `max_queue` and `flush_secs` always hold."""

    def __init__(
        self,
        logdir: Any,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        if session is not None:
            lacks("a FileWriter that shares its file with a session's writers")
        self._logdir, self._suffix = os.fspath(logdir), filename_suffix or ""
        self._handle: Tensor | None = None
        self.reopen()
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        return self._logdir

    def add_event(self, event: Any) -> None:
        """Writes an Event."""
        if self._handle is None:
            raise tf.errors.FailedPreconditionError(None, None, "The FileWriter is closed. Call reopen() first.")
        with Scope(None):
            ops.ImportEvent(self._handle, event.SerializeToString())

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Writes a Summary, or the bytes of one."""
        message = _protos.Summary.FromString(summary if isinstance(summary, bytes) else summary.SerializeToString())
        self.add_event(_protos.Event(step=int(global_step or 0), summary=message))

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        """Writes a SessionLog."""
        self.add_event(_protos.Event(step=int(global_step or 0), session_log=session_log))

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Writes a Graph or a GraphDef."""
        if (graph is None) == (graph_def is None):
            raise ValueError("Give one of graph and graph_def.")
        serialized = as_graph_def(graph_def if graph is None else graph).SerializeToString()
        self.add_event(_protos.Event(step=int(global_step or 0), graph_def=serialized))

    def flush(self) -> None:
        """Does nothing, since readers see each event at once."""

    def close(self) -> None:
        """Closes the file."""
        self._handle = None

    def reopen(self) -> None:
        """Starts a new file, if this one is closed."""
        if self._handle is None:
            self._handle = open_writer(self._logdir, self._suffix)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _summary_iterator(path: Any) -> Iterator[Any]:
    """The Events in a file."""
    return map(_protos.Event.FromString, tf_record_iterator(path))


__getattr__ = fallback(__name__, deferred={name: f"_protos.{name}" for name in ("Event", "SessionLog", "Summary")})
