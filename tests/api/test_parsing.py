"""Examples and SequenceExamples, against TensorFlow."""

import pickle

import evenflow
import numpy as np
import pytest
from oracle import agree, tensorflow

from examples import EXAMPLES, SEQUENCES, example, sequence_example


def every_kind(tf):
    return {
        "id": tf.io.FixedLenFeature([], tf.int64),
        "point": tf.io.FixedLenFeature([2, 1], tf.float32, [7, 8]),
        "word": tf.io.FixedLenFeature([], tf.string, "none"),
        "words": tf.io.VarLenFeature(tf.string),
        "absent": tf.io.VarLenFeature(tf.float32),
        "pairs": tf.io.FixedLenSequenceFeature([2], tf.int64, True, -1),
        "lengths": tf.io.FixedLenSequenceFeature([], tf.int64, True),
        "numbers": tf.io.RaggedFeature(tf.int64),
        "wide": tf.io.RaggedFeature(tf.int64, "splits", row_splits_dtype=tf.int64),
        "grid": tf.io.SparseFeature(["rows", "columns"], "weights", tf.float32, [5, 6]),
        "line": tf.io.SparseFeature("rows", "weights", tf.float32, 5, already_sorted=True),
    }


def test_every_kind_of_feature():
    agree(lambda tf: tf.io.parse_example(EXAMPLES, every_kind(tf)))
    agree(lambda tf: tf.io.parse_example(tf.constant([], tf.string), every_kind(tf)))
    agree(lambda tf: [tf.io.parse_single_example(each, every_kind(tf)) for each in EXAMPLES])


@pytest.mark.parametrize("shape", [[], [None], [3]])
def test_static_shapes(shape):
    def shapes(tf):
        with tf.Graph().as_default():
            outputs = tf.io.parse_example(tf.raw_ops.Placeholder(dtype=tf.string, shape=shape), every_kind(tf))
            return {key: evenflow.TensorShape(value.shape.as_list()) for key, value in outputs.items()}

    ours, theirs = shapes(evenflow), shapes(tensorflow())
    assert [key for key in theirs if not ours[key].is_subtype_of(theirs[key])] == []


PARTITIONS = {"RowSplits": "splits", "RowLengths": "lengths", "RowStarts": "starts", "RowLimits": "limits"}


@pytest.mark.parametrize(("kind", "key"), [*PARTITIONS.items(), ("ValueRowIds", "ids"), ("UniformRowLength", 2)])
@pytest.mark.parametrize("validate", [False, True])
def test_ragged_partitions(kind, key, validate):
    def program(tf):
        ragged = tf.io.RaggedFeature
        partition, pairs = getattr(ragged, kind)(key), ragged.UniformRowLength(2)
        features = {
            "plain": ragged(tf.int64, "numbers", [partition], validate=validate),
            "inner": ragged(tf.int64, "pairs", [partition, pairs], validate=validate),
            "outer": ragged(tf.int64, "numbers", [ragged.UniformRowLength(1), partition], validate=validate),
        }
        return [
            tf.io.parse_example(EXAMPLES, features),
            tf.io.parse_single_example(EXAMPLES[0], features),
            tf.io.parse_sequence_example(SEQUENCES, features, features),
            tf.io.parse_single_sequence_example(SEQUENCES[0], features, features),
        ]

    agree(program)


def test_sequence_examples():
    def program(tf):
        context = {key: every_kind(tf)[key] for key in ("id", "point", "word", "words", "numbers")}
        lists = {
            "id": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
            "absent": tf.io.FixedLenSequenceFeature([2], tf.string, allow_missing=True),
            "words": tf.io.VarLenFeature(tf.string),
            "weights": tf.io.RaggedFeature(tf.float32),
        }
        singles = [tf.io.parse_single_sequence_example(each, context, lists) for each in SEQUENCES]
        return tf.io.parse_sequence_example(SEQUENCES, context, lists), singles

    agree(program)


def test_other_encodings_of_the_same_message():
    def wrapped(feature):
        entry = b"\n\x01a\x12%c%s" % (len(feature), feature)
        return b"\n%c\n%c%s" % (len(entry) + 2, len(entry), entry)

    unpacked, repeated = wrapped(b"\x1a\x05\x08\x01\x08\xac\x02"), example(a=[1], b=[2]) + example(a=[3, -4])
    unknown_fields = b"\x18\x05" + example(a=[2**63 - 1]) + b"\x25abcd"
    records = [unpacked, repeated, unknown_fields, wrapped(b""), b""]
    agree(lambda tf: tf.io.parse_example(records, {"a": tf.io.VarLenFeature(tf.int64)}))
    floats = wrapped(b"\x12\x0a\x0d\0\0\x80\x3f\x0d\0\0\0\x40")
    agree(lambda tf: tf.io.parse_single_example(floats, {"a": tf.io.FixedLenFeature([2], tf.float32)}))


@pytest.mark.parametrize(
    ("record", "text"),
    [
        (example(b=[1]), "Feature: a .data type: int64. is required but could not be found"),
        (example(a=[1.0]), "Data types don't match"),
        (example(a=[1, 2]), "Can't parse serialized Example"),
        (example(a=[1])[:-1], "Could not parse example input"),
        (b"some text", "Could not parse example input"),
    ],
)
def test_bad_examples(record, text):
    for tf in evenflow, tensorflow():
        with pytest.raises(tf.errors.InvalidArgumentError, match=text):
            tf.io.parse_single_example(record, {"a": tf.io.FixedLenFeature([], tf.int64)})
    with pytest.raises(evenflow.errors.InvalidArgumentError, match="Name: second, Index: 1"):
        evenflow.io.parse_example(
            [example(a=[1]), record], {"a": evenflow.io.FixedLenFeature([], "int64")}, ["first", "second"]
        )


@pytest.mark.parametrize("record", [sequence_example({}, []), sequence_example({}, [{"a": [1]}, {"a": [1, 2]}])])
def test_bad_lists(record):
    for tf in evenflow, tensorflow():
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.io.parse_single_sequence_example(record, None, {"a": tf.io.FixedLenSequenceFeature([], tf.int64)})


@pytest.mark.parametrize(
    "features",
    [
        lambda tf: {},
        lambda tf: {"a": tf.int64},
        lambda tf: {"a": tf.io.FixedLenFeature([None], tf.int64)},
        lambda tf: {"a": tf.io.FixedLenSequenceFeature([], tf.int64)},
        lambda tf: {"a": tf.io.VarLenFeature(tf.string), "b": tf.io.SparseFeature("a", "c", tf.float32, 3)},
    ],
)
def test_bad_features(features):
    for tf in evenflow, tensorflow():
        with pytest.raises(ValueError):
            tf.io.parse_example(EXAMPLES, features(tf))


def test_damaged_examples_are_refused_or_parsed():
    rng, tf = np.random.default_rng(0), evenflow
    features = {"numbers": tf.io.RaggedFeature(tf.int64), "words": tf.io.VarLenFeature(tf.string)}
    refused = 0
    for _ in range(1000):
        record = np.frombuffer(SEQUENCES[0], np.uint8).copy()
        record[rng.integers(len(record), size=2)] = rng.integers(256, size=2)
        try:
            tf.io.parse_sequence_example([record.tobytes()], features, features)
        except tf.errors.InvalidArgumentError:
            refused += 1
    assert 0 < refused < 1000


def test_the_messages_are_tensorflow_s():
    ours, theirs = (tf.train.SequenceExample.FromString(SEQUENCES[0]) for tf in (evenflow, tensorflow()))
    assert str(ours) == str(theirs)
    assert pickle.loads(pickle.dumps(ours)) == ours
