"""Distinct values, bin counts and histograms."""

from typing import Any

from evenflow import dtypes
from evenflow._array import cast
from evenflow._core import Tensor, all_axes, convert_to_tensor, ops
from evenflow._graph import control_dependencies
from evenflow._tensor import TensorLike


def unique(x: TensorLike, out_idx: Any = dtypes.int32, name: str | None = None) -> Any:
    """`y`, the distinct elements of a vector in order of appearance, and `idx`, where each element is in `y`."""
    return ops.Unique(x, out_idx, name)


def unique_with_counts(x: TensorLike, out_idx: Any = dtypes.int32, name: str | None = None) -> Any:
    """The results of `unique`, and `count`, how often each distinct element appears."""
    return ops.UniqueWithCounts(x, out_idx, name)


def _bins_needed(values: Tensor) -> Tensor:
    return ops.Maximum(ops.Max(values, all_axes(values)), -1) + 1


def _stored_values(x: Any) -> Any:
    """The values that a ragged or sparse tensor stores. Anything else is returned as it is."""
    if hasattr(x, "flat_values"):
        return x.flat_values
    return x.values if hasattr(x, "dense_shape") else x


def _rows_of(x: Any) -> tuple[Tensor, Tensor]:
    """The row of each value in a ragged or sparse matrix, and the number of rows."""
    if x.shape.rank not in (2, None):
        raise ValueError(f"Counting along axis -1 needs a vector or a matrix, but the shape is {x.shape}")
    return (x.value_rowids(), x.nrows()) if hasattr(x, "flat_values") else (x.indices[:, 0], x.dense_shape[0])


def bincount(
    arr: Any,
    weights: Any = None,
    minlength: TensorLike = None,
    maxlength: TensorLike = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    """How often each non-negative integer appears, or the sum of its weights. `arr` may be ragged or sparse.

    With `axis=-1`, each row of a matrix is counted apart. With `binary_output`, counts stop at 1.

    >>> bincount([1, 1, 3], minlength=5).numpy().tolist()
    [0, 2, 0, 1, 0]
    """
    if weights is not None and binary_output:
        raise ValueError("Arguments `binary_output` and `weights` are mutually exclusive")
    if axis not in (None, 0, -1):
        raise ValueError(f"Unsupported value for argument axis={axis}: it must be 0 or -1")
    stored = _stored_values(arr)
    values = convert_to_tensor(stored)
    if values.dtype != dtypes.int64:
        values = cast(values, dtypes.int32)
    size = _bins_needed(values)
    if minlength is not None:
        size = ops.Maximum(size, cast(minlength, size.dtype))
    if maxlength is not None:
        size = ops.Minimum(size, cast(maxlength, size.dtype))
    weights = convert_to_tensor([], dtype) if weights is None else convert_to_tensor(_stored_values(weights))

    if axis != -1:
        values, weights = ops.Reshape(values, [-1]), ops.Reshape(weights, [-1])
    elif stored is not arr and arr.shape.rank != 1:
        # Each row gets its own stretch of one vector of bins. Negative values stay so, to be refused.
        rows, count, values, size = (cast(each, dtypes.int64) for each in (*_rows_of(arr), values, size))
        cells = ops.SelectV2(values < 0, values, ops.SelectV2(values < size, rows * size + values, count * size))
        return ops.Reshape(ops.DenseBincount(cells, count * size, weights, binary_output), [count, size], name)
    return ops.DenseBincount(values, size, weights, binary_output, name)


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike = None,
    weights: TensorLike = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Element [i, j] counts, or adds up the weights of, the examples with label i and prediction j."""
    labels, predictions = cast(labels, dtypes.int64), cast(predictions, dtypes.int64)
    if labels.shape.rank is not None and predictions.shape.rank is not None:
        if labels.shape.rank == predictions.shape.rank + 1:
            labels = ops.Squeeze(labels, [-1])
        elif predictions.shape.rank == labels.shape.rank + 1:
            predictions = ops.Squeeze(predictions, [-1])
    if num_classes is None:
        size = ops.Maximum(_bins_needed(labels), _bins_needed(predictions))
    else:
        size = cast(num_classes, dtypes.int64)
    if weights is None:
        weights = ops.OnesLike(labels)
    else:
        weights = convert_to_tensor(weights)
        predictions.shape.assert_is_compatible_with(weights.shape)
    # ScatterNd refuses a label or prediction that is negative or too large.
    return ops.ScatterNd(ops.Pack([labels, predictions], -1), cast(weights, dtype), [size, size], name=name)


def histogram_fixed_width(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """How many values fall in each of `nbins` equal parts of a range. The end bins take the values beyond it."""
    return ops.HistogramFixedWidth(values, value_range, nbins, dtype, name)


def histogram_fixed_width_bins(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The bin of each value, among `nbins` equal parts of a range. The end bins take the values beyond it."""
    values = convert_to_tensor(values)
    wide = dtypes.float32 if values.dtype.is_floating and values.dtype != dtypes.float64 else dtypes.float64
    low, high = ops.Unpack(cast(convert_to_tensor(value_range, dtype_hint=values.dtype), wide), 2)
    count = convert_to_tensor(nbins, dtypes.int32)
    with control_dependencies([ops.Assert(count > 0, ["nbins must be > 0, but is", count])]):
        places = cast(count, wide) * ((cast(values, wide) - low) / (high - low))
    return cast(ops.Minimum(ops.Maximum(cast(places, dtypes.int32), 0), count - 1), dtype, name)
