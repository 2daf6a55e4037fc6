"""IndexedSlices."""

from typing import Any, Self

from evenflow import _core
from evenflow._composite import CompositeSpec, CompositeTensor
from evenflow._core import Tensor, ops
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow.dtypes import DType, as_dtype


class IndexedSlices(CompositeTensor):
    """Some rows of a larger tensor that is otherwise zero, as the gradient of a gather is. Repeated rows add up."""

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values, self.indices, self.dense_shape = values, indices, dense_shape

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        known = isinstance(self.dense_shape, Tensor)
        return TensorShape(_core.static_value(self.dense_shape) if known else self.dense_shape)

    def _components(self) -> Any:
        return self.values, self.indices, self.dense_shape

    def _with_components(self, components: Any) -> Self:
        return type(self)(*components)

    def __neg__(self) -> "IndexedSlices":
        return IndexedSlices(-self.values, self.indices, self.dense_shape)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices without a dense_shape cannot be converted to a tensor.")
        rows = ops.ExpandDims(ops.Cast(self.indices, "int64"), -1)
        return ops.ScatterNd(rows, self.values, ops.Cast(self.dense_shape, "int64"), name=name)

    def __str__(self) -> str:
        shape = "" if self.dense_shape is None else f", dense_shape={self.dense_shape!s}"
        return f"IndexedSlices(indices={self.indices!s}, values={self.values!s}{shape})"


class IndexedSlicesSpec(CompositeSpec):
    """Describes the IndexedSlices that a function takes."""

    value_type = IndexedSlices

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = "float32",
        indices_dtype: Any = "int64",
        dense_shape_dtype: Any = None,
        indices_shape: Any = None,
    ) -> None:
        self.shape, self.dtype = TensorShape(shape), as_dtype(dtype)
        self._indices = TensorSpec(TensorShape(indices_shape).with_rank(1), indices_dtype)
        self._dense_shape = None if dense_shape_dtype is None else TensorSpec([self.shape.rank], dense_shape_dtype)

    @classmethod
    def from_value(cls, value: Any) -> Self:
        shape = TensorShape([None]) + value.values.shape[1:]
        return cls(shape, value.dtype, value.indices.dtype, getattr(value.dense_shape, "dtype", None))

    def _arguments(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self._indices.dtype, self._dense_shape and self._dense_shape.dtype

    def _components(self) -> Any:
        return TensorSpec(self._indices.shape + self.shape[1:], self.dtype), self._indices, self._dense_shape

    def _with_components(self, components: Any) -> Any:
        return self if isinstance(components[0], TensorSpec) else IndexedSlices(*components)
