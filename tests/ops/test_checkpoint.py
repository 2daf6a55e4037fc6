"""The ops that save and restore tensors, with TensorFlow on the other side of each file."""

import evenflow as tf
import numpy as np
import pytest
from op_table import NUMERIC, covers
from oracle import agree, assert_close, tensorflow

MATRIX = np.arange(4 * 9000, dtype=np.float32).reshape(4, 9000)
BOTH_WAYS = pytest.mark.parametrize("order", [1, -1], ids=["to TensorFlow", "from TensorFlow"])


def save(tf, prefix, tensors, slices=None):
    names = list(tensors) if slices is None else ["m"] * len(slices)
    values = [tf.constant(each) for each in (tensors.values() if slices is None else tensors)]
    tf.raw_ops.SaveV2(
        prefix=str(prefix), tensor_names=names, shape_and_slices=slices or [""] * len(names), tensors=values
    )


def restore(tf, prefix, name, dtype="float32", part=""):
    return tf.raw_ops.RestoreV2(
        prefix=str(prefix), tensor_names=[name], shape_and_slices=[part], dtypes=[tf.as_dtype(dtype)]
    )[0]


@covers("SaveV2", "RestoreV2")
@BOTH_WAYS
def test_every_dtype(tmp_path, order):
    writer, reader = [tf, tensorflow()][::order]
    tensors = {name: MATRIX[:2, :3].astype(tf.as_dtype(name).as_numpy_dtype) for name in [*NUMERIC, "bool"]}
    tensors |= {"text": np.array([[b"", b"\0\xff" * 200]], object), "empty": MATRIX[:0], "scalar": np.float32(2)}
    many = {f"a name long enough that the index needs several blocks/{i}": np.int32(i) for i in range(2000)}
    save(writer, tmp_path / "new/folder", tensors | many)
    for name, value in [*tensors.items(), *list(many.items())[::333]]:
        assert_close(restore(reader, tmp_path / "new/folder", name, tf.constant(value).dtype.name), value, slack=0)


@covers("MergeV2Checkpoints")
@BOTH_WAYS
def test_slices_in_several_shards(tmp_path, order):
    writer, reader = [tf, tensorflow()][::order]
    for scale in (2, 1):  # the second replaces the first
        parts = [str(tmp_path / f"parts/{i}") for i in range(2)]
        values = MATRIX * scale
        save(writer, parts[0], [values[:, :70], values[:1, 70:]], ["4 9000 -:0,70", "4 9000 0,1:70,8930"])
        save(writer, parts[1], [values[1:, 70:8500], values[1:, 8500:]], ["4 9000 1,3:70,8430", "4 9000 1,3:8500,500"])
        writer.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix=str(tmp_path / "c"))
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "c.data-00000-of-00002",
        "c.data-00001-of-00002",
        "c.index",
    ]
    assert_close(restore(reader, tmp_path / "c", "m"), MATRIX, slack=0)
    assert_close(restore(reader, tmp_path / "c", "m", part="4 9000 0,2:60,20"), MATRIX[:2, 60:80], slack=0)


@pytest.mark.parametrize(
    ("name", "dtype", "part", "error", "text"),
    [
        ("other", "float32", "", tf.errors.NotFoundError, "Key other not found"),
        ("m", "int32", "4 9000 0,1:-", tf.errors.InvalidArgumentError, "is float32"),
        ("m", "float32", "", tf.errors.InvalidArgumentError, "leave gaps"),
        ("m", "float32", "4 8 0,1:-", tf.errors.InvalidArgumentError, r"has the shape \[4,9000\]"),
        ("m", "float32", "4 9000 3,2:-", tf.errors.InvalidArgumentError, "not a shape and a slice"),
    ],
)
def test_what_cannot_be_restored(tmp_path, name, dtype, part, error, text):
    save(tf, tmp_path / "c", [MATRIX[:2]], ["4 9000 0,2:-"])
    with pytest.raises(error, match=text):
        restore(tf, tmp_path / "c", name, dtype, part)


def test_a_refused_save_writes_nothing(tmp_path):
    with pytest.raises(tf.errors.InvalidArgumentError, match="two tensors"):
        save(tf, tmp_path / "c", [1.0, 2.0], ["", ""])
    assert list(tmp_path.iterdir()) == []


@covers("ShardedFilename")
def test_sharded_filename():
    agree(lambda tf: tf.raw_ops.ShardedFilename(basename="part", shard=3, num_shards=123456))
