"""CheckpointManager."""

import contextlib
import glob
import os
import time
from collections.abc import Callable
from typing import Any

from evenflow.io._paths import local
from evenflow.train._checkpoint import Checkpoint, CheckpointOptions
from evenflow.train._state import get_checkpoint_state, write_checkpoint_state


def delete_checkpoint(prefix: str) -> None:
    """Removes a checkpoint's index and shards."""
    for path in [f"{prefix}.index", *glob.glob(f"{glob.escape(prefix)}.data-?????-of-?????")]:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)


class CheckpointManager:
    """Saves numbered checkpoints in a folder, and deletes the oldest. It takes over those that it finds there."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Any,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Any = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"Expected a positive integer or `None` for `max_to_keep`, got {max_to_keep}.")
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError("`step_counter` should be passed if `checkpoint_interval` is not None.")
        self.checkpoint, self.directory, self.checkpoint_interval = (
            checkpoint,
            os.fsdecode(local(directory)),
            checkpoint_interval,
        )
        self._max_to_keep, self._hours_between_preserved = max_to_keep, keep_checkpoint_every_n_hours
        self._stem, self._init_fn = os.path.join(self.directory, checkpoint_name), init_fn
        self._step_counter = step_counter
        self._last_step: int | None = None

        now, state = time.time(), get_checkpoint_state(self.directory)
        self.latest_checkpoint: str | None = state.model_checkpoint_path if state else None
        self._last_preserved = min(state.last_preserved_timestamp, now) if state else now - 1
        listed = (
            zip(state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps, strict=False) if state else ()
        )
        self._times = {prefix: min(saved, now) for prefix, saved in listed if min(saved, now) > self._last_preserved}

    @property
    def checkpoints(self) -> list[str]:
        """The prefixes of the checkpoints that it may yet delete, oldest first."""
        return list(self._times)

    def save(
        self, checkpoint_number: Any = None, check_interval: bool = True, options: CheckpointOptions | None = None
    ) -> str | None:
        """Saves a checkpoint and gives its prefix, or None if fewer than `checkpoint_interval` steps have passed."""
        step = None
        if self.checkpoint_interval is not None:
            step = int(self._step_counter)
            if self._last_step is not None and (
                step == self._last_step or (check_interval and step < self._last_step + self.checkpoint_interval)
            ):
                return None
        prefix = self.checkpoint._save_numbered(self._stem, checkpoint_number, options, self._record)
        self._last_step = step
        return prefix

    def _record(self, latest: str) -> None:
        """Old checkpoints are deleted last, when nothing lists them any more."""
        times = {prefix: saved for prefix, saved in self._times.items() if prefix != latest} | {latest: time.time()}
        preserved, hours, expired = self._last_preserved, self._hours_between_preserved, []
        for prefix in list(times)[: -self._max_to_keep] if self._max_to_keep else ():
            saved = times.pop(prefix)
            if hours and saved - 3600 * hours >= preserved:
                preserved = saved
            else:
                expired.append(prefix)
        write_checkpoint_state(self.directory, list(times), list(times.values()), preserved)
        self.latest_checkpoint, self._times, self._last_preserved = latest, times, preserved
        for prefix in expired:
            if os.path.abspath(prefix) != os.path.abspath(latest):
                delete_checkpoint(prefix)

    def restore_or_initialize(self) -> str | None:
        """Restores the latest checkpoint and gives its prefix. If there is none, it calls `init_fn`."""
        if self.latest_checkpoint is not None:
            self.checkpoint.restore(self.latest_checkpoint)
            if self.checkpoint_interval is not None:
                self._last_step = int(self._step_counter)
        elif self._init_fn is not None:
            self._init_fn()
        return self.latest_checkpoint

    def sync(self) -> None:
        """Does nothing, since a save is on the disk when it returns."""
