"""tf.experimental.Optional."""

from typing import Any

from evenflow._core import Tensor, ops
from evenflow.data import _structure
from evenflow.data._handles import Handle, HandleSpec


class Optional(Handle):
    """An element, or the lack of one.

    >>> maybe = Optional.from_value(42)
    >>> bool(maybe.has_value()), int(maybe.get_value())
    (True, 42)
    """

    def __init__(self, variant_tensor: Tensor, element_spec: Any) -> None:
        self._variant_tensor, self.element_spec = variant_tensor, element_spec

    @staticmethod
    def from_value(value: Any) -> "Optional":
        """An optional that holds `value`."""
        value = _structure.normalized(value)
        specs = _structure.spec_of(value)
        return Optional(ops.OptionalFromValue(_structure.encoded(specs, value)), specs)

    @staticmethod
    def empty(element_spec: Any) -> "Optional":
        """An optional that holds nothing, in place of a value with this spec."""
        return Optional(ops.OptionalNone(), element_spec)

    def has_value(self, name: str | None = None) -> Tensor:
        """Whether there is a value, as a scalar."""
        return ops.OptionalHasValue(self._variant_tensor, name=name)

    def get_value(self, name: str | None = None) -> Any:
        """The value. It is an InvalidArgumentError if there is none."""
        flat = ops.OptionalGetValue(self._variant_tensor, **_structure.signature(self.element_spec), name=name)
        return _structure.decoder(self.element_spec)(flat)

    def _components(self) -> Tensor:
        return self._variant_tensor

    def _spec(self) -> "OptionalSpec":
        return OptionalSpec(self.element_spec)


class OptionalSpec(HandleSpec):
    """Describes optionals by the spec of their value."""

    value_type = Optional

    def _wrap(self, handle: Tensor) -> Optional:
        return Optional(handle, self.element_spec)
