"""Making tensors: filled, spaced and patterned."""

import math
from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, ops
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike, get_static_value
from evenflow.dtypes import DType
from evenflow.experimental.numpy._axes import as_shape, count_to, rank_of, shape_of, size_of
from evenflow.experimental.numpy._promotion import (
    asarray,
    common_dtype,
    converted,
    dtype_named,
    is_inexact,
    result_type,
)
from evenflow.experimental.numpy._shapes import broadcast_arrays, moveaxis, ravel, with_rank


def array(val: TensorLike, dtype: Any = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """`val` as a tensor of at least `ndmin` axes. Tensors never change, so `copy` makes no difference."""
    tensor = asarray(val, dtype)
    return with_rank(tensor, ndmin) if ndmin else tensor


def ascontiguousarray(a: TensorLike, dtype: Any = None) -> Tensor:
    """`a` as a tensor of at least one axis."""
    return array(a, dtype, ndmin=1)


def copy(a: TensorLike) -> Tensor:
    """A tensor with the value that `a` has now."""
    return ops.Identity(asarray(a))


def full(shape: TensorLike, fill_value: TensorLike, dtype: Any = None) -> Tensor:
    """`fill_value`, repeated to fill the shape."""
    value = asarray(fill_value, dtype)
    return ops.Fill(as_shape(shape), value) if value.ndim == 0 else ops.BroadcastTo(value, as_shape(shape))


def zeros(shape: TensorLike, dtype: Any = float) -> Tensor:
    """A tensor of zeros."""
    dtype = dtype_named(dtype)
    return full(shape, "" if dtype is dtypes.string else 0, dtype)


def ones(shape: TensorLike, dtype: Any = float) -> Tensor:
    """A tensor of ones."""
    return full(shape, 1, dtype_named(dtype))


def _like(a: TensorLike, dtype: Any) -> tuple[TensorLike, Any]:
    a = asarray(a)
    return shape_of(a), a.dtype if dtype is None else dtype


def zeros_like(a: TensorLike, dtype: Any = None) -> Tensor:
    """Zeros with the shape of `a`, and by default its dtype."""
    return zeros(*_like(a, dtype))


def ones_like(a: TensorLike, dtype: Any = None) -> Tensor:
    """Ones with the shape of `a`, and by default its dtype."""
    return ones(*_like(a, dtype))


def full_like(
    a: TensorLike,
    fill_value: TensorLike,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: TensorLike = None,
) -> Tensor:
    """`fill_value`, by default with the shape and dtype of `a`."""
    if order not in ("K", "C", "A") or not subok:
        lacks("memory orders and subclasses in full_like")
    own_shape, dtype = _like(a, dtype)
    return full(own_shape if shape is None else shape, fill_value, dtype)


def arange(start: TensorLike, stop: TensorLike = None, step: TensorLike = 1, dtype: Any = None) -> Tensor:
    """The numbers from `start` up to, but not including, `stop`. There are none if `step` leads away from it.

    >>> arange(3).numpy().tolist(), arange(3, 0).numpy().tolist()
    ([0, 1, 2], [])
    """
    if stop is None:
        start, stop = 0, start
    natural = common_dtype(start, stop, step)
    wide = dtypes.float64 if is_inexact(natural) else dtypes.int64
    start, stop, step = (converted(bound, wide) for bound in (start, stop, step))
    first, last, stride = map(get_static_value, (start, stop, step))
    if stride == 0:
        raise ValueError("The step of arange must not be zero.")
    if None in (first, last, stride):
        stop = ops.SelectV2(ops.Equal(stop > start, step > 0), stop, start)
    elif (last > first) != (stride > 0):  # decided now, so that a trace knows the length
        stop = start
    return asarray(ops.Range(start, stop, step), natural if dtype is None else dtype)


class _Spacing:
    """Evenly spaced points between two tensors, along a new first axis, in double precision."""

    def __init__(self, start: TensorLike, stop: TensorLike, num: TensorLike, endpoint: bool) -> None:
        if (known := get_static_value(num)) is not None and known < 0:
            raise ValueError(f"The number of samples must not be negative, but is {known}.")
        self.dtype = result_type(common_dtype(start, stop), dtypes.float64)
        self.start, self.stop = broadcast_arrays(converted(start, self.dtype), converted(stop, self.dtype))
        self.intervals = asarray(num, dtypes.int64) - int(endpoint)
        self._positions = count_to(num)[(..., *(None,) * rank_of(self.start))]

    def step(self, start: Tensor, stop: Tensor) -> Tensor:
        return (stop - start) / converted(ops.Maximum(self.intervals, 1), self.dtype)

    def between(self, start: Tensor, stop: Tensor) -> Tensor:
        return start + converted(self._positions, self.dtype) * self.step(start, stop)

    def with_exact_ends(self, points: Tensor) -> Tensor:
        points = ops.SelectV2(ops.Equal(self._positions, self.intervals), self.stop, points)
        return ops.SelectV2(ops.Equal(self._positions, 0), self.start, points)


def linspace(
    start: TensorLike,
    stop: TensorLike,
    num: TensorLike = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = float,
    axis: int = 0,
) -> Any:
    """`num` evenly spaced numbers, and with `retstep` their spacing too. By default, the bounds decide the dtype."""
    spacing = _Spacing(start, stop, num, endpoint)
    natural = common_dtype(start, stop, 1.0)
    wanted: DType = natural if dtype is float or dtype is None else dtype_named(dtype)
    points = spacing.with_exact_ends(spacing.between(spacing.start, spacing.stop))
    points = moveaxis(converted(ops.Floor(points) if wanted.is_integer else points, wanted), 0, axis)
    if not retstep:
        return points
    step = ops.SelectV2(spacing.intervals > 0, spacing.step(spacing.start, spacing.stop), math.nan)
    return points, converted(step, natural)


def logspace(
    start: TensorLike,
    stop: TensorLike,
    num: TensorLike = 50,
    endpoint: bool = True,
    base: TensorLike = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Tensor:
    """`base` to each of `num` evenly spaced powers."""
    natural = common_dtype(start, stop, base, 1.0)
    wide = result_type(natural, dtypes.float64)
    start, stop, base = broadcast_arrays(*(converted(each, wide) for each in (start, stop, base)))
    powers = ops.Pow(base, linspace(start, stop, num, endpoint))
    return moveaxis(asarray(powers, natural if dtype is None else dtype), 0, axis)


def geomspace(
    start: TensorLike, stop: TensorLike, num: TensorLike = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Tensor:
    """`num` numbers from `start` to `stop`, each a fixed multiple of the one before."""
    spacing = _Spacing(start, stop, num, endpoint)
    direction = ops.StopGradient(ops.Sign(spacing.start))
    first, last = (ops.RealDiv(ops.Log(end / direction), math.log(10)) for end in (spacing.start, spacing.stop))
    points = direction * ops.Pow(converted(10, spacing.dtype), spacing.between(first, last))
    return moveaxis(asarray(spacing.with_exact_ends(points), dtype), 0, axis)


def _against_diagonal(compare: Any, rows: TensorLike, columns: TensorLike, k: TensorLike, dtype: Any) -> Tensor:
    diagonal = count_to(rows)[:, None] + asarray(k, dtypes.int64)
    return converted(compare(count_to(rows if columns is None else columns), diagonal), dtype_named(dtype))


def eye(N: TensorLike, M: TensorLike = None, k: TensorLike = 0, dtype: Any = float) -> Tensor:
    """An N by M matrix with ones on the `k`th diagonal above the main one."""
    return _against_diagonal(ops.Equal, N, M, k, dtype)


def identity(n: TensorLike, dtype: Any = float) -> Tensor:
    """The n by n identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: TensorLike, M: TensorLike = None, k: TensorLike = 0, dtype: Any = None) -> Tensor:
    """An N by M matrix with ones on and below the `k`th diagonal."""
    return _against_diagonal(ops.LessEqual, N, M, k, dtype)


def vander(x: TensorLike, N: TensorLike = None, increasing: bool = False) -> Tensor:
    """A matrix whose N columns are powers of the vector `x`."""
    x = ops.EnsureShape(asarray(x), [None])
    powers = converted(count_to(size_of(x, 0) if N is None else N), x.dtype)
    return ops.Pow(x[:, None], powers if increasing else powers[::-1])


def diag_indices(n: TensorLike, ndim: int = 2) -> tuple[Tensor, ...]:
    """The indices of the main diagonal of a tensor with `ndim` axes of size n."""
    if ndim < 0:
        raise ValueError(f"`ndim` must not be negative, but is {ndim}.")
    return (converted(count_to(n), dtypes.int32),) * ndim


def _on_axis(vector: Tensor, axis: int, rank: int) -> Tensor:
    return ops.Reshape(vector, [-1 if each == axis else 1 for each in range(rank)])


def meshgrid(*xi: TensorLike, **kwargs: Any) -> list[Tensor]:
    """Coordinate grids from coordinate vectors. The keywords are `indexing` ("xy" or "ij"), `sparse` and `copy`."""
    indexing = kwargs.get("indexing", "xy")
    if unknown := kwargs.keys() - {"indexing", "sparse", "copy"}:
        raise TypeError(f"meshgrid got the unexpected keywords {sorted(unknown)}.")
    if indexing not in ("xy", "ij"):
        raise ValueError(f'`indexing` must be "xy" or "ij", but is {indexing!r}.')
    swapped = {0: 1, 1: 0} if indexing == "xy" and len(xi) > 1 else {}
    grids = [_on_axis(ravel(x), swapped.get(axis, axis), len(xi)) for axis, x in enumerate(xi)]
    return grids if kwargs.get("sparse") else broadcast_arrays(*grids)


def ix_(*args: TensorLike) -> tuple[Tensor, ...]:
    """Index vectors or masks, shaped so that together they select their cross product."""
    grids = []
    for axis, each in enumerate(args):
        vector = asarray(each)
        if vector.ndim not in (1, None):
            raise ValueError(f"The arguments of ix_ must be vectors, but one has shape {vector.shape}.")
        if vector.dtype.is_bool:
            vector = ops.Where(vector)
        grids.append(_on_axis(asarray(vector, dtypes.int64 if vector.shape == [0] else None), axis, len(args)))
    return tuple(grids)
