"""AutoGraph: Python's own control flow, on tensors, inside `tf.function`."""

import ast
import functools
from collections.abc import Callable
from typing import Any

from evenflow._namespace import fallback
from evenflow._tracing import autograph_scope
from evenflow.autograph import _conversion, experimental


def converted(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` as `tf.function` would trace it."""

    def call(*args: Any, **kwargs: Any) -> Any:
        with autograph_scope(True):
            return _conversion.callee(function)(*args, **kwargs)

    return functools.update_wrapper(call, function, updated=())


def to_graph(entity: Any, recursive: bool = True, experimental_optional_features: Any = None) -> Callable[..., Any]:
    """A function like `entity`, whose `if`, `while` and `for` statements become ops when they depend on tensors.

    The functions that it calls are converted too, which changes nothing for those that would have worked without.
    """
    experimental._check_features(experimental_optional_features)
    return converted(entity)


def to_code(entity: Any, recursive: bool = True, experimental_optional_features: Any = None) -> str:
    """The source code that AutoGraph makes of a function."""
    experimental._check_features(experimental_optional_features)
    function = getattr(entity, "python_function", entity)
    rewritten = _conversion.rewritten(function.__code__, function.__globals__)
    if rewritten is None:
        raise ValueError(f"{entity!r} cannot be converted: it is a generator, or its source code cannot be read.")
    return ast.unparse(rewritten[0])


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Does nothing, since AutoGraph logs nothing."""


def trace(*args: Any) -> None:
    """Prints its arguments while the function is traced."""
    print(*args)


__getattr__ = fallback(__name__)
