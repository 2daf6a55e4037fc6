"""Nested structures: lists, tuples, named tuples, attrs classes and mappings, whose keys are taken in sorted order."""

import collections
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from evenflow._composite import CompositeTensor
from evenflow._core import EagerTensor, SymbolicTensor
from evenflow._namespace import fallback

# Asking an abstract base class is slow, so each type is asked once.
_NESTED: dict[type, bool] = {list: True, tuple: True, dict: True, EagerTensor: False, SymbolicTensor: False}


def _is_record(kind: type) -> bool:
    """Whether it is an attrs class, or one with `__tf_flatten__` and `__tf_unflatten__`."""
    return hasattr(kind, "__attrs_attrs__") or hasattr(kind, "__tf_flatten__")


def is_nested(seq: Any) -> bool:
    """Whether `seq` is a structure rather than a leaf. Strings and arrays are leaves."""
    kind = type(seq)
    nested = _NESTED.get(kind)
    if nested is None:
        nested = issubclass(kind, Sequence | Mapping | MappingView) and not issubclass(kind, str | bytes | bytearray)
        nested = nested or _is_record(kind)
        if len(_NESTED) < 1024:
            _NESTED[kind] = nested
    return nested


def _sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        raise TypeError("nest only supports dicts with sortable keys.") from None


def _children(structure: Any, expand_composites: bool) -> Sequence[Any] | None:
    """The items of a structure, or None for a leaf."""
    if type(structure) is list or type(structure) is tuple:
        return structure
    if not is_nested(structure):
        return [structure._components()] if expand_composites and isinstance(structure, CompositeTensor) else None
    if isinstance(structure, Mapping):
        return [structure[key] for key in _sorted_keys(structure)]
    if hasattr(structure, "__attrs_attrs__"):
        return [getattr(structure, field.name) for field in structure.__attrs_attrs__]
    return [*(structure.__tf_flatten__()[1] if hasattr(structure, "__tf_flatten__") else structure)]


def _rebuilt(structure: Any, items: list[Any]) -> Any:
    kind = type(structure)
    if kind is list or kind is tuple:
        return kind(items)
    if isinstance(structure, CompositeTensor):
        return structure._with_components(items[0])
    if isinstance(structure, Mapping):
        by_key = dict(zip(_sorted_keys(structure), items, strict=True))
        ordered = {key: by_key[key] for key in structure}
        return (
            kind(structure.default_factory, ordered)
            if isinstance(structure, collections.defaultdict)
            else kind(ordered)
        )
    if isinstance(structure, range | MappingView):
        return items
    if hasattr(structure, "__tf_flatten__"):
        return kind.__tf_unflatten__(structure.__tf_flatten__()[0], tuple(items))
    return kind(*items) if hasattr(structure, "_fields") or _is_record(kind) else kind(items)


def _add_leaves(structure: Any, expand_composites: bool, leaves: list[Any]) -> None:
    for item in structure:
        if (_NESTED.get(type(item)) is False and not expand_composites) or (
            children := _children(item, expand_composites)
        ) is None:
            leaves.append(item)
        else:
            _add_leaves(children, expand_composites, leaves)


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves of a structure.

    >>> flatten({"b": [1, (2, 3)], "a": 4})
    [4, 1, 2, 3]
    """
    leaves: list[Any] = []
    _add_leaves((structure,), expand_composites, leaves)
    return leaves


def _packed(structure: Any, leaves: Iterator[Any], expand_composites: bool) -> Any:
    children = _children(structure, expand_composites)
    if children is None:
        return next(leaves)
    return _rebuilt(structure, [_packed(child, leaves, expand_composites) for child in children])


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any], expand_composites: bool = False) -> Any:
    """A structure like `structure`, with the leaves of `flat_sequence`.

    >>> pack_sequence_as({"b": [0, 0], "a": 0}, [1, 2, 3])
    {'b': [2, 3], 'a': 1}
    """
    if not is_nested(flat_sequence):
        raise TypeError(f"flat_sequence must be a sequence, but is {type(flat_sequence).__name__}")
    expected = len(flatten(structure, expand_composites))
    if expected != len(flat_sequence):
        raise ValueError(
            f"Could not pack sequence. Structure had {expected} atoms, but there are {len(flat_sequence)} items."
        )
    return _packed(structure, iter(flat_sequence), expand_composites)


def _kind(structure: Any) -> Any:
    if isinstance(structure, Mapping):
        return Mapping
    if isinstance(structure, list):
        return list
    return (type(structure).__name__, structure._fields) if hasattr(structure, "_fields") else type(structure)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False) -> None:
    """Raises ValueError if the two are nested differently, and TypeError if their containers differ in type."""

    def compare(first: Any, second: Any) -> None:
        ours, theirs = _children(first, expand_composites), _children(second, expand_composites)
        if ours is None and theirs is None:
            return
        error: type[Exception] | None = None
        if ours is None or theirs is None or len(ours) != len(theirs):
            error = ValueError
        elif check_types and _kind(first) != _kind(second):
            error = TypeError
        elif isinstance(first, Mapping) and isinstance(second, Mapping) and first.keys() != second.keys():
            error = ValueError
        if error:
            raise error(
                "The two structures don't have the same nested structure.\n\n"
                f"First structure: {nest1!r}\n\nSecond structure: {nest2!r}"
            )
        for pair in zip(ours or (), theirs or (), strict=True):
            compare(*pair)

    compare(nest1, nest2)


def map_structure(
    func: Callable[..., Any], *structure: Any, check_types: bool = True, expand_composites: bool = False
) -> Any:
    """Applies `func` to the matching leaves of each structure.

    >>> map_structure(lambda a, b: a + b, (1, [2]), (10, [20]))
    (11, [22])
    """
    if not callable(func):
        raise TypeError(f"func must be callable, got: {func!r}")
    if not structure:
        raise ValueError("Must provide at least one structure")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types, expand_composites)
    leaves = zip(*(flatten(each, expand_composites) for each in structure), strict=True)
    return _packed(structure[0], iter([func(*row) for row in leaves]), expand_composites)


__getattr__ = fallback(__name__)
