"""Loading SavedModels."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from evenflow import _core
from evenflow._concrete import ConcreteFunction
from evenflow._namespace import lacks
from evenflow._spec import TensorSpec
from evenflow._variable import Variable
from evenflow.errors import InvalidArgumentError, NotFoundError


class _UserObject:
    """A saved object, with its children as attributes."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        lacks("calling a loaded object; call one of its `signatures`")


class _Unsupported:
    """Stands for something that was saved and that evenflow cannot restore. Any use of it says so."""

    def __init__(self, what: str) -> None:
        self._what = what

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        lacks(self._what)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        lacks(self._what)


class _Parameters(inspect.Signature):
    """Takes any string as a parameter's name, as a signature's inputs may have."""

    __slots__ = ()

    @classmethod
    def of(cls, names: list[str], positional: int) -> "_Parameters":
        def parameter(position: int, name: str) -> inspect.Parameter:
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD if position < positional else inspect.Parameter.KEYWORD_ONLY
            made = inspect.Parameter("input", kind)
            object.__setattr__(made, "_name", name)
            return made

        return cls([parameter(position, name) for position, name in enumerate(names)])


class _SignatureMap(Mapping[str, ConcreteFunction]):
    """A model's signatures. Each is imported when it is first used, so one that cannot run does not block the rest."""

    def __init__(self, load: Callable[[int], ConcreteFunction], objects: dict[str, int]) -> None:
        self._load, self._objects = load, objects
        self._loaded: dict[str, ConcreteFunction] = {}

    def __getitem__(self, key: str) -> ConcreteFunction:
        if key not in self._loaded:
            self._loaded[key] = self._load(self._objects[key])
        return self._loaded[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._objects)

    def __len__(self) -> int:
        return len(self._objects)

    def __repr__(self) -> str:
        return f"_SignatureMap({list(self)})"


class _Signatures:
    """Makes concrete functions. It holds no containers, so that dropping a model frees it at once."""

    def __init__(self, model: _core.SavedModel, variables: dict[int, Variable]) -> None:
        self._model, self._variables = model, variables

    def __call__(self, index: int) -> ConcreteFunction:
        closure, inputs, outputs, positional, used = self._model.signature(index)
        arguments, results = (
            {name: TensorSpec(sizes, dtype, name) for name, (sizes, dtype) in side.items()}
            for side in (inputs, outputs)
        )
        function = ConcreteFunction(closure, _Parameters.of(list(inputs), positional), arguments, results)
        function._kept = [self._variables[each] for each in used]
        return function


def _restore(model: _core.SavedModel) -> Any:
    saved = model.objects()
    variables = {i: Variable._from_handle(value) for i, (kind, _, _, value) in enumerate(saved) if kind == "variable"}
    signatures = _Signatures(model, variables)

    def create(index: int, kind: str, identifier: str, children: list[tuple[str, int]], value: Any) -> Any:
        if kind != "container":
            stand_in = _Unsupported(identifier or "restored functions other than signatures")
            return variables.get(index, stand_in if value is None else value)
        if identifier == "signature_map":
            return _SignatureMap(signatures, dict(children))
        containers = {"trackable_list_wrapper": list, "trackable_tuple_wrapper": list, "trackable_dict_wrapper": dict}
        return containers.get(identifier, _UserObject)()

    objects = [create(index, *each) for index, each in enumerate(saved)]
    for parent, (_, _, children, _) in zip(objects, saved, strict=True):
        named = {name: objects[child] for name, child in children}
        if isinstance(parent, list):
            parent += [named[name] for name in sorted(filter(str.isdecimal, named), key=int)]
        elif isinstance(parent, dict | _UserObject):
            (parent if isinstance(parent, dict) else vars(parent)).update(named)
    return objects[0]


def contains_saved_model(export_dir: str | os.PathLike[str]) -> bool:
    """Whether the folder holds a SavedModel."""
    return os.path.isfile(os.path.join(export_dir, "saved_model.pb"))


def load(export_dir: str | os.PathLike[str], tags: Any = None, options: None = None) -> Any:
    """Loads a TensorFlow 2 SavedModel: its `signatures`, and its variables as attributes."""
    if options is not None:
        lacks("the `options` of tf.saved_model.load")
    try:
        model = _core.SavedModel(os.fsencode(export_dir), [tags] if isinstance(tags, str) else tags and list(tags))
    except NotFoundError as error:
        raise (error if contains_saved_model(export_dir) else OSError(error.message)) from None
    except InvalidArgumentError as error:
        raise ValueError(error.message) from None
    if not model.objects():
        from evenflow._wrapped import load_graph_model

        return load_graph_model(export_dir, tags)
    root = _restore(model)
    if isinstance(root, _UserObject):
        vars(root).setdefault("tensorflow_version", model.tensorflow_version)
    return root
