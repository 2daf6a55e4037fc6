"""Cutting signals into frames, transforming those, and putting them together again."""

import math
from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.linalg._matrices import size_of
from evenflow.signal._fourier import dct, grow_axis, irfft, pad_axis, rfft, static
from evenflow.signal._windows import hann_window, vorbis_window

Window = Callable[..., Tensor] | None


def _count(value: TensorLike, name: str) -> Any:
    """A positive number of samples: an int if it is known, or else a tensor."""
    count = static(value)
    if not tf.is_tensor(count) and not (isinstance(count, int) and count > 0):
        raise ValueError(f"`{name}` must be a positive integer, but is {value}.")
    return count


def _reshape_axes(x: Tensor, begin: int, end: int, sizes: list[Any]) -> Tensor:
    """Gives other sizes to the axes from `begin` to `end`, both included and counted from the end."""
    if x.ndim is None:
        shape = ops.Shape(x)
        return tf.reshape(x, tf.concat([shape[:begin], sizes, shape[end:][1:]], 0))
    return tf.reshape(
        x, [size_of(x, i) for i in range(-x.ndim, begin)] + sizes + [size_of(x, i) for i in range(end + 1, 0)]
    )


def frame(
    signal: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    pad_end: bool = False,
    pad_value: TensorLike = 0,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """Replaces an axis by two: frames that start `frame_step` apart, and the samples in each.

    >>> frame([1, 2, 3, 4, 5], 3, 2).numpy().tolist()
    [[1, 2, 3], [3, 4, 5]]
    """
    x, length, step = convert_to_tensor(signal), _count(frame_length, "frame_length"), _count(frame_step, "frame_step")
    x.shape.with_rank_at_least(1)
    axis = static(axis)
    if axis >= 0:
        axis -= len(x.shape)
    samples = size_of(x, axis)
    frames = -(-samples // step) if pad_end else static(tf.maximum(1 + (samples - length) // step, 0))
    needed = static(tf.maximum((frames - 1) * step + length, samples)) if pad_end else samples
    # Whole pieces are gathered rather than single samples, where the sizes allow.
    piece = math.gcd(length, step) if isinstance(length, int) and isinstance(step, int) else 1
    pieces = needed // piece
    x = pad_axis(x, axis, needed - samples, pad_value) if pad_end else x
    x = _reshape_axes(x[(..., slice(pieces * piece), *[slice(None)] * (-1 - axis))], axis, axis, [pieces, piece])
    indices = tf.range(frames)[:, None] * (step // piece) + tf.range(length // piece)
    return tf.identity(_reshape_axes(ops.GatherV2(x, indices, axis - 1), axis - 2, axis, [frames, length]), name)


def overlap_and_add(signal: TensorLike, frame_step: TensorLike, name: str | None = None) -> Tensor:
    """Adds up the frames in the last two axes, each `frame_step` samples after the one before."""
    x, step = convert_to_tensor(signal), _count(frame_step, "frame_step")
    x.shape.with_rank_at_least(2)
    frames, length = size_of(x, -2), size_of(x, -1)
    parts = -(-length // step)
    x = _reshape_axes(pad_axis(x, -1, parts * step - length), -1, -1, [parts, step])
    x = pad_axis(tf.einsum("...fps->...pfs", x), -2, parts)
    # Read back in rows that are one step shorter, each part lands one step after the last.
    row = (frames + parts - 1) * step
    x = _reshape_axes(x, -3, -1, [parts * (row + step)])[..., : parts * row]
    return tf.identity(
        tf.reduce_sum(_reshape_axes(x, -1, -1, [parts, row]), -2)[..., : (frames - 1) * step + length], name
    )


def _fft_length(fft_length: TensorLike, frame_length: Any) -> Any:
    """By default, the least power of two that holds a frame."""
    if fft_length is not None:
        return _count(fft_length, "fft_length")
    if isinstance(frame_length, int):
        return 1 << (frame_length - 1).bit_length()
    powers = tf.constant([1 << bits for bits in range(31)])
    return tf.reduce_min(tf.where(powers >= frame_length, powers, powers[-1]))


def stft(
    signals: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: Window = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The short-time Fourier transform: `rfft` of each windowed frame."""
    frames, length = frame(signals, frame_length, frame_step, pad_end), static(frame_length)
    if window_fn is not None:
        frames *= window_fn(length, dtype=frames.dtype)
    return rfft(frames, [_fft_length(fft_length, length)], name)


def inverse_stft(
    stfts: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: Window = hann_window,
    name: str | None = None,
) -> Tensor:
    """Adds up the windowed `irfft` of each frame. With a window from `inverse_stft_window_fn`, this undoes `stft`."""
    length = _count(frame_length, "frame_length")
    frames = grow_axis(irfft(convert_to_tensor(stfts), [_fft_length(fft_length, length)]), -1, length)[..., :length]
    if window_fn is not None:
        frames *= window_fn(length, dtype=frames.dtype)
    return overlap_and_add(frames, frame_step, name)


def inverse_stft_window_fn(
    frame_step: TensorLike, forward_window_fn: Callable[..., Tensor] = hann_window, name: str | None = None
) -> Callable[..., Tensor]:
    """Makes the window with which `inverse_stft` undoes an `stft` that used `forward_window_fn`."""

    def window_fn(frame_length: TensorLike, dtype: Any) -> Tensor:
        window = forward_window_fn(frame_length, dtype=dtype)
        overlap = tf.reduce_sum(frame(window * window, frame_step, frame_step, pad_end=True), 0)
        return tf.divide(window, tf.gather(overlap, tf.range(frame_length) % frame_step), name)

    return window_fn


def _lapped(frames: Tensor, window_fn: Window) -> Tensor:
    return frames * (math.sqrt(0.5) if window_fn is None else window_fn(size_of(frames, -1), dtype=frames.dtype))


def mdct(
    signals: TensorLike,
    frame_length: TensorLike,
    window_fn: Window = vorbis_window,
    pad_end: bool = False,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The modified discrete cosine transform, of frames that overlap by half."""
    length = _count(frame_length, "frame_length")
    if isinstance(length, int) and length % 4:
        raise ValueError(f"`frame_length` must be a multiple of 4, but is {length}.")
    a, b, c, d = tf.split(_lapped(frame(signals, length, length // 2, pad_end), window_fn), 4, -1)
    return dct(tf.concat([-c[..., ::-1] - d, a - b[..., ::-1]], -1), 4, norm=norm, name=name)


def inverse_mdct(
    mdcts: TensorLike, window_fn: Window = vorbis_window, norm: str | None = None, name: str | None = None
) -> Tensor:
    """Undoes `mdct`, except in the first and last half frames."""
    folded = dct(mdcts, 4, norm=norm)
    half = size_of(folded, -1)
    first, second = tf.split(folded if norm else folded / tf.cast(2 * half, folded.dtype), 2, -1)
    frames = tf.concat([second, -second[..., ::-1], -first[..., ::-1], -first], -1)
    return overlap_and_add(_lapped(frames, window_fn), half, name)


def linear_to_mel_weight_matrix(
    num_mel_bins: TensorLike = 20,
    num_spectrogram_bins: TensorLike = 129,
    sample_rate: TensorLike = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: Any = tf.float32,
    name: str | None = None,
) -> Tensor:
    """The matrix that takes a spectrogram to triangular bands, evenly spaced on the mel scale."""
    bands, rate = _count(num_mel_bins, "num_mel_bins"), static(sample_rate)
    if not 0 <= lower_edge_hertz < upper_edge_hertz <= (math.inf if tf.is_tensor(rate) else rate / 2):
        raise ValueError(f"The edges {lower_edge_hertz} and {upper_edge_hertz} must ascend, within half of {rate} Hz.")
    if not tf.as_dtype(dtype).is_floating:
        raise ValueError(f"`dtype` must be a floating dtype, but is {dtype}.")

    def wide(x: TensorLike) -> Tensor:
        return tf.cast(convert_to_tensor(x, None, tf.float64), tf.float64)

    def mel(hertz: TensorLike) -> Tensor:  # up to a factor, which cancels
        return ops.Log1p(wide(hertz) / 700)

    bins = mel(wide(tf.range(num_spectrogram_bins)) * wide(rate) / 2 / tf.maximum(wide(num_spectrogram_bins) - 1, 1))
    low, high = mel(lower_edge_hertz), mel(upper_edge_hertz)
    places = (bins - low) / (high - low) * wide(bands + 1)
    return tf.cast(tf.maximum(1 - tf.abs(places[:, None] - wide(tf.range(1, bands + 1))), 0), dtype, name)


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: TensorLike, name: str | None = None) -> Tensor:
    """The mel-frequency cepstral coefficients, scaled as HTK scales them."""
    x = convert_to_tensor(log_mel_spectrograms)
    if x.shape[-1] == 0:
        raise ValueError(f"There must be some mel bins, but the spectrograms have shape {x.shape}.")
    return tf.multiply(dct(x), ops.Rsqrt(tf.cast(2 * size_of(x, -1), x.dtype)), name)
