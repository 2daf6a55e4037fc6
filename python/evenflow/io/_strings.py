"""Strings that encode numbers or other strings."""

from collections.abc import Sequence
from typing import Any

from evenflow._core import Tensor, ops
from evenflow._tensor import TensorLike


def decode_raw(
    input_bytes: TensorLike,
    out_type: Any,
    little_endian: bool = True,
    fixed_length: TensorLike = None,
    name: str | None = None,
) -> Tensor:
    """The bytes of each string as a vector of numbers. With `fixed_length`, each is first cut or padded to that.

    >>> decode_raw(b"ab", "uint8").numpy().tolist()
    [97, 98]
    """
    if fixed_length is None:
        return ops.DecodeRaw(input_bytes, out_type, little_endian, name)
    return ops.DecodePaddedRaw(input_bytes, fixed_length, out_type, little_endian, name)


def decode_csv(
    records: TensorLike,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """A tensor for each column of these lines. A column has its default's dtype, and is required if that is empty.

    >>> [column.numpy().tolist() for column in decode_csv(["1,a", ",b"], [7, ""])]
    [[1, 7], [b'a', b'b']]
    """
    if select_cols is not None and (list(select_cols) != sorted(set(select_cols)) or min(select_cols, default=0) < 0):
        raise ValueError(f"select_cols is {select_cols}, but must be strictly increasing and not negative.")
    if select_cols is not None and len(select_cols) != len(record_defaults):
        raise ValueError("Length of select_cols and record_defaults do not match.")
    return ops.DecodeCSV(records, list(record_defaults), field_delim, use_quote_delim, na_value, select_cols, name)


def decode_compressed(bytes: TensorLike, compression_type: str = "", name: str | None = None) -> Tensor:
    """Decompresses each string, from "GZIP" or "ZLIB"."""
    return ops.DecodeCompressed(bytes, compression_type, name)


def decode_json_example(json_examples: TensorLike, name: str | None = None) -> Tensor:
    """Turns each Example from the JSON form of protocol buffers into the binary one, which the parsers take."""
    return ops.DecodeJSONExample(json_examples, name)


def encode_base64(input: TensorLike, pad: bool = False, name: str | None = None) -> Tensor:
    """Each string in web-safe base64, whose last two digits are - and _."""
    return ops.EncodeBase64(input, pad, name)


def decode_base64(input: TensorLike, name: str | None = None) -> Tensor:
    """Undoes `encode_base64`, with or without padding."""
    return ops.DecodeBase64(input, name)
