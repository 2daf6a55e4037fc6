"""Reducing, scanning and sorting along axes. An axis of None means all the elements."""

from typing import Any

import evenflow as tf
from evenflow import dtypes
from evenflow._core import Tensor, all_axes, ops
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._axes import along, axes_of, flat_if_no_axis, rank_of, require_rank, shape_of
from evenflow.experimental.numpy._elementwise import absolute, refuse_out
from evenflow.experimental.numpy._logic import isnan, truth
from evenflow.experimental.numpy._promotion import as_inexact, asarray, converted, is_inexact, promote
from evenflow.experimental.numpy._shapes import moveaxis, size, with_rank


def _reduce(op: Any, a: Tensor, axis: Any, keepdims: bool | None) -> Tensor:
    if a.dtype is dtypes.bool:
        op = ops.Any if op in (ops.Any, ops.Max, ops.Sum) else ops.All
    return op(a, all_axes(a) if axis is None else axis, bool(keepdims))


def _summable(a: TensorLike, dtype: Any) -> Tensor:
    """Unless a dtype is asked for, integers and booleans accumulate in 64 bits."""
    a = asarray(a, dtype)
    if dtype is not None or is_inexact(a.dtype):
        return a
    return converted(a, dtypes.uint64 if a.dtype.is_unsigned else dtypes.int64)


def _averageable(a: TensorLike, dtype: Any) -> Tensor:
    return as_inexact(a) if dtype is None else asarray(a, dtype)


def sum(a: TensorLike, axis: Any = None, dtype: Any = None, keepdims: bool | None = None) -> Tensor:
    """The sum. Integers and booleans are summed in 64 bits."""
    return _reduce(ops.Sum, _summable(a, dtype), axis, keepdims)


def prod(a: TensorLike, axis: Any = None, dtype: Any = None, keepdims: bool | None = None) -> Tensor:
    """The product. Integers and booleans are multiplied in 64 bits."""
    return _reduce(ops.Prod, _summable(a, dtype), axis, keepdims)


def mean(a: TensorLike, axis: Any = None, dtype: Any = None, out: None = None, keepdims: bool | None = None) -> Tensor:
    """The mean. Integers and booleans give float64."""
    refuse_out(out)
    return _reduce(ops.Mean, _averageable(a, dtype), axis, keepdims)


def max(a: TensorLike, axis: Any = None, keepdims: bool | None = None) -> Tensor:
    """The maximum; NaN if there is one."""
    return _reduce(ops.Max, asarray(a), axis, keepdims)


def min(a: TensorLike, axis: Any = None, keepdims: bool | None = None) -> Tensor:
    """The minimum; NaN if there is one."""
    return _reduce(ops.Min, asarray(a), axis, keepdims)


def amax(a: TensorLike, axis: Any = None, out: None = None, keepdims: bool | None = None) -> Tensor:
    """`max`, with NumPy's order of arguments."""
    refuse_out(out)
    return max(a, axis, keepdims)


def amin(a: TensorLike, axis: Any = None, out: None = None, keepdims: bool | None = None) -> Tensor:
    """`min`, with NumPy's order of arguments."""
    refuse_out(out)
    return min(a, axis, keepdims)


def ptp(a: TensorLike, axis: Any = None, keepdims: bool | None = None) -> Tensor:
    """The maximum less the minimum."""
    a = asarray(a)
    return max(a, axis, keepdims) - min(a, axis, keepdims)


def all(a: TensorLike, axis: Any = None, keepdims: bool | None = None) -> Tensor:
    """Whether no element is zero."""
    return _reduce(ops.All, truth(a), axis, keepdims)


def any(a: TensorLike, axis: Any = None, keepdims: bool | None = None) -> Tensor:
    """Whether some element is not zero."""
    return _reduce(ops.Any, truth(a), axis, keepdims)


def count_nonzero(a: TensorLike, axis: Any = None) -> Tensor:
    """The number of elements that are not zero."""
    return sum(truth(a), axis)


def var(
    a: TensorLike, axis: Any = None, dtype: Any = None, out: None = None, ddof: float = 0, keepdims: bool | None = None
) -> Tensor:
    """The sum of the squared distances from the mean, divided by their number less `ddof`.

    >>> float(var([1, 2, 3], ddof=1))
    1.0
    """
    a = _averageable(a, dtype)
    deviations = a - mean(a, axis, keepdims=True)
    variance = mean(ops.Square(absolute(deviations) if a.dtype.is_complex else deviations), axis, None, out, keepdims)
    if ddof == 0:
        return variance
    count = converted(size(a), dtypes.float64) / converted(size(variance), dtypes.float64)
    return variance * converted(count / ops.Maximum(ops.Sub(count, ddof), 0), variance.dtype)


def std(a: TensorLike, axis: Any = None, keepdims: bool | None = None) -> Tensor:
    """The standard deviation."""
    return ops.Sqrt(var(a, axis, keepdims=keepdims))


def average(a: TensorLike, axis: Any = None, weights: TensorLike = None, returned: bool = False) -> Any:
    """The weighted mean, and with `returned` the sum of the weights too.

    The weights have the shape of `a`, or of its given axes.
    """
    a = as_inexact(a)
    if weights is None and not returned:
        return mean(a, axis)
    a, weights = promote(a, tf.ones_like(a) if weights is None else weights)
    if axis is None or rank_of(weights) == rank_of(a):
        expected = a.shape
    else:
        expected = tf.TensorShape([a.shape[each] for each in axes_of(a, axis)])
    if not weights.shape.is_compatible_with(expected):
        raise ValueError(f"The weights have shape {weights.shape}, but need {expected}.")
    if expected.rank != a.ndim:
        weights = moveaxis(with_rank(weights, rank_of(a)), range(-rank_of(weights), 0), axis)
    total = sum(weights, axis)
    result = sum(a * weights, axis) / total
    return (result, ops.BroadcastTo(total, shape_of(result))) if returned else result


def _nan_as(a: TensorLike, neutral: int) -> Tensor:
    a = asarray(a)
    return ops.SelectV2(isnan(a), neutral, a) if is_inexact(a.dtype) else a


def nansum(a: TensorLike, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Tensor:
    """The sum of the elements that are not NaN."""
    return sum(_nan_as(a, 0), axis, dtype, keepdims)


def nanprod(a: TensorLike, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Tensor:
    """The product of the elements that are not NaN."""
    return prod(_nan_as(a, 1), axis, dtype, keepdims)


def nanmean(a: TensorLike, axis: Any = None, dtype: Any = None, keepdims: bool | None = None) -> Tensor:
    """The mean of the elements that are not NaN."""
    a = _averageable(a, dtype)
    wide = dtypes.float32 if a.dtype.size < 4 else None  # a half cannot hold a large sum or count
    total = nansum(a, axis, wide, bool(keepdims))
    return converted(total / converted(sum(~isnan(a), axis, keepdims=keepdims), total.dtype), a.dtype)


def _scan(op: Any, a: TensorLike, axis: int | None, dtype: Any) -> Tensor:
    a = asarray(a, dtype)
    if dtype is None and not is_inexact(a.dtype) and a.dtype is not dtypes.uint64:
        a = converted(a, dtypes.int64)
    return op(*flat_if_no_axis(with_rank(a, 1), axis))


def cumsum(a: TensorLike, axis: int | None = None, dtype: Any = None) -> Tensor:
    """The running sum. Integers and booleans are summed in 64 bits."""
    return _scan(ops.Cumsum, a, axis, dtype)


def cumprod(a: TensorLike, axis: int | None = None, dtype: Any = None) -> Tensor:
    """The running product. Integers and booleans are multiplied in 64 bits."""
    return _scan(ops.Cumprod, a, axis, dtype)


def diff(a: TensorLike, n: int = 1, axis: int = -1) -> Tensor:
    """Each element less the one before it, `n` times over. For booleans, whether they differ."""
    a = asarray(a)
    require_rank(a, 1, "diff")
    if n < 0:
        raise ValueError(f"The order of a difference must not be negative, but is {n}.")
    for _ in range(n):
        a = (ops.NotEqual if a.dtype.is_bool else ops.Sub)(along(a, axis, slice(1, None)), along(a, axis, slice(-1)))
    return a


def argmax(a: TensorLike, axis: int | None = None) -> Tensor:
    """The first position of the maximum."""
    return ops.ArgMax(*flat_if_no_axis(with_rank(asarray(a), 1), axis))


def argmin(a: TensorLike, axis: int | None = None) -> Tensor:
    """The first position of the minimum."""
    return ops.ArgMin(*flat_if_no_axis(with_rank(asarray(a), 1), axis))


def _sortable(a: Tensor, axis: int | None, kind: str | None, order: Any) -> tuple[Tensor, int]:
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        raise ValueError(f"{kind!r} is not a kind of sort.")
    if order is not None:
        lacks("sorting by the fields that `order` names")
    return flat_if_no_axis(ops.Cast(a, dtypes.uint8) if a.dtype.is_bool else a, axis)


def sort(a: TensorLike, axis: int | None = -1, kind: str | None = "quicksort", order: None = None) -> Tensor:
    """The elements in ascending order, with NaN last."""
    a = asarray(a)
    return converted(tf.sort(*_sortable(a, axis, kind, order)), a.dtype)


def argsort(a: TensorLike, axis: int | None = -1, kind: str | None = "quicksort", order: None = None) -> Tensor:
    """The indices that would sort the elements. Every kind of sort is stable."""
    return converted(tf.argsort(*_sortable(with_rank(asarray(a), 1), axis, kind, order), stable=True), dtypes.int64)
