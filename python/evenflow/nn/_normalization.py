"""Biases, statistics, and normalising by them."""

from evenflow import dtypes
from evenflow._array import cast, gather, squeeze, stop_gradient
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._reductions import reduce_mean, reduce_prod, reduce_sum
from evenflow._tensor import TensorLike


def bias_add(value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Adds one number to each channel."""
    if data_format is not None and not data_format.startswith("NC") and data_format[:1] + data_format[-1:] != "NC":
        raise ValueError(f'`data_format` is {data_format!r}, but must have the form "N...C" or "NC...".')
    return ops.BiasAdd(value, bias, "NCHW" if data_format and data_format.startswith("NC") else None, name)


def _widened(x: Tensor) -> Tensor:
    return cast(x, dtypes.float32) if x.dtype == dtypes.float16 else x


def moments(
    x: TensorLike, axes: TensorLike, shift: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance along `axes`. Two passes need no `shift`, so it has no effect."""
    x = convert_to_tensor(x)
    wide = _widened(x)
    mean = reduce_mean(wide, axes, keepdims=True)
    variance = reduce_mean(ops.SquaredDifference(wide, stop_gradient(mean)), axes, keepdims=bool(keepdims))
    return cast(mean if keepdims else _without(mean, axes, variance), x.dtype), cast(variance, x.dtype, name)


def _without(kept: Tensor, axes: TensorLike, reduced: Tensor) -> Tensor:
    """Drops the axes that a reduction kept."""
    return squeeze(kept, axes) if isinstance(axes, list | tuple) and axes else ops.Reshape(kept, ops.Shape(reduced))


def weighted_moments(
    x: TensorLike, axes: TensorLike, frequency_weights: TensorLike, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance along `axes`, counting each element as often as its weight says."""
    x = convert_to_tensor(x)
    wide = _widened(x)
    weights = cast(frequency_weights, wide.dtype)
    total = reduce_sum(weights + ops.ZerosLike(wide), axes, keepdims=True)
    mean = ops.DivNoNan(reduce_sum(weights * wide, axes, keepdims=True), total)
    variance = ops.DivNoNan(reduce_sum(weights * ops.SquaredDifference(wide, mean), axes, keepdims=True), total)
    if not keepdims:
        mean, variance = reduce_sum(mean, axes), reduce_sum(variance, axes)
    return cast(mean, x.dtype), cast(variance, x.dtype, name)


def sufficient_statistics(
    x: TensorLike, axes: TensorLike, shift: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The count, the sum and the sum of squares of `x - shift` along `axes`, and the shift."""
    x, axes = convert_to_tensor(x), list(set(axes))
    positive = convert_to_tensor(axes, dtypes.int32) % ops.Rank(x)
    count = cast(reduce_prod(gather(ops.Shape(x, dtypes.int64), positive)), x.dtype)
    if shift is not None:
        shift = convert_to_tensor(shift, dtype_hint=x.dtype)
        x = x - shift
    return count, reduce_sum(x, axes, bool(keepdims)), reduce_sum(x * x, axes, bool(keepdims), name), shift


def normalize_moments(
    counts: TensorLike, mean_ss: TensorLike, variance_ss: TensorLike, shift: TensorLike, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance, from what `sufficient_statistics` gives."""
    share = ops.Reciprocal(counts)
    mean = ops.Mul(mean_ss, share)
    return mean if shift is None else mean + shift, ops.Sub(ops.Mul(variance_ss, share), mean * mean, name)


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike,
    scale: TensorLike,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + variance_epsilon) * scale + offset. `scale` and `offset` may be None."""
    x = convert_to_tensor(x)
    gain = ops.Rsqrt(convert_to_tensor(variance) + variance_epsilon)
    if scale is not None:
        gain = gain * scale
    parts = [convert_to_tensor(part, gain.dtype) for part in (mean, gain, 0 if offset is None else offset)]
    return cast(ops._Normalize(cast(x, gain.dtype), *parts), x.dtype, name)


def batch_norm_with_global_normalization(
    input: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    beta: TensorLike,
    gamma: TensorLike,
    variance_epsilon: TensorLike,
    scale_after_normalization: bool,
    name: str | None = None,
) -> Tensor:
    """An older spelling of `batch_normalization`, where `gamma` counts only with `scale_after_normalization`."""
    scale = gamma if scale_after_normalization else None
    return batch_normalization(input, mean, variance, beta, scale, variance_epsilon, name)


def local_response_normalization(
    input: TensorLike,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Divides by (bias + alpha * s) ** beta, where s sums the squares of the channels within `depth_radius`."""
    return ops.LRN(input, depth_radius, bias, alpha, beta, name)
