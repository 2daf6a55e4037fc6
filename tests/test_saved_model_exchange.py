"""SavedModels pass between evenflow and TensorFlow. The original object, on TensorFlow, is the oracle."""

import collections
import shutil

import evenflow
import numpy as np
import pytest
from oracle import assert_close, tensorflow

Pair = collections.namedtuple("Pair", "low high")
X = np.linspace(-1, 2, 6, dtype=np.float32).reshape(3, 2)
WORDS = ["fir", "yew", "oak"]


def build(tf, vocabulary):
    class Model(tf.Module):
        def __init__(self):
            self.w = tf.Variable([[0.5, -1.0], [0.25, 0.75]], name="dense/kernel")
            self.parts = {"rows": [3, tf.Variable(X)], "pair": (tf.Variable(0, trainable=False),)}
            self.offset = tf.constant(np.arange(400, dtype=np.float32).reshape(200, 2))
            self.notes = tf.saved_model.Asset(vocabulary)
            self.lines = tf.lookup.StaticVocabularyTable(
                tf.lookup.TextFileInitializer(vocabulary, tf.string, -2, tf.int64, -1), 2
            )
            self.fixed = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["yew"], [7]), 0)
            self.seen = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1)
            self.seen.insert(["oak"], [5])
            self.generator = tf.random.Generator.from_seed(3)
            for training in (False, True):
                self.__call__.get_concrete_function(tf.TensorSpec([None, 2]), training=training)
            self.__call__.get_concrete_function(tf.TensorSpec([None, 2], tf.int32))
            self.structured.get_concrete_function(*self.specs[0], **self.specs[1])
            self.traced = self.structured.get_concrete_function(*self.specs[0], **self.specs[1])

        @property
        def specs(self):
            number = tf.TensorSpec([])
            args = (
                {"b": tf.RaggedTensorSpec([None, None]), "a": [Pair(number, None), "text"]},
                tf.SparseTensorSpec([3, 2]),
            )
            return args, {"z": number, "extra": tf.TensorSpec([None], tf.int32)}

        @tf.function
        def __call__(self, x, training=False):
            return (x + 1) if x.dtype == tf.int32 else x @ self.w * (2.0 if training else 1.0) + self.offset[7]

        @tf.function
        def structured(self, nested, *more, z, scale=2.5, **named):
            rows = tf.IndexedSlices(tf.gather(self.w, named["extra"]), named["extra"])
            return Pair(nested["b"] * scale - z, {"sparse": more[0] * nested["a"][0].low, "rows": rows, "none": None})

        @tf.function(input_signature=[tf.TensorSpec([None, 2], name="in/x"), tf.TensorSpec([], tf.int32)])
        def recur(self, x, steps):
            history = tf.TensorArray(tf.float32, steps)
            for step in tf.range(steps):
                x = x @ self.w + tf.gather(self.parts["rows"][1], step)
                x = tf.tanh(x) if step > 0 else x / 2
                history = history.write(step, tf.switch_case(step, [lambda x=x: x, lambda x=x: -x]))
            normal = tf.nn.batch_normalization(history.stack(), self.w[0], 2.0, self.w[1], 3.0, 1e-3)
            return {
                "history": normal,
                "sorted": tf.sort(x, 0),
                "close": tf.experimental.numpy.isclose(x, 0.5, atol=0.4),
            }

        @tf.function(input_signature=[tf.TensorSpec([None, 2])])
        def custom(self, x):
            @tf.custom_gradient
            def product(x):
                y = x @ self.w
                return y, lambda dy, variables: (dy * y + self.w[0], [tf.reduce_sum(dy) * self.w])

            return tf.square(product(x))

        @tf.function(input_signature=[tf.TensorSpec([None, 2])])
        def train(self, x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(self.recur(x, 3)["history"] ** 2) + tf.linalg.det(self.w)
            before = self.w + 0
            self.w.assign_sub(0.01 * tape.gradient(loss, self.w))
            for _ in tf.range(3):
                self.parts["pair"][0].assign(self.parts["pair"][0] * 2 + 1)
            return loss, before, self.w + 0, self.parts["pair"][0] + 0, self.generator.normal([2])

        @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
        def encode(self, words):
            found = tf.reshape(self.seen[words], [-1])
            self.seen.insert(words, found + 2)
            return self.lines[words], self.fixed[words], found, tf.io.read_file(self.notes.asset_path)

        @tf.function(input_signature=[tf.SparseTensorSpec([None, 2])])
        def composite(self, entries):
            return {
                "sparse": entries * 2.0,
                "ragged": tf.RaggedTensor.from_value_rowids(entries.values, entries.indices[:, 0]),
            }

    return Model()


def signatures_of(model):
    return {"serving_default": model.recur, "encode": model.encode, "train": model.train, "composite": model.composite}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    (root / "words.txt").write_text("oak\nelm\nfir\n")
    for name, tf in ("evenflow", evenflow), ("tensorflow", tensorflow()):
        model = build(tf, str(root / "words.txt"))
        model.parts["pair"][0].assign(4)
        tf.saved_model.save(model, str(root / name), signatures_of(model))
    passing = shutil.copytree(root / "tensorflow", root / "passing")
    evenflow.saved_model.save(evenflow.saved_model.load(passing), root / "resaved")
    shutil.rmtree(passing)
    return root


def results(tf, model):
    x = tf.constant(X)
    yield model(x), model(x, True), model(training=True, x=x), model(tf.constant([[1, 2]]))
    nested = {"b": tf.ragged.constant([[1.0], [2.0, 3.0]]), "a": [Pair(tf.constant(3.0), None), "text"]}
    for function in model.structured, model.traced:
        found = function(nested, tf.sparse.from_dense(x), extra=tf.constant([1]), z=tf.constant(0.5), scale=2.5)
        assert found._fields == Pair._fields
        yield found
    variables = [model.w, model.parts["rows"][1]]
    custom = model.custom
    for function in model, custom, lambda x: model.recur(x, tf.constant(3))["history"]:

        def gradients(function=function):
            with tf.GradientTape() as tape:
                tape.watch(x)
                loss = tf.reduce_sum(tf.sin(function(x)))
            found = tape.gradient(loss, [x, *variables], unconnected_gradients="zero")
            return loss, [tf.convert_to_tensor(each) for each in found]

        # TensorFlow cannot trace the gradient of a loaded loop that reads variables, even from its own files.
        traceable = tf is evenflow or function is model or function is custom
        yield gradients(), (tf.function(gradients) if traceable else gradients)()
    yield model.recur(x, 2), model.train(x), model.train(x), variables
    yield model.encode(WORDS), model.encode(WORDS)


def assert_same(tf, got, want):
    leaves = tensorflow().nest.flatten(want, expand_composites=True)
    for ours, theirs in zip(
        (each for each in tf.nest.flatten(got, True) if each is not None),
        (each for each in leaves if each is not None),
        strict=True,
    ):
        assert_close(ours, theirs, slack=10)


@pytest.fixture(scope="module")
def expected(folders):
    model = build(tensorflow(), str(folders / "words.txt"))
    model.parts["pair"][0].assign(4)
    return list(results(tensorflow(), model))


def library(name):
    return evenflow if name == "evenflow" else tensorflow()


@pytest.mark.parametrize(
    ("writer", "reader"),
    [
        ("tensorflow", "evenflow"),
        *((writer, reader) for writer in ("evenflow", "resaved") for reader in ("evenflow", "tensorflow")),
    ],
)
def test_functions_run_and_train(folders, expected, writer, reader):
    tf = library(reader)
    model = tf.saved_model.load(str(folders / writer))
    assert (model.w.name, model.parts["rows"][0], model.parts["pair"][0].trainable) == ("dense/kernel:0", None, False)
    assert model.notes.asset_path.numpy().decode() == f"{folders}/{writer}/assets/words.txt"
    assert_same(tf, list(results(tf, model)), expected)


@pytest.mark.parametrize("writer", ["evenflow", "resaved"])
def test_the_main_graph_runs_as_tensorflow_s_does(folders, writer, tmp_path):
    tf = tensorflow()
    feeds = {
        "in/x": X,
        "steps": 2,
        "x": X,
        "words": WORDS,
        "entries": [[0, 1], [2, 0]],
        "entries_1": [1, 2],
        "entries_2": [3, 2],
    }

    def run(folder):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            meta = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
            saver, found = tf.compat.v1.train.Saver(saver_def=meta.saver_def), {}
            for turn in range(2):
                saver.restore(session, str(tmp_path / "c")) if turn else saver.save(
                    session, str(tmp_path / "c"), write_meta_graph=False
                )
                for key in "serving_default", "train", "encode", "composite":
                    signature = meta.signature_def[key]
                    fetches = {
                        name: tf.compat.v1.saved_model.get_tensor_from_tensor_info(info)
                        for name, info in signature.outputs.items()
                    }
                    fetches = tf.nest.flatten(fetches, expand_composites=True)
                    found[turn, key] = session.run(
                        fetches, {info.name: feeds[name] for name, info in signature.inputs.items()}
                    )
            return found

    assert_same(tf, run(folders / writer), run(folders / "tensorflow"))


@pytest.mark.parametrize(
    ("writer", "reader"), [("tensorflow", "evenflow"), ("evenflow", "evenflow"), ("evenflow", "tensorflow")]
)
def test_signatures(folders, writer, reader):
    def describe(tf, folder):
        signatures = tf.saved_model.load(str(folder)).signatures
        sides = {key: (each.structured_input_signature, each.structured_outputs) for key, each in signatures.items()}
        specs = {
            key: [(str(leaf.shape), leaf.dtype.name) for leaf in tf.nest.flatten(side)] for key, side in sides.items()
        }
        entries = {
            "entries": tf.constant([[1, 1]], tf.int64),
            "entries_1": tf.constant([2.0]),
            "entries_2": tf.constant([2, 2], tf.int64),
        }
        names = {key: (inputs[0], len(inputs[1]), sorted(outputs)) for key, (inputs, outputs) in sides.items()}
        return (specs, names), [signatures["encode"](tf.constant(WORDS)), signatures["composite"](**entries)]

    got, want = describe(library(reader), folders / writer), describe(tensorflow(), folders / "tensorflow")
    assert got[0] == want[0]
    assert_same(library(reader), got[1], want[1])


@pytest.mark.parametrize("writer", ["tensorflow", "evenflow"])
def test_a_loaded_model_is_checkpointed_as_the_original_is(folders, writer, tmp_path):
    tf, loaded = evenflow, evenflow.saved_model.load(folders / writer)
    loaded.encode(WORDS), loaded.train(X)
    original = build(tf, str(folders / "words.txt"))
    tf.train.Checkpoint(original).read(path := tf.train.Checkpoint(loaded).write(tmp_path / "c")).assert_consumed()
    again = tf.saved_model.load(folders / writer)
    tf.train.Checkpoint(again).read(path).assert_consumed()
    for model in original, again:
        assert model.encode(WORDS)[2].numpy().tolist() == [1, 1, 7]
        assert_close(model.w, loaded.w, slack=0)
    tf.train.Checkpoint(original).restore(folders / writer)
    assert int(original.parts["pair"][0]) == 4


def test_two_loads_keep_their_own_tables_in_one_save(folders, tmp_path):
    both = evenflow.Module()
    both.first, both.second = (evenflow.saved_model.load(folders / "evenflow") for _ in range(2))
    both.first.encode(WORDS)
    evenflow.saved_model.save(both, tmp_path)
    for tf in evenflow, tensorflow():
        loaded = tf.saved_model.load(str(tmp_path))
        assert [each.encode(["oak"])[2].numpy().tolist() for each in (loaded.first, loaded.second)] == [[7], [5]]


def test_as_graph_def():
    tf, real = evenflow, tensorflow()

    def run(tf):
        x = tf.compat.v1.placeholder(tf.float32, [None, 2], "x")
        _, y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.sort(y) * x), (0, x))
        return tf.identity(tf.nn.batch_normalization(y, 1.0, 2.0, 3.0, 4.0, 1e-3))

    with tf.Graph().as_default() as ours:
        name = run(tf).name
    with real.Graph().as_default(), real.compat.v1.Session() as session:
        want = run(real)
        message = real.compat.v1.GraphDef.FromString(ours.as_graph_def().SerializeToString())
        (got,) = real.import_graph_def(message, return_elements=[name])
        assert_close(*session.run([got, want], {"x:0": X, "import/x:0": X}))
