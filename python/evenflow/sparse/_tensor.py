"""SparseTensor and its spec."""

from collections.abc import Hashable
from typing import Any, NoReturn

import evenflow as tf
from evenflow._composite import CompositeSpec, CompositeTensor
from evenflow._core import ops
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow._tensor import TensorLike
from evenflow.dtypes import DType


class SparseTensor(CompositeTensor):
    """A tensor of `dense_shape` that holds `values[i]` at the coordinates `indices[i]`, and zeros elsewhere.

    >>> tf.sparse.to_dense(SparseTensor([[0, 1]], [7], [2, 2])).numpy().tolist()
    [[0, 7], [0, 0]]
    """

    _overloads_operators = True
    __array_ufunc__ = None  # so that NumPy's operators defer too

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        self.indices: Any = tf.convert_to_tensor(indices, tf.int64)
        self.values: Any = tf.convert_to_tensor(values)
        self.dense_shape: Any = tf.convert_to_tensor(dense_shape, tf.int64)
        self._declared = TensorShape(None)  # what is known beyond the value of dense_shape
        entries = self.values.shape.with_rank(1) + self.dense_shape.shape.with_rank(1)
        self.indices.shape.assert_is_compatible_with(entries)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> "SparseTensor":
        """A SparseTensor from anything that has its three parts."""
        return cls(sparse_tensor_value.indices, sparse_tensor_value.values, sparse_tensor_value.dense_shape)

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        """What is known of the dense shape without running a graph."""
        sizes, rank = tf.get_static_value(self.dense_shape), self.dense_shape.shape[0]
        if sizes is not None:
            return TensorShape([None if size < 0 else size for size in sizes])
        rank = self.indices.shape[1] if rank is None else rank
        return self._declared.merge_with(None if rank is None else [None] * rank)

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Adds to what is known of the shape. Raises ValueError if it contradicts that."""
        self._declared = self.shape.merge_with(shape)

    @property
    def graph(self) -> Any:
        return self.indices.graph

    @property
    def op(self) -> Any:
        """The operation that gives the values."""
        return self.values.op

    def with_values(self, new_values: TensorLike) -> "SparseTensor":
        """The same entries, with other values."""
        return self._with_entries(self.indices, new_values)

    def _with_entries(self, indices: TensorLike, values: TensorLike) -> "SparseTensor":
        result = SparseTensor(indices, values, self.dense_shape)
        result._declared = self._declared
        return result

    def _components(self) -> Any:
        return [self.indices, self.values, self.dense_shape]

    def _with_components(self, components: Any) -> Any:
        # Other tensors, such as the results of a branch, may have another dense shape.
        return _assembled(components, self.shape if isinstance(components[0], TensorSpec) else TensorShape(None))

    def _spec(self) -> "SparseTensorSpec":
        return SparseTensorSpec.from_value(self)

    def _static(self) -> Hashable:
        return self.shape

    def __mul__(self, other: TensorLike) -> "SparseTensor":
        return self.with_values(ops.SparseDenseCwiseMul(*self._components(), other))

    __rmul__ = __mul__

    def __truediv__(self, other: TensorLike) -> "SparseTensor":
        partners = ops.SparseDenseCwiseAdd(self.indices, ops.ZerosLike(self.values), self.dense_shape, other)
        return self.with_values(self.values / partners)

    def __neg__(self) -> "SparseTensor":
        return self.with_values(-self.values)

    def __abs__(self) -> "SparseTensor":
        return self.with_values(abs(self.values))

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> NoReturn:
        raise ValueError("A dense tensor is needed here, but got a SparseTensor. tf.sparse.to_dense converts it.")

    def __repr__(self) -> str:
        return f"SparseTensor(indices={self.indices!s}, values={self.values!s}, dense_shape={self.dense_shape!s})"


def _assembled(components: Any, shape: TensorShape) -> Any:
    """The tensor with these components, which need not be tensors, or if they are specs, its spec."""
    if isinstance(components[0], TensorSpec):
        return SparseTensorSpec(shape, components[1].dtype)
    result = object.__new__(SparseTensor)
    (result.indices, result.values, result.dense_shape), result._declared = components, shape
    return result


class SparseTensorSpec(CompositeSpec):
    """The dense shape and dtype of the sparse tensors that a function takes."""

    value_type = SparseTensor

    def __init__(self, shape: Any = None, dtype: Any = tf.float32) -> None:
        self.shape, self.dtype = TensorShape(shape), tf.as_dtype(dtype)

    @classmethod
    def from_value(cls, value: Any) -> "SparseTensorSpec":
        return cls(value.shape, value.dtype)

    def _arguments(self) -> tuple[Any, ...]:
        return self.shape, self.dtype

    def _components(self) -> Any:
        rank = self.shape.rank
        return [TensorSpec([None, rank], tf.int64), TensorSpec([None], self.dtype), TensorSpec([rank], tf.int64)]

    def _with_components(self, components: Any) -> Any:
        return _assembled(components, self.shape)

    def _static(self) -> Hashable:
        return self.shape


def checked(value: Any) -> SparseTensor:
    """The argument of a function that takes only sparse tensors."""
    if not isinstance(value, SparseTensor):
        raise TypeError(f"Input must be a SparseTensor, but is a {type(value).__name__}.")
    return value
