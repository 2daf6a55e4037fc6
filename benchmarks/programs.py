"""Times whole programs and input pipelines beside TensorFlow, and watches memory over a long training run.

Each run has a process of its own, and is timed from after the import. What the programs print must agree.
"""

import argparse
import contextlib
import io
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from run import ENVIRONMENT, print_row

EXAMPLES = Path(__file__).parents[1] / "examples"
# The argument that keeps TensorFlow busy for five seconds or more.
PROGRAMS = {
    "epidemic_calibration": 500,
    "galaxy_autoencoder": 800,
    "inventory_policy": 120,
    "molecule_forces": 40,
    "private_credit_scoring": 20,
    "protein_tagger": 20,
}


def run_program(tf: Any, name: str) -> Any:
    sys.argv = [name, str(PROGRAMS[name])]
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    numbers = [value for value in json.loads(printed.getvalue()).values() if not isinstance(value, list)]
    return time.perf_counter() - start, numbers


def pipelines(tf: Any, folder: str) -> dict[str, tuple[Any, int]]:
    """Each dataset, and the number of elements that go into it."""
    rng, auto = np.random.default_rng(0), tf.data.AUTOTUNE
    rows, images = (
        rng.normal(size=(50_000, 16)).astype(np.float32),
        rng.integers(256, size=(2000, 64, 64, 3), dtype=np.uint8),
    )
    with tf.io.TFRecordWriter(f"{folder}/rows") as writer:
        for row in rows[:5000]:
            feature = tf.train.Feature(float_list=tf.train.FloatList(value=row))
            writer.write(tf.train.Example(features=tf.train.Features(feature={"x": feature})).SerializeToString())
    records, slices = tf.data.TFRecordDataset([f"{folder}/rows"] * 10), tf.data.Dataset.from_tensor_slices

    def parse(record: Any) -> Any:
        return tf.io.parse_single_example(record, {"x": tf.io.FixedLenFeature([16], tf.float32)})["x"]

    def prepare(image: Any) -> Any:
        return tf.image.per_image_standardization(tf.image.resize(tf.image.flip_left_right(image), [48, 48]))

    return {
        "one at a time, into Python": (slices(rows), len(rows)),
        "shuffle, batch": (slices(rows).shuffle(10_000, seed=1).batch(64), len(rows)),
        "TFRecord, parse, filter, batch": (
            records.map(parse, auto).filter(lambda x: x[0] > -2).batch(64).prefetch(auto),
            len(rows),
        ),
        "flip, resize, standardise, batch": (slices(images).map(prepare, auto).batch(32).prefetch(auto), len(images)),
    }


def run_pipelines(tf: Any, _: str) -> Any:
    def rate(dataset: Any, elements: int) -> tuple[float, float]:
        start = time.perf_counter()
        for last in dataset:  # noqa: B007
            pass
        return elements / (time.perf_counter() - start), float(np.abs(last).sum())

    with tempfile.TemporaryDirectory() as folder:
        return {name: max(rate(*pipeline) for _ in range(3)) for name, pipeline in pipelines(tf, folder).items()}


def run_long_training(tf: Any, _: str) -> Any:
    """Resident megabytes after 10,000 and after 100,000 steps, half of them eager."""
    weights = tf.Variable(tf.zeros([8, 1]))

    def step(x: Any) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(tf.tanh(x @ weights) - x[:, :1]))
        weights.assign_sub(0.01 * tape.gradient(loss, weights))

    batches = (
        tf.data.Dataset.from_tensor_slices(tf.random.normal([1000, 8])).shuffle(100).batch(32).repeat().prefetch(2)
    )
    steps, sizes = [step, tf.function(step)], []
    for count, x in enumerate(batches.take(100_000), 1):
        steps[count % 2](x)
        if count in (10_000, 100_000):
            sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20)
    return sizes


def measured(library: str, job: Any, name: str = "") -> Any:
    launcher = [sys.executable, "-m", "evenflow"] if library == "evenflow" else [sys.executable]
    done = subprocess.run(
        [*launcher, __file__, "--job", job.__name__, name], env=ENVIRONMENT, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{library} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def report_programs(names: list[str]) -> None:
    print_row("Program", "evenflow, s", "TensorFlow, s", "Against TensorFlow")
    print_row("---", *["---:"] * 3)
    ratios = []
    for name in names:
        (ours, got), (theirs, want) = (measured(library, run_program, name) for library in ("evenflow", "tensorflow"))
        np.testing.assert_allclose(got, want, 0.05, 0.01, err_msg=name)  # training magnifies rounding
        ratios.append(theirs / ours)
        print_row(name, f"{ours:.2f}", f"{theirs:.1f}", f"{ratios[-1]:.1f}x")
    print(f"\nprograms: {statistics.geometric_mean(ratios):.1f}x TensorFlow by geometric mean\n")


def report_pipelines() -> None:
    print_row("Pipeline", "evenflow, elements/s", "TensorFlow, elements/s", "Against TensorFlow")
    print_row("---", *["---:"] * 3)
    ours, theirs = (measured(library, run_pipelines) for library in ("evenflow", "tensorflow"))
    for name, (rate, got) in ours.items():
        np.testing.assert_allclose(got, theirs[name][1], 1e-4, err_msg=name)
        print_row(name, f"{rate:,.0f}", f"{theirs[name][0]:,.0f}", f"{rate / theirs[name][0]:.1f}x")
    mean = statistics.geometric_mean(ours[name][0] / theirs[name][0] for name in ours)
    print(f"\npipelines: {mean:.1f}x TensorFlow by geometric mean")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="only these, and nothing else")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        import tensorflow

        return print(json.dumps(globals()[options.job[0]](tensorflow, options.job[1])))
    report_programs(options.programs or list(PROGRAMS))
    if not options.programs:
        report_pipelines()
        print(
            "\nmemory: {:.1f} MB after 10,000 training steps, {:.1f} MB after 100,000".format(
                *measured("evenflow", run_long_training)
            )
        )


if __name__ == "__main__":
    main()
