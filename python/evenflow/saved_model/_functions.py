"""The functions of a loaded model. Each is imported when it is first used, so one that cannot run blocks no other."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from evenflow import _core, dtypes, nest
from evenflow._arguments import matching_inputs
from evenflow._concrete import ConcreteFunction, Dispatcher
from evenflow._core import Tensor
from evenflow._function import Function
from evenflow._graph import init_scope
from evenflow._spec import TensorSpec
from evenflow._trackable import Trackable
from evenflow._variable import Variable
from evenflow.errors import UnimplementedError
from evenflow.saved_model._structures import decode, decode_parameters, fixed_parameters, flat_parameters

Call = tuple[tuple[Any, ...], dict[str, Any]]
WHOLE_STATE = ".TENSORS"  # names the functions that give and take all of an object's state


def specs_in(structure: Any) -> list[TensorSpec]:
    return [leaf for leaf in nest.flatten(structure, expand_composites=True) if isinstance(leaf, TensorSpec)]


class LoadedConcreteFunction(ConcreteFunction):
    """A saved trace. It keeps the variables that it uses alive."""

    _saved_call: Call

    @property
    def structured_input_signature(self) -> Call:
        return self._saved_call


class Library:
    """Makes concrete functions. It holds no containers, so that dropping a model frees it at once."""

    def __init__(self, model: _core.SavedModel, folder: str, saved: Any, variables: dict[int, Variable]) -> None:
        self._model, self._folder, self._saved, self._variables = model, folder, saved, variables

    @contextlib.contextmanager
    def decoding(self, name: str) -> Iterator[None]:
        """Blames the file for whatever goes wrong in the block."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"The SavedModel {self._folder} is corrupt: it misdescribes '{name}': {error}") from error

    def call_of(self, name: str) -> Call:
        """The positional and keyword arguments that a function was traced with."""
        with self.decoding(name):
            if name not in self._saved.concrete_functions:
                raise LookupError("there is no such function")
            args, kwargs = decode(self._saved.concrete_functions[name].canonicalized_input_signature)
            return tuple(args), dict(kwargs)

    def parameters(self, name: str, function_spec: Any) -> inspect.Signature:
        """A function's parameters. The model must not be able to open a file by making its name a default."""
        with self.decoding(name), init_scope():
            signature = decode_parameters(function_spec)
            for leaf in nest.flatten([each.default for each in signature.parameters.values()], expand_composites=True):
                if isinstance(leaf, str | bytes | np.ndarray | np.generic | Tensor):
                    self._model.note_defaults(leaf)
        return signature

    def _function(self, name: str, signature: inspect.Signature, arguments: list[Any]) -> ConcreteFunction:
        entry = self._saved.concrete_functions[name]
        with self.decoding(name):
            outputs = decode(entry.output_signature)
            named = dict(zip(signature.parameters, arguments, strict=True))
        closure = self._model.bind(name, specs_in(arguments), specs_in(outputs))
        function = LoadedConcreteFunction(closure, signature, named, outputs)
        function._saved_call = self.call_of(name)
        function._kept = [self._variables[each] for each in entry.bound_inputs if each in self._variables]
        return function

    def structured(self, name: str, signature: inspect.Signature) -> ConcreteFunction:
        """The trace, taking the arguments of the Python function."""
        args, kwargs = self.call_of(name)
        return self._function(name, fixed_parameters(signature, args, kwargs), [*args, *kwargs.values()])

    def flat(self, bare: Any) -> ConcreteFunction:
        """The trace, taking each tensor under a name of its own."""
        specs = specs_in(self.call_of(bare.concrete_function_name))
        signature = flat_parameters(bare.argument_keywords, bare.allowed_positional_arguments)
        return self._function(bare.concrete_function_name, signature, specs)

    def bare(self, bare: Any) -> ConcreteFunction:
        """A concrete function that was saved on its own."""
        if not bare.HasField("function_spec"):
            return self.flat(bare)
        name = bare.concrete_function_name
        return self.structured(name, self.parameters(name, bare.function_spec))


def _is_exact(spec: TensorSpec, given: Any, leaves: set[int]) -> bool:
    """Whether an input was passed as a tensor or array of the spec's dtype, rather than converted."""
    return id(given) in leaves and (not isinstance(given, np.ndarray) or dtypes.as_dtype(given.dtype) is spec.dtype)


def _as_argument(leaf: Any, takes_handles: bool) -> Any:
    if isinstance(leaf, Variable):
        return leaf.handle if takes_handles else leaf.read_value()
    return leaf


class RestoredFunction(Dispatcher):
    """A `tf.function` without its Python code. A call goes to the first saved trace that takes its arguments."""

    def __init__(self, library: Library, saved: Any, name: str) -> None:
        super().__init__()
        self._library, self._saved, self.__name__ = library, saved, name
        self._traces: dict[str, ConcreteFunction] = {}

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return self._library.parameters(self.__name__, self._saved.function_spec)

    @property
    def __signature__(self) -> inspect.Signature:
        return self._signature

    @functools.cached_property
    def input_signature(self) -> Any:
        with self._library.decoding(self.__name__):
            return decode(self._saved.function_spec.input_signature)

    def _completed(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.args, bound.kwargs

    @functools.cached_property
    def _options(self) -> dict[str, Call | UnimplementedError]:
        options: dict[str, Call | UnimplementedError] = {}
        for name in self._saved.concrete_functions:
            try:
                options[name] = self._completed(*self._library.call_of(name))
            except UnimplementedError as error:
                options[name] = error.with_traceback(None)
        return options

    def _trace(self, name: str) -> ConcreteFunction:
        if name not in self._traces:
            self._traces.setdefault(name, self._library.structured(name, self._signature))
        return self._traces[name]

    @property
    def concrete_functions(self) -> list[ConcreteFunction]:
        """The saved traces."""
        return [self._trace(name) for name in self._saved.concrete_functions]

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        """The signature of each trace."""
        return "\n\n".join(trace.pretty_printed_signature(verbose) for trace in self.concrete_functions)

    def _resolve(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[ConcreteFunction, list[Any]]:
        call, converted, mismatch = self._completed(args, kwargs), None, None
        for name, option in self._options.items():
            if isinstance(option, UnimplementedError):
                continue
            specs = specs_in(option)
            takes_handles = any(spec.dtype is dtypes.resource for spec in specs)
            given = nest.map_structure(functools.partial(_as_argument, takes_handles=takes_handles), call)
            try:
                inputs = matching_inputs(option, given, f"An argument of {self.__name__}()")
            except TypeError as error:
                mismatch = str(error)
                continue
            leaves = set(map(id, nest.flatten(given, expand_composites=True)))
            if all(_is_exact(*pair, leaves) for pair in zip(specs, inputs, strict=True)):
                return self._trace(name), inputs
            converted = converted or (name, inputs)
        if converted:
            return self._trace(converted[0]), converted[1]
        raise self._refusal(call, mismatch)

    def _refusal(self, call: Call, mismatch: str | None) -> Exception:
        if self.input_signature is not None and mismatch:
            return TypeError(mismatch)
        if not self._options:
            return ValueError(
                f"Found zero restored functions for {self.__name__}(): it was never traced before it was saved."
            )
        for option in self._options.values():
            if isinstance(option, UnimplementedError):
                return UnimplementedError(None, None, option.message)
        got = nest.map_structure(lambda leaf: TensorSpec.from_tensor(leaf) if isinstance(leaf, Tensor) else leaf, call)
        options = "".join(f"\n  Option {i}: {option!r}" for i, option in enumerate(self._options.values(), 1))
        return ValueError(
            f"Could not find matching concrete function to call loaded from the SavedModel. {self.__name__}() got the "
            f"positional and keyword arguments {got!r}, but was saved for these:{options}"
        )

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """A trace for these arguments, of which any tensor may be a TensorSpec."""

        def call(*args: Any, **kwargs: Any) -> Any:
            return self(*args, **kwargs)

        call.__name__ = self.__name__
        setattr(call, "__signature__", self._signature)  # noqa: B010
        given = args or kwargs or self.input_signature is None
        function = Function(call, None if given else self.input_signature, False, autograph=False)
        concrete = function.get_concrete_function(*args, **kwargs)
        concrete._kept = self
        return concrete


class _SignatureMap(Mapping[str, ConcreteFunction], Trackable):
    """A model's signatures."""

    _object_identifier = "signature_map"

    def __init__(self, load: Callable[[Any], ConcreteFunction], sources: dict[str, Any]) -> None:
        self._load, self._sources = load, sources
        self._loaded: dict[str, ConcreteFunction] = {}

    def __getitem__(self, key: str) -> ConcreteFunction:
        if key not in self._loaded:
            self._loaded.setdefault(key, self._load(self._sources[key]))
        return self._loaded[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __repr__(self) -> str:
        return f"_SignatureMap({list(self)})"

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        return {} if save_type == "checkpoint" else dict(self)
