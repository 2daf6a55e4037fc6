"""Times every op that has a test table, on its first case and on its large one, beside TensorFlow and NumPy.

NumPy's time is that of the table's reference, where that is one of NumPy's own functions. The worst ratios come first.
"""

import argparse
import functools
import importlib
import multiprocessing
import statistics
import sys
from pathlib import Path

from timing import seconds_per_call

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import op_table


def measure(library: str, chosen: list[str], budget: float) -> dict[tuple[str, str], float]:
    module, times = importlib.import_module(library), {}
    for op, table in op_table.all_tables().items():
        if op.startswith("_") or (chosen and op not in chosen):
            continue
        for size, row in (("small", next(iter(table.cases.values()))), ("large", table.large)):
            case = op_table.Call(op, row, table.dtypes[0])
            if library != "numpy":
                operands = case.operands(module)  # kept, since a handle does not keep TensorFlow's variable alive
                call = functools.partial(getattr(module.raw_ops, op), **case.keywords(operands))
            elif (
                str(getattr(table.reference, "__module__", "numpy")).startswith("numpy")
                and table.reference
                and not case.attrs
            ):
                call = functools.partial(table.reference, *case.nested(case.arrays))
            else:
                continue
            try:
                times[op, size] = seconds_per_call(call, budget)
            except Exception:
                if library == "evenflow":
                    raise
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*")
    parser.add_argument("--budget", type=float, default=0.05, help="seconds for each timing")
    options = parser.parse_args()
    times = {}
    for library in ("evenflow", "tensorflow", "numpy"):
        with multiprocessing.get_context("spawn").Pool(1) as process:
            times[library] = process.apply(measure, (library, options.ops, options.budget))
    ratios = {key: seconds / times["evenflow"][key] for key, seconds in times["tensorflow"].items()}
    print(
        "| Op | Size | evenflow, µs | TensorFlow, µs | NumPy, µs | Against TensorFlow |\n| --- | --- |" + " ---: |" * 4
    )
    for key in sorted(ratios, key=ratios.__getitem__):
        cells = [f"{each[key] * 1e6:,.1f}" if key in each else "" for each in times.values()]
        print("|", " | ".join([*key, *cells, f"{ratios[key]:.2f}x"]), "|")
    print()
    for size in ("small", "large"):
        values = [ratio for (_, each), ratio in ratios.items() if each == size]
        mean, slower = statistics.geometric_mean(values), sum(ratio < 1 for ratio in values)
        print(f"{size}: {len(values)} ops, {mean:.1f}x by geometric mean, {slower} slower")
    print("TensorFlow could not run:", *sorted({op for op, _ in times["evenflow"].keys() - ratios.keys()}) or ["none"])


if __name__ == "__main__":
    main()
