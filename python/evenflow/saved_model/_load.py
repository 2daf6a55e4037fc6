"""Loading SavedModels."""

import dataclasses
import functools
import os
from typing import Any, NamedTuple

from evenflow import _core, _protos
from evenflow._core import Tensor
from evenflow._namespace import lacks
from evenflow._trackable import AutoTrackable, TrackableResource
from evenflow._variable import Variable, VariableAggregation, VariableSynchronization
from evenflow.errors import InvalidArgumentError, NotFoundError, UnimplementedError
from evenflow.io._paths import local
from evenflow.saved_model._asset import Asset
from evenflow.saved_model._functions import WHOLE_STATE, Library, RestoredFunction, _SignatureMap

_MOST_LIST_ITEMS = 1 << 24  # a list is saved without its plain values, and loaded with None in their places


@dataclasses.dataclass
class LoadOptions:
    """Options for loading. There is one device, so those about devices change nothing."""

    allow_partial_checkpoint: bool = False
    experimental_io_device: str | None = None
    experimental_skip_checkpoint: bool = False
    experimental_variable_policy: Any = None
    experimental_load_function_aliases: bool = False


class _SavedState:
    """The functions that give and take an object's own state.

    Those for the whole state use a dict. Those for a named part of it give the names of its tensors beside them.
    """

    def __init__(self, library: Library, nodes: Any, saveables: Any) -> None:
        self._library, self._nodes, self._saveables = library, nodes, saveables

    def _function(self, number: int) -> Any:
        return self._library.bare(self._nodes[number].bare_concrete_function)

    @functools.cached_property
    def _parts(self) -> list[tuple[str, Any, Any, list[str]]]:
        parts = []
        for name, functions in sorted(self._saveables.items()):
            save, restore = self._function(functions.save_function), self._function(functions.restore_function)
            name = "" if name == WHOLE_STATE else name
            with _core.Scope(None):
                names = [each["name"].numpy().decode() for each in save(name)] if name else []
            parts.append((name, save, restore, names))
        return parts

    def save(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for name, save, _, names in self._parts:
            tensors |= zip(names, (each["tensor"] for each in save(name)), strict=True) if name else save()
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for name, _, restore, names in self._parts:
            restore._closure([tensors[each] for each in (names if name else sorted(tensors))])


class _UserObject(AutoTrackable):
    """A saved object, with its children as attributes."""

    _self_state: _SavedState | None = None
    _self_slots: dict[tuple[int, str], tuple[Any, Any]] = {}  # noqa: RUF012

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return self._self_state.save() if self._self_state else {}

    def _restore_from_tensors(self, restored_tensors: dict[str, Tensor]) -> None:
        if self._self_state:
            self._self_state.restore(restored_tensors)

    def get_slot_names(self) -> list[str]:
        """The names of an optimiser's slots."""
        return sorted({name for _, name in self._self_slots})

    def get_slot(self, var: Any, slot_name: str) -> Any:
        """The variable that an optimiser keeps beside `var`."""
        return self._self_slots[id(var), slot_name][1]


class _CallableObject(_UserObject):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return vars(self)["__call__"](*args, **kwargs)


class _Resource(_UserObject, TrackableResource):
    """A saved resource. Its functions are among its children."""


class _Refusal(NamedTuple):
    """Stands for a concrete function that evenflow cannot call, so that the rest of the model loads."""

    message: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise UnimplementedError(None, None, self.message)


class _Objects:
    """Makes the objects that the root leads to."""

    def __init__(self, model: _core.SavedModel, folder: str, values: list[Any]) -> None:
        saved = _protos.SavedObjectGraph.FromString(model.object_graph())
        self._nodes, self._values = saved.nodes, values
        variables = {i: self._variable(i) for i, node in enumerate(self._nodes) if node.HasField("variable")}
        self._library = Library(model, folder, saved, variables)
        self._made: dict[int, Any] = dict(variables)
        self._childless: list[int] = []
        self._list_items = 0
        self.root = self._get(0, "root")
        while self._childless:
            self._add_children(self._childless.pop())

    def _variable(self, number: int) -> Variable:
        variable, saved = Variable._from_handle(self._values[number]), self._nodes[number].variable
        variable.synchronization = VariableSynchronization(saved.synchronization)
        variable.aggregation = VariableAggregation(saved.aggregation)
        return variable

    def _get(self, number: int, name: str) -> Any:
        if number not in self._made:
            made = self._made[number] = self._create(self._nodes[number], self._values[number], name)
            if isinstance(made, list | dict | _UserObject):
                self._childless.append(number)
        return self._made[number]

    def _create(self, node: Any, value: Any, name: str) -> Any:
        match node.WhichOneof("kind"), node.user_object.identifier:
            case "function", _:
                return RestoredFunction(self._library, node.function, name)
            case "bare_concrete_function", _:
                try:
                    return self._library.bare(node.bare_concrete_function)
                except UnimplementedError as error:
                    return _Refusal(error.message)
            case "constant", _:
                return value
            case "asset", _:
                return Asset(value)
            case "resource", _:
                resource = _Resource()
                resource._resource_handle = value
                return resource
            case _, "signature_map":
                sources = {
                    child.local_name: self._nodes[child.node_id].bare_concrete_function for child in node.children
                }
                return _SignatureMap(self._library.flat, sources)
            case _, "trackable_list_wrapper" | "trackable_tuple_wrapper":
                return []
            case _, "trackable_dict_wrapper":
                return {}
        return _CallableObject() if any(child.local_name == "__call__" for child in node.children) else _UserObject()

    def _add_children(self, number: int) -> None:
        parent, node = self._made[number], self._nodes[number]
        children = {child.local_name: self._get(child.node_id, child.local_name) for child in node.children}
        if isinstance(parent, dict):
            parent |= children
        elif isinstance(parent, list):
            items = {int(name): child for name, child in children.items() if name.isdecimal()}
            self._list_items += (length := max(items, default=-1) + 1)
            if self._list_items > _MOST_LIST_ITEMS:
                raise ValueError(f"The SavedModel's lists have over {_MOST_LIST_ITEMS} items.")
            parent += map(items.get, range(length))
        else:
            vars(parent).update(children, _self_tracked=children, _self_slots=self._slots(node))
            if node.saveable_objects:
                vars(parent)["_self_state"] = _SavedState(self._library, self._nodes, node.saveable_objects)

    def _slots(self, node: Any) -> dict[tuple[int, str], tuple[Any, Any]]:
        slots = {}
        for slot in node.slot_variables:
            variable = self._get(slot.original_variable_node_id, "")
            slots[id(variable), slot.slot_name] = variable, self._get(slot.slot_variable_node_id, "")
        return slots


def contains_saved_model(export_dir: str | os.PathLike[str]) -> bool:
    """Whether the folder holds a SavedModel."""
    names = b"saved_model.pb", b"saved_model.pbtxt"
    return any(os.path.isfile(os.path.join(local(export_dir), name)) for name in names)


def load(export_dir: str | os.PathLike[str], tags: Any = None, options: LoadOptions | None = None) -> Any:
    """Loads a SavedModel: its `signatures`, and its variables, functions and other objects as attributes."""
    options = options or LoadOptions()
    if options.experimental_load_function_aliases:
        lacks("experimental_load_function_aliases")
    tags = [tags] if isinstance(tags, str) else tags and list(tags)
    partial, skip = options.allow_partial_checkpoint, options.experimental_skip_checkpoint
    with _core.Scope(None):
        try:
            model = _core.SavedModel(os.fsencode(export_dir), tags, partial, skip)
        except NotFoundError as error:
            raise (error if contains_saved_model(export_dir) else OSError(error.message)) from None
        except InvalidArgumentError as error:
            raise ValueError(error.message) from None
        values = model.values()
        root = _Objects(model, os.fsdecode(export_dir), values).root if values else None
    if not values:
        from evenflow._wrapped import load_graph_model

        return load_graph_model(export_dir, tags)
    if isinstance(root, _UserObject):
        vars(root)["tensorflow_version"], vars(root)["tensorflow_git_version"] = model.versions()
    return root
