"""Event files, against TensorFlow's and as TensorBoard reads them."""

import evenflow
import numpy as np
import pytest
from op_table import covers
from oracle import assert_close, run_python, tensorflow
from pictures import picture

NUMBERS = np.random.default_rng(0).normal(size=(20, 30)).astype(np.float32)


def events(folder):
    (file,) = folder.iterdir()
    first, *rest = tensorflow().compat.v1.train.summary_iterator(str(file))
    assert first.file_version == "brain.Event:2"
    return rest


def log_everything(tf, step):
    with tf.name_scope("outer"):
        tf.summary.scalar("a b/é", 3, step, description="about")
    tf.summary.scalar("double", np.float64(0.1), step)
    tf.summary.text("table", [["a", "b"]], step)
    tf.summary.image("floats", NUMBERS.reshape(4, 5, 10, 3), step, max_outputs=2)
    tf.summary.image("bytes", picture(4, 6, 1)[None], step)
    tf.summary.audio("sound", NUMBERS.reshape(5, 60, 2), 8000, step)
    tf.summary.write("any", [True, False], step)
    tf.summary.experimental.write_raw_pb([b"\n\x08\n\x01x\x15\0\0\x80?"] * 2, step)
    for data, buckets in [(NUMBERS, None), ([1, 5, 9], 2), ([7.0, 7.0], 3), (NUMBERS[:0], 2), (NUMBERS, 0)]:
        tf.summary.histogram("spread", data, step, buckets)


def assert_same_events(program, folder, traced):
    for tf in evenflow, tensorflow():
        writer = tf.summary.create_file_writer(str(folder / tf.__name__))
        program(tf, writer, tf.function if traced and tf is evenflow else lambda f: f)
        writer.close()
    for ours, theirs in zip(events(folder / "evenflow"), events(folder / "tensorflow"), strict=True):
        assert ours.step == theirs.step
        for got, want in zip(ours.summary.value, theirs.summary.value, strict=True):
            assert (got.tag, got.metadata, got.simple_value) == (want.tag, want.metadata, want.simple_value)
            if want.HasField("tensor"):
                assert_close(tensorflow().make_ndarray(got.tensor), tensorflow().make_ndarray(want.tensor))


@covers("SummaryWriter", "CreateSummaryFileWriter", "WriteSummary", "WriteRawProtoSummary", "CloseSummaryWriter")
@pytest.mark.parametrize("traced", [False, True])
def test_every_kind(tmp_path, traced):
    def program(tf, writer, function):
        with writer.as_default():
            function(log_everything)(tf, tf.constant(7, tf.int64))

    assert_same_events(program, tmp_path, traced)


@covers("FlushSummaryWriter")
@pytest.mark.parametrize("traced", [False, True])
def test_steps_and_conditions(tmp_path, traced):
    def program(tf, writer, function):
        step = tf.Variable(0, dtype=tf.int64)

        @function
        def train():
            step.assign_add(1)
            with writer.as_default(step), tf.summary.record_if(lambda: step % 2 == 0):
                written = tf.summary.scalar("loss", 1 / tf.cast(step, tf.float32))
                tf.summary.flush()
                return written, tf.summary.should_record_summaries()

        assert [list(map(bool, train())) for _ in range(4)] == [[False, False], [True, True]] * 2
        assert tf.summary.experimental.get_step() is None
        assert not tf.summary.scalar("no writer", 1)
        with writer.as_default():
            with pytest.raises(ValueError, match="No step set"):
                tf.summary.scalar("no step", 1)
            with tf.summary.record_if(False):
                assert not tf.summary.write("lazy", lambda: 1 / 0, 1)
            with tf.summary.create_noop_writer().as_default():
                tf.summary.scalar("still written", 1, 5)
            with tf.summary.experimental.summary_scope("my tag") as (tag, scope):
                assert (tag, scope) == ("my tag", "mytag/")

    assert_same_events(program, tmp_path, traced)


@covers("WriteGraphSummary")
def test_tensorboard_finds_each_plugin(tmp_path):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    with evenflow.summary.create_file_writer(tmp_path).as_default():
        log_everything(evenflow, 3)
        evenflow.summary.graph(evenflow.compat.v1.GraphDef(node=[{"name": "x", "op": "NoOp"}]))
    run = EventAccumulator(str(tmp_path)).Reload()
    tags = {"scalars": {"outer/a b/é", "double", "x"}, "images": {"floats", "bytes"}, "audio": {"sound"}}
    for plugin, expected in (tags | {"text": {"table"}, "histograms": {"spread"}}).items():
        assert run.PluginTagToContent(plugin).keys() == expected
        assert all(run.SummaryMetadata(tag).data_class and run.Tensors(tag)[0].step == 3 for tag in expected)
    assert run.Graph().node[0].name == "x"


def test_refused_summaries_write_nothing(tmp_path):
    tf = evenflow
    writer = tf.summary.create_file_writer(tmp_path)
    with writer.as_default():
        for mistake in [
            lambda: tf.summary.scalar("vector step", 1, [1, 2]),
            lambda: tf.summary.scalar("vector", [1, 2], 1),
            lambda: tf.summary.text("number", 1, 1),
            lambda: tf.summary.image("one image", picture(2, 2), 1),
            lambda: tf.summary.write(b"\xff", 1, 1),
            lambda: tf.summary.write("metadata", 1, 1, b"\xff"),
        ]:
            with pytest.raises((tf.errors.InvalidArgumentError, ValueError, TypeError)):
                mistake()
        writer.close()
        with pytest.raises(tf.errors.NotFoundError, match="closed"):
            tf.summary.scalar("late", 1, 1)
    with pytest.raises(RuntimeError, match="already closed"):
        writer.set_as_default()
    assert events(tmp_path) == []


def test_nothing_is_lost_when_the_process_dies(tmp_path):
    script = """
import os, evenflow as tf
tf.summary.create_file_writer(".").set_as_default(4)
tf.summary.scalar("last words", 1)
os._exit(0)
"""
    run_python("-c", script, cwd=tmp_path)
    assert [event.step for event in events(tmp_path)] == [4]
