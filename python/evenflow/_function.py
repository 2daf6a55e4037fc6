"""tf.function."""

import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from evenflow import _core, nest
from evenflow._arguments import is_alive, is_input, matching_inputs, spec_of_input, structure_key, weakened
from evenflow._concrete import ConcreteFunction, Dispatcher
from evenflow._core import convert_to_tensor
from evenflow._spec import TensorSpec
from evenflow._tracing import Trace, autograph_scope, name_of, traceable
from evenflow._variable import noting_new_variables


class Function(Dispatcher):
    """A Python function that is traced once for each kind of call, and run as a compiled plan."""

    def __init__(
        self,
        python_function: Callable[..., Any],
        input_signature: Sequence[Any] | None,
        reduce_retracing: bool,
        autograph: bool = True,
    ) -> None:
        super().__init__()
        if not callable(python_function):
            raise TypeError(f"{python_function!r} is not a callable object.")
        if input_signature is not None:
            specs = nest.flatten(input_signature, True)
            if not isinstance(input_signature, list | tuple) or not all(isinstance(s, TensorSpec) for s in specs):
                raise TypeError(
                    f"input_signature must be a list or tuple of nested TensorSpecs, got {input_signature!r}."
                )
        functools.update_wrapper(self, python_function, updated=())
        self.python_function, self._reduce_retracing = python_function, reduce_retracing
        self._autograph = autograph
        self.input_signature = None if input_signature is None else tuple(input_signature)
        self._signature = inspect.signature(python_function)
        self._traces: dict[Hashable, list[ConcreteFunction]] = {}
        self._tracing_count = 0
        self._lock = threading.RLock()
        self._methods: dict[int, Function] = {}

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """Each instance has its own traces of a method, which go when it does."""
        if instance is None:
            return self
        method = self._methods.get(id(instance))
        if method is None:
            method = self._methods.setdefault(id(instance), self._bound_to(instance))
        return _Method(method, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with no traces."""
        return Function, (self.python_function, self.input_signature, self._reduce_retracing, self._autograph)

    def _bound_to(self, instance: Any) -> "Function":
        methods, key, unbound = self._methods, id(instance), self.python_function
        owner = weakref.ref(instance, lambda _: methods.pop(key, None))

        @functools.wraps(unbound)
        def method(*args: Any, **kwargs: Any) -> Any:
            return traceable(unbound)(owner(), *args, **kwargs)

        setattr(method, "__signature__", inspect.signature(functools.partial(unbound, None)))  # noqa: B010
        return Function(method, self.input_signature, self._reduce_retracing, self._autograph)

    def _call_anew(self, key: bytes | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _core.functions_run_eagerly():
            return self.python_function(*args, **kwargs)
        return super()._call_anew(key, args, kwargs)

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """The trace for these arguments, of which any tensor may be a TensorSpec."""
        if self.input_signature is not None and not args and not kwargs:
            args = self.input_signature
        return self._resolve(args, kwargs, exactly=True)[0]

    def experimental_get_tracing_count(self) -> int:
        """How many times the Python function has been traced."""
        return self._tracing_count

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        """The signature of each trace."""
        return "\n\n".join(
            trace.pretty_printed_signature(verbose) for alike in self._traces.values() for trace in alike
        )

    @property
    def name(self) -> str:
        return name_of(self.python_function)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments

    def _resolve(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], exactly: bool = False
    ) -> tuple[ConcreteFunction, list[Any]]:
        arguments = self._bind(args, kwargs)
        if self.input_signature is None:
            inputs = [leaf for leaf in nest.flatten([*arguments.values()], True) if is_input(leaf)]
            return self._trace_for(arguments, inputs, exactly), inputs
        stated, where = self._bind(self.input_signature, {}), f"An argument of {self.name}()"
        inputs = matching_inputs([*stated.values()], [*arguments.values()], where)
        return self._trace_for(stated, inputs, True), inputs

    def _trace_for(self, arguments: dict[str, Any], inputs: list[Any], exactly: bool) -> ConcreteFunction:
        """The most specific trace that takes these arguments, made now if there is none."""
        values = [*arguments.values()]
        specs = [spec_of_input(leaf) for leaf in nest.flatten(values, True) if is_input(leaf)]
        with self._lock:
            alike = self._traces.get(structure_key(values), [])
            fitting = [trace for trace in alike if _covers(trace._specs, specs)]
            for trace in fitting:
                if _covers(specs, trace._specs) or (
                    not exactly and all(_covers(t._specs, trace._specs) for t in fitting)
                ):
                    return trace
            if fitting and not exactly:
                return fitting[0]
            shapes = [spec.shape for spec in specs]
            for trace in alike if self._reduce_retracing else ():
                shapes = [a.most_specific_compatible_shape(b.shape) for a, b in zip(shapes, trace._specs, strict=True)]
            concrete = self._trace(arguments, inputs, shapes)
            self._traces.setdefault(structure_key(values, _forgetter(self)), []).append(concrete)
            if any(not spec.shape.is_fully_defined() for trace in fitting for spec in trace._specs):
                self._calls.clear()  # the new trace may suit remembered calls better
            return concrete

    def _trace(self, arguments: dict[str, Any], inputs: list[Any], shapes: list[Any]) -> ConcreteFunction:
        remaining = iter(shapes)

        def describe(leaf: Any, name: str) -> Any:
            if not is_input(leaf):
                return leaf
            given = spec_of_input(leaf, name)
            spec = TensorSpec(next(remaining), given.dtype, given.name)
            spec._held = given._held
            return spec

        def run(*values: Any) -> Any:
            if self._tracing_count == 0:
                _set_examples(inputs)
            bound = inspect.BoundArguments(self._signature, dict(zip(described, values, strict=True)))  # type: ignore[arg-type]
            return traceable(self.python_function)(*bound.args, **bound.kwargs)

        described = {
            name: nest.map_structure(functools.partial(describe, name=name), value, expand_composites=True)
            for name, value in arguments.items()
        }
        # Only the first trace may create variables, and it is then repeated to see that it does so only once.
        while True:
            with noting_new_variables() as created, autograph_scope(self._autograph):
                trace = Trace(self.name, run, [*described.values()])
            self._tracing_count += 1
            if not created:
                break
            if self._tracing_count > 1:
                raise ValueError(
                    "tf.function only supports singleton tf.Variables created on the first call. Make sure the "
                    "tf.Variable is only created once or created outside tf.function."
                )
        remembered = nest.map_structure(weakened, described, expand_composites=True)
        return ConcreteFunction(_core.Closure(trace.graph._native), self._signature, remembered, trace.outputs)


class _Method(functools.partial[Any]):
    """A method's Function, with the instance kept alive for as long as the caller holds it."""

    def __new__(cls, function: Function, instance: Any) -> "_Method":
        method = super().__new__(cls, function)
        setattr(method, "__self__", instance)  # noqa: B010
        return method

    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)


def _set_examples(inputs: list[Any]) -> None:
    """Lets the variables that a first call creates start from values that depend on its arguments."""
    graph = _core.current_graph()
    if graph is not None and not any(isinstance(each, TensorSpec) for each in inputs):
        with _core.Scope(None):
            pairs = zip(inputs, graph.parameters(), strict=False)
            graph.set_examples([convert_to_tensor(each, parameter.dtype) for each, parameter in pairs])


def _covers(general: list[TensorSpec], specific: list[TensorSpec]) -> bool:
    return all(b.shape.is_subtype_of(a.shape) for a, b in zip(general, specific, strict=True))


def _forgetter(function: Function) -> Callable[[Any], None]:
    """A callback that drops the traces for objects that have gone."""
    calls, traces = function._calls, function._traces

    def forget(_: Any) -> None:
        calls.clear()
        for key in [key for key in list(traces) if not is_alive(key)]:
            traces.pop(key, None)

    return forget


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_implements: Any = None,
    experimental_autograph_options: Any = None,
    experimental_attributes: Any = None,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_follow_type_hints: Any = None,
) -> Any:
    """Compiles a Python function of tensors. Every function is compiled, so `jit_compile` changes nothing.

    >>> double = function(lambda x: x * 2, input_signature=[TensorSpec([None])])
    >>> double([1, 2]).numpy().tolist()
    [2.0, 4.0]
    """
    if experimental_autograph_options is not None:
        from evenflow.autograph.experimental import _check_features

        _check_features(experimental_autograph_options)
    relax = bool(reduce_retracing or experimental_relax_shapes)
    decorate = functools.partial(Function, input_signature=input_signature, reduce_retracing=relax, autograph=autograph)
    return decorate if func is None else decorate(func)
