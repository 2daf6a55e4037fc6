"""Directions to AutoGraph."""

import enum
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from evenflow import nest
from evenflow._namespace import fallback, lacks
from evenflow._tracing import autograph_scope


class Feature(enum.Enum):
    """Conversions that are optional in TensorFlow. All but LISTS are always in effect, or not needed."""

    ALL = "ALL"
    AUTO_CONTROL_DEPS = "AUTO_CONTROL_DEPS"
    ASSERT_STATEMENTS = "ASSERT_STATEMENTS"
    BUILTIN_FUNCTIONS = "BUILTIN_FUNCTIONS"
    EQUALITY_OPERATORS = "EQUALITY_OPERATORS"
    LISTS = "LISTS"
    NAME_SCOPES = "NAME_SCOPES"


def _check_features(features: Any) -> None:
    if {Feature.ALL, Feature.LISTS} & {*nest.flatten(features)}:
        lacks("AutoGraph's conversion of Python lists; use a tf.TensorArray")


class _LoopOptions(NamedTuple):
    maximum_iterations: Any = None
    shape_invariants: Sequence[tuple[Any, Any]] = ()


def set_loop_options(
    parallel_iterations: int | None = None,
    swap_memory: bool | None = None,
    maximum_iterations: Any = None,
    shape_invariants: Sequence[tuple[Any, Any]] | None = None,
) -> _LoopOptions:
    """As the first statement of a loop on tensors, limits it, or gives (variable, shape) pairs for shapes that vary."""
    return _LoopOptions(maximum_iterations, shape_invariants or ())


def do_not_convert(func: Callable[..., Any] | None = None) -> Any:
    """Makes AutoGraph leave a function, and those that it calls, as they are."""
    if func is None:
        return do_not_convert

    @functools.wraps(func)
    def unconverted(*args: Any, **kwargs: Any) -> Any:
        with autograph_scope(False):
            return func(*args, **kwargs)

    return unconverted


__getattr__ = fallback(__name__)
