"""The native `evenflow` command."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_close, tensorflow
from v1_graphs import node, old_graph

COMMAND = os.environ.get("EVENFLOW_COMMAND") or Path(__file__).parent.parent / "build/bin/evenflow"
WEIGHTS = np.arange(6, dtype=np.float32).reshape(3, 2)
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def evenflow(*arguments, status=0, stdin=b""):
    done = subprocess.run([COMMAND, *map(str, arguments)], input=stdin, capture_output=True, timeout=60)
    assert done.returncode == status, done.stderr
    return (done.stderr if status and "--json" not in arguments else done.stdout).decode()


def as_json(*arguments, **options):
    return json.loads(evenflow(*arguments, "--json", **options))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    tf, folder = tensorflow(), tmp_path_factory.mktemp("command") / "model"
    module = tf.Module()
    module.weights = tf.Variable(WEIGHTS)
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "é"], [1, 2]), -1)

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([], tf.int32)])
    def serve(x, steps):
        y = x @ module.weights
        for _ in tf.range(steps):
            y *= 2
        return {"y": y, "share": 12 // steps}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def words(text):
        return {"id": module.table.lookup(text), "text": text}

    tf.saved_model.save(module, folder, {"serving_default": serve, "words": words})
    return folder


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    """A frozen graph with a placeholder of each dtype."""
    path = tmp_path_factory.mktemp("command") / "echo.pb"
    with old_graph() as v1:
        for dtype in ("bool", "int8", "uint64", "float16", "bfloat16", "float64", "complex64", "string"):
            v1.identity(v1.placeholder(dtype, name=dtype), f"{dtype}_out")
        path.write_bytes(v1.get_default_graph().as_graph_def().SerializeToString())
    return path


def test_inspect(model):
    described = as_json("inspect", model)
    assert (described["format"], described["tags"], described["missing_ops"]) == ("saved_model", ["serve"], [])
    assert (described["parameters"], described["parameter_bytes"]) == (6, 24)
    assert described["signatures"]["serving_default"]["inputs"] == {
        "steps": {"dtype": "int32", "shape": []},
        "x": {"dtype": "float32", "shape": [None, 3]},
    }
    assert "signature words\n  input   text: string [?]" in evenflow("inspect", model / "saved_model.pb")


def test_missing_ops_are_listed(tmp_path):
    path = tmp_path / "graph.pbtxt"
    path.write_text(node("x", "Placeholder", dtype="type: DT_FLOAT") + node("a", "First", "x") + node("b", "Next", "a"))
    assert as_json("inspect", path)["missing_ops"] == ["First", "Next"]
    assert "lacks: First, Next" in evenflow("run", path, "1", status=4)
    assert as_json("run", path, "a=[2]", "--fetch", "a:0") == {"a:0": [2]}


def test_every_way_to_give_inputs(model, tmp_path):
    want = {"share": 12, "y": (X @ WEIGHTS * 2).tolist()}
    given = json.dumps({"x": X.tolist(), "steps": 1})
    (tmp_path / "all.json").write_text(given)
    np.save(tmp_path / "x.npy", np.asfortranarray(X.astype(">f8")))
    np.savez(tmp_path / "all.npz", x=X, steps=1)
    np.savez_compressed(tmp_path / "small.npz", x=X, steps=1)
    for inputs in (
        [f"x={X.tolist()}", "steps=1"],
        [f"x={tmp_path}/x.npy", "steps=1"],
        [given],
        *([tmp_path / name] for name in ("all.json", "all.npz", "small.npz")),
    ):
        assert as_json("run", model, *inputs) == want
    assert as_json("run", model, "-", stdin=(tmp_path / "all.npz").read_bytes()) == want


def test_every_way_to_take_outputs(model, tmp_path):
    call = ("run", model, f"x={X.tolist()}", "steps=1")
    assert "y: float32 [2,2]\n[[20.0, 26.0], [56.0, 80.0]]" in evenflow(*call)
    evenflow(*call, "-o", tmp_path / "out.npz")
    evenflow(*call, "-o", tmp_path / "out.json")
    evenflow(*call, "-o", tmp_path / "out.npy", "--fetch", "y")
    assert_close(np.load(tmp_path / "out.npz")["share"], np.int32(12))
    for y in (np.load(tmp_path / "out.npz")["y"], np.load(tmp_path / "out.npy")):
        assert_close(y, X @ WEIGHTS * 2)
    assert json.loads((tmp_path / "out.json").read_text()) == as_json(*call)
    assert "holds one array" in evenflow(*call, "-o", tmp_path / "both.npy", status=2)


def test_strings(model, tmp_path):
    np.save(tmp_path / "text.npy", np.array(["é", "a", "other"]))
    (tmp_path / "bytes").write_bytes(b"\xff\xfb\0")
    call = ("run", model, "--signature", "words")
    assert as_json(*call, tmp_path / "text.npy") == {"id": [2, 1, -1], "text": ["é", "a", "other"]}
    assert as_json(*call, f"@{tmp_path}/bytes") == as_json(*call, '[{"b64": "//sA"}]')
    assert as_json(*call, f"@{tmp_path}/bytes")["text"] == [{"b64": "//sA"}]


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("bool", [[True], [False]]),
        ("int8", [-128, 127]),
        ("uint64", 2**64 - 1),
        ("float16", [[], []]),
        ("bfloat16", [1.5]),
        ("float64", [0.1, "NaN", "-Infinity"]),
        ("complex64", [{"real": 1, "imag": -2}]),
        ("string", ['"\\\n', "", "a=b"]),
    ],
)
def test_values_pass_through_json_and_npy(echo, tmp_path, dtype, values):
    call = ("run", echo, f"--fetch={dtype}_out")
    evenflow(*call, f"{dtype}={json.dumps(values)}", "-o", tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").shape == np.shape(values)
    assert as_json(*call, f"{dtype}={tmp_path}/out.npy") == {f"{dtype}_out": values}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["y=1"], 2, "no input 'y'. The inputs are:\n  steps: int32 []\n  x: float32 [?,3]"),
        (["steps=1"], 2, "no value is given for 'x'"),
        (["1"], 2, "write NAME=VALUE"),
        (["x=[1,2,3]", "steps=1"], 2, "is float32 [3], but must be float32 [?,3]"),
        (["x=[[1,2,3],[4]]"], 2, "arrays of 3 and of 1"),
        (["steps=1.5"], 2, "1.5 cannot be int32"),
        (["steps=4294967296"], 2, "without changing"),
        (["steps=1", "steps=2"], 2, "given twice"),
        (["x=absent.npy"], 2, "absent.npy"),
        (["--signature=other"], 2, "The signatures are:\n  serving_default\n  words"),
        (["--fetch=other"], 2, "The outputs are:\n  share\n  y"),
        (["--frobnicate"], 2, "no option --frobnicate"),
        (["--tags=train"], 3, "tagged: [serve]"),
        (["x=[[1,2,3]]", "steps=0"], 1, "division by zero"),
    ],
)
def test_mistakes(model, arguments, status, message):
    error = as_json("run", model, *arguments, status=status)
    assert message in error["error"]
    assert error["status"] == status


def test_damaged_arrays_are_refused(model):
    for save in (np.save, np.savez_compressed):
        save(file := io.BytesIO(), X)
        for size in range(8, file.tell(), 13):
            assert "standard input" in evenflow("run", model, "x=-", status=2, stdin=file.getvalue()[:size])


def test_bench(model, tmp_path):
    report = as_json("bench", model, "steps=3", "--runs=20", "--batch=4", "--threads=1", "--trace", tmp_path / "trace")
    latency = [report["latency_ms"][key] for key in ("min", "p50", "p90", "p99", "max")]
    assert (report["runs"], report["threads"], latency) == (20, 1, sorted(latency))
    assert report.keys() >= {"load_ms", "first_run_ms", "peak_memory_mb"}
    assert {step["op"]: step["calls"] for step in report["steps"]}.items() >= {("MatMul", 1), ("Mul", 3)}
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert [event["ph"] for event in events if event["cat"] == "Mul"] == ["X"] * 3
    assert "MatMul" in evenflow("bench", model, "steps=1", "--seconds=0", "--steps=99")


def test_help():
    assert "Exit status" in evenflow("--help")
    assert "--trace" in evenflow("bench", "--help")
    assert "subcommand is required" in evenflow(status=2)
