"""Matching a checkpoint's objects with a program's, now and as more of them appear."""

import collections
import contextlib
import functools
import os
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from evenflow._containers import WRAPPERS, stand_in_for
from evenflow._core import Tensor
from evenflow._graph import init_scope
from evenflow._logging import get_logger
from evenflow._object_graph import ATTRIBUTES, GRAPH_KEY, ObjectGraph, children_of, has_state, slot_of, unescaped
from evenflow._trackable import Trackable
from evenflow.errors import NotFoundError
from evenflow.train._reader import CheckpointReader


class _Deferred(dict[str, Callable[[Any], Any]]):
    """The restores that wait for an object's children. A copy of the object waits for none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Deferred, ()


class _Match(NamedTuple):
    obj: Any
    parent: Any
    name: str
    missing: dict[str, int]  # the children that have values in the checkpoint, and that the object lacks


def _assign(states: list[tuple[Any, dict[str, Tensor]]]) -> None:
    """Restores all of the objects, or none. Those that cannot check first go first, and are put back on a failure."""
    unchecked = [(obj, tensors) for obj, tensors in states if type(obj)._restorer is Trackable._restorer]
    steps = [obj._restorer(tensors) for obj, tensors in states if type(obj)._restorer is not Trackable._restorer]
    with contextlib.ExitStack() as undo:
        for obj, tensors in unchecked:
            before = obj._state_to_put_back()
            obj._restore_from_tensors(tensors)
            if before:
                undo.callback(obj._restore_from_tensors, before)
        undo.pop_all()
    try:
        for step in steps:
            step()
    except KeyboardInterrupt:
        for step in steps:
            step()
        raise


def _listed(items: Iterable[str]) -> str:
    ordered = sorted(items)
    return ", ".join(ordered[:10]) + (f" and {len(ordered) - 10} more" if len(ordered) > 10 else "")


def _warn_of_unused(prefix: str, keys: set[str]) -> None:
    if keys:
        message = "Values in the checkpoint %s were never restored: %s. If that is meant, call expect_partial()."
        get_logger().warning(message, prefix, _listed(keys))


class LoadStatus:
    """A restore. It goes on as the objects that it lacked are attached."""

    def __init__(self, prefix: Any, root: Any, attached: dict[str, Any]) -> None:
        self._reader, self._root, self._attached = CheckpointReader(prefix), root, attached
        self._matched: dict[int, Any] = {}  # by node
        self._restored: dict[int, Any] = {}  # by id
        # Keras 2 stored each layer's configuration too, and never read it.
        self._unused = {key for key in self._reader._contents if not key.endswith((GRAPH_KEY, "/OBJECT_CONFIG_JSON"))}
        self._unchecked = set(self._unused)
        if self._reader.has_tensor(GRAPH_KEY):
            self._index(self._reader._object_nodes())
            self._attach(0, root)
        else:
            self._restore_by_name()
        self._warning = weakref.finalize(self, _warn_of_unused, self._reader._prefix, self._unused)

    def _index(self, nodes: Any) -> None:
        by_path: dict[str, dict[str, str]] = collections.defaultdict(dict)
        for key in self._unused:
            path, _, name = key.rpartition(ATTRIBUTES)
            by_path[path][unescaped(name)] = key
        self._children = [{child.local_name: child.node_id for child in node.children} for node in nodes]
        self._keys: dict[int, dict[str, str]] = {}
        self._slots = collections.defaultdict(list)  # under both the optimiser and the variable
        parents = collections.defaultdict(list)
        for number, node in enumerate(nodes):
            if node.attributes and (keys := by_path[node.attributes[0].checkpoint_key.rpartition(ATTRIBUTES)[0]]):
                self._keys[number] = keys
            for slot in node.slot_variables:
                link = number, slot.original_variable_node_id, slot.slot_name, slot.slot_variable_node_id
                self._slots[number].append(link)
                self._slots[slot.original_variable_node_id].append(link)
            for child in self._children[number].values():
                parents[child].append(number)
        self._lead_to_values: set[int] = set()
        waiting = [*self._keys, *self._slots]
        while waiting:
            self._lead_to_values.add(number := waiting.pop())
            waiting += parents.pop(number, ())

    def _match(self, start: int, obj: Any) -> dict[int, _Match]:
        """Pairs the objects that the same names lead to, and that have not been paired before."""
        found: dict[int, _Match] = {}
        order: list[int] = []

        def known(node: int) -> Any:
            return found[node].obj if node in found else self._matched.get(node)

        def pair(node: int, obj: Any, parent: Any = None, name: str = "") -> None:
            if known(node) is None:
                found[node] = _Match(obj, parent, name, {})
                order.append(node)
            elif known(node) is not obj and node in self._keys:
                message = "%s is shared in the checkpoint but not in the program, so '%s' is not restored."
                get_logger().warning(message, _listed(self._keys[node].values()), name)

        pair(start, obj)
        for node in order:
            parent = found[node].obj
            ours = (children_of(parent) | (self._attached if node == 0 else {})) if self._children[node] else {}
            for name, child in self._children[node].items():
                if name in ours:
                    pair(child, ours[name], parent, name)
                elif child in self._lead_to_values:
                    found[node].missing[name] = child
            for optimizer, variable, name, slot in self._slots.get(node, ()):
                if (
                    known(variable) is not None
                    and (held := slot_of(known(optimizer), known(variable), name)) is not None
                ):
                    pair(slot, held)
        return found

    def _attach(self, start: int, obj: Any) -> Any:
        """Restores `obj` as the node `start`, and gives what to keep in its place."""
        found = self._match(start, obj)
        self._restore([(match.obj, self._keys[node]) for node, match in found.items() if node in self._keys])
        self._matched |= {node: match.obj for node, match in found.items()}
        for node in reversed(found):  # children first, so that a container is copied with their stand-ins in it
            if found[node].missing:
                self._wait_for_children(node, found[node])
        return self._matched[start] if start in found else obj

    def _wait_for_children(self, node: int, match: _Match) -> None:
        obj, parent, name, missing = match
        if type(obj) in WRAPPERS:
            obj = self._matched[node] = stand_in_for(obj)
            if isinstance(parent, list | dict):
                parent[int(name) if isinstance(parent, list) else name] = obj  # type: ignore[index]
            elif isinstance(parent, Trackable):
                parent._replace_child(name, obj)
        if isinstance(obj, Trackable):
            deferred = vars(obj).setdefault("_self_deferred", _Deferred())
            deferred |= {name: functools.partial(self._attach, child) for name, child in missing.items()}

    def _restore(self, wanted: list[tuple[Any, dict[str, str]]]) -> None:
        """Gives each object the tensors that these keys name. The first call checks all the others too."""
        wanted = [(obj, keys) for obj, keys in wanted if has_state(obj)]
        fresh = {id(obj): (obj, keys) for obj, keys in reversed(wanted) if id(obj) not in self._restored}
        needed = [key for _, keys in fresh.values() for key in keys.values()]
        self._reader._native.verify([os.fsencode(key) for key in self._unchecked.difference(needed)])
        self._unchecked.clear()
        values = iter(self._reader._native.read([os.fsencode(key) for key in needed]))
        states = [(obj, {name: next(values) for name in keys}) for obj, keys in fresh.values()]
        try:
            with init_scope():
                _assign(states[::-1])
        except KeyError as error:
            message = f"An object needs the value {error}, but the checkpoint {self._reader._prefix} has another kind."
            raise NotFoundError(None, None, message) from error
        self._restored |= {identity: obj for identity, (obj, _) in fresh.items()}
        self._unused.difference_update(key for _, keys in wanted for key in keys.values())

    def _restore_by_name(self) -> None:
        """TensorFlow 1 stored each variable under its name."""
        named = [(obj, getattr(obj, "name", "").removesuffix(":0")) for obj in self._graph().objects if has_state(obj)]
        self._restore([(obj, {"VARIABLE_VALUE": name}) for obj, name in named if name in self._unused])

    def _graph(self) -> ObjectGraph:
        return ObjectGraph(self._root, self._attached).add_slots()

    def assert_existing_objects_matched(self) -> Self:
        """Raises AssertionError unless every object that has state now was restored."""
        graph = self._graph()
        unmatched = [
            path or "(root)"
            for obj, path in zip(graph.objects, graph.paths, strict=True)
            if has_state(obj) and id(obj) not in self._restored and obj._serialize_to_tensors()
        ]
        if unmatched:
            raise AssertionError(
                f"Found {len(unmatched)} Python objects that were not bound to checkpointed values in "
                f"{self._reader._prefix}: {_listed(unmatched)}"
            )
        return self

    def assert_consumed(self) -> Self:
        """Raises AssertionError unless every object was restored, and every value in the checkpoint used."""
        self.assert_existing_objects_matched()
        if self._unused:
            raise AssertionError(f"Unresolved object in checkpoint {self._reader._prefix}: {_listed(self._unused)}")
        return self

    def assert_nontrivial_match(self) -> Self:
        """Raises AssertionError if nothing but the root matched."""
        if len(self._matched) <= 1 and not self._restored:
            raise AssertionError(f"Nothing except the root object matched a value in {self._reader._prefix}.")
        return self

    def expect_partial(self) -> Self:
        """Silences the warning about values that are never restored."""
        self._warning.detach()
        return self

    def run_restore_ops(self, session: None = None) -> None:
        """Does nothing, since values are restored at once."""

    initialize_or_restore = run_restore_ops


class NothingRestored(LoadStatus):
    """The status of a restore from no checkpoint."""

    def __init__(self) -> None:
        pass

    def assert_existing_objects_matched(self) -> Self:
        raise AssertionError("No checkpoint specified (save_path=None); nothing is being restored.")

    assert_nontrivial_match = assert_existing_objects_matched

    def expect_partial(self) -> Self:
        return self
