"""Taking dense, ragged and sparse tensors apart along their first axis, and putting rows together again, in a loop."""

from typing import Any

import evenflow as tf
from evenflow import dtypes, nest
from evenflow._composite import CompositeSpec, CompositeTensor
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow._tensor import TensorLike
from evenflow._tensor_array import TensorArray


def _indexable(rows: Any) -> Any:
    if isinstance(rows, CompositeTensor):
        return rows
    tensor = convert_to_tensor(rows)
    # Gathering gives a gradient that is only rows, which a loop adds up in linear time. This makes their sum dense.
    return ops.Reshape(tensor, ops.Shape(tensor)) if tensor.dtype.is_floating or tensor.dtype.is_complex else tensor


def _row_count(rows: Any) -> TensorLike:
    if hasattr(rows, "nrows"):
        return rows.nrows(dtypes.int32)
    return ops.Shape(rows)[0] if isinstance(rows, Tensor) else ops.Cast(rows.dense_shape[0], dtypes.int32)


def _row(rows: Any, index: TensorLike) -> Any:
    if isinstance(rows, Tensor):
        return ops.GatherV2(rows, index, 0)
    if hasattr(rows, "nrows"):
        return rows[index]
    mine = ops.Where(rows.indices[:, 0] == ops.Cast(index, dtypes.int64))[:, 0]
    return type(rows)(
        ops.GatherV2(rows.indices, mine, 0)[:, 1:], ops.GatherV2(rows.values, mine, 0), rows.dense_shape[1:]
    )


class Rows:
    """A nest of dense, ragged or sparse tensors, to be taken one index of their first axis at a time."""

    def __init__(self, elems: Any) -> None:
        self.structure = elems
        self.tensors = [_indexable(each) for each in nest.flatten(elems)]
        if not self.tensors or any(each.shape.rank == 0 for each in self.tensors):
            raise ValueError("`elems` must be one or more tensors, each with at least one axis.")
        length = self.tensors[0].shape[:1]
        for each in self.tensors:
            length = length.merge_with(each.shape[:1])
        self.length = _row_count(self.tensors[0]) if length[0] is None else length[0]

    def __getitem__(self, index: TensorLike) -> Any:
        return nest.pack_sequence_as(self.structure, [_row(each, index) for each in self.tensors])

    def position(self, step: TensorLike, reverse: bool) -> TensorLike:
        return self.length - 1 - step if reverse else step


def row_spec(rows: Any) -> Any:
    """Describes the rows of a tensor, but for their shapes."""
    if hasattr(rows, "nrows"):
        return tf.RaggedTensorSpec(None, rows.dtype, rows.ragged_rank - 1, rows.row_splits.dtype)
    return rows.dtype if isinstance(rows, Tensor) else tf.SparseTensorSpec(rows.shape[1:], rows.dtype)


class _DenseStack:
    """Collects a loop's results: each iteration writes its `parts` to the `arrays`, which are `joined` at the end."""

    def __init__(self, spec: Any, length: TensorLike, infer_shape: bool) -> None:
        self.arrays = [TensorArray(spec.dtype, length, infer_shape=infer_shape, element_shape=spec.shape)]

    def parts(self, row: Any) -> list[Any]:
        return [row]

    def joined(self, arrays: list[TensorArray]) -> Any:
        return arrays[0].stack()


class _RaggedStack(_DenseStack):
    """The parts are the lengths at each level, the row's own first, and then the flat values."""

    def __init__(self, spec: Any, length: TensorLike) -> None:
        self._spec, self._row_shape = spec, TensorShape(None)
        inner = [None, *spec.shape[spec.ragged_rank + 1 :]] if spec.shape.rank else None
        layout = [(spec.row_splits_dtype, [None])] * (spec.ragged_rank + 1) + [(spec.dtype, inner)]
        self.arrays = [TensorArray(dtype, length, element_shape=shape, infer_shape=False) for dtype, shape in layout]

    def parts(self, row: Any) -> list[Any]:
        dtype, rank = self._spec.row_splits_dtype, self._spec.ragged_rank
        if rank and not hasattr(row, "nrows"):
            row = tf.RaggedTensor.from_tensor(row, ragged_rank=rank)
        if getattr(row, "ragged_rank", 0) != rank:
            raise ValueError(f"The function gave a row of ragged rank {row.ragged_rank}, which is not {self._spec!r}.")
        if not rank:
            self._row_shape = row.shape
            return [ops.Shape(row, dtype)[:1], row]
        self._row_shape = row.flat_values.shape
        return [*(ops.Cast(each, dtype) for each in ([row.nrows()], *row.nested_row_lengths())), row.flat_values]

    def joined(self, arrays: list[TensorArray]) -> Any:
        *lengths, values = (array.concat() for array in arrays)
        values.set_shape(TensorShape([None]) + self._row_shape[1:])
        return tf.RaggedTensor.from_nested_row_lengths(values, lengths, validate=False)


class _SparseStack(_DenseStack):
    def __init__(self, spec: Any, length: TensorLike) -> None:
        rank = spec.shape.rank
        layout = [(dtypes.int32, []), (dtypes.int64, [None, rank]), (spec.dtype, [None]), (dtypes.int64, [rank])]
        self.arrays = [TensorArray(dtype, length, element_shape=shape, infer_shape=False) for dtype, shape in layout]

    def parts(self, row: Any) -> list[Any]:
        return [ops.Size(row.values), row.indices, row.values, row.dense_shape]

    def joined(self, arrays: list[TensorArray]) -> Any:
        counts, sizes = arrays[0].stack(), ops.Maximum(ops.Max(arrays[3].stack(), 0), 0)
        length = ops.Shape(counts, dtypes.int64)
        owners = tf.repeat(tf.range(length[0]), counts)[:, None]
        indices = ops.ConcatV2([owners, arrays[1].concat()], 1)
        return tf.SparseTensor(indices, arrays[2].concat(), ops.ConcatV2([length, sizes], 0))


def stack_for(spec: Any, length: TensorLike, infer_shape: bool) -> _DenseStack:
    """`spec` is a dtype or a spec of the rows."""
    if isinstance(spec, CompositeSpec):
        return _RaggedStack(spec, length) if hasattr(spec, "ragged_rank") else _SparseStack(spec, length)
    return _DenseStack(spec if isinstance(spec, TensorSpec) else TensorSpec(None, spec), length, infer_shape)
