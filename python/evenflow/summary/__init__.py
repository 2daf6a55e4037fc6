"""Writing event files for TensorBoard."""

# Importing here is exporting.
# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._namespace import fallback
from evenflow.summary._plugins import audio, histogram, image, scalar, text
from evenflow.summary._recording import flush, graph, record_if, should_record_summaries, write
from evenflow.summary._writer import SummaryWriter, create_file_writer, create_noop_writer

__getattr__ = fallback(__name__, ("experimental",))
