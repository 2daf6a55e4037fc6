"""The `checkpoint` file, which lists the checkpoints in a folder."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from evenflow import _core, _protos
from evenflow._logging import get_logger
from evenflow.io._paths import local

_FILENAME = "checkpoint"


def checkpoint_exists(checkpoint_prefix: Any) -> bool:
    """Whether there is a checkpoint with this prefix."""
    return os.path.isfile(local(checkpoint_prefix) + b".index")


def write_checkpoint_state(
    folder: str, prefixes: Sequence[str], times: Sequence[float] = (), preserved: float = 0, filename: str | None = None
) -> None:
    """Lists these checkpoints, of which the last is the latest. Names are relative, so the folder can be moved."""
    from google.protobuf import text_format

    names = [os.path.relpath(prefix, folder or os.curdir) for prefix in prefixes]
    state = _protos.CheckpointState(
        model_checkpoint_path=names[-1],
        all_model_checkpoint_paths=names,
        all_model_checkpoint_timestamps=times,
        last_preserved_timestamp=preserved,
    )
    path = os.path.join(folder, filename or _FILENAME)
    _core.replace_file(os.fsencode(path), text_format.MessageToString(state).encode())


def get_checkpoint_state(checkpoint_dir: Any, latest_filename: str | None = None) -> Any:
    """The folder's CheckpointState message, with paths that lead into the folder, or None if it has none."""
    from google.protobuf import text_format

    folder = os.fsdecode(local(checkpoint_dir))
    path = os.path.join(folder, latest_filename or _FILENAME)
    try:
        with open(path, "rb") as file:
            state = text_format.Merge(file.read(), _protos.CheckpointState())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (text_format.ParseError, UnicodeDecodeError) as error:
        get_logger().warning("%s is corrupt, and is ignored: %s", path, error)
        return None
    if not state.model_checkpoint_path:
        raise ValueError(f"Invalid checkpoint state loaded from {folder}: {path} names no checkpoint.")
    state.model_checkpoint_path = os.path.join(folder, state.model_checkpoint_path)
    state.all_model_checkpoint_paths[:] = [os.path.join(folder, name) for name in state.all_model_checkpoint_paths]
    return state


def latest_checkpoint(checkpoint_dir: Any, latest_filename: str | None = None) -> str | None:
    """The prefix of the checkpoint that was last saved in the folder, if any."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    if state is not None and not checkpoint_exists(state.model_checkpoint_path):
        get_logger().error("The latest checkpoint, %s, is missing.", state.model_checkpoint_path)
        return None
    return None if state is None else str(state.model_checkpoint_path)


def checkpoints_iterator(
    checkpoint_dir: Any,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """Yields the folder's latest checkpoint whenever it changes. After a `timeout` it ends, if `timeout_fn` agrees."""
    last = None
    while True:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while (latest := latest_checkpoint(checkpoint_dir)) in (None, last) and time.monotonic() + 1 <= deadline:
            time.sleep(1)
        if latest is not None and latest != last:
            earliest = time.monotonic() + min_interval_secs
            yield (last := latest)
            time.sleep(max(earliest - time.monotonic(), 0))
        elif timeout_fn is None or timeout_fn():
            return
