"""Each pipeline gives TensorFlow's elements, errors, specs and cardinality, on two passes."""

import collections
import contextlib
import functools
import os

import evenflow
import numpy as np
import pytest
from op_table import covers
from oracle import tensorflow

Pair = collections.namedtuple("Pair", "left right")


def numbers(tf, *bounds):
    return tf.data.Dataset.range(*bounds)


def slices(tf, value):
    return tf.data.Dataset.from_tensor_slices(value)


def runs(tf, count=7):
    """Vectors of every length below `count`."""
    return numbers(tf, count).map(lambda n: tf.range(n) * 10)


def failing(tf, count=12):
    """The numbers below `count`, with errors in place of 2 and 7."""
    return slices(tf, ["x" if n in (2, 7) else str(n) for n in range(count)]).map(
        lambda text: tf.strings.to_number(text, tf.int64)
    )


def ragged(tf):
    return tf.ragged.constant([[[1, 2], []], [], [[3]], [[4], [5, 6, 7]], [[8]]])


def sparse(tf):
    return tf.SparseTensor([[0, 0, 1], [0, 1, 2], [2, 1, 0], [3, 0, 0]], [1.0, 2, 3, 4], [5, 2, 3])


def generated(tf, items, spec):
    return tf.data.Dataset.from_generator(lambda: iter(items), output_signature=spec)


def breaks_down():
    yield 1
    raise KeyError("lost")


def three(tf):
    return [numbers(tf, 3), numbers(tf, 10, 15), numbers(tf, 20, 28)]


PIPELINES = {
    "from_tensors": lambda tf: tf.data.Dataset.from_tensors(([1, 2], {"b": "x", "a": None}, Pair(1.5, [[True]]))),
    "slices": lambda tf: slices(tf, ({"z": np.eye(3), "a": ["p", "q", "r"]}, Pair([1, 2, 3], np.ones((3, 100))))),
    "no slices": lambda tf: slices(tf, np.zeros((0, 2))).batch(2),
    "range": lambda tf: numbers(tf, 9, -3, -4),
    "float range": lambda tf: tf.data.Dataset.range(1, 6, output_type=tf.float32).batch(2),
    "counter": lambda tf: tf.data.Dataset.counter(3, -2, tf.int32),
    "random": lambda tf: tf.data.Dataset.random(4),
    "rerandomized": lambda tf: tf.data.Dataset.random(4, True).take(3).repeat(2),
    "zip": lambda tf: tf.data.Dataset.zip(({"a": numbers(tf, 4)}, runs(tf).repeat())),
    "concatenate": lambda tf: slices(tf, [[1, 2]]).concatenate(slices(tf, [[3], [4]])),
    "map": lambda tf: numbers(tf, 4).map(lambda x: [x, {"k": [x, x]}, None]).map(lambda a, b, c: (a, b["k"], 2)),
    "named tuple": lambda tf: slices(tf, Pair([1, 2], [3, 4])).map(lambda pair: pair.left * pair.right),
    "parallel map": lambda tf: runs(tf, 40).map(tf.reduce_sum, num_parallel_calls=3).prefetch(2),
    "filter": lambda tf: numbers(tf, 9).filter(lambda x: x % 3 == 1),
    "take_while": lambda tf: numbers(tf, 9).take_while(lambda x: x != 4),
    "flat_map": lambda tf: runs(tf).flat_map(tf.data.Dataset.from_tensor_slices),
    "interleave": lambda tf: numbers(tf, 7).interleave(lambda n: numbers(tf, n * 10, n * 11), 3, 2),
    "wide interleave": lambda tf: numbers(tf, 4).interleave(lambda n: numbers(tf, n * 10, n * 11), 100),
    "default cycle": lambda tf: numbers(tf, 7).interleave(lambda n: numbers(tf, n * 10, n * 11)),
    "parallel interleave": lambda tf: numbers(tf, 7).interleave(lambda n: numbers(tf, n * 10, n * 11), 3, 2, 2),
    "parallel default cycle": lambda tf: numbers(tf, 7).interleave(
        lambda n: numbers(tf, n * 10, n * 11), num_parallel_calls=-1
    ),
    "datasets as slices": lambda tf: slices(tf, three(tf)).interleave(lambda part: part, 2),
    "batch": lambda tf: slices(tf, (np.arange(14).reshape(7, 2), list("abcdefg"))).batch(3),
    "whole batches": lambda tf: numbers(tf, 14).map(tf.square).batch(3, True).batch(2),
    "parallel batch": lambda tf: numbers(tf, 7).batch(3, True, 2),
    "uneven batch": lambda tf: runs(tf).batch(2),
    "padded": lambda tf: runs(tf).padded_batch(3),
    "padded nest": lambda tf: runs(tf)
    .map(lambda x: {"m": x[:, None] + x, "s": tf.as_string(x)})
    .padded_batch(2, {"m": [None, 7], "s": [-1]}, {"m": np.int64(-1), "s": "?"}, True),
    "padded too short": lambda tf: runs(tf).padded_batch(2, 4),
    "ragged_batch": lambda tf: runs(tf)
    .map(lambda x: (x, x[:, None] + x, x[:, None] * [1, 2], tf.size(x)))
    .ragged_batch(3),
    "sparse_batch": lambda tf: runs(tf).sparse_batch(3, [8]),
    "unbatch": lambda tf: runs(tf).map(lambda x: (x, x[:, None])).unbatch(),
    "counted unbatch": lambda tf: numbers(tf, 7).batch(3, True).unbatch(),
    "rebatch": lambda tf: numbers(tf, 11).batch(4).rebatch([3, 1, 5]),
    "whole rebatch": lambda tf: numbers(tf, 12).batch(4, True).rebatch(2),
    "dropping rebatch": lambda tf: numbers(tf, 11).batch(2).rebatch(3, True),
    "window": lambda tf: numbers(tf, 9).enumerate(5).window(3, 2, 2),
    "whole windows": lambda tf: numbers(tf, 11).window(2, 3, drop_remainder=True).flat_map(lambda w: w.batch(2)),
    "windows of windows": lambda tf: numbers(tf, 7).window(2).window(2),
    "shuffle": lambda tf: numbers(tf, 20).shuffle(6, seed=3),
    "shuffle all": lambda tf: numbers(tf, 20).filter(lambda x: x > 2).shuffle(-2, seed=0),
    "fixed shuffle": lambda tf: numbers(tf, 9).shuffle(20, 3, reshuffle_each_iteration=False).repeat(2),
    "shuffle and repeat": lambda tf: numbers(tf, 9).shuffle(4, seed=3).repeat(3),
    "shuffle, batch and repeat": lambda tf: numbers(tf, 9).shuffle(4, seed=3).batch(4).repeat(2),
    "one repeat": lambda tf: numbers(tf, 4).shuffle(4, seed=1).batch(4).repeat(1),
    "repeat and shuffle": lambda tf: numbers(tf, 5).repeat(3).shuffle(4, seed=tf.constant(8, tf.int64)),
    "global seed": lambda tf: (tf.random.set_seed(7), numbers(tf, 12).shuffle(12).shuffle(3).shuffle(2, seed=1))[1],
    "shuffle within": lambda tf: numbers(tf, 3).flat_map(lambda _: numbers(tf, 5).shuffle(5, seed=2)),
    "random map": lambda tf: (
        tf.random.set_seed(7),
        numbers(tf, 3).map(lambda _: tf.random.uniform([], 0, 99, tf.int32)).repeat(2),
    )[1],
    "op-seeded map": lambda tf: numbers(tf, 3).map(lambda _: tf.random.uniform([], 0, 99, tf.int32, seed=5)),
    "repeat nothing": lambda tf: numbers(tf, 3).filter(lambda x: x > 5).repeat(),
    "repeat no times": lambda tf: numbers(tf, 3).repeat(0),
    "take and skip": lambda tf: numbers(tf, 3).repeat().skip(2).take(5).take(-1).take(9),
    "skip all": lambda tf: numbers(tf, 3).skip(-1),
    "shard": lambda tf: numbers(tf, 11).shard(3, 1),
    "cache": lambda tf: numbers(tf, 9).shuffle(9, seed=1).cache().repeat(2),
    "scan": lambda tf: numbers(tf, 5).scan(
        (0, tf.zeros([0], tf.int64)), lambda s, x: ((s[0] + 1, tf.concat([s[1], [x]], 0)), s)
    ),
    "unique": lambda tf: slices(tf, list("abacabd")).unique(),
    "group_by_window": lambda tf: numbers(tf, 14).group_by_window(
        lambda x: -(x % 3), lambda _, w: w.batch(9), window_size_func=lambda key: 2 - key
    ),
    "buckets": lambda tf: runs(tf, 9).bucket_by_sequence_length(tf.size, [3, 6], [2, 3, 2]),
    "full buckets": lambda tf: runs(tf).bucket_by_sequence_length(
        tf.size, [3, 8], [2, 3, 2], padding_values=np.int64(-1), pad_to_bucket_boundary=True, drop_remainder=True
    ),
    "choose": lambda tf: tf.data.Dataset.choose_from_datasets(three(tf), numbers(tf, 3).repeat()),
    "choose all": lambda tf: tf.data.Dataset.choose_from_datasets(three(tf), numbers(tf, 3).repeat(), False),
    "sample": lambda tf: tf.data.Dataset.sample_from_datasets(three(tf), seed=2),
    "weighted sample": lambda tf: tf.data.Dataset.sample_from_datasets(
        [d.repeat() for d in three(tf)], [0.7, 0, 0.3], 2, rerandomize_each_iteration=True
    ),
    "varying weights": lambda tf: tf.data.Dataset.sample_from_datasets(three(tf), slices(tf, [[0.1, 0.2, 0.7]] * 9), 2),
    "resample": lambda tf: slices(tf, [0, 0, 0, 1] * 9).rejection_resample(
        lambda x: x, [0.5, 0.5], [0.75, 0.25], seed=3
    ),
    "resample by estimate": lambda tf: slices(tf, [0, 0, 0, 1] * 9).rejection_resample(lambda x: x, [0.4, 0.6], seed=3),
    "ragged slices": lambda tf: slices(tf, ragged(tf)),
    "ragged rows": lambda tf: slices(tf, ragged(tf)).unbatch().map(tf.square).batch(4),
    "ragged batches": lambda tf: slices(tf, ragged(tf)).batch(2).map(lambda x: x + 1).batch(2, True),
    "sparse slices": lambda tf: slices(tf, sparse(tf)).map(lambda x: (x, tf.sparse.to_dense(x))),
    "sparse batches": lambda tf: slices(tf, sparse(tf)).batch(2, True).batch(2).unbatch(),
    "generator": lambda tf: tf.data.Dataset.from_generator(
        lambda n, s: ((i, {"s": s * i}) for i in range(n)), (tf.float32, {"s": tf.string}), args=(3, "ab")
    ),
    "ragged generator": lambda tf: generated(tf, [ragged(tf)] * 2, tf.RaggedTensorSpec([5, None, None], tf.int32)),
    "misshapen generator": lambda tf: generated(tf, [[1], [1, 2], [3]], tf.TensorSpec([1], tf.int32)),
    "broken generator": lambda tf: tf.data.Dataset.from_generator(breaks_down, tf.int32, []),
    "errors": failing,
    "ignored errors": lambda tf: failing(tf).ignore_errors(),
    "errors in batches": lambda tf: failing(tf).take(99).batch(2),
    "errors in take": lambda tf: failing(tf).take(4),
    "errors in skip": lambda tf: failing(tf).skip(4),
    "errors in shard": lambda tf: failing(tf).shard(3, 1),
    "errors in interleave": lambda tf: numbers(tf, 2).interleave(lambda n: failing(tf, 5).skip(n), 2),
    "errors in parallel interleave": lambda tf: numbers(tf, 2).interleave(lambda n: failing(tf, 5).skip(n), 2, 1, 2),
    "errors in zip": lambda tf: tf.data.Dataset.zip((failing(tf), numbers(tf, 20))),
    "errors in shuffle": lambda tf: failing(tf).shuffle(4, seed=1),
    "errors in windows": lambda tf: failing(tf).window(2),
    "errors in prefetch": lambda tf: failing(tf).map(tf.negative, 2).prefetch(3),
    "errors in flat_map": lambda tf: failing(tf, 4).flat_map(lambda _: failing(tf, 4)),
    "errors in cache": lambda tf: failing(tf).cache(),
    "from_list": lambda tf: tf.data.experimental.from_list([(1, ["a"]), (2, ["b", "c"])]),
    "pad_to_cardinality": lambda tf: slices(tf, {"x": [1, 2]}).apply(tf.data.experimental.pad_to_cardinality(4)),
    "older spellings": lambda tf: numbers(tf, 9)
    .apply(tf.data.experimental.map_and_batch(tf.square, 2))
    .apply(tf.data.experimental.unbatch())
    .apply(tf.data.experimental.shuffle_and_repeat(3, 2, seed=1)),
    "kept promise": lambda tf: numbers(tf, 3).filter(lambda _: True).apply(tf.data.experimental.assert_cardinality(3)),
}


def plain(tf, value):
    """A value of either library as Python's own."""
    if isinstance(value, dict):
        return {key: plain(tf, item) for key, item in value.items()}
    if isinstance(value, tuple):
        return type(value).__name__, [plain(tf, item) for item in value]
    if isinstance(value, tf.data.Dataset):
        return outcomes(tf, iter(value))
    if isinstance(value, tf.data.DatasetSpec):
        return "dataset", plain(tf, value.element_spec)
    if isinstance(value, tf.TensorSpec | tf.RaggedTensorSpec | tf.SparseTensorSpec):
        return type(value).__name__, value.dtype.name, str(value.shape), getattr(value, "ragged_rank", None)
    if isinstance(value, tf.SparseTensor):
        return plain(tf, (value.indices, value.values, value.dense_shape))
    if isinstance(value, tf.RaggedTensor):
        return value.ragged_rank, value.to_list()
    return (value.dtype.name, np.array(value.numpy()).tolist()) if tf.is_tensor(value) else type(value).__name__


def outcomes(tf, iterator, most=45):
    """The next elements, with the class of each error in its place."""
    found = []
    while len(found) < most:
        try:
            found.append(plain(tf, next(iterator)))
        except StopIteration:
            break
        except tf.errors.OpError as error:
            found.append(type(error).__name__)
    return found


def behaviour(tf, make):
    try:
        dataset = make(tf)
        passes = [outcomes(tf, iter(dataset)) for _ in range(2)]
        return {"spec": plain(tf, dataset.element_spec), "count": int(dataset.cardinality()), "passes": passes}
    finally:
        tf.random.set_seed(None)


@covers(
    *("TensorDataset", "TensorSliceDataset", "RangeDataset", "RandomDatasetV2", "GeneratorDataset", "_ListedDataset"),
    *("ZipDataset", "ConcatenateDataset", "RepeatDataset", "DirectedInterleaveDataset", "ShuffleDatasetV3"),
    *("MapDataset", "ParallelMapDatasetV2", "PrefetchDataset", "ScanDataset", "FilterDataset", "TakeWhileDataset"),
    *("FlatMapDataset", "InterleaveDataset", "ParallelInterleaveDatasetV4", "WindowDataset", "GroupByWindowDataset"),
    *("BatchDatasetV2", "PaddedBatchDatasetV2", "UnbatchDataset", "RebatchDatasetV2", "CacheDatasetV2"),
    *("TakeDataset", "SkipDataset", "ShardDataset", "UniqueDataset", "IgnoreErrorsDataset", "AssertCardinalityDataset"),
    *("DummySeedGenerator", "DummyMemoryCache", "AnonymousIteratorV3", "MakeIterator", "DatasetCardinality"),
    *("RaggedTensorToVariant", "RaggedTensorFromVariant", "ParallelBatchDataset"),
)
@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_behaves_as_in_tensorflow(name):
    assert behaviour(evenflow, PIPELINES[name]) == behaviour(tensorflow(), PIPELINES[name])


# Generators and the random streams of functions are outside an iterator's state, as are datasets among the elements.
UNSAVED = "generator", "resample", "random map", "op-seeded map", "datasets as slices"
SAVED = [name for name in PIPELINES if not any(word in name for word in UNSAVED)]


def started(name):
    dataset = PIPELINES[name](evenflow)
    evenflow.random.set_seed(None)
    return iter(dataset)


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_position_resumes_in_a_new_pipeline(name):
    for position in (0, 1, 3, 10):
        first, second = started(name), started(name)
        outcomes(evenflow, first, position)
        second._restorer(first._serialize_to_tensors())()
        assert outcomes(evenflow, second) == outcomes(evenflow, first)


MISTAKES = {
    "scalar slices": lambda tf: slices(tf, 3),
    "unequal slices": lambda tf: slices(tf, ([1, 2], [1])),
    "ragged list": lambda tf: slices(tf, [[1], [1, 2]]),
    "no step": lambda tf: numbers(tf, 0, 3, 0),
    "narrow count": lambda tf: numbers(tf, 3).take(tf.constant(2)),
    "float count": lambda tf: numbers(tf, 3).take(2.0),
    "no bounds": numbers,
    "batch of none": lambda tf: numbers(tf, 3).batch(0),
    "empty buffer": lambda tf: numbers(tf, 3).shuffle(0),
    "bad shard": lambda tf: numbers(tf, 3).shard(2, 2),
    "bad window": lambda tf: numbers(tf, 3).window(2, 0),
    "bad cycle": lambda tf: numbers(tf, 3).interleave(tf.data.Dataset.range, 0),
    "no calls": lambda tf: numbers(tf, 3).map(tf.square, 0),
    "predicate": lambda tf: numbers(tf, 3).filter(lambda x: x),
    "map result": lambda tf: numbers(tf, 3).map(lambda x: object()),
    "concatenate": lambda tf: numbers(tf, 3).concatenate(slices(tf, [1.0])),
    "zip a list": lambda tf: tf.data.Dataset.zip([numbers(tf, 3), numbers(tf, 3)]),
    "unbatch": lambda tf: numbers(tf, 3).unbatch(),
    "padding dtype": lambda tf: runs(tf).padded_batch(2, padding_values=1.0),
    "padding rank": lambda tf: runs(tf).padded_batch(2, [2, 2]),
    "scan state": lambda tf: numbers(tf, 3).scan(0, lambda s, x: (x, x)),
    "unique": lambda tf: slices(tf, [1.0]).unique(),
    "endless len": lambda tf: len(numbers(tf, 3).repeat()),
    "not single": lambda tf: numbers(tf, 3).get_single_element(),
    "no files": lambda tf: tf.data.Dataset.list_files("no such folder/*"),
    "past the end": lambda tf: iter(numbers(tf, 0)).get_next(),
    "no value": lambda tf: iter(numbers(tf, 0)).get_next_as_optional().get_value(),
    "broken promise": lambda tf: list(numbers(tf, 3).apply(tf.data.experimental.assert_cardinality(2))),
    "unknown option": lambda tf: setattr(tf.data.Options(), "speed", 1),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_raises_what_tensorflow_does(name):
    def raised(tf):
        with pytest.raises((TypeError, ValueError, AttributeError, tf.errors.OpError)) as caught:
            MISTAKES[name](tf)
        return caught.type.__name__

    assert raised(evenflow) == raised(tensorflow())


def resealed(body):
    """A state with this body, and the checksum that goes with it."""
    crc = 0xFFFFFFFF
    for byte in body:
        crc = CRC_TABLE[(crc ^ byte) & 255] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return MAGIC + body + ((crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF).to_bytes(4, "little")


MAGIC = b"evenflow iterator\n"
CRC_TABLE = [functools.reduce(lambda c, _: c >> 1 ^ 0x82F63B78 * (c & 1), range(8), n) for n in range(256)]


@pytest.mark.parametrize("name", SAVED)
def test_a_state_that_is_wrong_but_has_its_checksum_does_no_harm(name):
    iterator = started(name)
    outcomes(evenflow, iterator, 1)
    ((key, state),) = iterator._serialize_to_tensors().items()
    body, rng = state.numpy()[len(MAGIC) : -4], np.random.default_rng(0)
    assert resealed(body) == state.numpy()
    for _ in range(int(os.environ.get("FUZZ_CALLS", "40"))):
        place = len(body) - 1 - int(len(body) * rng.random() ** 2)
        changed = body[:place] + bytes([rng.choice([0, 1, 2, 3, 7, 9, 21, 127])]) + body[place + 1 :]
        with contextlib.suppress(evenflow.errors.OpError):
            iterator._restorer({key: evenflow.constant(resealed(changed))})()
            for _ in range(9):
                iterator.get_next_as_optional()
