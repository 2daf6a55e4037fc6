"""Serialized Examples for the tests of the parsers."""

from evenflow import _protos


def _feature(values):
    kinds = {bytes: "bytes_list", float: "float_list", int: "int64_list"}
    return _protos.Feature(**{kinds[type(values[0])]: {"value": values}} if values else {})


def _features(features):
    return {"feature": {key: _feature(values) for key, values in features.items()}}


def example(**features):
    return _protos.Example(features=_features(features)).SerializeToString(deterministic=True)


def sequence_example(context, steps):
    keys = {key for step in steps for key in step}
    lists = {key: _protos.FeatureList(feature=[_feature(step.get(key, [])) for step in steps]) for key in keys}
    message = _protos.SequenceExample(context=_features(context), feature_lists={"feature_list": lists})
    return message.SerializeToString(deterministic=True)


def _partitions(*lengths):
    splits = [sum(lengths[:i]) for i in range(len(lengths) + 1)]
    return {
        "numbers": [(-300) ** i for i in range(splits[-1])],
        "pairs": list(range(2 * splits[-1])),
        "ids": [row for row, length in enumerate(lengths) for _ in range(length)],
        **{"lengths": list(lengths), "splits": splits, "starts": splits[:-1], "limits": splits[1:]},
    }


ROWS = [
    {"id": [1], "point": [0.5, 2.0], "word": [b"a"], "words": [b"b", b"", b"c" * 200], **_partitions(3, 0, 1)},
    {"id": [-2], "word": [], **_partitions()},
    {"id": [2**40], "rows": [4, 1], "columns": [0, 5], "weights": [1.5, 2.5], "words": [b"d"], **_partitions(1, 1)},
]
EXAMPLES = [example(**row) for row in ROWS]
_CONTEXTS = [{key: values for key, values in row.items() if values} for row in ROWS]
SEQUENCES = [sequence_example(*each) for each in zip(_CONTEXTS, [ROWS, [], ROWS[2:]], strict=True)]
