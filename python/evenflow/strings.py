"""tf.strings. The functions take ragged tensors too, through the table in ragged/_overloads.py."""

from collections.abc import Callable, Sequence
from typing import Any

from evenflow import dtypes
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, all_axes, convert_to_tensor, ops
from evenflow._namespace import fallback
from evenflow._tensor import TensorLike


def as_string(
    input: TensorLike,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    """Each element as text, as printf writes it. `fill` is one of printf's flags.

    >>> as_string([3.14159], precision=2, width=6, fill="0").numpy().tolist()
    [b'003.14']
    """
    return ops.AsString(input, precision, scientific, shortest, width, fill, name)


def to_number(input: TensorLike, out_type: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """The number that each string spells out."""
    return ops.StringToNumber(input, out_type, name)


def format(template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None) -> Tensor:
    """The template with a tensor at each placeholder. Long axes show `summarize` items at each end, or all for -1."""
    inputs = inputs if isinstance(inputs, list | tuple) else [inputs]
    if template.count(placeholder) != len(inputs):
        raise ValueError(f"The template has {template.count(placeholder)} placeholders for {len(inputs)} tensors.")
    return ops.StringFormat(inputs, template, placeholder, summarize, name)


def length(input: TensorLike, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """The length of each string in bytes, or with "UTF8_CHAR", in characters."""
    return ops.StringLength(input, unit, name)


def lower(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """The strings in lower case: their ASCII letters, or with "utf-8", all."""
    return ops.StringLower(input, encoding, name)


def upper(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """The strings in upper case: their ASCII letters, or with "utf-8", all."""
    return ops.StringUpper(input, encoding, name)


def strip(input: TensorLike, name: str | None = None) -> Tensor:
    """The strings without white space at either end."""
    return ops.StringStrip(input, name)


def substr(input: TensorLike, pos: TensorLike, len: TensorLike, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """At most `len` units of each string, from `pos`. A negative `pos` counts from the end."""
    return ops.Substr(input, pos, len, unit, name)


def join(inputs: Sequence[TensorLike], separator: str = "", name: str | None = None) -> Tensor:
    """Joins the matching elements of tensors that have one shape, or are scalars."""
    return ops.StringJoin(inputs, separator, name)


def reduce_join(
    inputs: TensorLike, axis: TensorLike = None, keepdims: bool = False, separator: str = "", name: str | None = None
) -> Tensor:
    """Joins along each of the given axes in turn, or everything in row-major order."""
    if axis is None:
        inputs = convert_to_tensor(inputs, dtypes.string)
        axis = convert_to_tensor(all_axes(inputs), dtypes.int32)[::-1]
    return ops.ReduceJoin(inputs, axis, keepdims, separator, name)


def unsorted_segment_join(
    inputs: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, separator: str = "", name: str | None = None
) -> Tensor:
    """Joins the slices that have the same segment id, in order."""
    return ops.UnsortedSegmentJoin(inputs, segment_ids, num_segments, separator, name)


def regex_full_match(input: TensorLike, pattern: TensorLike, name: str | None = None) -> Tensor:
    """Whether the whole of each string matches an RE2 pattern."""
    return ops.RegexFullMatch(input, pattern, name)


def regex_replace(
    input: TensorLike, pattern: TensorLike, rewrite: TensorLike, replace_global: bool = True, name: str | None = None
) -> Tensor:
    r"""Replaces every match of an RE2 pattern, or the first. In `rewrite`, \1 to \9 stand for the groups."""
    return ops.RegexReplace(input, pattern, rewrite, replace_global, name)


def to_hash_bucket(input: TensorLike, num_buckets: int, name: str | None = None) -> Tensor:
    """Each string's MurmurHash, modulo `num_buckets`."""
    return ops.StringToHashBucket(input, num_buckets, name)


def to_hash_bucket_fast(input: TensorLike, num_buckets: int, name: str | None = None) -> Tensor:
    """Each string's FarmHash fingerprint, modulo `num_buckets`."""
    return ops.StringToHashBucketFast(input, num_buckets, name)


def to_hash_bucket_strong(input: TensorLike, num_buckets: int, key: Sequence[int], name: str | None = None) -> Tensor:
    """Each string's SipHash under a key of two integers, modulo `num_buckets`."""
    return ops.StringToHashBucketStrong(input, num_buckets, key, name)


def _by_vector(input: Any, rows_of: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Any:
    """Adds a ragged axis to strings of any shape. `rows_of` gives the row splits and the values for a vector."""
    from evenflow.ragged import RaggedTensor
    from evenflow.ragged._tensor import partitioned
    from evenflow.ragged._values import ranked

    if isinstance(input, RaggedTensor):
        return input.with_flat_values(_by_vector(input.flat_values, rows_of))
    input = convert_to_tensor(input, dtypes.string)
    if ranked(input) > 1:
        return _by_vector(partitioned(input, input.ndim - 1), rows_of)
    splits, values = rows_of(ops.Reshape(input, [-1]))
    return RaggedTensor(values, splits) if input.ndim else values


def _tokens(input: Any, split_op: Any, *arguments: Any) -> Any:
    from evenflow.ragged._rows import splits_of_ids

    def rows_of(strings: Tensor) -> tuple[Tensor, Tensor]:
        indices, values, shape = split_op(strings, *arguments)
        return splits_of_ids(indices[:, 0], strings.shape[0] or shape[0]), values

    return _by_vector(input, rows_of)


def split(input: Any, sep: TensorLike = None, maxsplit: int = -1, name: str | None = None) -> Any:
    """Splits each string as Python's `str.split` does, which adds a ragged axis.

    >>> split(["a b", " c "])
    <tf.RaggedTensor [[b'a', b'b'], [b'c']]>
    """
    return _tokens(input, ops.StringSplitV2, "" if sep is None else sep, maxsplit, name)


def bytes_split(input: Any, name: str | None = None) -> Any:
    """Splits each string into its bytes, which adds a ragged axis."""
    return _tokens(input, ops.StringSplit, "", False, name)


def ngrams(
    data: Any,
    ngram_width: int | Sequence[int],
    separator: str = " ",
    pad_values: Any = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """Joins each run of `ngram_width` tokens along the last axis. `pad_values` is one string, or a pair."""
    from evenflow.ragged import RaggedTensor
    from evenflow.ragged._tensor import partitioned
    from evenflow.ragged._values import ranked

    left, right = pad_values if isinstance(pad_values, list | tuple) else [pad_values or ""] * 2
    if not isinstance(left, str | bytes) or not isinstance(right, str | bytes):
        raise TypeError(f"pad_values must be a string, a pair of strings or None, but is {pad_values!r}.")
    if padding_width is not None and (padding_width < 1 or pad_values is None):
        raise ValueError("padding_width must be greater than 0, and needs pad_values.")
    widths = [ngram_width] if isinstance(ngram_width, int) else [*ngram_width]
    if any(width < 1 for width in widths):
        raise ValueError(f"Every ngram_width must be greater than 0, but got {ngram_width}.")
    padding = 0 if pad_values is None else padding_width or -1

    def grams(rows: Any) -> Any:
        if rows.ragged_rank > 1:
            return rows.with_values(grams(rows.values))
        options = separator, widths, left, right, padding, preserve_short_sequences, name
        return RaggedTensor(*ops.StringNGrams(rows.values, rows.row_splits, *options))

    if isinstance(data, CompositeTensor):
        return grams(partitioned(data, ranked(data) - 1))
    data = convert_to_tensor(data, dtypes.string)
    if ranked(data) == 0:
        raise ValueError("data must have rank at least 1.")
    return grams(partitioned(data[None], data.ndim)).to_tensor()[0]


def unicode_decode(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The code points of each UTF-8 string, along a new ragged axis."""
    options = input_encoding, errors, replacement_char, replace_control_characters
    return _by_vector(input, lambda strings: ops.UnicodeDecode(strings, *options, name=name))


def unicode_decode_with_offsets(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> tuple[Any, Any]:
    """The code points of each UTF-8 string, and the byte at which each begins."""
    offsets = []

    def rows_of(strings: Tensor) -> tuple[Tensor, Tensor]:
        options = input_encoding, errors, replacement_char, replace_control_characters
        splits, codes, starts = ops.UnicodeDecodeWithOffsets(strings, *options, name=name)
        offsets.append(starts)
        return splits, codes

    codes = _by_vector(input, rows_of)
    return codes, offsets[0] if isinstance(codes, Tensor) else codes.with_flat_values(offsets[0])


def unicode_encode(
    input: Any, output_encoding: str, errors: str = "replace", replacement_char: int = 0xFFFD, name: str | None = None
) -> Any:
    """Turns the code points along the last axis into strings, in UTF-8, UTF-16-BE or UTF-32-BE."""
    from evenflow.ragged._tensor import partitioned
    from evenflow.ragged._values import ranked

    def encode(rows: Any) -> Any:
        if rows.ragged_rank > 1:
            return rows.with_values(encode(rows.values))
        return ops.UnicodeEncode(rows.values, rows.row_splits, output_encoding, errors, replacement_char, name)

    if isinstance(input, CompositeTensor):
        return encode(partitioned(input, ranked(input) - 1))
    input = convert_to_tensor(input, dtypes.int32)
    if ranked(input) == 0:
        raise ValueError("input must have rank at least 1.")
    rows = partitioned(input[None], input.ndim).merge_dims(0, input.ndim - 1)
    return ops.Reshape(encode(rows), ops.Shape(input)[:-1])


def _characters(codes: Any, errors: str, replacement_char: int) -> Any:
    if isinstance(codes, Tensor):
        return unicode_encode(ops.ExpandDims(codes, -1), "UTF-8", errors, replacement_char)
    return codes.with_flat_values(_characters(codes.flat_values, errors, replacement_char))


def unicode_split(
    input: Any, input_encoding: str, errors: str = "replace", replacement_char: int = 0xFFFD, name: str | None = None
) -> Any:
    """Splits each UTF-8 string into its characters, which adds a ragged axis."""
    codes = unicode_decode(input, input_encoding, errors, replacement_char, name=name)
    return _characters(codes, errors, replacement_char)


def unicode_split_with_offsets(
    input: Any, input_encoding: str, errors: str = "replace", replacement_char: int = 0xFFFD, name: str | None = None
) -> tuple[Any, Any]:
    """The characters of each UTF-8 string, and the byte at which each begins."""
    codes, offsets = unicode_decode_with_offsets(input, input_encoding, errors, replacement_char, name=name)
    return _characters(codes, errors, replacement_char), offsets


def unicode_script(input: TensorLike, name: str | None = None) -> Tensor:
    """The script of each code point, as ICU numbers them: 25 is Latin, for instance. It is -1 for any other integer."""
    return ops.UnicodeScript(input, name)


def unicode_transcode(
    input: TensorLike,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Tensor:
    """The strings in UTF-8, UTF-16-BE or UTF-32-BE, with what is malformed repaired."""
    return ops.UnicodeTranscode(
        input, input_encoding, output_encoding, errors, replacement_char, replace_control_characters, name
    )


__getattr__ = fallback(__name__)
