"""Lookup tables, beside TensorFlow's."""

import threading

import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import agree, tensorflow

LINE, NUMBER = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER


def entries(table):
    return dict(zip(*(part.numpy().tolist() for part in table.export()), strict=True))


def static(tf, keys, values, default, **options):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default, **options)


@covers("HashTableV2", "AnonymousHashTable", "LookupTableFindV2", "LookupTableImportV2", "LookupTableSizeV2")
@pytest.mark.parametrize("anonymous", [False, True])
def test_static_tables_take_dense_sparse_and_ragged_keys(anonymous):
    def program(tf):
        words = static(tf, ["a", "b", "long" * 9], [1.5, 2.5, 3.5], -1, experimental_is_anonymous=anonymous)
        names = static(tf, np.array([5, -7]), ["five", "minus seven"], "?")
        return [
            words[tf.constant([["b", ""], ["long" * 9, "a"]])],
            words[tf.ragged.constant([["a"], [], ["z", "b"]])],
            words[tf.SparseTensor([[0, 1]], ["b"], [2, 2])],
            words.size(),
            static(tf, [-3, 0, 2], [1, 2, 3], 0)[tf.constant([-(2**31), -4, -3, 1, 2, 3, 2**31 - 1])],
            static(tf, np.array([-(2**63), 2**63 - 1]), [1, 2], 0)[tf.constant([0, 2**63 - 1], tf.int64)],
            names[tf.constant(-7, tf.int64)],
            names[tf.constant([], tf.int64)],
        ]

    agree(program)


def test_vocabulary_tables_hash_other_keys():
    def program(tf):
        lookup, ids = tf.lookup, np.arange(2)
        words = lookup.StaticVocabularyTable(lookup.KeyValueTensorInitializer(["a", "b"], ids), 7)
        numbers = lookup.StaticVocabularyTable(lookup.KeyValueTensorInitializer(ids + 9, ids), 5, tf.int32)
        hashed = lookup.StaticVocabularyTable(None, 11)
        text = tf.ragged.constant([["b", "x"], ["y", "a", "z"]])
        return [words[text], words.size(), numbers[tf.constant([10, 3, -4])], hashed[text], hashed.size()]

    agree(program)


@covers("MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2", "LookupTableExportV2")
@covers("AnonymousMutableHashTable", "AnonymousMutableHashTableOfTensors", "AnonymousMutableDenseHashTable")
@covers("LookupTableInsertV2", "LookupTableRemoveV2")
@pytest.mark.parametrize("anonymous", [False, True])
def test_mutable_tables(anonymous):
    def program(tf):
        kinds, options = tf.lookup.experimental, {"experimental_is_anonymous": anonymous}
        scalars = kinds.MutableHashTable(tf.string, tf.int64, -1, **options)
        vectors = kinds.MutableHashTable(tf.int64, tf.string, ["", "?"], **options)
        pairs = kinds.DenseHashTable(tf.string, tf.float32, [0, 0], ["", ""], ["$", "$"], 4, **options)
        scalars.insert(["a", "b", "a"], [1, 2, 3])
        before = scalars[["a", "b", "c"]]
        scalars.remove(tf.constant(["b", "x"]))
        vectors.insert([[4, 5]], [[["a", "b"], ["c", "d"]]])
        pairs.insert([["a", "b"], ["b", "a"], ["c", ""], ["d", "e"]], np.arange(8, dtype="float32").reshape(4, 2))
        found = [before, scalars.lookup(["a", "b"], tf.constant([7, 8], tf.int64)), vectors[[5, 6]], vectors.size()]
        return [*found, scalars.export(), pairs[[["b", "a"], ["a", "a"]]], pairs.export()[0]]

    agree(program)


@pytest.mark.parametrize("dtype", ["int32", "int64", "string"])
def test_a_table_follows_a_dict(dtype):
    rng, model = np.random.default_rng(0), {}
    table = tf.lookup.experimental.MutableHashTable(dtype, tf.string, "none")
    words = tf.constant([b"\0" * (n % 19) + b"%d" % (n // 19) for n in range(3000)])
    universe = words if dtype == "string" else tf.range(-1500, 1500, dtype=dtype)
    for step in range(40):
        added, removed = (tf.gather(universe, rng.integers(3000, size=rng.integers(900))) for _ in range(2))
        values = [b"%d.%d" % (step, i) for i in range(len(added))]
        table.insert(added, values)
        table.remove(removed)
        model.update(zip(added.numpy().tolist(), values, strict=True))
        for key in removed.numpy().tolist():
            model.pop(key, None)
        assert table[universe].numpy().tolist() == [model.get(key, b"none") for key in universe.numpy().tolist()]
    assert entries(table) == model


@pytest.mark.parametrize("keys", [np.arange(-90, 90) * 64, np.arange(360).reshape(-1, 2), [str(n) for n in range(180)]])
def test_dense_buckets_pass_both_ways(keys):
    def table(tf):
        sample = tf.constant(keys)
        reserved = ("", "$") if sample.dtype == tf.string else (np.full(sample.shape[1:], n) for n in (-1, -2))
        return tf.lookup.experimental.DenseHashTable(sample.dtype, tf.int64, -1, *reserved, 4)

    for writer, reader in ((tf, tensorflow()), (tensorflow(), tf)):
        source, copy = table(writer), table(reader)
        source.insert(keys, np.arange(180))
        source.remove(writer.constant(keys[:9]))
        buckets, values = (part.numpy() for part in source.export())
        reader.raw_ops.LookupTableImportV2(table_handle=copy.resource_handle, keys=buckets, values=values)
        assert copy[keys].numpy().tolist() == [-1] * 9 + [*range(9, 180)]
        assert int(copy.size()) == 171


def test_checkpoints_pass_both_ways(tmp_path):
    def tables(tf):
        kinds = tf.lookup.experimental
        vectors = kinds.MutableHashTable(tf.string, tf.int64, [0, 0])
        dense = kinds.DenseHashTable(tf.string, tf.float32, -1, "", "$", 8)
        return tf.train.Checkpoint(vectors=vectors, dense=dense, fixed=static(tf, ["a"], [1], -1))

    for writer, reader in ((tf, tensorflow()), (tensorflow(), tf)):
        saved, restored = tables(writer), tables(reader)
        saved.vectors.insert(["a"], [[1, 2]])
        saved.dense.insert(["x", "y"], [1.0, 2.0])
        restored.vectors.insert(["stale"], [[3, 4]])
        restored.read(saved.write(str(tmp_path / writer.__name__))).assert_consumed()
        assert entries(restored.vectors) == {b"a": [1, 2]}
        assert restored.dense[["y", "z"]].numpy().tolist() == [2, -1]


def test_saved_models_pass_both_ways(tmp_path):
    def save(tf, folder):
        path, model, lookup = tmp_path / "words.txt", tf.Module(), tf.lookup
        path.write_text("a\nb\n")
        words = lookup.TextFileInitializer(str(path), tf.string, LINE, tf.int64, NUMBER)
        model.ids, model.names = lookup.StaticVocabularyTable(words, 1), static(tf, np.arange(2), ["x", "y"], "?")
        model.other = static(tf, np.arange(2), ["p", "q"], "!")
        model.seen = lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
        model.dense = lookup.experimental.DenseHashTable(tf.int64, tf.float32, 0, -1, -2, 4)
        model.seen.insert(["b"], [7])
        model.dense.insert([2], [0.5])

        def serve(text):
            ids = model.ids[text]
            return [model.names[ids], model.other[ids], model.seen[text], model.dense[ids]]

        model.serve = tf.function(serve, [tf.TensorSpec([None], tf.string)])
        tf.saved_model.save(model, folder)
        path.unlink()

    for writer, readers in ((tf, [tf, tensorflow()]), (tensorflow(), [tf])):
        save(writer, folder := str(tmp_path / writer.__name__))
        for reader in readers:
            loaded = reader.saved_model.load(folder)
            found = [each.numpy().tolist() for each in loaded.serve(reader.constant(["b", "z"]))]
            assert found == [[b"y", b"?"], [b"q", b"!"], [7, -1], [0, 0.5]]


def test_a_refused_change_changes_nothing():
    table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, 0, -1, -2, 4)
    table.insert([1], [10])
    wrong = {"table-keys": tf.constant([[3]], tf.int64), "table-values": tf.constant([[1, 2]], tf.int64)}
    for text, change in {
        "empty_key or deleted_key": lambda: table.insert([1, 2, -2], [0, 0, 0]),
        "key 1 is": lambda: table.remove([1, -1]),
        "need \\[2\\]": lambda: table.insert([1, 2], [0]),
        "buckets have shapes": lambda: table._restore_from_tensors(wrong),
        "have shapes": lambda: table._restorer(wrong),
    }.items():
        with pytest.raises(tf.errors.InvalidArgumentError, match=text):
            change()
        assert (table[[1, 2]].numpy().tolist(), int(table.size())) == ([10, 0], 1)


@covers("InitializeTableV2")
def test_a_static_table_is_filled_once():
    ops, handle = tf.raw_ops, tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int32)
    with pytest.raises(tf.errors.FailedPreconditionError, match="different value for same key: 'a'"):
        ops.InitializeTableV2(handle, ["a", "b", "a"], [1, 2, 3])
    with pytest.raises(tf.errors.FailedPreconditionError, match="not initialized"):
        ops.LookupTableFindV2(handle, "a", 0)
    ops.InitializeTableV2(handle, ["a", "b", "a"], [1, 2, 1])
    ops.InitializeTableV2(handle, ["b", "a"], [2, 1])
    for keys, values in ((["a", "b"], [1, 3]), (["a", "c"], [1, 2]), (["a"], [1])):
        with pytest.raises(tf.errors.FailedPreconditionError, match="different data"):
            ops.InitializeTableV2(handle, keys, values)
    with pytest.raises(tf.errors.UnimplementedError, match="static"):
        ops.LookupTableInsertV2(handle, "c", 3)
    with pytest.raises(tf.errors.InvalidArgumentError, match="needs int32"):
        ops.LookupTableFindV2(handle, "a", 0.0)


def test_a_node_keeps_its_table_and_an_anonymous_one_does_not():
    def counter(make):
        @tf.function
        def add(keys):
            handle = make(key_dtype=tf.int32, value_dtype=tf.int32)
            tf.raw_ops.LookupTableInsertV2(handle, keys, keys)
            return tf.raw_ops.LookupTableSizeV2(handle)

        traced = add.get_concrete_function(tf.TensorSpec([None], tf.int32))
        return [int(traced(tf.constant(keys))) for keys in ([1], [2, 3])]

    assert counter(tf.raw_ops.MutableHashTableV2) == [1, 3]
    assert counter(tf.raw_ops.AnonymousMutableHashTable) == [1, 2]


def test_sessions_fill_tables_when_asked():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        found = static(tf, ["a"], [7], -1)[tf.constant(["a", "b"])]
        with pytest.raises(tf.errors.FailedPreconditionError, match="not initialized"):
            session.run(found)
        session.run(tf.compat.v1.tables_initializer())
        assert session.run(found).tolist() == [7, -1]


def test_tables_in_loops_under_a_tape():
    table = tf.lookup.experimental.MutableHashTable(tf.int32, tf.float32, 1.0)

    @tf.function
    def power(x):
        def step(i, y):
            table.insert(i + 1, table[i] * 2)
            return i + 1, y * x * table[i]

        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.while_loop(lambda i, y: i < 3, step, (0, 1.0))[1]
        return y, tape.gradient(y, x)

    assert [float(each) for each in power(tf.constant(3.0))] == [216, 216]


def test_threads_share_a_table():
    table, keys, torn = tf.lookup.experimental.MutableHashTable(tf.int32, tf.int32, -1), tf.range(20_000), []

    def work(value):
        for _ in range(10):
            table.insert(keys, tf.fill([20_000], value))
            torn.append(len(set(table[keys].numpy())) > 1)
            table.remove(keys)

    threads = [threading.Thread(target=work, args=(value,)) for value in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert torn == [False] * 30


WORDS = ("string", LINE, "int64", NUMBER)
FILES = {
    "CRLF": (b"a\r\nb\r\n", WORDS, {}),
    "bytes are data": (b"\xef\xbb\xbfa\rb\n c \n\0\n\r", WORDS, {"value_index_offset": 5}),
    "first lines": (b"a\nb\n\n", WORDS, {"vocab_size": 2}),
    "reversed": (b"a\nb", ("int64", NUMBER, "string", LINE), {"value_index_offset": 2}),
    "columns": (b"a,,1.5\r\nb,x, 2 \r\n", ("string", 0, "float32", 2), {"delimiter": ","}),
    "int32 column": (b"7\t1\n8\t2\n", ("int64", 0, "int32", 1), {"value_index_offset": 5}),
    "empty line": (b"a\n\nb\n", WORDS, {}),
    "empty file": (b"", WORDS, {}),
    "repeated": (b"a\na\n", WORDS, {}),
    "too short": (b"a\n", WORDS, {"vocab_size": 2}),
    "no column": (b"a\t1\nb\n", ("string", 0, "int64", 1), {}),
    "no number": (b"a\tx\n", ("string", 0, "int64", 1), {}),
}


@covers("InitializeTableFromTextFileV2")
@pytest.mark.parametrize("case", FILES)
def test_vocabulary_files(case, tmp_path):
    text, (key, key_index, value, value_index), options = FILES[case]
    path = tmp_path / "vocabulary.txt"
    path.write_bytes(text)

    def outcome(tf):
        arguments = (str(path), tf.as_dtype(key), key_index, tf.as_dtype(value), value_index)
        try:
            initializer = tf.lookup.TextFileInitializer(*arguments, **options)
            return entries(tf.lookup.StaticHashTable(initializer, "" if value == "string" else -1))
        except tf.errors.OpError as error:
            assert tf is tensorflow() or str(path) in error.message
            return type(error).__name__

    assert outcome(tf) == outcome(tensorflow())
