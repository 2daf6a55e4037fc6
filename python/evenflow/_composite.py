"""Values that are made of several tensors."""

from collections.abc import Hashable, Iterable
from typing import Any, Self


class CompositeTensor:
    """Passes through `tf.function`, `tf.cond` and `tf.while_loop` as its components."""

    def _components(self) -> Any:
        """A nest of the tensors."""
        raise NotImplementedError

    def _with_components(self, components: Any) -> Self:
        """A value like this one, made of other tensors."""
        raise NotImplementedError

    def _static(self) -> Hashable:
        """What else a trace of a function may depend on."""
        return None

    def _spec(self) -> "CompositeSpec | None":
        """The spec that describes this value, if its kind has specs."""
        return None


class TypeSpec:
    """The base of the classes that describe tensors and composite tensors."""

    __slots__ = ()


class CompositeSpec(CompositeTensor, TypeSpec):
    """Describes composite tensors. Its components are TensorSpecs, so it goes wherever a nest of those does."""

    value_type: type
    shape: Any
    dtype: Any

    @classmethod
    def from_value(cls, value: Any) -> Self:
        """The spec that describes `value`."""
        raise NotImplementedError

    def _spec(self) -> Self:
        return self

    def _with_shape(self, shape: Any) -> Self:
        return type(self)(*(shape, *self._arguments()[1:]))

    def _arguments(self) -> tuple[Any, ...]:
        """What the constructor takes, beginning with the shape."""
        raise NotImplementedError

    def _alike(self, other: Any) -> Self | None:
        """The spec of `other`, if it differs from this one at most in shape."""
        spec = self.from_value(other) if isinstance(other, self.value_type) else other
        return spec if type(spec) is type(self) and spec._arguments()[1:] == self._arguments()[1:] else None

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether some value matches both."""
        other = self._alike(spec_or_value)
        return other is not None and self.shape.is_compatible_with(other.shape)

    def is_subtype_of(self, other: Any) -> bool:
        """Whether every value that matches this spec matches `other`."""
        return self._alike(other) is not None and self.shape.is_subtype_of(other.shape)

    def most_specific_common_supertype(self, others: Iterable[Any]) -> Self | None:
        """The narrowest spec that covers this one and the others, if there is one."""
        shape = self.shape
        for other in others:
            if self._alike(other) is None:
                return None
            shape = shape.most_specific_compatible_shape(other.shape)
        return self._with_shape(shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._arguments()))})"


def composite_spec(value: Any) -> CompositeSpec | None:
    """The spec of a sparse or ragged tensor, and None for anything else."""
    return value._spec() if isinstance(value, CompositeTensor) else None
