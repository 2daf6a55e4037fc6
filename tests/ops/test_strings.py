import base64
import re

import evenflow as tf
import numpy as np
import pytest
from op_table import DTYPE, NUMERIC, Input, ints, invalid, op_table, picks, rand, values

TEXT = ["string"]
MALFORMED = b"a\xe2\x82b\xff\xf0\x80\x80\xed\xa0\x80\x01\x7f\xc2\x80\xef\xbf\xbf\xf0\x9f\x98\xe2\x82"


def text(*strings):
    return np.array([each if isinstance(each, bytes) else each.encode() for each in strings], object)


def many(count, pattern="The %d quick Brown foxes, über alles"):
    return Input(lambda dtype, rng: text(*(pattern % n for n in rng.integers(1000, 9999, count))))


def each(function):
    return lambda strings, **attrs: np.frompyfunc(lambda string: function(string, **attrs), 1, 1)(strings)


def table(op, reference, cases, large, **options):
    return op_table(op, reference, dtypes=options.pop("dtypes", TEXT), cases=cases, large=large, **options)


WORDS = text(" Hello  World\t", "", "naïve Ünï", "x" * 40)
MAPPED = {"vector": (WORDS,), "scalar": ("Ab ",), "matrix": (rand(2, 3),), "empty": (rand(0, 3),)}
UTF8_CHAR, UTF8 = {"unit": "UTF8_CHAR"}, {"encoding": "utf-8"}


def with_attrs(**attrs):
    return {name: (*row, attrs) for name, row in MAPPED.items()}


test_length = table(
    "StringLength", None, {**MAPPED, "characters": (text("aé€" * 99), UTF8_CHAR)}, (many(30_000), UTF8_CHAR)
)
test_strip = table("StringStrip", each(bytes.strip), MAPPED, (many(20_000),))

CASED = text("ÀßİΣ ΔΣ ΔΣ. ΔΣΔ Δ'Σ Σ", "ŉﬁǆǅᾳẞ", b"a\xffB", "@[`{")
RECASED = {**MAPPED, "unicode": (CASED, UTF8), "ascii only": (CASED,)}
test_lower = table("StringLower", None, RECASED, (many(20_000),))
test_upper = table("StringUpper", None, RECASED, (many(20_000),))


@pytest.mark.parametrize("method", ["lower", "upper"])
def test_case_mapping_is_unicodes(method):
    letters = [chr(code) for code in [*range(0x2000), *range(0xFB00, 0xFB18)]]
    got = getattr(tf.strings, method)(letters, "utf-8").numpy()
    assert [string.decode() for string in got] == [getattr(letter, method)() for letter in letters]


test_substr = table("Substr", None, large=(many(20_000), 4, 20), cases={
    "vector": (text("hello", "ab"), 1, 3),
    "from the end": (text("hello", "ab"), -2, -1),
    "one each": (text("hello", "ab"), ints([5, 0], np.int64), ints([1, 2**62], np.int64)),
    "broadcast": (text("hello", "ab"), [[0], [1], [2]], [[1], [2], [0]]),
    "characters": (text("naïve", "üñ"), [-3, 1], [2, 5], UTF8_CHAR),
    "past the end": (text("ab"), 3, 1, invalid("3 out of range")),
    "least": (text("ab"), ints(-(2**63), np.int64), ints(1, np.int64), invalid("out of range", oracle=False)),
    "shapes differ": ("ab", [0, 1], 1, invalid("len has shape")),
})  # fmt: skip


def test_a_negative_length_takes_the_rest_in_characters_too():
    assert tf.strings.substr(["naïve"] * 2, [2, -3], [-1, -2], "UTF8_CHAR").numpy().tolist() == ["ïve".encode()] * 2


LENGTHS = text(*("abcdefghijklmnopqrstuvwxyzé"[-n:] * (1 + n // 20) for n in range(1, 27)))


def hash_table(op, **attrs):
    cases = {**with_attrs(num_buckets=1000, **attrs), "lengths": (LENGTHS, {"num_buckets": 2**62 + 1, **attrs})}
    return table(op, None, cases, (many(50_000), {"num_buckets": 1000, **attrs}))


test_hash = hash_table("StringToHashBucket")
test_hash_fast = hash_table("StringToHashBucketFast")
test_hash_strong = hash_table("StringToHashBucketStrong", key=[1, -2])

NUMBERS = values([0, 1, 100, -7])
test_as_string = table("AsString", None, dtypes=[*NUMERIC, "bool"], large=(rand(10_000),), cases={
    "matrix": (rand(2, 3),),
    **{f"fill {fill}": (NUMBERS, {"width": 11, "fill": fill}) for fill in " +-0#"},
    "strings": (WORDS, {"width": 16, "fill": "-"}),
    "bad fill": (NUMBERS, {"fill": "x"}, invalid("fill is 'x'")),
    "integer precision": (ints([1]), {"precision": 2}, invalid("is for floats")),
    "huge": (rand(100_000), {"width": 2**30}, invalid("OOM", "ResourceExhaustedError", oracle=False)),
})  # fmt: skip


@pytest.mark.parametrize("notation", "feg")
@pytest.mark.parametrize("fill", ["", *" +-0#"])
def test_floats_are_written_as_printf_does(notation, fill):
    numbers = [0.0, -0.0, 0.5, 2.5, -1e-7, 123456.789, 1e300, 5e-324, 0.0625, -0.1875, 2.0**-30, 2.0**50, 2.0**70]
    for precision in (0, 3, 12, 500):
        got = tf.as_string(np.array(numbers), precision, notation == "e", notation == "g", 12, fill).numpy()
        assert got.tolist() == [(f"%{fill}12.{precision}{notation}" % number).encode() for number in numbers]


test_to_number = table("StringToNumber", None, large=(many(50_000, "%d.25"),), dtypes=[
    "float32", "float64", "int32", "int64", "uint32", "uint64",
], cases={
    "whole": (text("1", " 23 ", "+4", "007"), {"out_type": DTYPE}),
    "floats": (text("-1.5e3", ".5", "5.", "0x1A", "-0x1p3", "inf", "-Infinity", "NaN", "1e999", "1e-999"),),
    "least": (text("-2147483648"), {"out_type": "int32"}),
    "too large": (text("2147483648"), {"out_type": "int32"}, invalid("2147483648")),
    **{f"bad {bad!r}": (text(bad), invalid("could not correctly convert")) for bad in ["", "1e", "- 1", "+-1", "1 2"]},
})  # fmt: skip

BYTES = text(bytes(range(1, 17)), bytes(range(40, 56)))
RAW = ["uint8", "int16", "float32", "int64", "complex64"]
test_decode_raw = table("DecodeRaw", None, dtypes=RAW, large=(many(50_000, "%064d"), {"out_type": DTYPE}), cases={
    "vector": (BYTES, {"out_type": DTYPE}),
    "big endian": (BYTES, {"out_type": DTYPE, "little_endian": False}),
    "empty strings": (text("", ""), {"out_type": DTYPE}),
    "no strings": (text(), {"out_type": DTYPE}),
    "sizes differ": (text("a", "bc"), {"out_type": DTYPE}, invalid("one size")),
    "partial": (text("abc"), {"out_type": "int16"}, invalid("not a multiple of 2")),
})  # fmt: skip
test_decode_padded_raw = table(
    "DecodePaddedRaw", None, dtypes=RAW[:4], large=(many(50_000), 64, {"out_type": DTYPE}), cases={
    "vector": (WORDS, 16, {"out_type": DTYPE}),
    "big endian": (WORDS, 8, {"out_type": DTYPE, "little_endian": False}),
    "no length": (WORDS, 0, {"out_type": DTYPE}, invalid("must be > 0")),
})  # fmt: skip

BINARY = text(*(bytes(range(250 - n, 256)) for n in range(6)))
test_encode_base64 = table(
    "EncodeBase64",
    each(lambda data, pad=False: base64.urlsafe_b64encode(data).rstrip(b"" if pad else b"=")),
    {**MAPPED, "binary": (BINARY,), "padded": (BINARY, {"pad": True})},
    (many(20_000),),
)
test_decode_base64 = table("DecodeBase64", None, large=(many(20_000, "%040d"),), cases={
    "vector": (text("YQ", "YQ==", "YWI=", "", "-_-_YWJj"),),
    **{f"bad {bad}": (text(bad), invalid("base64")) for bad in ["Y", "YQ=", "//4", "===="]},
})  # fmt: skip

test_join = table("StringJoin", None, large=([many(20_000), "and", many(20_000)], {"separator": " "}), cases={
    "vectors": ([rand(3), rand(3)], {"separator": ", "}),
    "scalar among them": (["<", rand(2, 2), ">"],),
    "scalars": (["a", "b"],),
    "shapes differ": ([rand(2), rand(3)], invalid("inputs[1] has shape")),
})  # fmt: skip


def reduce_join(inputs, axes, keep_dims=False, separator=""):
    for axis in axes.flat:
        lines = np.moveaxis(inputs, axis, -1)
        joined = text(*(separator.encode().join(lines[index]) for index in np.ndindex(lines.shape[:-1])))
        inputs = np.expand_dims(joined.reshape(lines.shape[:-1]), axis)
    return inputs if keep_dims else inputs.squeeze(tuple(axes.flat))


test_reduce_join = table("ReduceJoin", reduce_join, large=(rand(5000, 20), 1, {"separator": " "}), cases={
    "rows": (rand(2, 3), -1, {"separator": "-"}),
    "in this order": (rand(2, 3, 2), [0, 2], {"keep_dims": True}),
    "in that order": (rand(2, 3, 2), [2, 0]),
    "no axes": (rand(2), ints([])),
    "nothing to join": (rand(2, 0), 1, {"separator": "-"}),
    "twice": (rand(2), [0, -1], invalid("twice", oracle=False)),
    "no such axis": (rand(2), 1, invalid("names axis 1", oracle=False)),
})  # fmt: skip


def segment_join(inputs, ids, count, separator=""):
    result = np.empty((count, *inputs.shape[ids.ndim :]), object)
    for segment, *rest in np.ndindex(result.shape):
        result[segment, *rest] = separator.encode().join(inputs[ids == segment][:, *rest])
    return result


test_segment_join = table(
    "UnsortedSegmentJoin", segment_join, oracle=["empty first"],
    large=(rand(50_000), picks(5000, 50_000), 5000), cases={
    "rows": (rand(3, 2), [2, 0, 2], 4, {"separator": ":"}),
    "matrix of ids": (rand(2, 2), [[1, 0], [1, 1]], 2),
    "empty first": (text("", "b"), [0, 0], 1, {"separator": ","}),
    "negative": (rand(2), [0, -1], 2, invalid("names row -1")),
    "too many ids": (rand(2), [0, 0, 0], 2, invalid("must begin")),
})  # fmt: skip


def grams(widths, pad_width=0, preserve=False):
    pads = {"left_pad": "<", "right_pad": ">>", "pad_width": pad_width}
    return {"separator": "|", "ngram_widths": widths, "preserve_short_sequences": preserve, **pads}


test_ngrams = table("StringNGrams", None, large=(rand(20_000), np.arange(0, 20_001, 20), grams([2, 3])), cases={
    "pairs": (rand(5), [0, 3, 5], grams([2])),
    "fully padded": (rand(3), [0, 0, 1, 3], grams([1, 3], -1)),
    "short rows kept": (rand(4), ints([0, 0, 1, 4], np.int64), grams([5], 1, True)),
    "no tokens": (rand(0), [0, 0], grams([2], 1)),
    "falling splits": (rand(3), [0, 4, 3], grams([2]), invalid("must not decrease")),
    "no width": (rand(3), [0, 3], grams([0]), invalid("positive")),
    "huge": (rand(1), [0, 1], grams([2**31 - 1], -1), invalid("OOM", "ResourceExhaustedError", oracle=False)),
})  # fmt: skip


def tokens(strings, sep, maxsplit=-1):
    rows = [string.split(sep.item() or None, maxsplit) for string in strings]
    indices = np.reshape([(i, j) for i, row in enumerate(rows) for j in range(len(row))], (-1, 2))
    return indices, text(*(token for row in rows for token in row)), [len(rows), max(map(len, rows), default=0)]


FIELDS = text("a,b;,c", "", ",", "no")
test_split_v2 = table("StringSplitV2", tokens, oracle=["space at the end"], large=(many(5000), " "), cases={
    "white space": (WORDS, ""),
    "comma": (FIELDS, ","),
    "longer separator": (FIELDS, ";,"),
    "at most once": (FIELDS, ",", {"maxsplit": 1}),
    "never": (FIELDS, ",", {"maxsplit": 0}),
    "space at the end": (text(" a b  c ", "a  "), "", {"maxsplit": 1}),
    "no strings": (text(), ","),
    "matrix": (rand(2, 2), ",", invalid("rank 1")),
})  # fmt: skip
test_split = table("StringSplit", None, large=(many(5000), " ,"), cases={
    "any delimiter": (FIELDS, ",;"),
    "empty tokens": (FIELDS, ",;", {"skip_empty": False}),
    "bytes": (FIELDS, ""),
})  # fmt: skip


def static(row, *names):
    """A row for the version of an op that takes its scalars as attributes."""
    rest = row[1 + len(names) :]
    attrs = dict(zip(names, row[1:], strict=False)) | next((item for item in rest if isinstance(item, dict)), {})
    return row[0], attrs, *(item for item in rest if not isinstance(item, dict))


def regex_tables(op, reference, cases, large, *names):
    static_cases = {name: static(row, *names) for name, row in cases.items()}
    return table(op, reference, cases, large), table("Static" + op, None, static_cases, static(large, *names))


test_full_match, test_static_full_match = regex_tables("RegexFullMatch", lambda strings, pattern: each(
    lambda string: bool(re.fullmatch(pattern.item(), string)))(strings), {
    "vector": (WORDS, "x*|n.*"),
    "invalid": (WORDS, "(", invalid("is invalid")),
}, (many(10_000), r"\w+ \d*5 .*"), "pattern")  # fmt: skip
test_replace, test_static_replace = regex_tables("RegexReplace", None, {
    "everywhere": (WORDS, "[lx]+", "_"),
    "groups": (WORDS, r"(\w)(\w)", r"\2\1\0", {"replace_global": False}),
    "empty matches": (WORDS, "", "."),
    "invalid": (WORDS, "[", "", invalid("is invalid")),
    "no such group": (WORDS, "(a)", r"\2", invalid("rewrite", oracle=False)),
}, (many(3000), "[aeiou]+", "_"), "pattern", "rewrite")  # fmt: skip


def decoding_table(op, **attrs):
    attrs["input_encoding"] = "UTF-8"
    return table(op, None, large=(many(5000), attrs), cases={
        **with_attrs(**attrs),
        "replaced": (text(MALFORMED, "😀"), {**attrs, "replacement_char": 63, "replace_control_characters": True}),
        "ignored": (text(MALFORMED), {**attrs, "errors": "ignore"}),
        "strict": (text(MALFORMED), {**attrs, "errors": "strict"}, invalid("not UTF-8 at byte 1")),
        "other encoding": (WORDS, {**attrs, "input_encoding": "SJIS"}, invalid("SJIS", "UnimplementedError", False)),
    })  # fmt: skip


test_decode = decoding_table("UnicodeDecode")
test_decode_with_offsets = decoding_table("UnicodeDecodeWithOffsets", Tsplits="int64")
test_transcode = decoding_table("UnicodeTranscode", output_encoding="UTF-16-BE")

CODES, TO_UTF8 = [97, 0xE9, 0x20AC, 0x1F600, -1, 0x110000, 0xD800], {"output_encoding": "UTF-8"}
test_encode = table("UnicodeEncode", None, large=(picks(2000, 200_000), np.arange(0, 200_001, 20), TO_UTF8), cases={
    **{name: (CODES, [0, 2, 2, 7], {"output_encoding": name}) for name in ["UTF-8", "UTF-16-BE", "UTF-32-BE"]},
    "ignored": (CODES[:6], [0, 6], {**TO_UTF8, "errors": "ignore"}),
    "strict": (CODES, [0, 7], {**TO_UTF8, "errors": "strict"}, invalid("holds -1")),
    "too few codes": (CODES, [0, 9], TO_UTF8, invalid("ends with 9")),
})  # fmt: skip
