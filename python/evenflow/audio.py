"""WAV files of 16-bit samples."""

from typing import Any

from evenflow._core import Tensor, ops
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike


def decode_wav(
    contents: TensorLike, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> Any:
    """The `audio`, as [samples, channels] in [-1, 1), and the `sample_rate`.

    Samples that the file lacks are silent, and channels that it lacks repeat its last.
    """
    return ops.DecodeWav(contents, desired_channels, desired_samples, name)


def encode_wav(audio: TensorLike, sample_rate: TensorLike, name: str | None = None) -> Tensor:
    """The file for [samples, channels], which are clipped to [-1, 1].

    >>> decode_wav(encode_wav([[0.5], [-2.0]], 8000)).audio.numpy().tolist()
    [[0.5], [-1.0]]
    """
    return ops.EncodeWav(audio, sample_rate, name)


__getattr__ = fallback(__name__)
