"""TensorSpec."""

from collections.abc import Iterable
from typing import Any

from evenflow import dtypes
from evenflow._composite import CompositeTensor, TypeSpec, composite_spec
from evenflow._core import Tensor, convert_to_tensor
from evenflow._shape import TensorShape


class TensorSpec(TypeSpec):
    """The dtype and shape of the tensors that a function takes or gives.

    >>> TensorSpec([None, 2]).is_compatible_with(TensorSpec([3, 2]))
    True
    """

    __slots__ = ("_held", "dtype", "name", "shape")
    value_type = Tensor

    def __init__(self, shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> None:
        self.shape, self.dtype, self.name = TensorShape(shape), dtypes.as_dtype(dtype), name
        self._held: Any = None  # the dtype and sizes of what a handle holds

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> "TensorSpec":
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_spec(cls, spec: "TensorSpec", name: str | None = None) -> "TensorSpec":
        return cls(spec.shape, spec.dtype, name or spec.name)

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        return self.dtype == spec_or_tensor.dtype and self.shape.is_compatible_with(spec_or_tensor.shape)

    def is_subtype_of(self, other: "TensorSpec") -> bool:
        return self.dtype is other.dtype and self.shape.is_subtype_of(other.shape)

    def most_specific_common_supertype(self, others: Iterable[Any]) -> "TensorSpec | None":
        """The narrowest spec that covers this one and the others, if there is one."""
        shape = self.shape
        for other in others:
            if not isinstance(other, TensorSpec) or other.dtype is not self.dtype:
                return None
            shape = shape.most_specific_compatible_shape(other.shape)
        return TensorSpec(shape, self.dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorSpec, (self.shape, self.dtype, self.name)

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"


def type_spec_from_value(value: Any) -> Any:
    """The spec of a tensor, a sparse or ragged tensor, or anything that converts to a tensor."""
    if isinstance(value, CompositeTensor) and hasattr(value, "Spec"):
        return value.Spec.from_value(value)
    return composite_spec(value) or TensorSpec.from_tensor(convert_to_tensor(value))
