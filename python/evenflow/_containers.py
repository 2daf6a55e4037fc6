"""Stand-ins for the lists and dicts that a restore is still waiting to see filled."""

import collections
from collections.abc import Iterable, MutableMapping
from typing import Any, Self, SupportsIndex

from evenflow._trackable import Trackable


class StandIn(Trackable):
    """A copy of a container, which takes its place in its parent."""

    _self_original: Any = ()
    _self_length = 0

    def _check_original(self) -> None:
        """What was added to the original would be neither restored nor saved."""
        if len(self._self_original) != self._self_length:
            raise ValueError(
                "A list or dict that was waiting to be restored was modified outside the object that holds it. Add to "
                "it through that object's attribute, rather than through another reference."
            )


class ListWrapper(list[Any], StandIn):
    """A list that restores the items put into it."""

    def _restored(self, index: int, item: Any) -> Any:
        return self._handle_deferred_dependencies(str(index), item)

    def append(self, item: Any) -> None:
        super().append(self._restored(len(self), item))

    def insert(self, index: SupportsIndex, item: Any) -> None:
        super().insert(index, self._restored(slice(index, None).indices(len(self))[0], item))

    def extend(self, items: Iterable[Any]) -> None:
        self[len(self) :] = items

    def __iadd__(self, items: Iterable[Any]) -> Self:  # type: ignore[misc]
        self.extend(items)
        return self

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, slice):
            start, _, step = key.indices(len(self))
            super().__setitem__(key, [self._restored(start + i * step, item) for i, item in enumerate(value)])
        else:
            super().__setitem__(key, self._restored(range(len(self))[key], value))

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return list, (), None, iter(self)


class DictWrapper(dict[Any, Any], StandIn):
    """A dict that restores the values put into it."""

    _plain: type = dict

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, self._handle_deferred_dependencies(key, value))

    update = MutableMapping.update
    setdefault = MutableMapping.setdefault

    def __ior__(self, other: Any) -> Self:  # type: ignore[misc]
        self.update(other)
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return self._plain, (), None, None, iter(self.items())


class OrderedDictWrapper(DictWrapper, collections.OrderedDict[Any, Any]):
    _plain = collections.OrderedDict


WRAPPERS: dict[type, type] = {list: ListWrapper, dict: DictWrapper, collections.OrderedDict: OrderedDictWrapper}


def stand_in_for(container: Any) -> StandIn:
    """A copy of one of the kinds of container in `WRAPPERS`."""
    wrapper: StandIn = WRAPPERS[type(container)](container)
    wrapper._self_original, wrapper._self_length = container, len(container)
    return wrapper
