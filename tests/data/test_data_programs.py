"""Datasets in functions, over files and in checkpoints."""

import gzip
import os

import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import agree, tensorflow

Dataset = tf.data.Dataset


def listed(dataset):
    return [tf.nest.map_structure(lambda x: np.array(x).tolist(), each) for each in dataset.as_numpy_iterator()]


def same_elements(make):
    ours, theirs = make(tf), make(tensorflow())
    assert str(ours.element_spec) == str(theirs.element_spec)
    assert listed(ours) == listed(theirs) != []


@covers("ReduceDataset", "DatasetToSingleElement")
def test_reductions():
    def program(tf):
        numbers = tf.data.Dataset.range(5)
        grown = numbers.reduce(
            {"n": 0, "all": tf.zeros([0], tf.int64)},
            lambda s, x: {"n": s["n"] + 1, "all": tf.concat([s["all"], [x]], 0)},
        )
        array = numbers.reduce(tf.TensorArray(tf.int64, 0, True), lambda s, x: s.write(s.size(), x * x))
        return grown, array.stack(), numbers.batch(9).get_single_element()

    agree(program)


@covers(
    "IteratorGetNext",
    "IteratorGetNextAsOptional",
    "OptionalFromValue",
    "OptionalNone",
    "OptionalHasValue",
    "OptionalGetValue",
)
def test_iterators_and_optionals():
    def program(tf):
        iterator, Optional = iter(tf.data.Dataset.range(3).enumerate()), tf.experimental.Optional
        taken = next(iterator), iterator.get_next(), iterator.get_next_as_optional().get_value()
        full = Optional.from_value({"r": tf.ragged.constant([[1], []]), "d": 2.0})
        empty = Optional.empty(full.element_spec)
        chosen = tf.cond(tf.constant(True), lambda: full, lambda: empty)
        return taken, iterator.get_next_as_optional().has_value(), empty.has_value(), chosen.get_value()

    agree(program)


def test_a_function_is_traced_once_for_datasets_and_iterators_of_one_kind():
    @tf.function
    def total(elements):
        result = tf.constant(0, tf.int64)
        for x in elements:
            result += x
        return result

    assert [int(total(each)) for each in (Dataset.range(4), Dataset.range(9).take(5))] == [6, 10]
    assert [int(total(iter(Dataset.range(n)))) for n in (4, 5)] == [6, 10]
    assert total.experimental_get_tracing_count() == 2


def test_a_loop_in_a_function_may_stop_early():
    def program(tf):
        @tf.function
        def total(n):
            result = 0
            for i, batch in tf.data.Dataset.from_tensor_slices(tf.range(n)).shuffle(9, seed=1).batch(2).enumerate():
                if i > 1:
                    break
                result += batch[0]
            return result

        return total(tf.constant(9))

    agree(program)


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_saved_datasets_pass_both_ways(tmp_path, compression):
    def make(tf):
        return tf.data.Dataset.range(5).map(lambda n: ({"n": n, "s": tf.fill([n], "hi")}, 0.5))

    for writer, reader in (tf, tensorflow()), (tensorflow(), tf):
        make(writer).save(path := str(tmp_path / writer.__name__), compression, lambda row, _: row["n"] % 2)
        loaded = reader.data.Dataset.load(path, None, compression, lambda shards: shards.interleave(lambda s: s, 2))
        assert str(loaded.element_spec) == str(make(reader).element_spec)
        assert listed(loaded) == listed(make(tf))
        assert len(reader.data.Dataset.load(path, None, compression)) == 5


def test_a_failed_save_keeps_the_last_one(tmp_path):
    rows = Dataset.from_tensor_slices(tf.ragged.constant([[[1], [2, 3]], []]))
    rows.save(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(tf.errors.InvalidArgumentError):
        Dataset.from_tensor_slices(["1", "x"]).map(tf.strings.to_number).save(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before
    assert [row.to_list() for row in Dataset.load(tmp_path)] == [[[1], [2, 3]], []]


def test_functions_take_and_give_datasets_and_capture_iterators():
    spec = tf.data.DatasetSpec(tf.TensorSpec([None], tf.int64))
    scaled = tf.function(lambda dataset, by: dataset.map(lambda x: x * by), [spec, tf.TensorSpec([], tf.int64)])
    iterator = iter(scaled(Dataset.range(4).batch(2, True), 3))
    step = tf.function(lambda: next(iterator))
    assert [step().numpy().tolist(), step().numpy().tolist()] == [[0, 3], [6, 9]]
    with pytest.raises(tf.errors.OutOfRangeError):
        step()
    assert tf.type_spec_from_value(iterator) == tf.data.IteratorSpec(spec.element_spec)


def test_functions_of_elements_use_variables_and_control_flow():
    seen = tf.Variable(0)

    def clipped(x):
        seen.assign_add(1)
        if x > 1:
            x = -x
        return x

    assert (listed(Dataset.range(4).map(clipped)), int(seen)) == ([0, 1, -2, -3], 4)


def test_gradients_pass_through_a_loop_over_a_dataset():
    weight = tf.Variable(2.0)

    @tf.function
    def slope(dataset):
        with tf.GradientTape() as tape:
            loss = 0.0
            for x in dataset:
                loss += weight * weight * x
        return tape.gradient(loss, weight)

    assert float(slope(Dataset.from_tensor_slices([1.0, 2.0]))) == 12


def test_large_elements_are_batched_as_they_come():
    rows = Dataset.range(7).map(lambda n: (n, tf.fill([3000 + n // 6], n)))
    iterator = iter(rows.batch(4))
    assert next(iterator)[1].numpy().tolist() == [[n] * 3000 for n in range(4)]
    with pytest.raises(tf.errors.InvalidArgumentError, match="element 2 had shape"):
        next(iterator)
    assert [batch[0] for batch in listed(rows.take(6).batch(4))] == [[0, 1, 2, 3], [4, 5]]


def test_options_are_merged_along_the_pipeline():
    first, second = tf.data.Options(), tf.data.Options()
    first.deterministic, first.threading.private_threadpool_size = False, 3
    second.experimental_deterministic = True
    merged = Dataset.zip(Dataset.range(3).with_options(first), Dataset.range(2)).batch(2).with_options(second).options()
    assert (merged.deterministic, merged.threading.private_threadpool_size) == (True, 3)
    assert Dataset.range(3).options() == tf.data.Options()


@covers("ShuffleDataset", "RandomDataset", "CacheDataset", "OptionsDataset", "IteratorGetNextSync", "TFRecordDatasetV2")
def test_the_ops_that_only_saved_models_use(tmp_path):
    with tf.io.TFRecordWriter(path := str(tmp_path / "records")) as writer:
        writer.write(b"first")
        writer.write(b"second")

    def program(tf):
        ops, signature = tf.raw_ops, {"output_types": [tf.int64], "output_shapes": [[]]}
        handle = ops.RandomDataset(seed=1, seed2=2, **signature)
        handle = ops.ShuffleDataset(input_dataset=handle, buffer_size=5, seed=3, seed2=4, **signature)
        handle = ops.CacheDataset(input_dataset=handle, filename="", **signature)
        handle = ops.OptionsDataset(input_dataset=handle, serialized_options="", **signature)
        ops.MakeIterator(dataset=handle, iterator=(iterator := ops.AnonymousIteratorV3(**signature)))
        rest = ops.TFRecordDatasetV2(filenames=[path], compression_type="", buffer_size=0, byte_offsets=[21])
        record = ops.DatasetToSingleElement(dataset=rest, output_types=[tf.string], output_shapes=[[]])
        return ops.IteratorGetNextSync(iterator=iterator, **signature), record

    agree(program)


@covers("IteratorV2", "_OneShotIterator")
def test_iterators_in_a_session():
    def program(tf):
        v1 = tf.compat.v1
        with tf.Graph().as_default(), v1.Session() as session:
            scale = v1.placeholder(tf.int64, [])
            numbers = v1.data.Dataset.range(3)
            once = v1.data.make_one_shot_iterator(numbers.map(tf.square)).get_next()
            again = v1.data.make_initializable_iterator(numbers.map(lambda x: x * scale))
            scaled = again.get_next()
            with pytest.raises(tf.errors.FailedPreconditionError):
                session.run(scaled)
            found = [session.run(once) for _ in range(3)]
            with pytest.raises(tf.errors.OutOfRangeError):
                session.run(once)
            for factor in 2, 5:
                session.run(again.initializer, {scale: factor})
                found += [session.run(scaled), session.run(scaled)]
        return found

    assert program(tf) == program(tensorflow())


@covers("TFRecordDataset", "TextLineDataset", "FixedLengthRecordDatasetV2")
def test_files(tmp_path):
    for n in range(3):
        (tmp_path / f"{n}.txt").write_bytes(b"a%d\r\n\nb\nlast" % n)
        (tmp_path / f"{n}.gz").write_bytes(gzip.compress(b"<<" + bytes(range(3 * n + 3)) + b">"))
        with tf.io.TFRecordWriter(str(tmp_path / f"{n}.records"), "ZLIB") as writer:
            for i in range(n + 2):
                writer.write(b"%d.%d" % (n, i))
    same_elements(lambda tf: tf.data.TextLineDataset(sorted(tmp_path.glob("*.txt"))))
    same_elements(lambda tf: tf.data.TextLineDataset(tf.data.Dataset.list_files(f"{tmp_path}/*.txt", seed=1)))
    same_elements(lambda tf: tf.data.TFRecordDataset(sorted(tmp_path.glob("*.records")), "ZLIB", num_parallel_reads=2))
    same_elements(lambda tf: tf.data.FixedLengthRecordDataset(f"{tmp_path}/2.gz", 3, 2, 1, compression_type="GZIP"))
    assert len(listed(tf.data.TextLineDataset([tmp_path / "none", tmp_path / "0.txt"]).ignore_errors())) == 4
    iterator = tf.data.TFRecordDataset(sorted(tmp_path.glob("*.records")), "ZLIB").skip(2).as_numpy_iterator()
    assert next(iterator) == b"1.0"
    state, rest = iterator.save(), list(iterator)
    iterator.restore(state)
    assert list(iterator) == rest


@covers("CSVDatasetV2")
@pytest.mark.parametrize(
    ("text", "defaults", "options"),
    [
        ("1,a\r\n2,b\r3,c\n\n4,d", [9, "D"], {}),
        ('1,"a\r\nb""c"\n2,"x"y"\n3,z\n4,a"b\n5,""""\n6,"open\n7,a\n', [9, "D"], {}),
        (' 1 , a \n2\n3,a,b\n,\n"",""\nx,a\n7,', [9, "D"], {}),
        ("1\n\n?\n3\n", [9], {"na_value": "?"}),
        (
            'h\n1;"2;3;4\n',
            [0, 0],
            {"header": True, "field_delim": ";", "use_quote_delim": False, "select_cols": [0, 2]},
        ),
        ("1,2,3\n", [0, 0], {"exclude_cols": [1]}),
    ],
)
def test_csv_rows(tmp_path, text, defaults, options):
    (path := tmp_path / "rows.csv").write_bytes(text.encode())
    defaults = [[default] for default in defaults]
    same_elements(lambda tf: tf.data.experimental.CsvDataset(str(path), defaults, **options).ignore_errors())


def test_whole_pipelines_over_tables(tmp_path):
    for n in range(2):
        rows = "".join(f'{i + n},{i / 4},"w,{i}",{i << 31},\n' for i in range(7))
        (tmp_path / f"{n}.csv").write_text("id,size,word,big,blank\n" + rows)
        with tf.io.TFRecordWriter(str(tmp_path / f"{n}.records")) as writer:
            for i in range(5):
                example = tf.train.Example()
                example.features.feature["x"].int64_list.value.append(10 * n + i)
                writer.write(example.SerializeToString())
    same_elements(
        lambda tf: tf.data.experimental.make_csv_dataset(f"{tmp_path}/0.csv", 4, label_name="id", shuffle_seed=1).take(
            5
        )
    )
    same_elements(
        lambda tf: tf.data.experimental.make_csv_dataset(
            [f"{tmp_path}/0.csv", f"{tmp_path}/1.csv"],
            4,
            select_columns=["word", 0],
            num_epochs=2,
            shuffle_seed=1,
            num_parallel_reads=2,
        )
    )
    same_elements(
        lambda tf: tf.data.experimental.make_batched_features_dataset(
            f"{tmp_path}/*.records", 3, {"x": tf.io.FixedLenFeature([], tf.int64)}, num_epochs=2, shuffle_seed=1
        )
    )


def test_a_file_cache_appears_only_when_complete_and_is_checked(tmp_path):
    prefix = tmp_path / "cache"
    rows = (
        Dataset.range(4)
        .map(lambda n: (tf.as_string(n), tf.range(n)))
        .ragged_batch(2)
        .map(lambda s, r: (s, r.to_tensor()))
    )
    assert len(listed(rows.cache(prefix).take(1))) == 1
    assert os.listdir(tmp_path) == []
    assert listed(rows.cache(prefix)) == listed(rows) == listed(rows.take(0).cache(prefix))
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    for damaged in [whole[:-1], whole[:-8], whole[:40] + b"?" + whole[41:], b"", whole[:20] + b"\xff" * 8 + whole[28:]]:
        file.write_bytes(damaged)
        with pytest.raises(tf.errors.DataLossError, match="cache"):
            listed(rows.cache(prefix))


def test_a_checkpoint_restores_an_unseeded_shuffle_and_its_later_epochs(tmp_path):
    def stream():
        return iter(Dataset.range(6).shuffle(6).concatenate(Dataset.range(2)).repeat(3).batch(7))

    first, second = stream(), stream()
    next(first)
    tf.train.Checkpoint(it=second).read(tf.train.Checkpoint(it=first).write(tmp_path / "state")).assert_consumed()
    assert [x.numpy().tolist() for x in second] == [x.numpy().tolist() for x in first]


def test_a_wrong_state_is_refused_and_changes_nothing():
    def start(size=3):
        return Dataset.range(9).shuffle(4, seed=1).repeat(2).batch(size, True).as_numpy_iterator()

    iterator, twin = start(), start()
    state = iterator.save().numpy()
    next(iterator), next(twin)
    damaged = [state[:n] for n in range(len(state))]
    damaged += [state[:n] + bytes([state[n] ^ 1]) + state[n + 1 :] for n in range(len(state))]
    for each in damaged:
        with pytest.raises(tf.errors.DataLossError):
            iterator.restore(tf.constant(each))
    with pytest.raises(tf.errors.InvalidArgumentError, match="another pipeline"):
        iterator.restore(start(2).save())
    np.testing.assert_array_equal(list(iterator), list(twin))


def test_a_generator_cannot_be_saved():
    with pytest.raises(tf.errors.FailedPreconditionError, match="generator"):
        Dataset.from_generator(lambda: [1], tf.int32).as_numpy_iterator().save()


def test_a_pipeline_has_a_greatest_depth():
    dataset = Dataset.range(2)
    for _ in range(4095):
        dataset = dataset.take(3)
    iterator = dataset.as_numpy_iterator()
    iterator.restore(iterator.save())
    assert list(iterator) == [0, 1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 4096"):
        dataset.take(3)
