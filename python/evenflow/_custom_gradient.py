"""Gradients that the program defines."""

import functools
import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from evenflow import _core, nest
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, VariableBase, convert_to_tensor, ops
from evenflow._indexed_slices import IndexedSlices
from evenflow._tape import GradientTape
from evenflow._tracing import Trace, spec_of, traceable
from evenflow._variable import Variable

# A graph holds its gradient functions already traced, and one may use the very function that it differentiates.
_MOST_ORDERS = 4


class _Orders(threading.local):
    tracing = 0


_orders = _Orders()


def _parts(gradient: Any, source: Any) -> tuple[Any, ...]:
    if isinstance(gradient, IndexedSlices):
        return gradient._components()
    return None if gradient is None else convert_to_tensor(gradient, dtype_hint=source.dtype), None, None


def _raising(error: Exception) -> Tensor:
    """A gradient function that cannot be traced fails only if it is needed."""

    def fail(*seeds: Tensor) -> NoReturn:
        raise error

    return _core.host_function(fail)


def with_gradient(values: list[Tensor], sources: list[Any], gradient: Callable[..., Sequence[Any]]) -> list[Tensor]:
    """`values` again, with `gradient` as the function from their gradients to those of `sources`."""

    def backward(*seeds: Tensor) -> list[Any]:
        return [part for pair in zip(gradient(*seeds), sources, strict=True) for part in _parts(*pair)]

    inputs = [source.handle if isinstance(source, Variable) else source for source in sources]
    if _core.executing_eagerly():
        return ops._CustomGradient(values, inputs, [], host=_core.host_function(backward))
    _orders.tracing += 1
    try:
        if _orders.tracing > _MOST_ORDERS:
            raise ValueError(f"In a graph, custom gradients can be differentiated {_MOST_ORDERS} times at most.")
        trace = Trace("custom_gradient", backward, [spec_of(value) for value in values])
    except Exception as error:
        return ops._CustomGradient(values, inputs, [], host=_raising(error))
    finally:
        _orders.tracing -= 1
    closure = _core.Closure(trace.graph._native)
    filled = [i for i, part in enumerate(trace.outputs) if part is not None]
    return ops._CustomGradient(values, inputs, closure.captures, traced=[closure], filled=filled)


def _variable_watcher() -> GradientTape:
    """A tape that notes which trainable variables are used, and records nothing."""
    tape = GradientTape()
    tape._tape.stop_recording_ops()
    return tape


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "variables" in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def _as_tensor(leaf: Any) -> Any:
    return leaf if isinstance(leaf, CompositeTensor) else convert_to_tensor(leaf)


def _call_with_gradient(f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with _variable_watcher() as watcher:
        result, grad_fn = traceable(f)(*args, **kwargs)
    leaves = nest.flatten(args, True)
    variables = [each for each in watcher.watched_variables() if all(each is not leaf for leaf in leaves)]
    if variables and not _takes_variables(grad_fn):
        raise TypeError(
            "@tf.custom_gradient grad_fn must accept keyword argument 'variables', since the function uses the "
            f"variables {[variable.name for variable in variables]}."
        )
    result = nest.map_structure(_as_tensor, result)
    watched = [i for i, leaf in enumerate(leaves) if isinstance(leaf, Tensor | VariableBase)]

    def gradient(*seeds: Tensor) -> list[Any]:
        upstream = nest.flatten(nest.pack_sequence_as(result, seeds, True))
        found = traceable(grad_fn)(*upstream, **({"variables": variables} if variables else {}))
        found, of_variables = found if variables else (found, [])
        flat = [
            part
            for each in nest.flatten(found)
            for part in ([each] if isinstance(each, IndexedSlices) else nest.flatten(each, True))
        ]
        # The receiver of a method, and other Python values, may go without.
        flat = [flat[i] for i in watched] if len(flat) == len(leaves) else flat
        if len(flat) != len(watched) or len(of_variables) != len(variables):
            raise ValueError(
                f"custom_gradient function expected to return {len(leaves)} gradients, and {len(variables)} for "
                f"variables, but returned {len(flat)} and {len(of_variables)}."
            )
        return [*flat, *of_variables]

    outputs = with_gradient(nest.flatten(result, True), [*(leaves[i] for i in watched), *variables], gradient)
    return nest.pack_sequence_as(result, outputs, True)


def custom_gradient(f: Callable[..., Any] | None = None) -> Any:
    """Decorates a function that returns its result and `grad_fn`, which maps the result's gradient to its arguments'.

    If the function reads trainable variables, `grad_fn` gets them as `variables`, and returns a second list for them.

    >>> @custom_gradient
    ... def reversed_gradient(x):
    ...     return x, lambda dy: -dy
    >>> x = Variable(3.0)
    >>> with GradientTape() as tape:
    ...     y = reversed_gradient(x)
    >>> float(tape.gradient(y, x))
    -1.0
    """
    if f is None:
        return custom_gradient

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        return _call_with_gradient(f, args, kwargs)

    return decorated


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `f` keep none of its intermediate values for the gradient, and run again when that is computed."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        inputs = nest.map_structure(lambda leaf: leaf.value() if isinstance(leaf, Variable) else leaf, args)

        def grad_fn(*upstream: Any, variables: Sequence[Variable] = ()) -> Any:
            fresh = nest.map_structure(lambda leaf: ops.Identity(leaf) if isinstance(leaf, Tensor) else leaf, inputs)
            sources = [leaf for leaf in nest.flatten(fresh) if isinstance(leaf, Tensor)]
            with GradientTape(watch_accessed_variables=False) as tape:
                tape.watch([sources, variables])
                again = traceable(f)(*fresh, **kwargs)
            found = tape.gradient(nest.flatten(again), [sources, variables], upstream, "zero")
            return found if variables else found[0]

        with _core.Scope.untaped(), _variable_watcher() as watcher:
            result = traceable(f)(*inputs, **kwargs)
        for variable in watcher.watched_variables():
            variable.value()  # so that the tapes outside watch it too
        return result, grad_fn

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        return _call_with_gradient(forward, args, kwargs)

    return decorated


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `f` pass gradients back unchanged, as if it were the identity."""

    def grad_fn(*upstream: Any, variables: Sequence[Variable] = ()) -> Any:
        return (upstream, [None] * len(variables)) if variables else upstream

    return custom_gradient(functools.wraps(f)(lambda *args, **kwargs: (traceable(f)(*args, **kwargs), grad_fn)))
