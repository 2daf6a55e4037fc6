"""Loading SavedModels that TensorFlow writes."""

import gc
import shutil

import evenflow as tf
import numpy as np
import pytest
from oracle import assert_close, tensorflow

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
                features = tf.tanh(features) if step > 0 else features / 2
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


def test_gradients_flow_through_a_signature(saved):
    model, loaded = saved[0], tf.saved_model.load(saved[1])
    with tensorflow().GradientTape() as theirs:
        want = model.serve(IMAGES, 2)["history"]
    with tf.GradientTape() as ours:
        got = loaded.signatures["serving_default"](**{"image/pixels": IMAGES, "steps": 2})["history"]
    assert_close(ours.gradient(got, loaded.layers[0]), theirs.gradient(want, model.layers[0]), slack=10)


def test_what_evenflow_lacks_is_named_when_it_is_used(saved):
    loaded = tf.saved_model.load(saved[1])
    with pytest.raises(tf.errors.UnimplementedError, match="lookup tables"):
        loaded.signatures["look_up"](word="a")
    with pytest.raises(tf.errors.UnimplementedError, match="restored functions"):
        loaded.count(1)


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
