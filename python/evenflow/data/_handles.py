"""What datasets, iterators and optional values share: each is one handle, and a description of its elements."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

from evenflow import dtypes, nest
from evenflow._composite import CompositeSpec, CompositeTensor
from evenflow._core import Tensor
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec


def is_same_nest(first: Any, second: Any) -> bool:
    try:
        nest.assert_same_structure(first, second)
    except (TypeError, ValueError):
        return False
    return True


def are_compatible(first: Any, second: Any) -> bool:
    """Whether some element matches both nests of specs."""
    pairs = zip(nest.flatten(first), nest.flatten(second), strict=False)
    return is_same_nest(first, second) and all(type(a) is type(b) and a.is_compatible_with(b) for a, b in pairs)


def common_spec(first: Any, second: Any) -> Any:
    """The narrowest nest of specs that covers both. Raises TypeError if there is none."""

    def common(a: Any, b: Any) -> Any:
        found = None
        if type(a) is type(b) is TensorSpec and a.dtype is b.dtype:
            found = TensorSpec(a.shape.most_specific_compatible_shape(b.shape), a.dtype)
        elif type(a) is type(b) is not TensorSpec:
            found = a.most_specific_common_supertype([b])
        if found is None:
            raise TypeError(f"Elements of {first} and of {second} are not of one type.")
        return found

    if not is_same_nest(first, second):
        raise TypeError(f"Elements of {first} and of {second} are not nested alike.")
    return nest.map_structure(common, first, second)


class HandleSpec(CompositeSpec):
    """Describes a handle by the spec of its elements."""

    dtype = dtypes.variant

    def __init__(self, element_spec: Any) -> None:
        self.element_spec, self.shape = element_spec, TensorShape([])

    @classmethod
    def from_value(cls, value: Any) -> Self:
        return cls(value.element_spec)

    def _with_elements(self, element_spec: Any) -> Self:
        return type(self)(element_spec)

    def _with_shape(self, shape: Any) -> Self:
        return self

    def _arguments(self) -> tuple[Any, ...]:
        return (self.element_spec,)

    def _components(self) -> TensorSpec:
        spec = TensorSpec(self.shape, self.dtype)
        spec._held = dtypes.bool, ()  # as the native handles say
        return spec

    def _with_components(self, components: Any) -> Any:
        return self if isinstance(components, TensorSpec) else self._wrap(components)

    def _wrap(self, handle: Tensor) -> Any:
        raise NotImplementedError

    def _static(self) -> Hashable:
        return self

    def _alike(self, other: Any) -> Self | None:
        spec = other._spec() if isinstance(other, CompositeTensor) else None
        return spec if isinstance(spec, type(self)) else None

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether some value matches both."""
        other = self._alike(spec_or_value)
        return other is not None and are_compatible(self.element_spec, other.element_spec)

    def is_subtype_of(self, other: Any) -> bool:
        """Whether every value that matches this spec matches `other`."""
        return self.most_specific_common_supertype([other]) == other

    def most_specific_common_supertype(self, others: Iterable[Any]) -> Self | None:
        """The narrowest spec that covers this one and the others, if there is one."""
        elements = self.element_spec
        for other in others:
            if self._alike(other) is None:
                return None
            try:
                elements = common_spec(elements, other.element_spec)
            except TypeError:
                return None
        return self._with_elements(elements)

    def __hash__(self) -> int:
        return hash(tuple(nest.flatten(self.element_spec)))


class Handle(CompositeTensor):
    """A value whose one component is a handle."""

    # These are the handle's. Datasets can be stacked, which gives them a shape.
    dtype, shape = dtypes.variant, TensorShape([])

    def _spec(self) -> HandleSpec:
        raise NotImplementedError

    def _with_components(self, components: Any) -> Any:
        return self._spec()._with_components(components)

    def _static(self) -> Hashable:
        return self._spec()
