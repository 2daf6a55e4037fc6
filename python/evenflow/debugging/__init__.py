"""Assertions. Each raises at once if it can tell that it fails, and otherwise checks when its graph runs."""

# ruff: noqa: F401, F403
# mypy: implicit-reexport

from evenflow._namespace import fallback, lacks
from evenflow.debugging._shapes import assert_rank, assert_rank_at_least, assert_rank_in, assert_scalar, assert_shapes
from evenflow.debugging._types import *
from evenflow.debugging._values import *

_filters_tracebacks = True


def enable_traceback_filtering() -> None:
    """Asks for the library's frames to be left out of tracebacks. It is only a hint: evenflow adds few."""
    global _filters_tracebacks
    _filters_tracebacks = True


def disable_traceback_filtering() -> None:
    """Asks for whole tracebacks, which evenflow always gives."""
    global _filters_tracebacks
    _filters_tracebacks = False


def is_traceback_filtering_enabled() -> bool:
    """Whether filtered tracebacks were asked for last."""
    return _filters_tracebacks


def get_log_device_placement() -> bool:
    """Whether the device of each op is logged, which it never is."""
    return False


def set_log_device_placement(enabled: bool) -> None:
    """Only False is supported."""
    if enabled:
        lacks("logging of device placement")


__getattr__ = fallback(__name__)
