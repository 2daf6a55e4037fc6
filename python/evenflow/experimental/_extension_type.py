"""Composite tensors that programs define."""

import inspect
import typing
from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar, Self

from evenflow import dtypes, nest
from evenflow._arguments import structure_key
from evenflow._composite import CompositeTensor, TypeSpec
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._overload import handlers_of
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec, type_spec_from_value


def _converted(value: Any, annotation: Any, name: str) -> Any:
    """A field's value, as its annotation wants it."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if isinstance(value, TypeSpec) or annotation is Any:
        return value
    if origin is tuple:
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(_converted(item, kind, name) for item, kind in zip(value, kinds, strict=True))
    if origin is not None and isinstance(origin, type) and issubclass(origin, Mapping):
        return {key: _converted(item, arguments[1], name) for key, item in value.items()}
    for kind in arguments or [annotation]:
        if isinstance(value, typing.get_origin(kind) or kind):
            return value
    for kind, convert in ((Tensor, convert_to_tensor), (TensorShape, TensorShape), (dtypes.DType, dtypes.as_dtype)):
        if kind in (annotation, *arguments):
            return convert(value)
    raise TypeError(f"{name}: expected {annotation!r}, got {type(value).__name__!r}.")


def _is_dynamic(leaf: Any) -> bool:
    return isinstance(leaf, Tensor | TensorSpec | CompositeTensor)


class _Record(CompositeTensor):
    """Fields that cannot be assigned once it is made. Those that are not tensors are part of its type."""

    _annotations: ClassVar[dict[str, Any]] = {}
    _value_type: ClassVar[Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kind, missing = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
        defaults = {name: getattr(self._value_type, name, missing) for name in self._annotations}
        signature = inspect.Signature(
            [inspect.Parameter(name, kind, default=d) for name, d in defaults.items()], __validate_parameters__=False
        )
        vars(self).update(defaults | signature.bind(*args, **kwargs).arguments)

    def _values(self) -> list[Any]:
        return [vars(self)[name] for name in self._annotations]

    def _components(self) -> Any:
        return list(filter(_is_dynamic, nest.flatten(self._values())))

    def _with_components(self, components: Any) -> Any:
        remaining = iter(components)
        fields = nest.map_structure(lambda leaf: next(remaining) if _is_dynamic(leaf) else leaf, self._values())
        described = any(isinstance(each, TypeSpec) for each in components)
        made = object.__new__(self._value_type.Spec if described else self._value_type)
        vars(made).update(zip(self._annotations, fields, strict=True), _frozen=True)
        return made

    def _static(self) -> Hashable:
        return structure_key(nest.map_structure(lambda leaf: None if _is_dynamic(leaf) else leaf, self._values()))

    def __setattr__(self, name: str, value: Any) -> None:
        if vars(self).get("_frozen"):
            raise AttributeError(f"Cannot mutate attribute `{name}` outside the custom constructor of ExtensionType.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={vars(self)[name]!r}" for name in self._annotations)
        return f"{type(self).__qualname__}({fields})"


class _Spec(_Record, TypeSpec):
    """Describes the values of one extension type, with a spec in place of each tensor."""

    @classmethod
    def from_value(cls, value: Any) -> Self:
        return value._with_components(list(map(type_spec_from_value, value._components())))

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._static())


class _Finishing(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        value = super().__call__(*args, **kwargs)
        for name, annotation in value._annotations.items():
            if name not in vars(value) and not hasattr(cls, name):
                raise ValueError(f"Missing required field: {name}")
            vars(value)[name] = _converted(getattr(value, name), annotation, name)
        vars(value)["_frozen"] = True
        value.__validate__()
        return value


class ExtensionType(_Record, metaclass=_Finishing):
    """Subclass it with annotated fields, to make an immutable value that passes through functions, branches and loops.

    >>> class Masked(ExtensionType):
    ...     values: Tensor
    ...     fill: int = 0
    >>> Masked([1, 2]).values.shape, Masked([1, 2]) == Masked([1, 2], fill=1)
    (TensorShape([2]), False)
    """

    Spec: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        hints = typing.get_type_hints(cls)
        cls._annotations = {name: kind for name, kind in hints.items() if typing.get_origin(kind) is not ClassVar}
        cls._value_type = cls
        shared = {
            "_annotations": cls._annotations,
            "_value_type": cls,
            "value_type": cls,
            "__qualname__": f"{cls.__qualname__}.Spec",
        }
        cls.Spec = type("Spec", (*filter(None, [vars(cls).get("Spec")]), _Spec), shared)

    def __validate__(self) -> None:
        """Override it to check the fields."""

    def __eq__(self, other: Any) -> Any:
        if type(other) is not type(self) or self._static() != other._static():
            return False
        result: Any = True
        for ours, theirs in zip(nest.flatten(self, True), nest.flatten(other, True), strict=True):
            same = [
                ops.Equal(*pair, incompatible_shape_error=False)
                for pair in ((ops.Shape(ours), ops.Shape(theirs)), (ours, theirs))
            ]
            result = ops.All(ops.Reshape(same[0], [-1]), 0) & ops.All(ops.Reshape(same[1], [-1]), 0) & result
        return result


def dispatch_for_api(api: Callable[..., Any], *signatures: dict[Any, Any]) -> Callable[[Any], Any]:
    """Decorates a function to be called in place of `api` when an argument is of an extension type that it names."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        pending = [kind for each in signatures or [typing.get_type_hints(function)] for kind in each.values()]
        for kind in pending:
            pending += typing.get_args(kind)
            if isinstance(kind, _Finishing):
                handlers_of(api)[kind] = lambda dense, *args, **kwargs: function(*args, **kwargs)
        return function

    return register
