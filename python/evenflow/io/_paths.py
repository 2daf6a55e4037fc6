"""File names and errors, as the runtime treats them."""

import os
from types import TracebackType
from typing import Any

from evenflow import _core

PathLike = str | bytes | os.PathLike[Any]


def local(path: PathLike) -> bytes:
    """The name to give the operating system. Raises UnimplementedError for a remote file."""
    return _core.local_path(os.fsencode(path))


class Using:
    """Gives the local name of a file, and turns an OSError in the block into TensorFlow's error for it."""

    def __init__(self, path: PathLike) -> None:
        self._path = local(path)

    def __enter__(self) -> bytes:
        return self._path

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, OSError) and error.errno:
            _core.fail_on(self._path, error.errno)
