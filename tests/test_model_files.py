"""TensorFlow 1 SavedModels and old graphs load, and a bad file gets a quick error that names it and the cause."""

import gc
import shutil
import weakref
from pathlib import Path

import evenflow as tf
import numpy as np
import pytest
from google.protobuf import text_format
from oracle import assert_close, tensorflow
from v1_graphs import from_text, node, old_graph, ours, session_for

ROWS = np.arange(8, dtype=np.float32).reshape(4, 2)
WORDS = tf.constant(["b", "absent", "a"])


@pytest.fixture(scope="module", params=[False, True], ids=["binary", "text"])
def saved(request, tmp_path_factory):
    """It has partitioned reference variables, a table from an asset, a sparse output, and state."""
    root = tmp_path_factory.mktemp("v1")
    (root / "words.txt").write_bytes(b"a\r\nb\r\n")
    with old_graph() as v1, v1.Session(config=v1.ConfigProto(allow_soft_placement=True)) as session:
        words = v1.placeholder("string", [None])
        table = v1.lookup.StaticHashTable(
            v1.lookup.TextFileInitializer(str(root / "words.txt"), "string", -2, "int64", -1), 3
        )
        with v1.device("/device:GPU:7"):
            rows = v1.get_variable(
                "rows",
                [4, 2],
                initializer=lambda shape, dtype, partition_info: ROWS[partition_info.var_offset[0] :][:2],
                partitioner=v1.fixed_size_partitioner(2),
            )
        calls = v1.assign_add(v1.Variable(0, False, name="calls"), 1)
        outputs = {"y": v1.gather(rows, table.lookup(words)), "calls": calls, "letters": v1.string_split(words, "")}
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(root / "model"))
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"words": words}, outputs)}
        assets = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
        builder.add_meta_graph_and_variables(
            session, ["serve"], signatures, assets, main_op=v1.tables_initializer(), strip_default_attrs=True
        )
        path = Path(builder.save().decode())
    if request.param:
        path.with_suffix(".pbtxt").write_text(text_format.MessageToString(builder._saved_model))
        path.unlink()
    (root / "words.txt").unlink()
    return root / "model"


def test_a_tensorflow_1_model(saved):
    model = tf.saved_model.load(saved)
    serve, parts = model.signatures["serving_default"], [each for each in model.variables if each.trainable]
    assert [each.name for each in model.variables] == ["rows/part_0:0", "rows/part_1:0", "calls:0"]
    with tf.GradientTape() as tape:
        outputs = serve(WORDS)
    assert_close(outputs["y"], ROWS[[1, 3, 0]])
    assert outputs["letters"].dense_shape.numpy().tolist() == [3, 6]
    assert_close(tf.concat(tape.gradient(outputs["y"], parts), 0), np.float32([[1, 1], [1, 1], [0, 0], [1, 1]]))
    parts[0].assign_add(tf.ones([2, 2]))
    assert_close(tf.function(lambda: serve(words=WORDS[:1])["y"])(), ROWS[1:2] + 1)
    assert_close(model.prune([], "rows/part_0/read:0")(), ROWS[:2] + 1)


def test_each_load_has_its_own_state_and_frees_it(saved):
    first, second = (tf.saved_model.load(saved, "serve") for _ in range(2))
    counts = [int(each.signatures["serving_default"](WORDS)["calls"]) for each in (first, first, second)]
    assert counts == [1, 2, 1]
    graph = weakref.ref(first.graph)
    del first
    gc.collect()
    assert graph() is None


def test_a_loaded_model_saves_again(tmp_path):
    with old_graph() as v1, v1.Session() as session:
        x = v1.placeholder("float32", [None])
        y = v1.map_fn(lambda each: each * 2, x * v1.Variable(3.0))
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(tmp_path / "old"), {"x": x}, {"y": y})
    model = tf.saved_model.load(tmp_path / "old")
    tf.saved_model.save(model, tmp_path / "new", model.signatures)
    for module in (tf, tensorflow()):
        again = module.saved_model.load(str(tmp_path / "new"))
        assert again.signatures["serving_default"](x=module.constant([1.0, 2.0]))["y"].numpy().tolist() == [6, 12]


def test_an_asset_cannot_lead_outside(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "model")
    (folder / "assets/words.txt").symlink_to((folder / "assets/words.txt").rename(tmp_path / "secret"))
    with pytest.raises(tf.errors.PermissionDeniedError, match=r"words\.txt"):
        tf.saved_model.load(folder)


def test_a_session_runs_a_tensorflow_2_model(tmp_path):
    real = tensorflow()
    module = real.Module()
    module.table = real.lookup.experimental.MutableHashTable(real.string, real.int64, -1)
    module.table.insert("a", 5)
    real.saved_model.save(module, tmp_path, real.function(module.table.lookup, [real.TensorSpec([3], real.string)]))
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], tmp_path, "scope").signature_def[
            "serving_default"
        ]
        [feed], [fetch] = (
            [f"scope/{each.name}" for each in side.values()] for side in (signature.inputs, signature.outputs)
        )
        assert session.run(fetch, {feed: ["b", "absent", "a"]}).tolist() == [-1, -1, 5]


def test_ops_from_the_first_versions():
    real = tensorflow().compat.v1
    with old_graph() as v1:
        v1.constant(np.arange(8, dtype=np.float32).reshape(1, 2, 2, 2), name="x")
        for name, value in {
            "v": [1.0, 2.0],
            "axes": [False, True, False, True],
            "zero": 0,
            "one": 1,
            "k": ["a"],
        }.items():
            v1.constant(value, name=name)
        graph_def = from_text("")  # with no producer version
        graph_def.node.extend(ours(v1.get_default_graph().as_graph_def()).node)
    floats, shape = {"T": "type: DT_FLOAT"}, "shape { unknown_rank: true }"
    text = (
        node(
            "norm",
            "BatchNormWithGlobalNormalization",
            "x",
            *"vvvv",
            variance_epsilon="f: 0.5",
            scale_after_normalization="b: true",
            **floats,
        )
        + node("flipped", "Reverse", "x", "axes", **floats)
        + node("array", "TensorArray", "one", dtype="type: DT_FLOAT")
        + node("flow", "Cast", "zero", SrcT="type: DT_INT32", DstT="type: DT_FLOAT")
        + node("unpacked", "TensorArrayUnpack", "array", "x", "flow", **floats)
        + node("packed", "TensorArrayPack", "array", "unpacked", dtype="type: DT_FLOAT", element_shape=shape)
        + node("stack", "Stack", elem_type="type: DT_FLOAT")
        + node("push", "StackPush", "stack", "v", **floats)
        + node("pop", "StackPop", "stack", "^push", elem_type="type: DT_FLOAT")
        + node("table", "HashTable", key_dtype="type: DT_STRING", value_dtype="type: DT_STRING")
        + node("fill", "InitializeTable", "table", "k", "k", Tkey="type: DT_STRING", Tval="type: DT_STRING")
        + node("size", "LookupTableSize", "table", "^fill")
        + node("w", "Variable", dtype="type: DT_FLOAT", shape="shape { dim { size: 2 } }")
        + node("set", "Assign", "w", "v", **floats)
    )
    graph_def.MergeFrom(from_text(text))
    fetches = [f"{name}:0" for name in ("norm", "flipped", "packed", "pop", "size", "set")]
    with real.Graph().as_default(), real.Session() as theirs:
        real.import_graph_def(real.GraphDef.FromString(graph_def.SerializeToString()), name="")
        for got, want in zip(session_for(graph_def).run(fetches), theirs.run(fetches), strict=True):
            assert_close(got, want)


def test_a_function_that_is_called_by_its_name_and_has_a_switch():
    from tensorflow.python.framework import function

    with old_graph() as v1:
        both = function.Defun(v1.float32, func_name="Both")(
            lambda x: (v1.cond(x > 0, lambda: x * 2, lambda: -x), x + 1)
        )
        outer = function.Defun(v1.float32, func_name="Outer")(lambda x: v1.subtract(*both(x)))
        v1.identity(outer(v1.placeholder("float32", [], "x")), "y")
        session = session_for(ours(v1.get_default_graph().as_graph_def()))
    assert [session.run("y:0", {"x:0": x}) for x in (3, -3)] == [2, 5]


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"


@pytest.mark.parametrize(
    ("files", "given", "cause"),
    [
        ({"saved_model.pb": LFS}, "", "saved_model.pb is a Git LFS pointer"),
        ({"saved_model.pb": b""}, "", "saved_model.pb is empty"),
        ({"saved_model.pb": b"\x08\x01\x12\x7f\x0a"}, "", "saved_model.pb is truncated"),
        ({"saved_model.pb": b"\x08\x01"}, "", "saved_model.pb holds no graph"),
        ({"saved_model.pbtxt": b"meta_graphs {\n tags"}, "", "saved_model.pbtxt is truncated.*line 2"),
        ({"saved_model.pbtxt": b"deep {" * 100_000}, "", "saved_model.pbtxt is truncated.*too deep"),
        ({"saved_model.pbtxt": b"deep: " + b"[" * 500_000}, "", "saved_model.pbtxt is truncated"),
        ({"saved_model.pbtxt": b"meta_graphs {}", "assets/words": LFS}, "", "words is a Git LFS pointer"),
        ({"m.h5": b"\x89HDF\r\n"}, "m.h5", "m.h5 is an HDF5"),
        ({"m.keras": b"PK\3\4"}, "m.keras", "m.keras is a Keras"),
        ({"m.tflite": b"\x1c\0\0\0TFL3"}, "m.tflite", "m.tflite is a TensorFlow Lite"),
        ({"m.tflite": b"\x1c\0\0\0TFL3"}, "", "holds m.tflite instead"),
        ({"saved_model.pb": b"\x08\x01"}, "saved_model.pb", "is a file, but a SavedModel is the folder"),
        ({"1/saved_model.pb": b"", "2/saved_model.pb": b""}, "", r"numbered versions \(1, 2\)"),
        ({}, "absent", "no such folder"),
    ],
)
def test_what_is_not_a_model_is_named(tmp_path, files, given, cause):
    for name, contents in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(contents)
    with pytest.raises((OSError, tf.errors.DataLossError), match=cause) as caught:
        tf.saved_model.load(tmp_path / given)
    assert str(tmp_path) in str(caught.value)


def constant(name, size, values):
    tensor = f"tensor {{ dtype: DT_INT32 tensor_shape {{ {f'dim {{ size: {size} }}' * bool(size)} }} {values} }}"
    return node(name, "Const", dtype="type: DT_INT32", value=tensor)


def doubling_calls(depth):
    def call(name, level):
        return node(name, "PartitionedCall", f=f'func {{ name: "f{level}" }}', Tout="list {}")

    bodies = [(call("a", i + 1) + call("b", i + 1)).replace("node {", "node_def {") for i in range(depth)] + [""]
    functions = "".join(f'function {{ signature {{ name: "f{i}" }} {body} }}' for i, body in enumerate(bodies))
    return f"{call('y', 0)} library {{ {functions} }}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (doubling_calls(60), "ops once its functions are inlined"),
        (doubling_calls(200), "nested more than 100|ops once"),
        (constant("y", 2**40, "int_val: 1 int_val: 2"), "bytes of repeated values"),
        (constant("y", 2**50, "int_val: 1"), "OOM"),
        (
            constant("x", 0, "") + "".join(node(n, "Split", "x", "x", num_split="i: 1000000") for n in "abcdy"),
            "nodes and",
        ),
    ],
    ids=range(5),
)
def test_absurd_graphs(text, cause):
    with pytest.raises((ValueError, tf.errors.OpError), match=cause):
        session_for(from_text(text)).run("y")
