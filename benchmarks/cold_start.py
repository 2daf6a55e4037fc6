"""Times `evenflow run` beside a TensorFlow script, from the start of the process to its first result.

Each FOLDER holds model/ (a SavedModel), model.pb or model.pbtxt; inputs.npz, whose arrays are numbered from 0; and
case.json, with the "tags", "signature", "inputs" and "outputs" to use. --large adds generated models of several sizes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A session is TensorFlow's quickest way to a first result, and needs no Keras.
TENSORFLOW = """
import json, sys
import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import text_format

model, case, given, results = sys.argv[1:]
case, given = json.loads(case), np.load(given)
with tf.Session(graph=tf.Graph()) as session:
    inputs, outputs = case["inputs"], case["outputs"]
    if case["signature"]:
        signature = tf.saved_model.loader.load(session, case["tags"], model).signature_def[case["signature"]]
        inputs, outputs = [signature.inputs[k].name for k in inputs], [signature.outputs[k].name for k in outputs]
    else:
        graph_def, data = tf.GraphDef(), open(model, "rb").read()
        text_format.Parse(data, graph_def) if model.endswith("txt") else graph_def.ParseFromString(data)
        tf.import_graph_def(graph_def, name="")
    values = session.run(outputs, {name: given[key] for name, key in zip(inputs, case["inputs"])})
arrays = [array.astype("S") if array.dtype == object else array for array in map(np.asarray, values)]
np.savez(results, **dict(zip(case["outputs"], arrays)))
"""

# This process stays small, since a child's peak memory starts from its parent's.
NAME_INPUTS = """
import sys, numpy as np
arrays = np.load(sys.argv[1])
np.savez(sys.argv[2], **{name: arrays[str(i)] for i, name in enumerate(sys.argv[3:])})
"""

COMPARE = """
import sys, numpy as np
ours, theirs = map(np.load, sys.argv[1:])
for key in theirs:
    a, b = ours[key], theirs[key]
    assert a.shape == b.shape and (np.allclose(a, b, 1e-2, 1e-3) if b.dtype.kind == "f" else (a == b).all()), key
"""

GENERATE = """
import json, sys
import numpy as np
import tensorflow as tf

folder, layers = sys.argv[1], int(sys.argv[2]) // 16
model = tf.Module()
model.weights = [tf.Variable(tf.random.stateless_uniform([2048, 2048], [i, 0], -0.04, 0.04)) for i in range(layers)]

@tf.function(input_signature=[tf.TensorSpec([None, 2048])])
def serve(x):
    for weights in model.weights:
        x = tf.tanh(x @ weights)
    return {"y": x}

tf.saved_model.save(model, f"{folder}/model", serve)
np.savez(f"{folder}/inputs.npz", **{"0": np.ones((1, 2048), np.float32)})
with open(f"{folder}/case.json", "w") as file:
    json.dump({"tags": ["serve"], "signature": "serving_default", "inputs": ["x"], "outputs": ["y"]}, file)
"""


def measure(*command: object) -> tuple[float, float]:
    """The seconds that a process takes, and its peak memory in MB."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read().decode(errors='replace')[-2000:]}")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def compare(folder: Path, scratch: Path, command: Path, repeats: int) -> tuple[float, float]:
    """Prints a row, and gives TensorFlow's time and memory as multiples of evenflow's."""
    case = json.loads((folder / "case.json").read_text())
    model = next(path for name in ("model", "model.pb", "model.pbtxt") if (path := folder / name).exists())
    inputs, ours, theirs = (scratch / f"{name}.npz" for name in ("named", "ours", "theirs"))
    measure(sys.executable, "-c", NAME_INPUTS, folder / "inputs.npz", inputs, *case["inputs"])
    options = [f"--fetch={name}" for name in case["outputs"]]
    options += [f"--signature={case['signature']}", f"--tags={','.join(case['tags'])}"] if case["signature"] else []
    (seconds, memory), (their_seconds, their_memory) = (
        min(measure(*each) for _ in range(repeats))
        for each in (
            [command, "run", model, inputs, "-o", ours, *options],
            [sys.executable, "-c", TENSORFLOW, model, json.dumps(case), inputs, theirs],
        )
    )
    measure(sys.executable, "-c", COMPARE, ours, theirs)
    ratios = their_seconds / seconds, their_memory / memory
    print(
        f"| {folder.name} | {seconds * 1e3:.0f} | {their_seconds * 1e3:.0f} | {ratios[0]:.0f}x "
        f"| {memory:.0f} | {their_memory:.0f} | {ratios[1]:.1f}x |",
        flush=True,
    )
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", metavar="FOLDER", nargs="*", type=Path)
    parser.add_argument("--large", metavar="MB", type=int, nargs="+", default=[], help="for example, 256 512 1024")
    parser.add_argument("--command", type=Path, default=ROOT / "build/bin/evenflow")
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    options = parser.parse_args()
    print("| Model | evenflow, ms | TensorFlow, ms | Faster | evenflow, MB | TensorFlow, MB | Smaller |")
    print("| --- |" + " ---: |" * 6)
    with tempfile.TemporaryDirectory() as scratch:
        folders = [folder for folder in options.folders if folder.is_dir()]
        ratios = [compare(folder, Path(scratch), options.command, options.repeats) for folder in folders]
    for megabytes in options.large:
        with tempfile.TemporaryDirectory() as scratch:
            measure(sys.executable, "-c", GENERATE, folder := Path(scratch, f"generated, {megabytes} MB"), megabytes)
            compare(folder, Path(scratch), options.command, options.repeats)
    if ratios:
        speed, memory = map(min, zip(*ratios, strict=True))
        print(f"\nAt least {speed:.1f}x faster, and {memory:.1f}x smaller, on {len(ratios)} models.")


if __name__ == "__main__":
    main()
