"""Everything that a root object leads to, and the checkpoint that holds its state."""

import re
from collections.abc import Iterator
from typing import Any

from evenflow import _protos, dtypes, nest
from evenflow._containers import WRAPPERS, DictWrapper, StandIn
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._trackable import Trackable, is_function

GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
ATTRIBUTES = "/.ATTRIBUTES/"


def escaped(name: str) -> str:
    """A name as it is written in a checkpoint's keys."""
    return name.replace(".", "..").replace("/", ".S")


def unescaped(name: str) -> str:
    return re.sub(r"\.[.S]", lambda found: "." if found[0] == ".." else "/", name)


def is_saved(value: Any, save_type: str = "checkpoint") -> bool:
    """Whether the value is an object of the graph. As in TensorFlow, sets and most kinds of dict are not."""
    if isinstance(value, Trackable | list) or type(value) in WRAPPERS:
        return True
    if isinstance(value, tuple):
        return any(is_saved(item, save_type) for item in value)
    return save_type != "checkpoint" and is_function(value)


def has_state(obj: Any) -> bool:
    """Whether the object's class saves tensors of its own."""
    return isinstance(obj, Trackable) and type(obj)._serialize_to_tensors is not Trackable._serialize_to_tensors


def children_of(parent: Any, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
    """The objects that this one leads to, by name."""
    named: Any = ()
    if isinstance(parent, StandIn):
        parent._check_original()
    if isinstance(parent, list | tuple):
        fields = zip(getattr(parent, "_fields", ()), parent, strict=False)
        named = [*fields, *((str(i), item) for i, item in enumerate(parent) if is_saved(item, save_type))]
    elif isinstance(parent, DictWrapper) or type(parent) in WRAPPERS:
        for key, item in parent.items():
            if not isinstance(key, str) and any(isinstance(leaf, Trackable) for leaf in nest.flatten(item)):
                raise ValueError(f"Unable to save a dict: its non-string key {key!r} maps to an object that has state.")
        named = [(key, parent[key]) for key in sorted(key for key in parent if isinstance(key, str))]
    elif isinstance(parent, Trackable):
        named = parent._trackable_children(save_type, **kwargs).items()
    return {name: child for name, child in named if is_saved(child, save_type)}


def slot_of(optimizer: Any, variable: Any, name: str) -> Any:
    """The variable that an optimiser keeps under `name` beside `variable`, if any."""
    try:
        return optimizer.get_slot(variable, name)
    except (AttributeError, KeyError):
        return None


class ObjectGraph:
    """Numbers the objects breadth first, so that each is named by its shortest path from the root."""

    def __init__(
        self, root: Any, attached: dict[str, Any] | None = None, save_type: str = "checkpoint", **kwargs: Any
    ) -> None:
        """`attached` are further children of the root."""
        self.objects: list[Any] = []
        self.paths: list[str] = []
        self.children: list[dict[str, int]] = []
        self.slots: dict[int, list[tuple[int, str, int]]] = {}  # for each optimiser: variable, name and slot
        self.numbers: dict[int, int] = {}
        self.add(root, "")
        for number, parent in enumerate(self.objects):
            named = children_of(parent, save_type, **kwargs) | (attached if attached and number == 0 else {})
            prefix = self.paths[number] + "/" if number else ""
            self.children[number] = {name: self.add(child, prefix + escaped(name)) for name, child in named.items()}

    def add(self, obj: Any, path: str) -> int:
        """The object's number. If it is new, it has no children."""
        number = self.numbers.setdefault(id(obj), len(self.objects))
        if number == len(self.objects):
            self.objects.append(obj)
            self.paths.append(path)
            self.children.append({})
        return number

    def add_slots(self) -> "ObjectGraph":
        """Adds the slot variables of optimisers, which no names lead to."""
        named = list(enumerate(self.objects))
        for optimizer, owner in named:
            for name in owner.get_slot_names() if hasattr(type(owner), "get_slot_names") else ():
                for variable, each in named:
                    if has_state(each) and (slot := slot_of(owner, each, name)) is not None:
                        path = f"{self.paths[variable]}/.OPTIMIZER_SLOT/{self.paths[optimizer]}/{escaped(name)}"
                        self.slots.setdefault(optimizer, []).append((variable, name, self.add(slot, path)))
        return self

    def key(self, number: int, name: str) -> str:
        """Where a checkpoint holds one of an object's tensors."""
        return self.paths[number] + ATTRIBUTES + escaped(name)

    def add_nodes(self, message: Any) -> Iterator[tuple[int, Any, Any]]:
        """Gives a message a node for each object, with its links. Yields each number, object and node."""
        for number, obj in enumerate(self.objects):
            node = message.nodes.add()
            for name, child in self.children[number].items():
                node.children.add(node_id=child, local_name=name)
            for variable, name, slot in self.slots.get(number, ()):
                node.slot_variables.add(original_variable_node_id=variable, slot_name=name, slot_variable_node_id=slot)
            yield number, obj, node

    def state(self) -> dict[str, Tensor]:
        """The contents of a checkpoint, by key."""
        message, tensors = _protos.TrackableObjectGraph(), {}
        for number, obj, node in self.add_nodes(message):
            for name, value in obj._serialize_to_tensors().items() if has_state(obj) else ():
                key = self.key(number, name)
                full_name = obj.name.removesuffix(":0") if name == "VARIABLE_VALUE" and hasattr(obj, "name") else ""
                node.attributes.add(name=name, full_name=full_name, checkpoint_key=key)
                tensors[key] = convert_to_tensor(value)
        return tensors | {GRAPH_KEY: convert_to_tensor(message.SerializeToString(), dtypes.string)}


def write_state(prefix: Any, state: dict[str, Tensor]) -> None:
    """Writes a checkpoint."""
    ops.SaveV2(prefix, list(state), [""] * len(state), list(state.values()))
