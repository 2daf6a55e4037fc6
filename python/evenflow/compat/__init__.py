"""The API of TensorFlow 1, and conversions between text and bytes."""

import numbers
import os
from typing import Any

import numpy as np

from evenflow._namespace import fallback

bytes_or_text_types = bytes, str
integral_types = numbers.Integral, np.integer
real_types = numbers.Real, np.integer, np.floating
complex_types = numbers.Complex, np.number


def as_bytes(bytes_or_text: str | bytes | bytearray, encoding: str = "utf-8") -> bytes:
    """The bytes of a string, encoding it if it is text."""
    if not isinstance(bytes_or_text, str | bytes | bytearray):
        raise TypeError(f"Expected binary or unicode string, got {bytes_or_text!r}")
    return bytes_or_text.encode(encoding) if isinstance(bytes_or_text, str) else bytes(bytes_or_text)


def as_text(bytes_or_text: str | bytes, encoding: str = "utf-8") -> str:
    """The text of a string, decoding it if it is bytes."""
    return bytes_or_text if isinstance(bytes_or_text, str) else as_bytes(bytes_or_text).decode(encoding)


as_str = as_text


def as_str_any(value: object, encoding: str = "utf-8") -> str:
    """`str(value)`, except that bytes are decoded."""
    return as_text(value, encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """A path object as a string, and anything else as it is."""
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path


def dimension_value(dimension: int | None) -> int | None:
    """A size from a TensorShape, which is an int or None already."""
    return dimension


def dimension_at_index(shape: Any, index: int) -> int | None:
    """`shape[index]`, or None if the rank is unknown."""
    return shape[index] if shape.rank is not None else None


__getattr__ = fallback(__name__, ("v1", "v2"))
