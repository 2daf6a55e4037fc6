"""Turning the functions that a program offers as signatures into ones from named tensors to named tensors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evenflow import _core
from evenflow._composite import CompositeTensor
from evenflow._concrete import ConcreteFunction
from evenflow._core import Tensor
from evenflow._object_graph import children_of
from evenflow._spec import TensorSpec
from evenflow._tracing import Trace
from evenflow._trackable import is_function
from evenflow.saved_model import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from evenflow.saved_model._functions import _SignatureMap, specs_in
from evenflow.saved_model._structures import Parameter, flat_parameters


def _named_arguments(function: ConcreteFunction) -> Iterator[tuple[str, str, Any]]:
    """Each argument, with the name of its parameter and the one that TensorFlow gives it."""
    for name, value in function._arguments.items():
        kind = function._signature.parameters[name].kind
        if kind is Parameter.VAR_POSITIONAL:
            yield from ((name, f"{name}_{i}", item) for i, item in enumerate(value))
        elif kind is Parameter.VAR_KEYWORD:
            yield from ((name, key, value[key]) for key in sorted(value))
        else:
            yield name, name, value


def input_names(function: ConcreteFunction) -> list[str]:
    """A name for each tensor that the function takes: its spec's, or else its argument's, numbered if it is taken."""
    names: dict[str, None] = {}
    uses: dict[str, int] = {}
    for declared, own, value in _named_arguments(function):
        for spec in specs_in(value):
            name = stem = spec.name if spec.name and spec.name != declared else own
            while name in names:
                uses[stem] = uses.get(stem, 0) + 1
                name = f"{stem}_{uses[stem]}"
            names[name] = None
    return list(names)


def _named_outputs(outputs: Any, key: str) -> dict[str, Any]:
    if hasattr(outputs, "_asdict"):
        outputs = outputs._asdict()
    elif not isinstance(outputs, Mapping):
        outputs = {
            f"output_{i}": each for i, each in enumerate(outputs if isinstance(outputs, Sequence) else [outputs])
        }
    for name, value in outputs.items():
        if not isinstance(name, str) or not isinstance(value, Tensor | CompositeTensor):
            raise ValueError(
                f"The signature '{key}' gives {value!r} as its output {name!r}. A signature must return a tensor, a "
                "sequence of tensors, or a dict from strings to tensors."
            )
    return dict(outputs)


def _as_signature(function: ConcreteFunction, key: str) -> ConcreteFunction:
    names = input_names(function)
    specs = dict(
        sorted((name, TensorSpec.from_spec(spec, name)) for name, spec in zip(names, function._specs, strict=True))
    )

    def call(inputs: dict[str, Tensor]) -> dict[str, Any]:
        return _named_outputs(function._pack(function._closure([inputs[name] for name in names])), key)

    trace = Trace("signature_wrapper", call, [specs])
    return ConcreteFunction(_core.Closure(trace.graph._native), flat_parameters(specs, 0), specs, trace.outputs)


def _concrete(function: Any) -> ConcreteFunction | None:
    if isinstance(function, ConcreteFunction):
        return function
    return function.get_concrete_function() if is_function(function) and function.input_signature is not None else None


def _default_signatures(root: Any) -> Any:
    """What Keras offers, or else the root's only function with fixed arguments, or else what it was loaded with."""
    children = children_of(root, "savedmodel", cache={})
    if (offered := getattr(root, "_default_save_signature", None)) is not None:
        return offered
    candidates = [concrete for child in children.values() if (concrete := _concrete(child)) is not None]
    if len(candidates) == 1:
        try:
            _as_signature(candidates[0], "")
        except ValueError:
            candidates.clear()  # its results are not those of a signature
    return candidates[0] if len(candidates) == 1 else children.get("signatures", {})


def signature_map(root: Any, signatures: Any) -> _SignatureMap:
    """The signatures to save with `root`, from the argument of `tf.saved_model.save`."""
    if not isinstance(children_of(root).get("signatures"), _SignatureMap | None):
        raise ValueError("The attribute `signatures` is reserved for a loaded model's. Rename it before saving.")
    signatures = _default_signatures(root) if signatures is None else signatures
    functions = {}
    for key, function in (
        signatures if isinstance(signatures, Mapping) else {DEFAULT_SERVING_SIGNATURE_DEF_KEY: signatures}
    ).items():
        if (concrete := _concrete(function)) is None:
            raise ValueError(
                f"Expected a TensorFlow function for the signature '{key}', but got {function!r}. It must be a "
                "concrete function, or a `tf.function` with an `input_signature`."
            )
        functions[key] = _as_signature(concrete, key)
    return _SignatureMap(functions.__getitem__, {key: key for key in functions})
