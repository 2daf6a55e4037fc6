"""The graph of named objects that checkpoints and SavedModels hold. The protocol's names are TensorFlow's."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from evenflow import _core
from evenflow._core import Tensor

CONTAINERS = (list, tuple, dict)


def is_function(value: Any) -> bool:
    """Whether the value is a `tf.function`, one that is bound to an instance, or a concrete function."""
    return isinstance(value.func if isinstance(value, functools.partial) else value, _core.Dispatcher)


class Trackable:
    """An object that is saved with its named children. It needs no `__init__` call.

    To save state of its own, define `_serialize_to_tensors`, and `_restorer` or `_restore_from_tensors`.
    """

    _object_identifier = "_generic_user_object"
    _tracking_metadata: str | None = None
    _self_setattr_tracking = True

    # Shared and empty, until an object has its own.
    _self_tracked: Mapping[str, Any] = {}
    _self_deferred: Mapping[str, Callable[[Any], Any]] = {}

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        """The trackables and containers to save with this one. A "savedmodel" takes `tf.function`s too."""
        return dict(self._self_tracked)

    def _track_trackable(self, trackable: Any, name: str, overwrite: bool = False) -> Any:
        """Makes `trackable` a child, and gives what to keep in its place."""
        if not overwrite and self._self_tracked.get(name, trackable) is not trackable:
            raise ValueError(f"Another object is tracked by the name {name!r}. Names must be unique.")
        trackable = self._handle_deferred_dependencies(name, trackable)
        vars(self).setdefault("_self_tracked", {})[name] = trackable
        return trackable

    def _delete_tracking(self, name: str) -> None:
        if name in self._self_tracked:
            del vars(self)["_self_tracked"][name]

    def _replace_child(self, name: str, child: Any) -> None:
        """Keeps a stand-in for one of the containers among the children."""
        if name in self._self_tracked:
            if vars(self).get(name) is self._self_tracked[name]:
                vars(self)[name] = child
            vars(self)["_self_tracked"][name] = child

    def _handle_deferred_dependencies(self, name: str, trackable: Any) -> Any:
        """Finishes any restore that was waiting for a child of this name, and gives what to keep in its place."""
        if name in self._self_deferred and isinstance(trackable, (Trackable, *CONTAINERS)):
            trackable = self._self_deferred[name](trackable)
            del vars(self)["_self_deferred"][name]
        return trackable

    def _serialize_to_tensors(self) -> dict[str, Any]:
        """This object's own state, by name. Saving it in a SavedModel traces this and `_restore_from_tensors`."""
        return {}

    def _restore_from_tensors(self, restored_tensors: dict[str, Tensor]) -> Any:
        """Takes back what `_serialize_to_tensors` gave."""
        raise NotImplementedError(f"{type(self).__name__} saves tensors, but does not define _restore_from_tensors")

    @property
    def _state_is_traceable(self) -> bool:
        """Whether ops alone take the state back, so that loading a SavedModel can."""
        return type(self)._restore_from_tensors is not Trackable._restore_from_tensors

    def _state_to_put_back(self) -> dict[str, Any]:
        """What undoes `_restore_from_tensors`, if a later part of the same restore fails."""
        return self._serialize_to_tensors()

    def _restorer(self, tensors: dict[str, Tensor]) -> Callable[[], Any]:
        """Checks saved state, changing nothing, and gives a step that restores it and cannot fail."""
        return functools.partial(self._restore_from_tensors, tensors)


class NoDependency:
    """Wraps a value that is assigned to an attribute, so that it is not saved."""

    def __init__(self, value: Any) -> None:
        self.value = value


class AutoTrackable(Trackable):
    """Its children are the trackables, lists, tuples and dicts that are assigned to its attributes."""

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, NoDependency):
            self._delete_tracking(name)
            value = value.value
        elif self._self_setattr_tracking:
            if isinstance(value, (Trackable, *CONTAINERS)):
                value = self._track_trackable(value, name, overwrite=True)
            else:
                self._delete_tracking(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._delete_tracking(name)
        super().__delattr__(name)

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        functions = {}
        if save_type != "checkpoint":
            owners = [self, *type(self).__mro__]
            names = sorted({name for owner in owners for name, each in vars(owner).items() if is_function(each)})
            functions = {name: each for name in names if is_function(each := getattr(self, name))}
        for function in functions.values():  # the first trace may make variables, which are children too
            if getattr(function, "input_signature", None) is not None and hasattr(function, "python_function"):
                function.get_concrete_function()
        return super()._trackable_children(save_type, **kwargs) | functions


def no_automatic_dependency_tracking(method: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a method whose assignments to attributes make no children."""

    @functools.wraps(method)
    def untracked(self: Trackable, *args: Any, **kwargs: Any) -> Any:
        before, vars(self)["_self_setattr_tracking"] = self._self_setattr_tracking, False
        try:
            return method(self, *args, **kwargs)
        finally:
            vars(self)["_self_setattr_tracking"] = before

    return untracked


class TrackableResource(Trackable):
    """State behind a handle, such as a lookup table.

    A SavedModel holds traces of `_create_resource` and `_initialize`, so they must work inside a `tf.function`: they
    are made of ops, and name files through `Asset`s that are children of this object. Loading runs them again.
    """

    _resource_handle: Tensor | None = None

    def __init__(self, device: str = "") -> None:
        """There is one device, so `device` changes nothing."""

    def _create_resource(self) -> Tensor:
        """Makes a new resource, and gives its handle."""
        raise NotImplementedError(f"{type(self).__name__} must define _create_resource")

    def _initialize(self) -> Any:
        """Fills the resource behind `resource_handle`. A subclass calls it when it is made."""

    def _destroy_resource(self) -> Any:
        """Saved for TensorFlow to call. Here a resource goes with its last handle."""

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        from evenflow._function import function

        names = () if save_type == "checkpoint" else ("_create_resource", "_initialize", "_destroy_resource")
        methods = {name: getattr(self, name) for name in names}
        traced = {name: each if is_function(each) else function(each, ()) for name, each in methods.items()}
        return super()._trackable_children(save_type, **kwargs) | traced

    @property
    def resource_handle(self) -> Tensor:
        """The handle, made on first use. Functions capture it."""
        if self._resource_handle is None:
            with _core.Scope(None):
                self._resource_handle = self._create_resource()
        _core.identify(self._resource_handle)
        return self._resource_handle
