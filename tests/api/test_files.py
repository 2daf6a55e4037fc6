"""gfile and TFRecord files, against TensorFlow."""

import gzip
import os
import zlib

import evenflow
import numpy as np
import pytest
from evenflow.io._records import tf_record_iterator
from oracle import run_python, tensorflow

RECORDS = [b"", b"one", np.random.default_rng(0).bytes(600_000), *[b"x" * 1000] * 700]


def outcome(tf, step):
    try:
        return step(tf.io.gfile)
    except tf.errors.OpError as error:
        return type(error).__name__


def written(gfile, name, mode, *parts):
    with gfile.GFile(name, mode) as file:
        for part in parts:
            file.write(part)
        return file.tell() if "a" not in mode else None


def read_around(gfile, mode):
    with gfile.GFile("d/a.txt", mode) as file:
        seen = [file.read(2), file.tell(), file.readline(), file.size(), list(file), file.read()]
        file.seek(-3, 2)
        file.seek(1, 1)
        return seen, file.read(), file.seek(0), file.readlines(), file.name, file.mode


def tree(gfile, topdown):
    return [(top, sorted(folders), sorted(files)) for top, folders, files in gfile.walk("d", topdown)]


STEPS = [
    lambda g: (g.makedirs("d/e/f"), g.makedirs("d/e"), g.mkdir("d/e"), g.makedirs("")),
    lambda g: g.mkdir("x/y"),
    lambda g: written(g, "d/a.txt", "w", "abé\r\n", b"c\rd\n\n"),
    lambda g: written(g, "d/a.txt", "ab", "last"),
    lambda g: written(g, "x/a.txt", "w", "a"),
    lambda g: written(g, "d/a.txt", "r", "a"),
    lambda g: g.GFile("d/a.txt", "w").read(),
    lambda g: g.GFile("d/a.txt", "x"),
    lambda g: g.GFile("absent").read(),
    lambda g: g.GFile("d").read(),
    lambda g: read_around(g, "r"),
    lambda g: read_around(g, "rb"),
    lambda g: (g.exists("d"), g.exists(b"d/a.txt"), g.exists("x"), g.isdir("d"), g.isdir("d/a.txt"), g.isdir("x")),
    lambda g: (g.stat("d/a.txt").length, g.stat("d").is_directory),
    lambda g: g.stat("x"),
    lambda g: (g.copy("d/a.txt", "d/e/.b"), g.copy("d/a.txt", "top.txt"), g.GFile("d/e/.b", "rb").read()),
    lambda g: g.copy("d/a.txt", "d/e/.b"),
    lambda g: g.copy("x", "y"),
    lambda g: g.copy("d/a.txt", "d/e/.b", overwrite=True),
    lambda g: [sorted(g.glob(p)) for p in ("*.txt", "top.txt", "d/*", "d/", "d/*/", "*/*/*", "d/[a-c].tx?", "d/a.txt")],
    lambda g: [sorted(g.glob(p)) for p in ("x", "", "d/**/f", "./d//e/*", "d/../t*", ["d/a*", "d/e"])],
    lambda g: g.glob("x/*"),
    lambda g: (sorted(g.listdir("d")), tree(g, True), tree(g, False), list(g.walk("x"))),
    lambda g: g.listdir("x"),
    lambda g: g.listdir("top.txt"),
    lambda g: g.makedirs("top.txt/y"),
    lambda g: g.rename("top.txt", "d/a.txt"),
    lambda g: g.rename("x", "y"),
    lambda g: (g.rename("top.txt", "d/a.txt", True), g.rename("d/e", "d/g"), tree(g, True)),
    lambda g: g.remove("x"),
    lambda g: g.remove("d"),
    lambda g: g.rmtree("x"),
    lambda g: (g.remove("d/a.txt"), g.rmtree("d/g/.b"), g.rmtree("d"), g.listdir(".")),
    lambda g: (g.join("a", "b", "c"), g.join("a/", "/b"), g.join("gs://a", "b")),
    lambda g: g.exists("unknown://bucket/file"),
]


def test_gfile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ours, theirs = ([outcome(tf, step) for step in STEPS] for tf in (evenflow, tensorflow()))
    assert dict(enumerate(ours)) == dict(enumerate(theirs))


def test_names_that_are_not_local_are_refused():
    with pytest.raises(evenflow.errors.UnimplementedError, match="'gs'"):
        evenflow.io.read_file("gs://bucket/file")
    with pytest.raises(evenflow.errors.InvalidArgumentError, match="NUL"):
        evenflow.io.read_file("file\0.txt")


def test_writing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    evenflow.io.write_file(str(target), "first")
    evenflow.io.write_file(str(link), "second")
    evenflow.io.gfile.copy(target, link, overwrite=True)
    assert (target.read_text(), target.stat().st_mode & 0o777, link.is_symlink()) == ("second", 0o600, True)


def test_a_full_disk_leaves_the_file_as_it_was(tmp_path):
    (tmp_path / "kept").write_text("before")
    script = """
import resource, pytest, evenflow as tf
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
with pytest.raises(tf.errors.ResourceExhaustedError, match="kept"):
    tf.io.write_file("kept", "x" * 2000)
with pytest.raises(tf.errors.ResourceExhaustedError, match="records"), tf.io.TFRecordWriter("records") as writer:
    writer.write("x" * 2000)
"""
    assert run_python("-Bc", script, cwd=tmp_path).stderr == ""
    assert sorted(os.listdir(tmp_path)) == ["kept", "records"]
    assert (tmp_path / "kept").read_text() == "before"


def write_records(tf, path, options, records=RECORDS):
    with tf.io.TFRecordWriter(str(path), options) as writer:
        for record in records:
            writer.write(record)
    return path


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_records_pass_both_ways(tmp_path, compression):
    ours, theirs = (
        write_records(tf, tmp_path / tf.__name__, tf.io.TFRecordOptions(compression, compression_level=1))
        for tf in (evenflow, tensorflow())
    )
    assert list(tf_record_iterator(theirs, compression)) == RECORDS
    assert list(tensorflow().compat.v1.io.tf_record_iterator(str(ours), compression)) == RECORDS
    decompress = {"": bytes, "GZIP": gzip.decompress, "ZLIB": zlib.decompress}[compression]
    assert decompress(ours.read_bytes()) == decompress(theirs.read_bytes())


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_flushed_and_joined_files(tmp_path, compression):
    with evenflow.io.TFRecordWriter(tmp_path / "a", compression) as writer:
        writer.write("é")
        writer.flush()
        assert list(tf_record_iterator(tmp_path / "a", compression)) == ["é".encode()]
    with pytest.raises(evenflow.errors.FailedPreconditionError, match="closed"):
        writer.write("late")
    (tmp_path / "b").write_bytes((tmp_path / "a").read_bytes() * 10_000)
    assert list(tf_record_iterator(tmp_path / "b", compression)) == ["é".encode()] * 10_000


def test_damaged_records(tmp_path):
    whole = write_records(evenflow, tmp_path / "a", "", [b"some bytes"]).read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in [*flipped, *(whole[:i] for i in range(1, len(whole))), gzip.compress(whole)]:
        (tmp_path / "b").write_bytes(damaged)
        with pytest.raises(evenflow.errors.DataLossError, match=f"record at 0 in {tmp_path}/b"):
            list(tf_record_iterator(tmp_path / "b"))


def test_records_are_written_once_at_exit_even_after_a_fork(tmp_path):
    script = """
import os, evenflow as tf
writers = [tf.io.TFRecordWriter(kind or "plain", kind) for kind in ("", "GZIP")]
for writer in writers:
    writer.write("a")
if os.fork():
    os.wait()
"""
    assert run_python("-c", script, cwd=tmp_path).stderr == ""
    assert list(tf_record_iterator(tmp_path / "plain")) == [b"a"]
    assert gzip.decompress((tmp_path / "GZIP").read_bytes()) == (tmp_path / "plain").read_bytes()


TEXT = b"\xef\xbb\xbfa\r\n\nb\rc\n" + b"long" * 200_000 + b"\n" + b"x\0y\n" * 500 + b"last"


@pytest.mark.parametrize(("kind", "compress"), [("", bytes), ("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
def test_lines_and_records_of_one_length(tmp_path, kind, compress):
    path, contents = tmp_path / "file", compress(TEXT)
    path.write_bytes(contents)
    sources = [
        lambda tf: tf.data.TextLineDataset(str(path), kind),
        lambda tf: tf.data.FixedLengthRecordDataset(str(path), 1000, 5, (len(TEXT) - 5) % 1000, None, kind),
    ]
    for source in sources:
        ours, theirs = (next(iter(source(tf).batch(9999))).numpy().tolist() for tf in (evenflow, tensorflow()))
        assert ours == theirs
    path.write_bytes(contents[:-20])
    for source in sources[not kind :]:
        with pytest.raises(evenflow.errors.DataLossError if kind else evenflow.errors.InvalidArgumentError):
            list(source(evenflow))
