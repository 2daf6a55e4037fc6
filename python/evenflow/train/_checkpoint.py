"""Checkpoint."""

import abc
import dataclasses
import inspect
import os
from collections.abc import Callable
from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, convert_to_tensor, executing_eagerly
from evenflow._graph import init_scope, name_scope, session_graph
from evenflow._namespace import lacks
from evenflow._object_graph import ObjectGraph, children_of, is_saved, write_state
from evenflow._trackable import AutoTrackable, Trackable
from evenflow._variable import Variable
from evenflow.train._restore import LoadStatus, NothingRestored
from evenflow.train._state import checkpoint_exists, write_checkpoint_state


@dataclasses.dataclass
class CheckpointOptions:
    """Options for saving. There is one device, and a save is finished when it returns, so those two are only hints."""

    experimental_io_device: str | None = None
    experimental_enable_async_checkpoint: bool = False
    experimental_write_callbacks: list[Callable[..., Any]] | None = None
    enable_async: bool = False
    experimental_skip_slot_variables: bool = False
    experimental_sharding_callback: Any = None

    def __post_init__(self) -> None:
        if self.experimental_sharding_callback is not None:
            lacks("experimental_sharding_callback")

    def _announce(self, prefix: Any) -> None:
        for callback in self.experimental_write_callbacks or ():
            callback(prefix) if inspect.signature(callback).parameters else callback()


class PythonState(Trackable, abc.ABC):
    """An object whose state is saved as a string."""

    _state_is_traceable = False

    @abc.abstractmethod
    def serialize(self) -> str | bytes:
        """The state, at the time of a save."""

    @abc.abstractmethod
    def deserialize(self, string_value: bytes) -> None:
        """Takes back what `serialize` gave."""

    def _serialize_to_tensors(self) -> dict[str, Any]:
        if not executing_eagerly():
            lacks("saving a PythonState inside a tf.function")
        return {"py_state": convert_to_tensor(self.serialize(), dtypes.string)}

    def _restore_from_tensors(self, restored_tensors: dict[str, Tensor]) -> None:
        self.deserialize(restored_tensors["py_state"].numpy())

    def _state_to_put_back(self) -> dict[str, Any]:
        try:
            return self._serialize_to_tensors()
        except Exception:  # a new object need not have any state yet
            return {}


class Checkpoint(AutoTrackable):
    """Saves and restores the objects that are given to it by name, and all that they lead to.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Checkpoint(step=Variable(7)).save(f"{folder}/run")
    ...     status = Checkpoint(step=(step := Variable(0))).restore(path).assert_consumed()
    >>> int(step)
    7
    """

    def __init__(self, root: Any = None, **kwargs: Any) -> None:
        """With a `root`, the checkpoint is that object's, and `kwargs` are saved as if they were its children."""
        for name, value in {**kwargs, **({} if root is None else {"root": root})}.items():
            if not is_saved(value, "savedmodel"):
                raise ValueError(f"`Checkpoint` was expecting {name} to be a trackable object, but got {value!r}.")
        own = {} if root is None else children_of(root)
        for name, value in sorted(kwargs.items()):
            if own.get(name, value) is not value:
                raise ValueError(f"Cannot create a Checkpoint with the keyword argument {name}: root.{name} exists.")
            setattr(self, name, value)
        if root is not None:
            self.root = root
        counter = kwargs.get("save_counter", own.get("save_counter"))
        vars(self).update(_self_root=root, _self_counter=counter)

    def _graph_root(self) -> tuple[Any, dict[str, Any]]:
        """The object that is saved, and the children to attach to it."""
        if session_graph() is not None:
            lacks("tf.train.Checkpoint in a TensorFlow 1 graph; use tf.compat.v1.train.Saver")
        root = vars(self)["_self_root"]
        return (self, {}) if root is None else (root, children_of(self))

    @property
    def save_counter(self) -> Variable:
        """How many times `save` has been called. It is saved too."""
        if vars(self)["_self_counter"] is None:
            with init_scope(), name_scope(""):
                counter = Variable(0, trainable=False, name="save_counter", dtype=dtypes.int64)
            vars(self)["_self_counter"] = self._track_trackable(counter, "save_counter", overwrite=True)
        return vars(self)["_self_counter"]

    @save_counter.setter
    def save_counter(self, counter: Variable) -> None:
        vars(self)["_self_counter"] = counter

    def _write(self, prefix: Any, options: CheckpointOptions | None) -> None:
        graph = ObjectGraph(*self._graph_root())
        write_state(
            prefix, (graph if options and options.experimental_skip_slot_variables else graph.add_slots()).state()
        )

    def write(self, file_prefix: Any, options: CheckpointOptions | None = None) -> Any:
        """Writes a checkpoint with exactly this prefix, and gives the prefix. It works inside a `tf.function`."""
        prefix = os.fspath(file_prefix) if isinstance(file_prefix, os.PathLike) else file_prefix
        tensor = convert_to_tensor(prefix, dtypes.string)
        self._write(tensor, options)
        written = os.fsdecode(tensor.numpy()) if executing_eagerly() else tensor
        if options:
            options._announce(written)
        return written

    def _save_numbered(
        self, stem: Any, number: Any, options: CheckpointOptions | None, record: Callable[[str], None]
    ) -> str:
        """Counts a save, writes it as `number` or else as the count, and has it recorded."""
        if not executing_eagerly():
            raise NotImplementedError(
                "A numbered save keeps records in Python. In a tf.function, use Checkpoint.write."
            )
        count = int(self.save_counter)
        prefix = f"{os.fsdecode(stem)}-{count + 1 if number is None else int(number)}"
        try:
            self.save_counter.assign(count + 1)
            self._write(os.fsencode(prefix), options)
            record(prefix)
        except BaseException:
            self.save_counter.assign(count)
            raise
        if options:
            options._announce(prefix)
        return prefix

    def save(self, file_prefix: Any, options: CheckpointOptions | None = None) -> str:
        """Writes a checkpoint numbered by `save_counter`, makes it its folder's latest, and gives its prefix."""
        return self._save_numbered(
            file_prefix, None, options, lambda prefix: write_checkpoint_state(os.path.dirname(prefix), [prefix])
        )

    def read(self, save_path: Any, options: CheckpointOptions | None = None) -> LoadStatus:
        """Restores what `write` wrote. Objects that are attached later are restored then."""
        if save_path is None:
            return NothingRestored()
        return LoadStatus(save_path.numpy() if isinstance(save_path, Tensor) else save_path, *self._graph_root())

    def restore(self, save_path: Any, options: CheckpointOptions | None = None) -> LoadStatus:
        """Restores what `save` wrote, or a SavedModel's variables, as `read` does."""
        self.save_counter  # noqa: B018
        if isinstance(save_path, str | bytes | os.PathLike) and not checkpoint_exists(save_path):
            inside = os.path.join(os.fsdecode(save_path), "variables", "variables")
            if checkpoint_exists(inside):
                return self.read(inside, options).expect_partial()
        return self.read(save_path, options)

    def sync(self) -> None:
        """Does nothing, since a save is on the disk when it returns."""
