"""TensorShape."""

import functools
import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any, overload

from evenflow import _core

Sizes = tuple[int | None, ...]


def _size(value: Any) -> int | None:
    if value is None:
        return None
    try:
        size = operator.index(value)
    except TypeError:
        raise TypeError(f"Dimension value must be integer or None, but got {value!r}") from None
    if size < 0:
        raise ValueError(f"Dimension {size} must be >= 0")
    return size


class TensorShape:
    """The sizes of a tensor's axes. None stands for an unknown size, or in place of the list, an unknown rank.

    >>> TensorShape([None, 3]).merge_with([2, None])
    TensorShape([2, 3])
    """

    __slots__ = ("_dims",)
    _dims: Sizes | None

    def __init__(self, dims: Any) -> None:
        if isinstance(dims, TensorShape):
            self._dims = dims._dims
        elif dims is None:
            self._dims = None
        elif hasattr(dims, "unknown_rank"):
            self._dims = None if dims.unknown_rank else tuple(None if d.size < 0 else d.size for d in dims.dim)
        elif hasattr(dims, "__iter__") and getattr(dims, "ndim", 1) != 0:
            self._dims = tuple(map(_size, dims))
        else:
            self._dims = (_size(dims),)

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[int | None] | None:
        return None if self._dims is None else list(self._dims)

    def _ranked(self, action: str) -> Sizes:
        if self._dims is None:
            raise ValueError(f"Cannot {action} a shape with unknown rank.")
        return self._dims

    def as_list(self) -> list[Any]:
        if self._dims is None:
            raise ValueError("as_list() is not defined on an unknown TensorShape.")
        return list(self._dims)

    def is_fully_defined(self) -> bool:
        return self._dims is not None and None not in self._dims

    def num_elements(self) -> int | None:
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        ours, theirs = self._dims, TensorShape(other)._dims
        if ours is None or theirs is None:
            return True
        return len(ours) == len(theirs) and all(a == b or None in (a, b) for a, b in zip(ours, theirs, strict=True))

    def is_subtype_of(self, other: Any) -> bool:
        """Whether every shape that matches this one matches `other`."""
        return self.most_specific_compatible_shape(other) == other

    def merge_with(self, other: Any) -> "TensorShape":
        """What the two shapes say together."""
        other = TensorShape(other)
        self.assert_is_compatible_with(other)
        if self._dims is None or other._dims is None:
            return other if self._dims is None else self
        return from_sizes(tuple(b if a is None else a for a, b in zip(self._dims, other._dims, strict=True)))

    def most_specific_common_supertype(self, others: Iterable[Any]) -> "TensorShape":
        return functools.reduce(TensorShape.most_specific_compatible_shape, others, self)

    def most_specific_compatible_shape(self, other: Any) -> "TensorShape":
        ours, theirs = self._dims, TensorShape(other)._dims
        if ours is None or theirs is None or len(ours) != len(theirs):
            return from_sizes(None)
        return from_sizes(tuple(a if a == b else None for a, b in zip(ours, theirs, strict=True)))

    def concatenate(self, other: Any) -> "TensorShape":
        theirs = TensorShape(other)._dims
        return from_sizes(None if self._dims is None or theirs is None else self._dims + theirs)

    def with_rank(self, rank: int) -> "TensorShape":
        self.assert_has_rank(rank)
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> "TensorShape":
        if self.rank is not None and self.rank < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}")
        return self

    def with_rank_at_most(self, rank: int) -> "TensorShape":
        if self.rank is not None and self.rank > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}")
        return self

    def assert_has_rank(self, rank: int) -> None:
        if self.rank not in (None, rank):
            raise ValueError(f"Shape {self} must have rank {rank}")

    def assert_same_rank(self, other: Any) -> None:
        if (rank := TensorShape(other).rank) is not None:
            self.assert_has_rank(rank)

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {TensorShape(other)} are incompatible")

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined")

    @overload
    def __getitem__(self, key: slice) -> "TensorShape": ...
    @overload
    def __getitem__(self, key: int) -> Any: ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self if self._dims is None else from_sizes(self._dims[key])
        return None if self._dims is None else self._dims[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._ranked("iterate over"))

    def __len__(self) -> int:
        return len(self._ranked("take the length of"))

    def __bool__(self) -> bool:
        return self._dims is not None

    def __add__(self, other: Any) -> "TensorShape":
        return self.concatenate(other)

    def __radd__(self, other: Any) -> "TensorShape":
        return TensorShape(other).concatenate(self)

    def __eq__(self, other: object) -> bool:
        try:
            return self._dims == TensorShape(other)._dims
        except (TypeError, ValueError):
            return NotImplemented

    def __hash__(self) -> int:
        return hash(self._dims)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self._dims,)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> _core.Tensor:
        if not self.is_fully_defined():
            raise ValueError(f"Cannot convert a partially known TensorShape {self} to a Tensor.")
        return _core.convert_to_tensor(self._dims, dtype or (None if self._dims else "int32"), name=name)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(self._dims)


def from_sizes(sizes: Sizes | None) -> TensorShape:
    """A TensorShape of sizes that need no checking."""
    shape = object.__new__(TensorShape)
    shape._dims = sizes
    return shape
