"""Reductions of the rows that share a segment id.

`segment_*` need an ascending vector of ids. `unsorted_segment_*` take ids in any order, shaped like the first axes of
the data, and drop the rows whose id is negative.
"""

from evenflow import dtypes
from evenflow._array import cast
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def segment_sum(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The sum of each segment, or 0 if it has no rows."""
    return ops.SegmentSum(data, segment_ids, name)


def segment_mean(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The mean of each segment, or 0 if it has no rows."""
    return ops.SegmentMean(data, segment_ids, name)


def segment_prod(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The product of each segment, or 1 if it has no rows."""
    return ops.SegmentProd(data, segment_ids, name)


def segment_max(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The maximum of each segment, or 0 if it has no rows."""
    return ops.SegmentMax(data, segment_ids, name)


def segment_min(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """The minimum of each segment, or 0 if it has no rows."""
    return ops.SegmentMin(data, segment_ids, name)


def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The sum of each segment, or 0 if it has no rows."""
    return ops.UnsortedSegmentSum(data, segment_ids, num_segments, name)


def unsorted_segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The product of each segment, or 1 if it has no rows."""
    return ops.UnsortedSegmentProd(data, segment_ids, num_segments, name)


def unsorted_segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The maximum of each segment, or the dtype's lowest finite value if it has no rows."""
    return ops.UnsortedSegmentMax(data, segment_ids, num_segments, name)


def unsorted_segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The minimum of each segment, or the dtype's highest finite value if it has no rows."""
    return ops.UnsortedSegmentMin(data, segment_ids, num_segments, name)


def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The mean of each segment, or 0 if it has no rows. Integers give floats, as `/` does."""
    return _scaled_sum(data, segment_ids, num_segments, False, name)


def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The sum of each segment, divided by the square root of its number of rows."""
    return _scaled_sum(data, segment_ids, num_segments, True, name)


def _scaled_sum(data: TensorLike, ids: TensorLike, count: TensorLike, by_root: bool, name: str | None) -> Tensor:
    data, ids = convert_to_tensor(data), convert_to_tensor(ids)
    dtype = data.dtype
    if dtype.is_integer:
        dtype = dtypes.float32 if dtype.size <= 2 else dtypes.float64
    wide = dtypes.float32 if dtype.size == 2 else dtype  # a half type can neither count nor sum far
    sums = ops.UnsortedSegmentSum(cast(data, wide), ids, count)
    sizes = cast(ops.Maximum(ops.UnsortedSegmentSum(ops.OnesLike(cast(ids, dtypes.int64)), ids, count), 1), wide)
    if (rank := sums.shape.rank) is None:
        sizes = ops.Reshape(sizes, ops.ConcatV2([ops.Shape(sizes), ops.OnesLike(ops.Shape(sums)[1:])], 0))
    else:
        sizes = ops.Reshape(sizes, [-1] + [1] * (rank - 1))
    return cast(sums / (ops.Sqrt(sizes) if by_root else sizes), dtype, name)
