"""RaggedTensorSpec."""

import operator
from collections.abc import Hashable
from typing import Any

import evenflow as tf
from evenflow._composite import CompositeSpec
from evenflow._core import Tensor
from evenflow._namespace import lacks
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow.ragged._tensor import RaggedTensor


def assembled(components: Any, lengths: Any) -> Any:
    """The tensor with these components and uniform row lengths, or if the components are specs, its spec."""
    result, *nested_splits = components
    if isinstance(result, TensorSpec):
        count = nested_splits[0].shape[0]
        shape = TensorShape([None if count is None else count - 1, *lengths]) + result.shape[1:]
        return RaggedTensorSpec(shape, result.dtype, len(lengths), nested_splits[0].dtype)
    for splits, length in zip(nested_splits[::-1], lengths[::-1], strict=True):
        uniform = length is not None and isinstance(splits, Tensor)
        result = RaggedTensor(result, splits, tf.constant(length, splits.dtype) if uniform else None)
    return result


class RaggedTensorSpec(CompositeSpec):
    """The shape, dtype and partitions of the ragged tensors that a function takes."""

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = tf.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = tf.int64,
        flat_values_spec: Any = None,
    ) -> None:
        self.shape, self.dtype = TensorShape(shape), tf.as_dtype(dtype)
        self.row_splits_dtype, self.flat_values_spec = tf.as_dtype(row_splits_dtype), flat_values_spec
        if flat_values_spec is not None:
            lacks("RaggedTensorSpec's flat_values_spec")
        if ragged_rank is None and self.shape.rank is None:
            raise ValueError("RaggedTensorSpec needs a ragged_rank, or a shape of known rank.")
        self.ragged_rank = len(self.shape) - 1 if ragged_rank is None else operator.index(ragged_rank)
        self.shape.with_rank_at_least(self.ragged_rank + 1)
        self.value_type = RaggedTensor if self.ragged_rank else Tensor

    @classmethod
    def from_value(cls, value: Any) -> "RaggedTensorSpec":
        if isinstance(value, RaggedTensor):
            return cls(value.shape, value.dtype, value.ragged_rank, value.row_splits.dtype)
        return cls(value.shape, value.dtype, 0)

    def _arguments(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.ragged_rank, self.row_splits_dtype

    def _components(self) -> Any:
        if self.ragged_rank == 0:
            return TensorSpec(self.shape, self.dtype)
        counts = [None if self.shape[0] is None else self.shape[0] + 1] + [None] * (self.ragged_rank - 1)
        values = TensorSpec(TensorShape([None]) + self.shape[self.ragged_rank + 1 :], self.dtype)
        return [values, *(TensorSpec([count], self.row_splits_dtype) for count in counts)]

    def _with_components(self, components: Any) -> Any:
        return assembled(components, self._static()) if self.ragged_rank else components

    def _static(self) -> Hashable:
        return tuple(self.shape[axis + 1] for axis in range(self.ragged_rank))
