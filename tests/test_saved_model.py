"""Loading and saving SavedModels: what is refused, and what a failure leaves."""

import gc
import os
import shutil
import weakref

import evenflow as tf
import numpy as np
import pytest
from evenflow import _protos
from oracle import assert_close, files_limited_to, killed_after, tensorflow

RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(2, 9, 8, 3)).astype(np.float32)


def build(tf):
    class Model(tf.Module):
        def __init__(self):
            self.layers = [tf.Variable(RNG.normal(size=size).astype("f")) for size in [(3, 3, 3, 5), (5, 2)]]
            self.state = {"calls": tf.Variable(0, trainable=False), "names": tf.Variable(["cat", "", "dog" * 99])}
            self.offset = tf.constant(RNG.normal(size=(200, 2)).astype("f"))
            self.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)

        @tf.function(
            input_signature=[
                tf.TensorSpec([None, None, None, 3], name="image/pixels"),
                tf.TensorSpec([], tf.int32, "steps"),
            ]
        )
        def serve(self, images, steps):
            features = tf.reduce_mean(tf.nn.relu(tf.nn.conv2d(images, self.layers[0], 2, "SAME")), [1, 2])
            history = tf.TensorArray(tf.float32, steps)
            for step in tf.range(steps):
                features = tf.tanh(features) if step > 0 else features * self.layers[1][:, 0]
                history = history.write(step, features @ self.layers[1] + self.offset[step])
            return {"history": history.stack(), "name": self.state["names"][2]}

        @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
        def count(self, by):
            return self.state["calls"].assign_add(by)

        @tf.function(input_signature=[tf.TensorSpec([], tf.string)])
        def look_up(self, word):
            return self.table.lookup(word)

    return Model()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model, folder = build(tensorflow()), tmp_path_factory.mktemp("model")
    signatures = {"serving_default": model.serve, "count": model.count, "look_up": model.look_up}
    tensorflow().saved_model.save(model, str(folder), signatures)
    return model, folder


def test_a_signature_gives_tensorflow_s_results(saved):
    model, folder = saved
    serve = tf.saved_model.load(folder).signatures["serving_default"]
    gc.collect()
    assert serve.structured_outputs["history"].shape == [None, None, 2]
    for images, steps in [(IMAGES, 3), (IMAGES[:1, :4], 1), (IMAGES, 3)]:
        got = serve(**{"image/pixels": tf.constant(images), "steps": tf.constant(steps)})
        for name, want in model.serve(images, steps).items():
            assert_close(got[name], want)
    with pytest.raises(TypeError, match="steps"):
        serve(**{"image/pixels": IMAGES})


def test_variables_are_restored_shared_by_signatures_and_private_to_each_load(saved):
    first, second = tf.saved_model.load(saved[1], ["serve"]), tf.saved_model.load(saved[1])
    assert_close(first.layers[1], saved[0].layers[1], slack=0)
    assert [int(first.signatures["count"](tf.constant(2))["output_0"]) for _ in range(2)] == [2, 4]
    assert (int(first.state["calls"]), int(second.state["calls"]), first.state["calls"].trainable) == (4, 0, False)


def edited(saved, tmp_path, edit):
    """A copy of the model, with its MetaGraphDef changed."""
    file = shutil.copytree(saved[1], tmp_path / "edited") / "saved_model.pb"
    message = _protos.SavedModel.FromString(file.read_bytes())
    edit(message.meta_graphs[0])
    file.write_bytes(message.SerializeToString())
    return file.parent


@pytest.mark.parametrize("traced", [False, True])
def test_gradients_flow_through_an_old_file_s_signature(saved, tmp_path, traced):
    def forget_what_handles_hold(meta):
        for function in meta.graph_def.library.function:
            for arg in function.signature.input_arg:
                arg.ClearField("handle_data")

    model, loaded = saved[0], tf.saved_model.load(edited(saved, tmp_path, forget_what_handles_hold))
    with tensorflow().GradientTape() as theirs:
        want = model.serve(IMAGES, 2)["history"]

    def gradients():
        with tf.GradientTape() as ours:
            got = loaded.signatures["serving_default"](**{"image/pixels": IMAGES, "steps": 2})["history"]
        return ours.gradient(got, loaded.layers)

    for pair in zip(
        (tf.function(gradients) if traced else gradients)(), theirs.gradient(want, model.layers), strict=True
    ):
        assert_close(*pair, slack=10)


def test_what_evenflow_lacks_is_named_when_it_is_used(saved, tmp_path):
    def use_other_ops(meta):
        for function in meta.graph_def.library.function:
            for node in function.node_def:
                node.op = {"LookupTableImportV2": "FillTrie", "LookupTableFindV2": "SearchTrie"}.get(node.op, node.op)

    loaded = tf.saved_model.load(edited(saved, tmp_path, use_other_ops))
    assert int(loaded.count(1)) == 1
    with pytest.raises(tf.errors.UnimplementedError, match="FillTrie, SearchTrie"):
        loaded.signatures["look_up"](word="a")
    with pytest.raises(tf.errors.UnimplementedError, match="Trie"):
        tf.saved_model.save(loaded, tmp_path / "again")


def test_calls_that_no_trace_takes(tmp_path):
    model = tf.Module()
    model.scale, model.unused = tf.function(lambda x, by=2: x * by), tf.function(lambda: 1)
    model.fixed = tf.function(lambda x: x, [tf.TensorSpec([2])])
    model.scale(tf.ones([2])), model.scale(tf.ones([2], tf.float64), 3)
    tf.saved_model.save(model, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    assert [
        loaded.scale(*call).numpy().tolist() for call in [([1, 2],), (tf.Variable([1.0, 2.0]),), (np.ones(2), 3)]
    ] == [[2, 4], [2, 4], [3, 3]]
    assert loaded.scale.get_concrete_function(tf.TensorSpec([2], name="n")).structured_input_signature[0][0].name == "n"
    for call in (tf.ones([3]),), (tf.ones([2]), 4):
        with pytest.raises(ValueError, match=r"(?s)Could not find matching concrete function.*Option 2"):
            loaded.scale(*call)
    with pytest.raises(ValueError, match="never traced"):
        loaded.unused()
    with pytest.raises(TypeError, match="must match"):
        loaded.fixed(tf.ones([3]))
    assert list(loaded.signatures["serving_default"](tf.ones([2]))) == ["output_0"]
    assert not callable(loaded)


def test_dropping_a_model_frees_it_without_the_collector(saved):
    gc.disable()
    try:
        loaded = tf.saved_model.load(saved[1])
        count, held = (
            loaded.signatures["count"],
            [weakref.ref(each) for each in (loaded.layers[0], loaded.state["calls"])],
        )
        loaded.serve(IMAGES, 1)
        del loaded
        assert [each() is None for each in held] == [True, False]
        assert int(count(tf.constant(3))["output_0"]) == int(count.variables[0]) == 3
    finally:
        gc.enable()


def test_an_optimiser_s_slots_are_loaded_and_saved_again(tmp_path):
    real, path = tensorflow(), str(tmp_path / "first")
    model = real.train.Checkpoint(w=real.Variable(1.0), o=real.compat.v1.train.MomentumOptimizer(0.5, 0.9))
    model.o.apply_gradients([(real.constant(4.0), model.w)])
    real.saved_model.save(model, path)
    loaded = tf.saved_model.load(path)
    assert float(loaded.o.get_slot(loaded.w, "momentum")) == 4
    tf.saved_model.save(loaded, tmp_path / "second")
    again = real.saved_model.load(str(tmp_path / "second"))
    assert [float(each) for each in vars(again.o).values() if isinstance(each, real.Variable)] == [4]


def test_a_checkpoint_that_lacks_a_variable(saved, tmp_path):
    folder = shutil.copytree(saved[1], tmp_path / "model")
    tf.train.Checkpoint(state={"calls": tf.Variable(7)}).write(folder / "variables/variables")
    with pytest.raises(tf.errors.NotFoundError, match="no value for the variable"):
        tf.saved_model.load(folder)
    assert int(tf.saved_model.load(folder, options=tf.saved_model.LoadOptions(True)).count(1)) == 8


@pytest.mark.parametrize("name", ["../../secret", "/secret"])
def test_an_asset_is_inside_the_model(saved, tmp_path, name):
    def add_asset(meta):
        meta.asset_file_def.add(filename=name)
        meta.object_graph_def.nodes.add().asset.SetInParent()

    with pytest.raises(ValueError, match="outside the model"):
        tf.saved_model.load(edited(saved, tmp_path, add_asset))


def test_a_misdescribed_function_names_the_model(saved, tmp_path):
    def forget_arguments(meta):
        for function in meta.object_graph_def.concrete_functions.values():
            function.ClearField("canonicalized_input_signature")

    with pytest.raises(ValueError, match="edited is corrupt: it misdescribes"):
        tf.saved_model.load(edited(saved, tmp_path, forget_arguments)).count(1)


def test_assets_of_one_name_are_kept_apart(tmp_path):
    for name in "ab":
        tf.io.write_file(f"{tmp_path}/{name}/words", name)
    model = tf.train.Checkpoint(files=[tf.saved_model.Asset(tmp_path / name / "words") for name in "aba"])
    tf.saved_model.save(model, tmp_path / "model")
    tf.saved_model.save(tf.saved_model.load(tmp_path / "model"), tmp_path / "model")
    assert [tf.io.read_file(each).numpy() for each in tf.saved_model.load(tmp_path / "model").files] == [
        b"a",
        b"b",
        b"a",
    ]
    assert sorted(os.listdir(tmp_path / "model/assets")) == ["words", "words_1"]


def test_what_cannot_be_saved_leaves_nothing(tmp_path):
    outside, scalar = tf.Variable(1.0, name="stray"), [tf.TensorSpec([])]
    for member, signatures, error, text in [
        (tf.function(lambda x: x * outside, scalar), None, AssertionError, "untracked.*stray"),
        (
            tf.function(lambda x: tf.numpy_function(np.sin, [x], x.dtype), scalar),
            None,
            tf.errors.UnimplementedError,
            "numpy_function",
        ),
        (tf.saved_model.Asset(tmp_path / "absent"), None, tf.errors.NotFoundError, "absent"),
        (None, tf.function(lambda x: x), ValueError, "input_signature"),
        (None, tf.function(lambda x: {"a": [x]}, scalar), ValueError, "output 'a'"),
    ]:
        model = tf.Module()
        model.member = member
        with pytest.raises(error, match=text):
            tf.saved_model.save(model, tmp_path / "model", signatures)
    with pytest.raises(ValueError, match="Trackable"):
        tf.saved_model.save([outside], tmp_path / "model")
    assert os.listdir(tmp_path) == []


def numbered(number, size=1):
    """A model whose graph and variables both tell its number."""
    model = tf.Module()
    model.value = tf.Variable(tf.fill([size], number))
    model.check = tf.function(lambda: (model.value[0], number), ())
    return model


@pytest.mark.parametrize("inside", [False, True], ids=["swapped", "the working folder"])
def test_saving_again_keeps_other_files(tmp_path, monkeypatch, inside):
    tensorflow().saved_model.save(tensorflow().Module(), str(folder := tmp_path / "model"))
    for name in "assets.extra/warmup", "assets/mine", "notes":
        tf.io.write_file(f"{folder}/{name}", name)
    monkeypatch.chdir(folder if inside else tmp_path)
    tf.saved_model.save(numbered(2), "." if inside else "model")
    loaded = tensorflow().saved_model.load(str(folder))
    assert [int(each) for each in loaded.check()] == [2, 2]
    assert os.listdir(tmp_path) == ["model"]
    assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()) == [
        *("assets.extra/warmup", "assets/mine", "notes", "saved_model.pb"),
        *("variables/variables.data-00000-of-00001", "variables/variables.index"),
    ]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_save_leaves_a_whole_model(tmp_path):
    models = [numbered(1), numbered(2)]
    for model in models:
        tf.saved_model.save(model, tmp_path / "model")

    def save_for_ever():
        while True:
            for model in models:
                tf.saved_model.save(model, tmp_path / "model")

    for delay in np.linspace(0.005, 0.06, 30):
        killed_after(delay, save_for_ever)
        assert [int(each) for each in tf.saved_model.load(tmp_path / "model").check()] in ([1, 1], [2, 2])


@pytest.mark.parametrize(("size", "limit"), [(10_000, 20_000), (1, 1000)], ids=["in the variables", "in the graph"])
def test_a_full_disk_changes_nothing(tmp_path, size, limit):
    tf.saved_model.save(numbered(1), tmp_path / "old")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    for name in "old", "new":
        with files_limited_to(limit), pytest.raises(tf.errors.ResourceExhaustedError):
            tf.saved_model.save(numbered(2, size), tmp_path / name)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_wrong_folders_and_tags(saved, tmp_path):
    with pytest.raises(OSError, match="does not exist"):
        tf.saved_model.load(tmp_path)
    with pytest.raises(ValueError, match=r"tagged: \[serve\]"):
        tf.saved_model.load(saved[1], "train")


@pytest.mark.parametrize(
    "name", ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"]
)
def test_damage_is_an_error_that_names_the_file(saved, tmp_path, name):
    file = shutil.copytree(saved[1], tmp_path / "model") / name
    whole = file.read_bytes()
    flipped = [whole[:20] + bytes([whole[20] ^ 1]) + whole[21:]] if "variables" in name else []
    for damaged in [whole[: len(whole) // 2], *flipped]:
        file.write_bytes(damaged)
        with pytest.raises(tf.errors.DataLossError, match=file.name):
            tf.saved_model.load(tmp_path / "model")
