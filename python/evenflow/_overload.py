"""Teaching the public functions to take sparse and ragged tensors, at no cost to programs that use neither.

A function is changed in place rather than replaced, since its callers may hold it already: in
`tf.abs(tf.ragged.constant(...))`, Python has looked up `tf.abs` before it imports `tf.ragged`.
"""

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import evenflow

Handler = Callable[..., Any]
"""Takes the function as it was, and then the arguments of the call."""


def _dispatcher(*args: Any, _dense: Any, _handlers: Any, **kwargs: Any) -> Any:
    # This code runs with another module's globals, so it names none.
    for argument in (*args, *kwargs.values()) if kwargs else args:
        if argument.__class__ in _handlers:
            return _handlers[argument.__class__](_dense, *args, **kwargs)
    return _dense(*args, **kwargs)


def handlers_of(function: Any) -> dict[type, Handler]:
    """A function's handlers, by the type of argument that each is for."""
    if function.__code__ is not _dispatcher.__code__:
        dense = types.FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
        dense.__kwdefaults__ = function.__kwdefaults__
        function.__wrapped__ = functools.update_wrapper(dense, function)
        del dense.__dict__["__wrapped__"]
        function.__kwdefaults__ = {"_dense": dense, "_handlers": {}}
        function.__code__ = _dispatcher.__code__
    return function.__kwdefaults__["_handlers"]


def overload(kinds: tuple[type, ...], table: dict[str, Handler]) -> None:
    """Sends calls with an argument of one of these types to a handler. Each key lists functions' paths below `tf`."""
    for paths, handler in table.items():
        for path in paths.split():
            handlers_of(operator.attrgetter(path)(evenflow)).update(dict.fromkeys(kinds, handler))


def leading(dense: Any, count: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """The arguments by position, the first `count` included even if they were in `kwargs`, which loses them."""
    names = dense.__code__.co_varnames[len(args) : count]
    return [*args, *(kwargs.pop(name, None) for name in names)]


def instead(function: Callable[..., Any]) -> Handler:
    """A handler that has no use for the dense function."""
    return lambda dense, *args, **kwargs: function(*args, **kwargs)
