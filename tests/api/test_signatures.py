"""Every public function that evenflow shares with TensorFlow can be called in the same ways, and is documented."""

import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import evenflow
import pytest
from oracle import tensorflow

coverage = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "api_coverage.py")))


def simple(default):
    """A default in a form that compares across the two libraries, or Ellipsis if it has none."""
    if default is inspect.Parameter.empty:
        return "required"
    if type(default).__name__ == "DType":
        return f"tf.{default.name}"
    if isinstance(default, list | tuple):
        return [simple(item) for item in default]
    if isinstance(default, str):
        return repr(default)
    return default if default is None or type(default) in (bool, int, float) else ...


def differences(ours, theirs):
    if not inspect.getdoc(ours):
        yield "has no docstring"
    try:
        got, want = (inspect.signature(function).parameters for function in (ours, theirs))
    except ValueError:
        yield "has no signature"
        return
    if any(each.kind is each.VAR_KEYWORD for each in want.values()):  # evenflow may spell out what those can be
        got = {name: each for name, each in got.items() if name in want or each.kind is not each.KEYWORD_ONLY}
        want = {name: each for name, each in want.items() if name in got or each.kind is not each.VAR_KEYWORD}
    spelled = [
        [str(each.replace(default=each.empty, annotation=each.empty)) for each in side.values()] for side in (got, want)
    ]
    if spelled[0] != spelled[1]:
        yield f"takes ({', '.join(spelled[0])}), not ({', '.join(spelled[1])})"
        return
    for name, parameter in want.items():
        if got[name].kind not in (parameter.kind, parameter.POSITIONAL_OR_KEYWORD):
            yield f"takes {name} as {got[name].kind.description}"
        default, expected = simple(got[name].default), simple(parameter.default)
        if expected is not ... and default != expected:
            yield f"has {name}={default}, not {expected}"


@pytest.mark.parametrize("namespace", coverage.NAMESPACES)
def test_functions_have_tensorflows_signatures(namespace):
    ours, theirs = coverage.find(evenflow, namespace), coverage.find(tensorflow(), namespace)
    shared = [
        name
        for name in coverage.public_names(tensorflow(), namespace)
        if inspect.isfunction(getattr(theirs, name)) and coverage.has(ours, name)
    ]
    assert shared
    faults = [
        f"{namespace}.{name} {difference}"
        for name in shared
        for difference in differences(getattr(ours, name), getattr(theirs, name))
    ]
    assert not faults, "\n".join(faults)
