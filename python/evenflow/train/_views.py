"""The object graphs of a program and of a checkpoint."""

from typing import Any

from evenflow._object_graph import children_of
from evenflow.train._reader import CheckpointReader


class TrackableView:
    """The objects that would be saved with `root`."""

    def __init__(self, root: Any) -> None:
        self.root = root

    @classmethod
    def children(cls, obj: Any, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        """The objects that `obj` leads to, by name."""
        return children_of(obj, save_type, **kwargs)

    def descendants(self) -> list[Any]:
        """The root and all that it leads to, breadth first."""
        found, seen = [self.root], {id(self.root)}
        for parent in found:
            fresh = {id(child): child for child in self.children(parent).values() if id(child) not in seen}
            found += fresh.values()
            seen.update(fresh)
        return found


class CheckpointView:
    """The objects in a checkpoint, by number. The root is 0."""

    def __init__(self, save_path: Any) -> None:
        self._nodes = CheckpointReader(save_path)._object_nodes()

    def children(self, node_id: int) -> dict[str, int]:
        """The objects that this one leads to, by name."""
        return {child.local_name: child.node_id for child in self._nodes[node_id].children}

    def descendants(self) -> list[int]:
        """The root and all that it leads to, breadth first."""
        found, seen = [0], {0}
        for parent in found:
            fresh = dict.fromkeys(child for child in self.children(parent).values() if child not in seen)
            found += fresh
            seen.update(fresh)
        return found

    def match(self, obj: Any) -> dict[int, Any]:
        """The objects under `obj` that the checkpoint holds too, by their numbers in it."""
        matched, order = {0: obj}, [0]
        for parent in order:
            ours = children_of(matched[parent])
            for name, child in self.children(parent).items():
                if name in ours and child not in matched:
                    matched[child] = ours[name]
                    order.append(child)
        return matched

    def diff(self, obj: Any) -> tuple[dict[int, Any], list[int], list[Any]]:
        """What `match` gives, what is only in the checkpoint, and what is only under `obj`."""
        matched = self.match(obj)
        identities = set(map(id, matched.values()))
        only_ours = [each for each in TrackableView(obj).descendants() if id(each) not in identities]
        return matched, [node for node in self.descendants() if node not in matched], only_ours
