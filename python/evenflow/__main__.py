"""Runs a program as `python` would, with `tensorflow` resolved to evenflow."""

import builtins
import os
import pkgutil
import runpy
import sys
import types
from importlib.machinery import SourceFileLoader
from typing import Any

import evenflow

USAGE = "usage: python -m evenflow (SCRIPT | -m MODULE | -c COMMAND) [ARGUMENT ...]"


def _set_first_path(entry: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = entry


def _run_module(name: str, alter_argv: bool) -> None:
    # This is the function that `python -m` itself calls; the public one undoes `__main__` when it returns.
    getattr(runpy, "_run_module_as_main")(name, alter_argv)  # noqa: B009


def _run_script(path: str, namespace: dict[str, Any]) -> None:
    absolute = os.path.abspath(path)
    if pkgutil.get_importer(absolute) is not None:  # a folder or a zip file
        sys.path[: 0 if sys.flags.safe_path else 1] = [absolute]
        return _run_module("__main__", False)
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        print(
            f"{sys.executable}: can't open file {absolute!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr
        )
        sys.exit(2)
    _set_first_path(os.path.dirname(os.path.realpath(path)))
    namespace.update(__file__=absolute, __cached__=None, __loader__=SourceFileLoader("__main__", absolute))
    exec(compile(source, absolute, "exec", dont_inherit=True), namespace)


def _without_launcher(traceback: types.TracebackType | None) -> types.TracebackType | None:
    while traceback and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    return traceback


def main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        return print(f"{USAGE}\n\n{__doc__}")
    if not arguments or (arguments[0].startswith("-") and (arguments[0] not in ("-m", "-c") or len(arguments) < 2)):
        print(USAGE, file=sys.stderr)
        sys.exit(2)
    evenflow.install()
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    namespace = vars(program)
    namespace["__builtins__"] = builtins
    first = arguments[0]
    sys.argv[:] = [first, *arguments[2:]] if first.startswith("-") else arguments
    try:
        if first == "-m":
            _run_module(arguments[1], True)
        elif first == "-c":
            _set_first_path("")
            exec(compile(arguments[1], "<string>", "exec", dont_inherit=True), namespace)
        else:
            _run_script(first, namespace)
    except Exception as error:
        sys.excepthook(type(error), error, error.with_traceback(_without_launcher(error.__traceback__)).__traceback__)
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1:])
