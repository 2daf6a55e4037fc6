"""IndexedSlices."""

from typing import Any, Self

from evenflow import _core
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, ops
from evenflow._shape import TensorShape
from evenflow.dtypes import DType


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
