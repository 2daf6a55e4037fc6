import evenflow
import pytest
from oracle import agree

WORDS, GRID = [" Hello World", "", "naïve 12"], [["a b", "c"], ["", "d é f"]]


def rows(tf):
    return tf.ragged.constant([["a b", "Cé"], [], ["d", " e", "f"]])


PROGRAMS = {
    "numbers": lambda tf, s: [tf.as_string([1.5], 2, width=6), s.to_number(["7"], tf.int64), s.as_string([True])],
    "format": lambda tf, s: [
        s.format("{} and {}", (tf.range(10), tf.constant("a"))),
        s.format("%", tf.ones([2, 2]), "%"),
    ],
    "editing": lambda tf, s: [
        f(x) for x in (WORDS, rows(tf)) for f in (s.lower, s.upper, s.strip, s.length, lambda x: s.substr(x, 0, 2))
    ],
    "regex": lambda tf, s: [s.regex_replace(rows(tf), "[a-d]", "_"), s.regex_full_match(input=rows(tf), pattern=".")],
    "hashes": lambda tf, s: [
        s.to_hash_bucket(WORDS, 99),
        s.to_hash_bucket_fast(rows(tf), 99),
        s.to_hash_bucket_strong(WORDS, 99, [1, 2]),
    ],
    "join": lambda tf, s: [s.join([WORDS, "!"], " "), s.join([rows(tf), "-", rows(tf)])],
    "reduce_join": lambda tf, s: [
        s.reduce_join(x, axis, separator="+") for x in (GRID, rows(tf)) for axis in (None, 0, -1)
    ],
    "segments": lambda tf, s: s.unsorted_segment_join(WORDS, [1, 1, 0], 3, ","),
    "split": lambda tf, s: [s.split(x) for x in ("a b", WORDS, GRID, rows(tf))] + [s.split(WORDS, "l", 1)],
    "bytes_split": lambda tf, s: [s.bytes_split(x) for x in ("ab", WORDS, GRID, rows(tf))],
    "ngrams": lambda tf, s: [
        s.ngrams(x, [1, 2], "_", pads) for x in (WORDS, GRID, rows(tf)) for pads in (None, ("<", ">"))
    ],
    "decode": lambda tf, s: [
        f(x, "UTF-8")
        for x in ("né", WORDS, GRID, rows(tf))
        for f in (s.unicode_decode, s.unicode_decode_with_offsets, s.unicode_split, s.unicode_split_with_offsets)
    ],
    "encode": lambda tf, s: [
        s.unicode_encode(x, "UTF-8") for x in ([97, 233], [[97], [98]], s.unicode_decode(rows(tf), "UTF-8"))
    ],
    "transcode": lambda tf, s: s.unicode_transcode(WORDS, "UTF-8", "UTF-32-BE"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees(name):
    agree(lambda tf: PROGRAMS[name](tf, tf.strings))


def test_split_takes_unknown_sizes():
    spec = evenflow.TensorSpec([None, None], "string")
    split = evenflow.function(evenflow.strings.split, input_signature=[spec, evenflow.TensorSpec([], "string")])
    assert split([["a b", ""]], "").to_list() == [[[b"a", b"b"], []]]
