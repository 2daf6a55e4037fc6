"""A model file is data: it cannot call Python, and touches only its own folder and the paths that it is fed."""

import os
import shutil

import evenflow as tf
import pytest
from op_table import covers
from oracle import tensorflow
from v1_graphs import old_graph, ours, session_for

DENIED = tf.errors.PermissionDeniedError


@pytest.fixture(scope="module", params=["graph", "object"])
def saved(request, tmp_path_factory):
    """A folder with a secret, and beside that a model whose signatures use any path that is spelt out to them."""
    root = tmp_path_factory.mktemp("confined")
    (root / "secret").write_text("secret")
    real = tensorflow()

    def spelt(codes):  # a path of the model's own making, since no string is fed
        return real.strings.unicode_encode(codes, "UTF-8")

    def write(path):
        with real.control_dependencies([real.io.write_file(path, "written")]):
            return real.identity(path)

    codes, text = real.TensorSpec([None], real.int32, "x"), real.TensorSpec([], real.string, "x")
    functions = {
        "read": (codes, lambda x: real.io.read_file(spelt(x))),
        "list": (codes, lambda x: real.io.matching_files(spelt(x))),
        "write": (codes, lambda x: write(spelt(x))),
        "read_fed": (text, lambda x: real.cond(real.size(x) > 0, lambda: real.io.read_file(x), lambda: x)),
        "write_fed": (text, write),
        "read_below": (text, lambda x: real.io.read_file(x + "/secret")),
        "read_beside": (text, lambda x: real.io.read_file(x + "/../secret")),
        "read_in_dataset": (codes, lambda x: real.data.TextLineDataset(spelt(x)).get_single_element()),
    }
    if request.param == "object":
        traced = {key: real.function(lambda x, f=f: {"y": f(x)}, [spec]) for key, (spec, f) in functions.items()}
        real.saved_model.save(real.Module(), root / "model", traced)
        return root
    with old_graph() as v1, v1.Session() as session:
        signatures = {
            key: v1.saved_model.predict_signature_def({"x": (x := v1.placeholder(spec.dtype, spec.shape))}, {"y": f(x)})
            for key, (spec, f) in functions.items()
        }
        builder = v1.saved_model.Builder(str(root / "model"))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()
    return root


def call(model, key, path, traced=False):
    signature = model.signatures[key]
    x = tf.constant([ord(c) for c in str(path)] if key in ("read", "list", "write", "read_in_dataset") else str(path))
    return (tf.function(lambda x: signature(x=x)) if traced else lambda x: signature(x=x))(x)["y"].numpy()


@covers("_CheckPaths")
@pytest.mark.parametrize("traced", [False, True])
def test_a_model_reads_only_its_own_folder(saved, tmp_path, traced):
    folder = shutil.copytree(saved / "model", tmp_path / "model")
    (tmp_path / "secret").write_text("secret")
    (folder / "own").write_text("own")
    (folder / "link").symlink_to(tmp_path / "secret")
    (folder / "door").symlink_to(tmp_path)
    model = tf.saved_model.load(folder)
    assert call(model, "read", folder / "own", traced) == call(model, "read_in_dataset", folder / "own") == b"own"
    outside = [tmp_path / "secret", folder / "../secret", folder / "link", folder / "door/secret"]
    for path in [*outside, f"file://{tmp_path}/secret", f"{folder}/door/../{tmp_path.name}/secret"]:
        for key in ("read", "read_in_dataset"):
            with pytest.raises(DENIED, match="tried to read"):
                call(model, key, path, traced)
    with pytest.raises(DENIED):
        call(model, "list", folder / "d*/*", traced)
    with pytest.raises(DENIED, match="tried to write"):
        call(model, "write", folder / "own", traced)
    assert (folder / "own").read_text() == "own"


@covers("_NoteFedPaths")
@pytest.mark.parametrize("traced", [False, True])
def test_a_model_uses_the_paths_that_it_is_fed(saved, tmp_path, monkeypatch, traced):
    model = tf.saved_model.load(saved / "model")
    monkeypatch.chdir(saved)
    for key, fed in (("read_beside", saved / "model"), ("read_below", ".")):
        with pytest.raises(DENIED):
            call(model, key, fed, traced)
    assert call(model, "read_fed", saved / "secret", traced) == call(model, "read_below", saved, traced) == b"secret"
    call(model, "write_fed", tmp_path / "out", traced)
    assert (tmp_path / "out").read_text() == "written"
    with pytest.raises(DENIED):
        call(tf.saved_model.load(saved / "model"), "read", saved / "secret")


def test_a_cache_may_link_the_files_elsewhere(saved, tmp_path):
    blobs, folder = tmp_path / "blobs", shutil.copytree(saved / "model", tmp_path / "snapshot")
    (folder / "own").write_text("own")
    blobs.mkdir()
    (blobs / "another").write_text("another model's")
    for number, path in enumerate([path for path in folder.rglob("*") if path.is_file()]):
        path.symlink_to(os.path.relpath(path.rename(blobs / str(number)), path.parent))
    model = tf.saved_model.load(folder)
    assert call(model, "read", folder / "own") == b"own"
    with pytest.raises(DENIED):
        call(model, "read", blobs / "another")


def test_a_graph_def_has_no_folder_and_no_python(tmp_path):
    (tmp_path / "file").write_text("text")
    with old_graph() as v1:
        v1.read_file(v1.placeholder_with_default(str(tmp_path / "file"), [], "path"), "read")
        v1.py_func(lambda: 1, [], "int64", name="python")
        graph_def = ours(v1.get_default_graph().as_graph_def())
    session = session_for(graph_def)
    with pytest.raises(DENIED):
        session.run("read:0")
    with pytest.raises(tf.errors.InvalidArgumentError, match="PyFunc calls Python"):
        session.run("python:0")
    assert session.run("read:0", {"path:0": str(tmp_path / "file")}) == b"text"
    assert session_for(graph_def, input_map={"path:0": str(tmp_path / "file")}).run("read:0") == b"text"


def test_a_model_cannot_write_to_what_its_loader_feeds_it(tmp_path):
    (tmp_path / "words").write_text("words")
    with old_graph() as v1, v1.Session() as session:
        asset, builder = v1.constant(str(tmp_path / "words")), v1.saved_model.Builder(str(tmp_path / "model"))
        builder.add_meta_graph_and_variables(session, ["serve"], {}, [asset], main_op=v1.write_file(asset, "spoilt"))
        builder.save()
    with pytest.raises(DENIED, match="tried to write"):
        tf.saved_model.load(tmp_path / "model")


@pytest.mark.parametrize("form", [str, lambda path: [path], lambda path: tensorflow().constant(path)])
def test_a_default_argument_is_not_fed_by_the_caller(tmp_path, form):
    for name in "secret", "shared":
        (tmp_path / name).write_text(name)
    real, default = tensorflow(), form(str(tmp_path / "secret"))
    module = real.Module()
    module.read = real.function(lambda path=default: real.io.read_file(real.reshape(path, [])))
    module.read.get_concrete_function(real.TensorSpec(None, real.string))
    real.saved_model.save(module, tmp_path / "model")
    read = tf.saved_model.load(tmp_path / "model").read
    for caller in read, tf.function(read):
        with pytest.raises(DENIED, match="tried to read"):
            caller()
    assert read(tf.constant(str(tmp_path / "shared"))).numpy() == b"shared"
