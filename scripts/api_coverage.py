"""Prints, as a Markdown table, how many of TensorFlow's public names evenflow has in each namespace.

It needs the real TensorFlow beside evenflow, as in the test environment.
"""

import argparse
import os
from typing import Any

NAMESPACES = (
    "tf",
    "tf.math",
    "tf.nn",
    "tf.linalg",
    "tf.random",
    "tf.signal",
    "tf.bitwise",
    "tf.debugging",
    "tf.nest",
    "tf.strings",
    "tf.image",
    "tf.audio",
    "tf.io",
    "tf.io.gfile",
    "tf.summary",
    "tf.config",
    "tf.sparse",
    "tf.ragged",
    "tf.sets",
    "tf.quantization",
    "tf.experimental.numpy",
    "tf.experimental.numpy.random",
)


def has(module: Any, name: str) -> bool:
    """Whether the name can be used. Submodules are imported on first use, and may turn out not to exist."""
    try:
        return module is not None and hasattr(module, name)
    except ModuleNotFoundError:
        return False


def find(library: Any, namespace: str) -> Any:
    """A namespace of TensorFlow or of evenflow, or None if it is absent."""
    module = library
    for name in namespace.split(".")[1:]:
        module = getattr(module, name) if has(module, name) else None
    return module


def public_names(tensorflow: Any, namespace: str) -> list[str]:
    """The names that TensorFlow exports there, submodules included."""
    return sorted(name for name in dir(find(tensorflow, namespace)) if not name.startswith("_"))


def report(tensorflow: Any, evenflow: Any, with_names: bool) -> str:
    """The table, and if asked for, a list of the missing names after it."""
    table = ["| Namespace | TensorFlow | evenflow | Missing | Coverage |", "| --- | ---: | ---: | ---: | ---: |"]
    lists = []
    for namespace in NAMESPACES:
        names, ours = public_names(tensorflow, namespace), find(evenflow, namespace)
        missing = [name for name in names if not has(ours, name)]
        present = len(names) - len(missing)
        table.append(f"| `{namespace}` | {len(names)} | {present} | {len(missing)} | {100 * present // len(names)}% |")
        if missing and with_names:
            lists.append(f"- `{namespace}` lacks " + ", ".join(f"`{name}`" for name in missing))
    return "\n".join([*table, "", *lists]).rstrip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--missing", action="store_true", help="also list the names that evenflow lacks")
    arguments = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import evenflow
    import tensorflow

    if tensorflow is evenflow:
        parser.error("`import tensorflow` gave evenflow; run this with plain `python`, with TensorFlow installed")
    print(report(tensorflow, evenflow, arguments.missing))


if __name__ == "__main__":
    main()
