"""Writes small models for the fuzz targets to start from: seeds.py FOLDER. It needs the real TensorFlow."""

import re
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from google.protobuf.internal import decoder
from tensorflow.core.protobuf import saved_model_pb2

v1 = tf.compat.v1
ROWS = np.arange(12, dtype=np.float32).reshape(4, 3)
CHECKSUM = struct.pack("<I", 0xA282EAD8)  # what the harness makes of any bytes


def branches(x):
    return v1.cond(x[0] > 0, lambda: v1.cond(x[1] > 0, lambda: x * x, lambda: -x), lambda: x + 1)


def loops(x):
    def inner(i, h):
        return i + 1, v1.while_loop(lambda j, _: j < i, lambda j, h: (j + 1, h * x), (0, h))[1]

    return v1.while_loop(lambda i, _: i < 2, inner, (0, x))[1]


def arrays(x):
    return v1.map_fn(lambda each: each * each, x)


def gradient(x):
    return v1.gradients(v1.while_loop(lambda h: h[0] < 2, lambda h: v1.exp(h), [x]), x)[0]


def variables(x):
    rows = v1.Variable(ROWS, use_resource=False)
    with v1.control_dependencies([rows.initializer]):
        return v1.scatter_add(rows, [1], [x]) + v1.assign_add(rows, ROWS)


def tables(x):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1.0]), 0.0)
    return tf.function(lambda: table.lookup(tf.constant("a")))() * x


def checkpoint(prefix: Path) -> list[bytes]:
    """The index and the data, with the harness's checksums."""
    index = prefix.with_suffix(".index").read_bytes()
    # An entry ends with its size, in field 5, and then its checksum, in field 6.
    index = re.sub(rb"(\x28[\x80-\xff]*[\0-\x7f]\x35).{4}", lambda entry: entry[1] + CHECKSUM, index, flags=re.DOTALL)
    # A block ends with its checksum too. The footer says where the second and third blocks start.
    footer = len(index) - 48
    second, after = decoder._DecodeVarint(index, footer)
    third, _ = decoder._DecodeVarint(index, after + 1)
    for end in (second, third, footer):
        index = index[: end - 4] + CHECKSUM + index[end:]
    return [index, prefix.with_suffix(".data-00000-of-00001").read_bytes()]


def seeds_of(folder: Path) -> dict[str, list[bytes]]:
    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    for meta in model.meta_graphs:
        meta.meta_info_def.ClearField("stripped_op_list")
    weights = checkpoint(folder / "variables/variables")
    return {"saved_model": [model.SerializeToString(), *weights], "checkpoint": weights}


def graph_seeds(build, folder: Path) -> dict[str, list[bytes]]:
    with v1.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [3], "x")
        y = v1.identity(build(x), "y")
        graph_def = session.graph_def
        parts = v1.get_variable("parts", [4, 3], partitioner=v1.fixed_size_partitioner(2), use_resource=False)
        v1.Variable(["text", ""], use_resource=False)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"x": x}, {"y": y + parts}, v1.tables_initializer())
    return {
        "graph_def": [graph_def.SerializeToString()],
        "graph_def/text": [text_format.MessageToString(graph_def).encode()],
        **seeds_of(folder),
    }


def object_seeds(folder: Path) -> dict[str, list[bytes]]:
    model = tf.Module()
    model.rows, model.table = tf.Variable(ROWS), tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, 0.0)
    serve = tf.function(lambda x: loops(x) * model.rows + model.table.lookup("a"), [tf.TensorSpec([3])])
    tf.saved_model.save(model, folder, serve)
    return seeds_of(folder)


def main(corpus: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeds = {"objects": object_seeds(Path(scratch, "objects"))}
        for version, switch in enumerate((v1.disable_control_flow_v2, v1.enable_control_flow_v2), 1):
            switch()
            for build in (branches, loops, arrays, gradient, variables, tables):
                name = f"{build.__name__}-{version}"
                seeds[name] = graph_seeds(build, Path(scratch, name))
    for name, by_target in seeds.items():
        for key, files in by_target.items():
            target, _, form = key.partition("/")
            (corpus / target).mkdir(parents=True, exist_ok=True)
            (corpus / target / (name + form)).write_bytes(b"<FILE>".join(files))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
