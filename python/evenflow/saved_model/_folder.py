"""Replacing the files of a SavedModel all at once."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from evenflow import _core
from evenflow.saved_model import SAVED_MODEL_FILENAME_PB

# These belong to the model that is replaced. Any other file in its folder stays.
_OUTDATED = ("fingerprint.pb", "saved_model.pbtxt", "variables/variables.*")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_tree(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        _sync(path)


def _exchange(staged: Path, folder: Path) -> None:
    """Swaps the two folders, once the new one has links to all else that the old one holds."""
    skipped = {path for pattern in _OUTDATED for path in folder.glob(pattern)} | {staged}
    skipped |= {folder / path.relative_to(staged) for path in staged.rglob("*") if path.is_file()}
    beside = folder.with_name(staged.name)
    try:
        shutil.copytree(staged, beside, copy_function=os.link)
        shutil.copytree(
            folder,
            beside,
            symlinks=True,
            ignore=lambda parent, names: [name for name in names if Path(parent, name) in skipped],
            copy_function=os.link,
            dirs_exist_ok=True,
        )
        for parent, _, _ in os.walk(beside):
            _sync(Path(parent))
        _core.exchange_paths(os.fsencode(beside), os.fsencode(folder))
        _sync(folder.parent)
    finally:
        shutil.rmtree(beside, ignore_errors=True)


def _move_in(staged: Path, folder: Path) -> None:
    """The graph's file goes first and comes last, so that it never describes another model's variables."""
    graph = folder / SAVED_MODEL_FILENAME_PB
    for path in [graph, *(path for pattern in _OUTDATED for path in folder.glob(pattern))]:
        path.unlink(missing_ok=True)
    _sync(folder)
    for parent, _, names in os.walk(staged):
        target = folder / Path(parent).relative_to(staged)
        target.mkdir(exist_ok=True)
        for name in names if target != folder else ():
            os.replace(Path(parent, name), target / name)
        _sync(target)
    _sync(folder)
    os.replace(staged / SAVED_MODEL_FILENAME_PB, graph)
    _sync(folder)


@contextlib.contextmanager
def replacing(export_dir: str) -> Iterator[Path]:
    """Gives an empty folder to write a model in. If the block succeeds, the model is then moved to `export_dir`."""
    folder = Path(export_dir).resolve()
    existed = folder.is_dir()
    staged = (folder if existed else folder.parent) / f".evenflow-{secrets.token_hex(8)}.tmp"
    staged.mkdir(parents=True)
    try:
        yield staged
        _sync_tree(staged)
        if not existed:
            staged.rename(folder)
            return _sync(folder.parent)
        # A mount point cannot be swapped, nor can a folder on some file systems. The working folder must not be.
        if (folder / SAVED_MODEL_FILENAME_PB).exists() and not Path.cwd().is_relative_to(folder):
            with contextlib.suppress(OSError):
                _exchange(staged, folder)
        if staged.exists():
            _move_in(staged, folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
