"""Times evenflow beside its peers, and checks that they all compute the same thing.

Each library runs in a process of its own, one at a time, so that no thread pool spins while another is timed. The
libraries take turns for several rounds, and each keeps its best round.
"""

import argparse
import importlib
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from timing import seconds_per_call
from workloads import workloads

LIBRARIES = {"evenflow": "evenflow", "tensorflow": "TensorFlow", "numpy": "NumPy", "torch": "PyTorch", "jax": "JAX"}
FIRST_OPS = {
    "evenflow": "import evenflow as tf; tf.constant(1.0) + 1",
    "tensorflow": "import tensorflow as tf; tf.constant(1.0) + 1",
    "numpy": "import numpy",
}
# Settings that would hold a peer back, or have Python compile its modules on every start.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in UNSET}


def measure(library: str) -> dict[str, Any]:
    """Runs in the library's own process."""
    module, results = importlib.import_module(library), {}
    for workload in workloads():
        if version := workload.versions.get("tensorflow" if library == "evenflow" else library):
            call = version(module)
            summary = np.array(workload.summary(np.asarray(call())))
            results[workload.name] = summary, seconds_per_call(call, 0.3)
    return {"version": str(module.__version__), "results": results}


def measure_in_process(python: str, library: str) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile() as file:
        done = subprocess.run(
            [python, __file__, "--measure", library, file.name], env=ENVIRONMENT, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{library} failed:\n{done.stderr}")
        return pickle.load(file)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def report(rounds: list[dict[str, dict[str, Any]]]) -> None:
    print(
        "Microseconds per call, with",
        ", ".join(f"{LIBRARIES[n]} {rounds[0][n]['version']}" for n in list(LIBRARIES)[1:]),
        "\n",
    )
    print_row("Group", "Workload", *LIBRARIES.values(), "Against the fastest")
    print_row("---", "---", *["---:"] * (len(LIBRARIES) + 1))
    ratios: dict[str, list[float]] = {}
    for workload in workloads():
        expected, times = rounds[0]["tensorflow"]["results"][workload.name][0], {}
        for library in LIBRARIES:
            for summary, seconds in filter(None, (each[library]["results"].get(workload.name) for each in rounds)):
                np.testing.assert_allclose(
                    summary, expected, workload.tolerance, workload.tolerance, err_msg=f"{library}: {workload.name}"
                )
                times[library] = min(times.get(library, seconds), seconds)
        ratio = min(seconds for library, seconds in times.items() if library != "evenflow") / times["evenflow"]
        ratios.setdefault(workload.group, []).append(ratio)
        cells = [f"{float(f'{times[name] * 1e6:.3g}'):,g}" if name in times else "" for name in LIBRARIES]
        print_row(workload.group, workload.name, *cells, f"{ratio:.2f}x")
    print()
    for group, values in ratios.items():
        print(f"{group}: {statistics.geometric_mean(values):.2f}x the fastest peer by geometric mean")


def start_up(code: str) -> tuple[float, float]:
    """The seconds that a new process takes, and its peak megabytes."""
    code += "; print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, capture_output=True, check=True)
    return time.perf_counter() - start, int(done.stdout) / 1024


def report_start_up() -> None:
    runs = [
        {name: start_up(code) for name, code in FIRST_OPS.items() if name != "tensorflow" or i < 3} for i in range(21)
    ]
    medians = {name: np.median([run[name] for run in runs if name in run], axis=0) for name in FIRST_OPS}
    print()
    print_row("Import and a first op", "Milliseconds", "Megabytes", "Against importing NumPy")
    print_row("---", *["---:"] * 3)
    for name, (seconds, megabytes) in medians.items():
        relative = "{:.2f}x time, {:.2f}x memory".format(*medians[name] / medians["numpy"])
        print_row(LIBRARIES[name], f"{seconds * 1e3:.0f}", f"{megabytes:.0f}", relative)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="an interpreter that has NumPy, PyTorch and JAX")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        library, path = options.measure
        Path(path).write_bytes(pickle.dumps(measure(library)))
        return
    pythons = {name: sys.executable if name in ("evenflow", "tensorflow") else options.peers for name in LIBRARIES}
    report(
        [{name: measure_in_process(python, name) for name, python in pythons.items()} for _ in range(options.rounds)]
    )
    report_start_up()


if __name__ == "__main__":
    main()
