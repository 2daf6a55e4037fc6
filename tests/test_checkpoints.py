"""tf.train.Checkpoint and CheckpointManager."""

import collections
import copy
import os
import pickle
import time

import evenflow as tf
import numpy as np
import pytest
from oracle import files_limited_to, killed_after, tensorflow

Pair = collections.namedtuple("Pair", "left right")
BOTH_WAYS = pytest.mark.parametrize("order", [1, -1], ids=["to TensorFlow", "from TensorFlow"])


def model(tf, scale):
    class Notes(tf.train.experimental.PythonState):
        text = b"x" * scale

        def serialize(self):
            return self.text

        def deserialize(self, string_value):
            self.text = string_value

    root = tf.Module()
    root.layers, root.settings = [], {"rate": 0.1, 3: 4}
    root.layers += [tf.Variable([[1.0 * scale, 2.0]]), 5, {"a/b.c": tf.Variable(f"word{scale}")}]
    root.pair = Pair(tf.Variable(scale, dtype=tf.int64), (tf.Variable(bool(scale)), [root]))
    root.tied, root.notes = root.layers[0], Notes()
    root.generator = tf.random.Generator.from_seed(scale)
    root.table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1)
    root.table.insert([f"key{scale}"], [scale])
    return root


def state(root):
    tensors = [root.tied, root.layers[2]["a/b.c"], root.pair.left, root.pair.right[0], root.generator.state]
    return [np.asarray(each.numpy()).tolist() for each in [*tensors, *root.table.export()]], root.notes.text


@BOTH_WAYS
@pytest.mark.parametrize("keyword", ["root", "model"])
def test_each_side_restores_the_other_s(tmp_path, order, keyword):
    writer, reader = [tf, tensorflow()][::order]
    saved, restored = model(writer, 3), model(reader, 0)
    path = writer.train.Checkpoint(**{keyword: saved}, step=writer.Variable(9)).save(str(tmp_path / "c"))
    checkpoint = reader.train.Checkpoint(**{keyword: restored}, step=reader.Variable(0))
    assert reader.train.latest_checkpoint(str(tmp_path)) == path
    checkpoint.restore(path).assert_consumed()
    assert (state(restored), int(checkpoint.step), int(checkpoint.save_counter)) == (state(saved), 9, 1)
    again = checkpoint.save(str(tmp_path / "c"))
    assert tf.train.list_variables(again) == tensorflow().train.list_variables(path)
    assert tf.train.load_variable(tmp_path, "step/.ATTRIBUTES/VARIABLE_VALUE") == 9
    ours, theirs = tf.train.CheckpointView(path), tensorflow().train.CheckpointView(path)
    assert (ours.descendants(), ours.children(0)) == (theirs.descendants(), theirs.children(0))


def test_what_is_attached_later_is_restored_then(tmp_path):
    inner = tf.train.Checkpoint(w=tf.Variable(1.0))
    nested = {"rows": [[tf.Variable(2.0)], tf.Variable(3.0)], "inner": inner}
    saved = tf.train.Checkpoint(nested=nested, early=[tf.Variable(4.0)], ordered={"k": tf.Variable(5.0)})
    path = saved.write(tmp_path / "c")
    late = tf.train.Checkpoint(early=[], ordered=collections.OrderedDict())
    status = late.read(path).assert_existing_objects_matched()
    for file in tmp_path.iterdir():
        file.unlink()
    assert pickle.loads(pickle.dumps(late)).early == copy.deepcopy(late).early == []
    late.nested = {"rows": [[]]}
    late.nested["rows"][0].append(tf.Variable(0.0))
    late.nested["rows"] += [None]
    late.nested["rows"][-1] = tf.Variable(0.0)
    late.nested.update(inner=tf.Module())
    with pytest.raises(ValueError, match="incompatible tensor"):
        late.early.append(tf.Variable([0.0]))
    late.early.insert(0, tf.Variable(0.0))
    late.ordered.setdefault("k", tf.Variable(0.0))
    with pytest.raises(AssertionError, match="nested/inner/w"):
        status.assert_consumed()

    @tf.function
    def build_and_read():
        if not hasattr(late.nested["inner"], "w"):
            late.nested["inner"].w = tf.Variable(0.0)
        return late.nested["inner"].w + 0

    values = [build_and_read(), *tf.nest.flatten([late.nested["rows"], late.early, late.ordered])]
    assert [float(each) for each in values] == [1, 2, 3, 4, 5]
    assert tf.nest.map_structure(tf.add, late.early, [1.0]) == [tf.add_n(late.early) + 1]
    status.assert_consumed()


def test_a_waiting_list_that_is_filled_from_outside_is_not_silently_lost(tmp_path):
    path, layers = tf.train.Checkpoint(layers=[tf.Variable(1)]).write(tmp_path / "c"), []
    checkpoint = tf.train.Checkpoint(layers=layers)
    checkpoint.read(path).expect_partial()
    layers.append(tf.Variable(0))
    with pytest.raises(ValueError, match="modified outside"):
        checkpoint.write(path)


def test_statuses_are_tensorflow_s(tmp_path):
    def verdicts(tf):
        path = tf.train.Checkpoint(a=tf.Variable(1), b=tf.Variable(2)).write(str(tmp_path / "c"))
        statuses = [tf.train.Checkpoint().restore(None), tf.train.Checkpoint(a=tf.Module(), c=[]).read(path)]
        statuses += [
            tf.train.Checkpoint(**{n: tf.Variable(0) for n in names}).read(path) for names in ["ab", "a", "abc", "c"]
        ]
        for status in statuses:
            for check in ("assert_consumed", "assert_existing_objects_matched", "assert_nontrivial_match"):
                try:
                    yield getattr(status.expect_partial(), check)() is status
                except AssertionError:
                    yield False

    assert list(verdicts(tf)) == list(verdicts(tensorflow()))


def test_values_that_are_never_restored_are_reported(tmp_path, caplog):
    path = tf.train.Checkpoint(a=tf.Variable(1)).write(tmp_path / "c")
    tf.train.Checkpoint(a=tf.Module()).read(path).expect_partial()
    assert not caplog.text
    tf.train.Checkpoint(a=tf.Module()).read(path)
    assert "a/.ATTRIBUTES/VARIABLE_VALUE" in caplog.text


def test_slots_and_checkpoints_by_name(tmp_path):
    class Optimizer(tf.Module):
        slot = tf.Variable(0.0)

        def get_slot_names(self):
            return ["momentum"]

        def get_slot(self, variable, name):
            return self.slot if variable is ours.w else None

    real = tensorflow()
    theirs = real.train.Checkpoint(w=real.Variable(1.0, name="w"), o=real.compat.v1.train.MomentumOptimizer(0.5, 0.9))
    theirs.o.apply_gradients([(real.constant(4.0), theirs.w)])
    ours = tf.train.Checkpoint(w=tf.Variable(0.0), o=Optimizer())
    ours.read(theirs.write(str(tmp_path / "c"))).assert_consumed()
    assert (float(ours.w), float(ours.o.slot.assign_add(1))) == (-1, 5)
    theirs.read(ours.write(tmp_path / "c")).assert_consumed()
    assert float(theirs.o.get_slot(theirs.w, "momentum")) == 5

    named = tf.Variable(0.0, name="w")
    tf.train.Checkpoint(any=named).read(
        real.compat.v1.train.Saver([theirs.w]).save(None, str(tmp_path / "v1"))
    ).assert_consumed()
    assert float(named) == -1


def test_a_failed_restore_changes_nothing(tmp_path):
    path = tf.train.Checkpoint(model=model(tf, 3), z=tf.Variable([1, 2])).write(tmp_path / "c")
    target = model(tf, 0)
    before = state(target)

    class Refusing(tf.Module):
        def _serialize_to_tensors(self):
            return {}

        def _restore_from_tensors(self, restored_tensors):
            raise RuntimeError

    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1)
    wrong = [(tf.Variable([0]), ValueError), (tf.Variable([0.0, 0.0]), tf.errors.InvalidArgumentError)]
    for z, error in [*wrong, (table, tf.errors.NotFoundError), (Refusing(), RuntimeError)]:
        for checkpoint in (tf.train.Checkpoint(model=target, z=z), tf.train.Checkpoint(a=z, model=target)):
            checkpoint.z = z
            with pytest.raises(error):
                checkpoint.read(path)
            assert state(target) == before
    for file in tmp_path.iterdir():  # even a value that nothing asks for yet
        whole = file.read_bytes()
        checked = len(whole) if "data" in file.name else len(whole) // 2
        for damaged in [
            whole[:-1],
            *(whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(0, checked, 3)),
        ]:
            file.write_bytes(damaged)
            with pytest.raises(tf.errors.DataLossError, match=file.name):
                tf.train.Checkpoint(model=target).read(path)
        file.write_bytes(whole)
    assert state(target) == before
    with pytest.raises(tf.errors.NotFoundError, match=r"other\.index"):
        tf.train.Checkpoint(model=target).restore(tmp_path / "other")


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match="trackable"):
        tf.train.Checkpoint(a=(1, 2))
    with pytest.raises(ValueError, match="non-string key 1"):
        tf.train.Checkpoint(a={1: tf.Variable(1)}).write(tmp_path / "c")
    with pytest.raises(NotImplementedError, match=r"Checkpoint\.write"):
        tf.function(lambda: tf.train.Checkpoint().save(tmp_path / "c"))()
    assert list(tmp_path.iterdir()) == []


def test_writing_inside_a_function(tmp_path):
    checkpoint = tf.train.Checkpoint(step=tf.Variable(0))

    @tf.function
    def step():
        checkpoint.step.assign_add(1)
        checkpoint.write(tf.strings.join([f"{tmp_path}/", tf.strings.as_string(checkpoint.step)]))
        checkpoint.step.assign_add(10)

    step(), step()
    assert [tf.train.load_variable(tmp_path / n, "step/.ATTRIBUTES/VARIABLE_VALUE") for n in ("1", "12")] == [1, 12]


@BOTH_WAYS
def test_managers_take_over_from_each_other(tmp_path, order):
    def run(libraries, folder):
        folder.mkdir()
        for library in libraries:
            checkpoint = library.train.Checkpoint(step=library.Variable(0))
            manager = library.train.CheckpointManager(
                checkpoint, str(folder), 2, None, "run", checkpoint.step, 3, lambda c=checkpoint: c.step.assign(100)
            )
            paths = [manager.restore_or_initialize()]
            for _ in range(7):
                checkpoint.step.assign_add(1)
                paths.append(manager.save())
            paths += [manager.save(checkpoint.step.assign_add(1), check_interval=False), *manager.checkpoints]
            yield [path and os.path.relpath(path, folder) for path in paths], sorted(os.listdir(folder))

    assert list(run([tf, tensorflow()][::order], tmp_path / "a")) == list(run([tensorflow()] * 2, tmp_path / "b"))


def test_some_old_checkpoints_are_preserved(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0 + 2000 * int(checkpoint.save_counter))
    checkpoint = tf.train.Checkpoint()
    manager = tf.train.CheckpointManager(checkpoint, tmp_path, 1, keep_checkpoint_every_n_hours=1)
    for _ in range(6):
        manager.save()
    assert sorted(path.stem for path in tmp_path.glob("*.index")) == ["ckpt-2", "ckpt-4", "ckpt-6"]
    assert list(tf.train.checkpoints_iterator(tmp_path, timeout=0)) == manager.checkpoints


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("same_prefix", [True, False])
def test_a_killed_save_leaves_a_good_checkpoint(tmp_path, same_prefix):
    checkpoint = tf.train.Checkpoint(a=tf.Variable(tf.zeros([1000])), b=tf.Variable(0.0))
    manager = tf.train.CheckpointManager(checkpoint, tmp_path, 1)
    manager.save(0)

    def save_for_ever():
        while True:
            checkpoint.a.assign(checkpoint.a + 1), checkpoint.b.assign_add(1)
            manager.save(0 if same_prefix else None)

    for delay in np.linspace(0.002, 0.04, 40):
        killed_after(delay, save_for_ever)
        manager = tf.train.CheckpointManager(checkpoint, tmp_path, 1)
        checkpoint.restore(manager.latest_checkpoint).assert_consumed()
        theirs = tensorflow().train.load_variable(str(tmp_path), "a/.ATTRIBUTES/VARIABLE_VALUE")
        assert set(theirs) == set(checkpoint.a.numpy()) == {float(checkpoint.b)}


@pytest.mark.parametrize("number", [1, 2], ids=["the same prefix", "another"])
def test_a_full_disk_changes_nothing(tmp_path, number):
    checkpoint = tf.train.Checkpoint(a=tf.Variable(tf.zeros([10_000])))
    manager = tf.train.CheckpointManager(checkpoint, tmp_path, 1)
    manager.save()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    checkpoint.a.assign(checkpoint.a + 1)
    with files_limited_to(20_000), pytest.raises(tf.errors.ResourceExhaustedError, match="ckpt-"):
        manager.save(number)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert (int(checkpoint.save_counter), manager.checkpoints) == (1, [f"{tmp_path}/ckpt-1"])
