"""Calling Python from a graph."""

import functools
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evenflow import _core, dtypes, errors, nest
from evenflow._composite import CompositeSpec, CompositeTensor
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._custom_gradient import with_gradient
from evenflow._graph import last_operation
from evenflow._spec import TensorSpec
from evenflow._tape import GradientTape
from evenflow._tensor import is_tensor
from evenflow._tracing import autograph_scope, spec_of

_ERRORS = {
    (ValueError, TypeError): errors.InvalidArgumentError,
    StopIteration: errors.OutOfRangeError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
    Exception: errors.UnknownError,
}


def _as_op(function: Callable[..., list[Tensor]]) -> Callable[..., list[Tensor]]:
    """Makes a function raise what an op would."""

    def call(*arguments: Tensor) -> list[Tensor]:
        try:
            with autograph_scope(False):
                return function(*arguments)
        except errors.OpError:
            raise
        except Exception as error:
            kind = next(kind for causes, kind in _ERRORS.items() if isinstance(error, causes))  # type: ignore[arg-type]
            raise kind(None, None, f"{type(error).__name__}: {error}\n{traceback.format_exc()}") from error

    return call


def _is_inexact(dtype: dtypes.DType) -> bool:
    return dtype.is_floating or dtype.is_complex


def _differentiable_call(function: Callable[..., list[Tensor]], inputs: list[Tensor], types: list[Any]) -> list[Tensor]:
    """The function runs under a tape, and gives as one more result the function that differentiates it."""
    sources = [i for i, tensor in enumerate(inputs) if _is_inexact(tensor.dtype)]
    targets = [i for i, dtype in enumerate(types) if _is_inexact(dtype)]
    if not sources or not targets:
        return ops._HostCall(_core.host_function(function), inputs, types)

    def forward(*arguments: Tensor) -> list[Tensor]:
        with GradientTape(persistent=True, watch_accessed_variables=False) as tape:
            tape.watch(watched := [arguments[i] for i in sources])
            results = function(*arguments)

        def backward(*seeds: Tensor) -> list[Tensor]:
            found = tape.gradient([results[i] for i in targets], watched, seeds, "zero")
            return [convert_to_tensor(gradient) for gradient in found]

        return [*results, _core.host_function(_as_op(backward))]

    *outputs, backward = ops._HostCall(_core.host_function(forward), inputs, [*types, dtypes.variant])

    def gradient(*seeds: Tensor) -> list[Tensor]:
        found = ops._HostCall(backward, [seeds[i] for i in targets], [inputs[i].dtype for i in sources])
        return [ops.Reshape(each, ops.Shape(inputs[i])) for each, i in zip(found, sources, strict=True)]

    return with_gradient(outputs, [inputs[i] for i in sources], gradient)


def _listed(result: Any, count: int) -> list[Any]:
    results = list(result) if isinstance(result, list | tuple) else [] if result is None else [result]
    if len(results) < count:
        raise ValueError(f"the function returned {len(results)} values, but Tout lists {count}")
    return results


def _specs(Tout: Any) -> list[Any]:
    listed = Tout if isinstance(Tout, list | tuple) else [] if Tout is None else [Tout]
    return [each if isinstance(each, TensorSpec | CompositeSpec) else TensorSpec(None, each) for each in listed]


def _returned(outputs: list[Any], Tout: Any) -> Any:
    if not outputs and not _core.executing_eagerly():
        return last_operation()
    return outputs if isinstance(Tout, list | tuple | None) else outputs[0]


def _decorator(wrapper: Callable[..., Any], func: Any, Tout: Any, **options: Any) -> Any:
    if func is None:
        return functools.partial(_decorator, wrapper, Tout=Tout, **options)

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        def by_position(*values: Any) -> Any:
            return func(*values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))

        return wrapper(by_position, [*args, *kwargs.values()], Tout, **options)

    return call


def py_function(func: Any = None, inp: Sequence[Any] | None = None, Tout: Any = None, name: str | None = None) -> Any:
    """Calls `func` eagerly with the tensors `inp`, also from inside a graph. Gradients flow through its ops.

    `Tout` is the dtype or spec of the result, or a list of them. Without `inp`, this is a decorator.

    >>> int(py_function(lambda text: len(text.numpy()), ["four"], "int32"))
    4
    """
    if inp is None:
        return _decorator(py_function, func, Tout, name=name)
    arguments = [each if isinstance(each, CompositeTensor) else convert_to_tensor(each) for each in inp]
    specs = _specs(Tout)
    layout = nest.map_structure(spec_of, arguments, expand_composites=True)
    flat_specs = nest.flatten(specs, True)

    @_as_op
    def call(*tensors: Tensor) -> list[Tensor]:
        results = _listed(func(*nest.pack_sequence_as(layout, tensors, True)), len(specs))
        parts = [
            part
            for spec, result in zip(specs, results, strict=False)
            for part in ([result] if isinstance(spec, TensorSpec) else nest.flatten(result, True))
        ]
        return [convert_to_tensor(part, spec.dtype) for part, spec in zip(parts, flat_specs, strict=True)]

    inputs = nest.flatten(arguments, True)
    types = [spec.dtype for spec in flat_specs]
    outputs = call(*inputs) if _core.executing_eagerly() else _differentiable_call(call, inputs, types)
    return _returned(nest.pack_sequence_as(specs, outputs, True), Tout)


def numpy_function(
    func: Any = None, inp: Sequence[Any] | None = None, Tout: Any = None, stateful: bool = True, name: str | None = None
) -> Any:
    """Calls `func` with `inp` as NumPy arrays, also from inside a graph. No gradient flows through it.

    In a graph its results must have the dtypes `Tout`. Unless it is `stateful`, it runs only if they are used.
    """
    if inp is None:
        return _decorator(numpy_function, func, Tout, stateful=stateful, name=name)

    def call(*values: Any) -> list[Tensor]:
        arrays = [each.numpy() if is_tensor(each) else np.asarray(each) for each in values]
        return [
            convert_to_tensor(np.asarray(each, object if type(each) is bytes else None))
            for each in _listed(func(*arrays), 0)
        ]

    if not _core.executing_eagerly():
        types = [spec.dtype for spec in _specs(Tout)]
        return _returned(ops._HostCall(_core.host_function(_as_op(call)), list(inp), types, stateful, name), Tout)
    results = call(*inp)
    return results[0] if len(results) == 1 else results or None


def timestamp(name: str | None = None) -> Tensor:
    """The seconds since 1970, as a float64, at the moment that the op runs."""
    return ops.Timestamp(name)
