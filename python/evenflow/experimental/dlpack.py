"""Sharing tensors with other libraries through DLPack."""

from typing import Any

from evenflow import _core
from evenflow._core import Tensor
from evenflow._namespace import fallback


def to_dlpack(tf_tensor: Tensor) -> Any:
    """A capsule that shares the tensor's memory. A variable's value is copied, so that it cannot be changed."""
    return _core.to_dlpack(_core.convert_to_tensor(tf_tensor), False)


def from_dlpack(dlcapsule: Any) -> Tensor:
    """A tensor that shares the capsule's memory, if that is contiguous. The capsule is consumed."""
    return _core.from_dlpack(dlcapsule)


__getattr__ = fallback(__name__)
