"""Checkpoints, and the messages that training data is stored in."""

from evenflow._namespace import fallback

_LISTS = ("BytesList", "FloatList", "Int64List")
_MESSAGES = (*_LISTS, "Feature", "Features", "FeatureList", "FeatureLists", "Example", "SequenceExample")
_DEFERRED = {
    **{name: f"_protos.{name}" for name in _MESSAGES},
    "Checkpoint": "train._checkpoint.Checkpoint",
    "CheckpointOptions": "train._checkpoint.CheckpointOptions",
    "CheckpointManager": "train._manager.CheckpointManager",
    "list_variables": "train._reader.list_variables",
    "load_checkpoint": "train._reader.load_checkpoint",
    "load_variable": "train._reader.load_variable",
    "checkpoints_iterator": "train._state.checkpoints_iterator",
    "get_checkpoint_state": "train._state.get_checkpoint_state",
    "latest_checkpoint": "train._state.latest_checkpoint",
    "ExponentialMovingAverage": "train._averages.ExponentialMovingAverage",
    "CheckpointView": "train._views.CheckpointView",
    "TrackableView": "train._views.TrackableView",
}

__getattr__ = fallback(__name__, ("experimental",), _DEFERRED)
