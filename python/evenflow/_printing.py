"""tf.print."""

import logging
import os
import pprint
import sys
from typing import Any

from evenflow import dtypes, nest
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, convert_to_tensor, executing_eagerly, ops
from evenflow._graph import Operation
from evenflow._indexed_slices import IndexedSlices
from evenflow._tensor import is_tensor

_LOGS = {logging.INFO: "log(info)", logging.WARNING: "log(warning)", logging.ERROR: "log(error)"}


class _Slot:
    """Stands for a tensor while the nest around it is laid out."""

    def __init__(self, mark: str, tensor: Tensor, shown: list[Tensor]) -> None:
        self.text = mark
        shown.append(tensor)

    def __repr__(self) -> str:
        return self.text


def _stream_name(stream: Any) -> str:
    """How the op spells an output stream."""
    if isinstance(stream, str) and stream.startswith("file://"):
        return stream
    if stream is None or stream is sys.stderr or stream is sys.__stderr__:
        return "stderr"
    if stream is sys.stdout or stream is sys.__stdout__:
        return "stdout"
    if isinstance(stream, int) and stream in _LOGS:
        return _LOGS[stream]
    raise ValueError(f"output_stream is {stream!r}, but must be sys.stdout, sys.stderr, a log level or 'file://...'.")


def _layout(item: Any, mark: str, shown: list[Tensor]) -> str:
    """The text of one argument, with `mark` in place of each tensor, which it adds to `shown`."""

    def slot(leaf: Any) -> Any:
        if isinstance(leaf, Operation):
            raise ValueError("tf.print cannot show an Operation. Print its outputs.")
        if not isinstance(leaf, CompositeTensor) or isinstance(leaf, IndexedSlices):
            return _Slot(mark, convert_to_tensor(leaf), shown) if is_tensor(leaf) else leaf
        sparse = hasattr(leaf, "dense_shape")
        labels = {"indices": "indices", "values": "values", "shape": "dense_shape"}
        parts = labels if sparse else {"values": "values", "row_splits": "row_splits"}
        fields = ", ".join(f"{label}={slot(getattr(leaf, part))!r}" for label, part in parts.items())
        return f"SparseTensor({fields})" if sparse else f"tf.RaggedTensor({fields})"

    return item if isinstance(item, str) else pprint.pformat(nest.map_structure(slot, item))


def _text(inputs: tuple[Any, ...], sep: str, summarize: int | None) -> Any:
    """The line to print, as a string or a scalar tensor."""
    if len(inputs) == 1 and isinstance(only := inputs[0], Tensor) and only.dtype is dtypes.string and only.ndim == 0:
        return only  # without quotes
    mark = "{}"
    while True:
        shown: list[Tensor] = []
        template = sep.join(_layout(item, mark, shown) for item in inputs)
        if template.count(mark) == len(shown):
            break
        mark = "{" + "." * len(mark) + "}"  # the text itself holds the mark
    return ops.StringFormat(shown, template, mark, summarize) if shown else template


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int | None = 3,
    sep: str = " ",
    end: str = os.linesep,
    name: str | None = None,
) -> Operation | None:
    """Prints tensors, nests of them and Python values, by default to standard error.

    In a `tf.function` it prints at every call, in program order. `summarize` elements are shown at each end of an
    axis, or all of them if it is -1. An `output_stream` of "file://path" appends to that file.
    """
    stream, text = _stream_name(output_stream), _text(inputs, sep, summarize)
    if stream.startswith("file://"):
        return ops._PrintToFile(text, stream.removeprefix("file://"), end, name)
    if executing_eagerly() and (python_stream := sys.stdout if stream == "stdout" else sys.stderr):
        python_stream.flush()  # what Python has buffered comes first
    return ops.PrintV2(text, stream, end, name)
