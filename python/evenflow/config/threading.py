"""The size of the thread pool. It changes speed only, never results."""

from evenflow import _core
from evenflow._namespace import fallback

_requested = {"intra": 0, "inter": 0}


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Sets how many threads one op may use; 0 means every core that the process may use."""
    _core.set_thread_count(num_threads)
    _requested["intra"] = num_threads


def get_intra_op_parallelism_threads() -> int:
    """What was last set, or 0."""
    return _requested["intra"]


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Sets an upper limit on the ops that one call runs side by side. evenflow runs one at a time."""
    _requested["inter"] = num_threads


def get_inter_op_parallelism_threads() -> int:
    """What was last set, or 0."""
    return _requested["inter"]


__getattr__ = fallback(__name__)
