"""Fourier and cosine transforms."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike
from evenflow.linalg._matrices import size_of


def static(value: Any) -> Any:
    """The value as Python numbers if it is known, or else as it is."""
    known = tf.get_static_value(value) if tf.is_tensor(value) else value
    return value if known is None else known.tolist() if isinstance(known, np.ndarray | np.generic) else known


def pad_axis(x: Tensor, axis: int, after: TensorLike, value: TensorLike = 0) -> Tensor:
    """Appends to an axis that is counted from the end."""
    if x.ndim is not None:
        return tf.pad(x, [[0, after if i == axis else 0] for i in range(-x.ndim, 0)], constant_values=value)
    afters = tf.one_hot(ops.Rank(x) + axis, ops.Rank(x), dtype=tf.int32) * after
    return tf.pad(x, tf.stack([tf.zeros_like(afters), afters], 1), constant_values=value)


def grow_axis(x: Tensor, axis: int, least: Any) -> Tensor:
    """Appends zeros to an axis that is counted from the end, if it is shorter than `least`."""
    missing = least - size_of(x, axis)
    if tf.is_tensor(missing):
        return pad_axis(x, axis, tf.maximum(missing, 0))
    return pad_axis(x, axis, missing) if missing > 0 else x


def _lengths(fft_length: Any, axes: int) -> list[Any]:
    lengths = static(fft_length)
    if tf.is_tensor(lengths):
        return tf.unstack(lengths, axes)
    if not isinstance(lengths, Sequence) or len(lengths) != axes:
        raise ValueError(f"`fft_length` must hold {axes} lengths, but is {fft_length}.")
    return [static(length) for length in lengths]


def _from_real(op: Any, axes: int, x: TensorLike, fft_length: Any, name: str | None) -> Tensor:
    x = convert_to_tensor(x, None, tf.float32)
    if x.dtype not in (tf.float32, tf.float64):
        raise ValueError(f"RFFT requires tf.float32 or tf.float64 inputs, but got {x.dtype.name}.")
    x.shape.with_rank_at_least(axes)
    if fft_length is None:
        lengths = [size_of(x, axis) for axis in range(-axes, 0)]
    else:
        lengths = _lengths(fft_length, axes)
        for axis, length in enumerate(lengths, -axes):
            x = grow_axis(x, axis, length)
    return op(x, lengths, Tcomplex=tf.complex64 if x.dtype == tf.float32 else tf.complex128, name=name)


def _to_real(op: Any, axes: int, x: TensorLike, fft_length: Any, name: str | None) -> Tensor:
    x = convert_to_tensor(x, None, tf.complex64)
    if not x.dtype.is_complex:
        raise ValueError(f"IRFFT requires tf.complex64 or tf.complex128 inputs, but got {x.dtype.name}.")
    x.shape.with_rank_at_least(axes)
    if fft_length is None:
        lengths = [size_of(x, axis) for axis in range(-axes, 0)]
        lengths[-1] = tf.maximum(2 * lengths[-1] - 2, 0)
    else:
        lengths = _lengths(fft_length, axes)
        for axis, length in enumerate([*lengths[:-1], lengths[-1] // 2 + 1], -axes):
            x = grow_axis(x, axis, length)
    return op(x, lengths, Treal=x.dtype.real_dtype, name=name)


def fft(input: TensorLike, name: str | None = None) -> Tensor:
    """The discrete Fourier transform of the last axis."""
    return ops.FFT(convert_to_tensor(input, None, tf.complex64), name=name)


def ifft(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `fft`."""
    return ops.IFFT(convert_to_tensor(input, None, tf.complex64), name=name)


def rfft(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """`fft` of real values, cropped or padded to `fft_length`, without the half of the result that mirrors."""
    return _from_real(ops.RFFT, 1, input_tensor, fft_length, name)


def irfft(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The inverse of `rfft`. Without `fft_length`, the last length is taken to be even."""
    return _to_real(ops.IRFFT, 1, input_tensor, fft_length, name)


def fft2d(input: TensorLike, name: str | None = None) -> Tensor:
    """The discrete Fourier transform of the last two axes."""
    return ops.FFT2D(convert_to_tensor(input, None, tf.complex64), name=name)


def ifft2d(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `fft2d`."""
    return ops.IFFT2D(convert_to_tensor(input, None, tf.complex64), name=name)


def rfft2d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """`fft2d` of real values, cropped or padded to `fft_length`, without the half of the result that mirrors."""
    return _from_real(ops.RFFT2D, 2, input_tensor, fft_length, name)


def irfft2d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The inverse of `rfft2d`. Without `fft_length`, the last length is taken to be even."""
    return _to_real(ops.IRFFT2D, 2, input_tensor, fft_length, name)


def fft3d(input: TensorLike, name: str | None = None) -> Tensor:
    """The discrete Fourier transform of the last three axes."""
    return ops.FFT3D(convert_to_tensor(input, None, tf.complex64), name=name)


def ifft3d(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `fft3d`."""
    return ops.IFFT3D(convert_to_tensor(input, None, tf.complex64), name=name)


def rfft3d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """`fft3d` of real values, cropped or padded to `fft_length`, without the half of the result that mirrors."""
    return _from_real(ops.RFFT3D, 3, input_tensor, fft_length, name)


def irfft3d(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
    """The inverse of `rfft3d`. Without `fft_length`, the last length is taken to be even."""
    return _to_real(ops.IRFFT3D, 3, input_tensor, fft_length, name)


def _along_axes(
    x: Tensor, lengths: Any, axes: Any, norm: str | None, name: str | None, last: Any, inverse: bool
) -> Tensor:
    """Transforms one axis at a time: the last of `axes` by `last`, and the others by the complex transform."""
    if norm not in (None, "backward", "forward", "ortho"):
        raise ValueError(f"`norm` must be None, 'backward', 'forward' or 'ortho', but is {norm!r}.")
    lengths, axes, rank = static(lengths), static(axes), x.ndim
    if rank is None or tf.is_tensor(axes):
        lacks("N-dimensional Fourier transforms whose rank or axes are unknown while tracing")
    axes = range(-(rank if lengths is None else len(lengths)), 0) if axes is None else axes
    lengths = [None] * len(axes) if lengths is None else _lengths(lengths, len(axes))
    if not all(-rank <= axis < rank for axis in axes):
        raise ValueError(f"`axes` is {axes}, but the input has rank {rank}.")
    steps: list[tuple[int, Any, Any]] = [
        (axis, length, ifft if inverse else fft) for axis, length in zip(axes, lengths, strict=True)
    ]
    steps[-1:] = [(axis, length, last) for axis, length, _ in steps[-1:]]
    for axis, length, transform in steps if inverse else steps[::-1]:
        order = list(range(rank))
        order[axis], order[-1] = order[-1], order[axis]
        x = tf.transpose(x, order)
        if length is not None and transform is not irfft:
            x = grow_axis(x, -1, length)[..., :length]
        y = irfft(x, [length]) if length is not None and transform is irfft else transform(x)
        if norm in ("forward", "ortho"):
            size = tf.cast(size_of(y if inverse else x, -1), y.dtype.real_dtype)
            y *= tf.cast(size ** ((0.5 if norm == "ortho" else 1.0) * (1 if inverse else -1)), y.dtype)
        x = tf.transpose(y, order)
    return tf.identity(x, name)


def fftnd(
    input_tensor: TensorLike,
    fft_length: TensorLike = None,
    axes: TensorLike = None,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """`fft` along each of `axes`, cropped or padded to `fft_length`. `norm` is as in NumPy."""
    return _along_axes(convert_to_tensor(input_tensor, None, tf.complex64), fft_length, axes, norm, name, fft, False)


def ifftnd(
    input_tensor: TensorLike,
    fft_length: TensorLike = None,
    axes: TensorLike = None,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The inverse of `fftnd`."""
    return _along_axes(convert_to_tensor(input_tensor, None, tf.complex64), fft_length, axes, norm, name, ifft, True)


def rfftnd(
    input_tensor: TensorLike,
    fft_length: TensorLike = None,
    axes: TensorLike = None,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """`fftnd` of real values, without the half of the last of `axes` that mirrors."""
    return _along_axes(convert_to_tensor(input_tensor, None, tf.float32), fft_length, axes, norm, name, rfft, False)


def irfftnd(
    input_tensor: TensorLike,
    fft_length: TensorLike = None,
    axes: TensorLike = None,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The inverse of `rfftnd`."""
    return _along_axes(convert_to_tensor(input_tensor, None, tf.complex64), fft_length, axes, norm, name, irfft, True)


def _shift(x: TensorLike, axes: Any, direction: int, name: str | None) -> Tensor:
    x, rank = convert_to_tensor(x), ops.Rank(x)
    axes = tf.range(rank) if axes is None else tf.reshape(convert_to_tensor(axes, tf.int32), [-1])
    sizes = tf.gather(ops.Shape(x), tf.where(axes < 0, axes + rank, axes))
    return ops.Roll(x, direction * (sizes // 2), axes, name=name)


def fftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """Moves frequency zero to the middle of each of `axes`."""
    return _shift(x, axes, 1, name)


def ifftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _shift(x, axes, -1, name)


def _cosine_transform(x: Tensor, type: int, orthonormal: bool) -> Tensor:
    n = size_of(x, -1)
    if type == 1:
        return tf.math.real(rfft(tf.concat([x, x[..., -2:0:-1]], -1)))
    count = tf.cast(n, x.dtype)
    if type == 4:
        odd = _cosine_transform(pad_axis(x, -1, n), 2, False)[..., 1::2]
        return odd * tf.sqrt(0.5 / count) if orthonormal else odd
    k = tf.cast(tf.range(n), x.dtype)
    angles, weights = k * (math.pi / 2) / count, convert_to_tensor(2, x.dtype)
    if orthonormal:
        weights = tf.sqrt(tf.where(k > 0, weights, 1 if type == 2 else 4) / count)
    if type == 2:
        return tf.math.real(rfft(x, [2 * n])[..., :n] * tf.complex(weights * tf.cos(angles), -weights * tf.sin(angles)))
    x *= weights * count
    return irfft(tf.complex(x * tf.cos(angles), x * tf.sin(angles)), [2 * n])[..., :n]


def dct(
    input: TensorLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The cosine transform, of type 1 to 4, of the last axis cropped or padded to `n`. `norm` may be "ortho"."""
    x = convert_to_tensor(input)
    if axis != -1:
        raise NotImplementedError(f"`axis` must be -1, but is {axis}.")
    if type not in (1, 2, 3, 4) or norm not in (None, "ortho") or (n is not None and n < 1):
        raise ValueError(
            f"`type` must be 1 to 4, `norm` None or 'ortho', and `n` positive, but got {type}, {norm}, {n}."
        )
    x = x if n is None else grow_axis(x, -1, n)[..., :n]
    if type == 1 and (norm or x.shape[-1] in (0, 1)):
        raise ValueError("The cosine transform of type 1 takes no `norm`, and needs at least two points.")
    return tf.identity(_cosine_transform(x, type, norm is not None), name)


def idct(
    input: TensorLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The inverse of `dct`: exactly with `norm="ortho"`, and otherwise up to a factor."""
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm, name)
