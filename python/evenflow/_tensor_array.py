"""TensorArray."""

import copy
from collections.abc import Hashable
from typing import Any, Self

from evenflow import _core, dtypes
from evenflow._composite import CompositeSpec, CompositeTensor
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow._tensor import TensorLike
from evenflow.errors import OutOfRangeError


def _shape_argument(shape: TensorShape) -> Any:
    return [-1 if size is None else size for size in shape] if shape else -1


class TensorArray(CompositeTensor):
    """A list of tensors that a loop can fill. Each write returns the array to use from then on.

    >>> TensorArray("int32", size=3).write(0, 5).write(2, 7).stack().numpy().tolist()
    [5, 0, 7]
    """

    def __init__(
        self,
        dtype: Any,
        size: TensorLike = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Tensor | None = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if (size is None) == (flow is None) or handle is not None:
            raise ValueError("A TensorArray needs either a `size` or a `flow`, and no `handle`.")
        self.dtype, self.dynamic_size, self._infer_shape = dtypes.as_dtype(dtype), bool(dynamic_size), infer_shape
        self._element_shape = [TensorShape(element_shape)]  # shared with the arrays that derive from this one
        self._flow = flow
        # Eagerly the items are a Python list, which a write changes in place; a tensor list would be copied each time.
        self._items: list[Tensor | None] | None = None
        self._static_size = None
        if flow is None:
            size = convert_to_tensor(size)
            known = _core.static_value(size)
            if known is not None and known < 0:
                raise ValueError(f"The size of a TensorArray cannot be {known}.")
            self._static_size = None if known is None or dynamic_size else int(known)
            if _core.executing_eagerly():
                self._items = [None] * int(size)
            else:
                self._flow = ops.TensorListReserve(self._shape(), ops.Cast(size, dtypes.int32), self.dtype, name)

    @property
    def element_shape(self) -> TensorShape:
        return self._element_shape[0]

    @property
    def flow(self) -> Tensor:
        """The tensor list."""
        if self._items is None:
            assert self._flow is not None
            return self._flow
        flow = ops.TensorListReserve(self._shape(), len(self._items), self.dtype)
        for index, item in enumerate(self._items):
            flow = flow if item is None else ops.TensorListSetItem(flow, index, item)
        return flow

    def _components(self) -> Any:
        return self.flow

    def _with_components(self, components: Any) -> Self:
        derived = copy.copy(self)
        derived._flow, derived._items = components, None
        return derived

    def _static(self) -> Hashable:
        return self.dynamic_size, self._infer_shape, self._static_size, self.element_shape

    def _shape(self) -> Any:
        return _shape_argument(self.element_shape)

    def _eager_items(self) -> list[Tensor | None] | None:
        return self._items if _core.executing_eagerly() else None

    def _note_element(self, shape: TensorShape) -> None:
        if not self.element_shape.is_compatible_with(shape):
            raise ValueError(f"Incompatible shape for value ({shape}), expected ({self.element_shape})")
        if self._infer_shape:
            self._element_shape[0] = self.element_shape.merge_with(shape)

    def _or_zeros(self, item: Tensor | None) -> Tensor:
        if item is not None:
            return item
        shape = self.element_shape
        if not shape.is_fully_defined():
            shape = next((each.shape for each in self._items or () if each is not None), shape)
        return ops.TensorListGetItem(ops.TensorListReserve(-1, 1, self.dtype), 0, _shape_argument(shape), self.dtype)

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        known = self._static_size if self._items is None else len(self._items)
        return ops.TensorListLength(self.flow, name) if known is None else convert_to_tensor(known)

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> Self:
        """Sets one element. An array of dynamic size grows to hold it."""
        value = convert_to_tensor(value, self.dtype)
        self._note_element(value.shape)
        items = self._eager_items()
        if items is None:
            index = ops.Cast(index, dtypes.int32)
            return self._with_components(ops.TensorListSetItem(self.flow, index, value, self.dynamic_size, name))
        index = int(index)
        if index < 0 or (index >= len(items) and not self.dynamic_size):
            raise OutOfRangeError(None, None, f"Tried to write to index {index} but array size is: {len(items)}")
        items += [None] * (index + 1 - len(items))
        items[index] = value
        return self

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        """One element, or zeros if it has not been written."""
        items = self._eager_items()
        if items is None:
            return ops.TensorListGetItem(self.flow, ops.Cast(index, dtypes.int32), self._shape(), self.dtype, name)
        if not 0 <= int(index) < len(items):
            raise OutOfRangeError(None, None, f"Tried to read from index {int(index)} but array size is: {len(items)}")
        return self._or_zeros(items[int(index)])

    def stack(self, name: str | None = None) -> Tensor:
        """All the elements, along a new first axis."""
        if items := self._eager_items():
            return ops.Pack([self._or_zeros(item) for item in items], name=name)
        count = -1 if self._static_size is None else self._static_size
        unknown = self._items == [] and not self.element_shape.is_fully_defined()
        return ops.TensorListStack(self.flow, [] if unknown else self._shape(), self.dtype, count, name)

    def unstack(self, value: TensorLike, name: str | None = None) -> Self:
        """An array of the slices of `value` along its first axis."""
        value = convert_to_tensor(value, self.dtype)
        self._note_element(value.shape[1:])
        if self._eager_items() is not None:
            self._items = list(value)
            return self
        derived = self._with_components(ops.TensorListFromTensor(value, self._shape(), name))
        derived._static_size = None if self.dynamic_size else value.shape[0]
        return derived

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The elements at `indices`, along a new first axis."""
        if self._eager_items() is not None and len(indices):
            return ops.Pack([self.read(index) for index in indices], name=name)
        return ops.TensorListGather(self.flow, ops.Cast(indices, dtypes.int32), self._shape(), self.dtype, name)

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> Self:
        """Sets the elements at `indices` to the slices of `value` along its first axis."""
        value, indices = convert_to_tensor(value, self.dtype), ops.Cast(indices, dtypes.int32)
        self._note_element(value.shape[1:])
        if self._eager_items() is None:
            return self._with_components(ops.TensorListScatterIntoExistingList(self.flow, value, indices, name))
        for index, item in zip(indices, value, strict=True):
            self.write(index, item)
        return self

    def concat(self, name: str | None = None) -> Tensor:
        """All the elements, joined along their first axis."""
        if items := self._eager_items():
            return ops.ConcatV2([self._or_zeros(item) for item in items], 0, name)
        return ops.TensorListConcatV2(self.flow, self._shape(), [], self.dtype, name)[0]

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> Self:
        """An array of the pieces of `value` that have these lengths along its first axis."""
        value, lengths = convert_to_tensor(value, self.dtype), ops.Cast(lengths, dtypes.int64)
        if self._eager_items() is not None:
            self._items = ops.SplitV(value, lengths, 0, len(lengths))
            return self
        derived = self._with_components(ops.TensorListSplit(value, self._shape(), lengths, name))
        derived._static_size = None if self.dynamic_size else lengths.shape[0]
        return derived

    def identity(self) -> Self:
        return self

    def close(self, name: str | None = None) -> None:
        """Does nothing: the elements go when the array does."""


class TensorArraySpec(CompositeSpec):
    """Describes the TensorArrays that a function takes."""

    value_type = TensorArray

    def __init__(
        self,
        element_shape: Any = None,
        dtype: Any = dtypes.float32,
        dynamic_size: bool = False,
        infer_shape: bool = True,
    ) -> None:
        self.shape, self.dtype, self._options = (
            TensorShape(element_shape),
            dtypes.as_dtype(dtype),
            (dynamic_size, infer_shape),
        )

    @classmethod
    def from_value(cls, value: Any) -> Self:
        return cls(value.element_shape, value.dtype, value.dynamic_size, value._infer_shape)

    def _arguments(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, *self._options

    def _components(self) -> Any:
        return TensorSpec([], dtypes.variant)

    def _with_components(self, components: Any) -> Any:
        if isinstance(components, TensorSpec):
            return self
        dynamic_size, infer_shape = self._options
        return TensorArray(
            self.dtype, None, dynamic_size, flow=components, infer_shape=infer_shape, element_shape=self.shape
        )
