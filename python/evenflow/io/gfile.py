"""Local files and folders. Failures raise the classes of `tf.errors`."""

import os
import shutil
import stat as modes
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from evenflow import _core, errors
from evenflow._namespace import fallback
from evenflow.io._file import GFile as GFile
from evenflow.io._paths import PathLike, Using, local


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def get_registered_schemes() -> list[str]:
    """What may come before "://" in a name."""
    return ["", "file"]


def join(path: PathLike, *paths: PathLike) -> str:
    """Joins the parts of a name, as `os.path.join` does."""
    return os.path.join(*map(os.fsdecode, (path, *paths)))


def exists(path: PathLike) -> bool:
    """Whether there is such a file or folder."""
    return os.path.exists(local(path))


def isdir(path: PathLike) -> bool:
    """Whether there is such a folder."""
    return os.path.isdir(local(path))


def stat(path: PathLike) -> FileStatistics:
    """The size of a file, when it last changed, and whether it is a folder."""
    with Using(path) as name:
        found = os.stat(name)
    return FileStatistics(found.st_size, found.st_mtime_ns, modes.S_ISDIR(found.st_mode))


def glob(pattern: PathLike | Iterable[PathLike]) -> list[str]:
    """The paths that match a pattern, or each of several. `*`, `?` and `[...]` match within one name."""
    patterns = [pattern] if isinstance(pattern, str | bytes | os.PathLike) else pattern
    return [os.fsdecode(path) for each in patterns for path in _core.matching_paths(os.fsencode(each))]


def listdir(path: PathLike) -> list[str]:
    """The names in a folder, in no particular order."""
    if not isdir(path):
        raise errors.NotFoundError(None, None, f"Could not find directory {os.fsdecode(path)}")
    with Using(path) as name:
        return os.listdir(os.fsdecode(name))


def walk(
    top: PathLike, topdown: bool = True, onerror: Callable[[Exception], Any] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each folder from `top` down, with the names of its folders and of its files. Links are followed."""
    top = os.fsdecode(top)
    try:
        names = listdir(top)
    except errors.NotFoundError as error:
        if onerror:
            onerror(error)
        return
    folders: list[str] = []
    files: list[str] = []
    for name in names:
        (folders if isdir(join(top, name)) else files).append(name)
    if topdown:
        yield top, folders, files
    for folder in folders:
        yield from walk(join(top, folder), topdown, onerror)
    if not topdown:
        yield top, folders, files


def mkdir(path: PathLike) -> None:
    """Makes a folder, unless it exists. Its parent must."""
    with Using(path) as name:
        if not os.path.isdir(name):
            os.mkdir(name)


def makedirs(path: PathLike) -> None:
    """Makes a folder and its parents, unless they exist."""
    with Using(path) as name:
        os.makedirs(name or b".", exist_ok=True)


def remove(path: PathLike) -> None:
    """Deletes a file."""
    with Using(path) as name:
        os.remove(name)


def rmtree(path: PathLike) -> None:
    """Deletes a file, or a folder with all that is in it. Links are not followed."""
    with Using(path) as name:
        (shutil.rmtree if modes.S_ISDIR(os.lstat(name).st_mode) else os.remove)(name)


def _check_vacant(dst: PathLike, overwrite: bool) -> None:
    if not overwrite and exists(dst):
        raise errors.AlreadyExistsError(None, None, f"file already exists: {os.fsdecode(dst)}")


def copy(src: PathLike, dst: PathLike, overwrite: bool = False) -> None:
    """Copies a file and its permissions. A failure leaves `dst` as it was."""
    _check_vacant(dst, overwrite)
    _core.copy_file(local(src), local(dst))


def rename(src: PathLike, dst: PathLike, overwrite: bool = False) -> None:
    """Moves a file or a folder, within one file system."""
    _check_vacant(dst, overwrite)
    with Using(src) as name:
        os.replace(name, local(dst))


__getattr__ = fallback(__name__)
