"""Devices, and how functions run."""

from typing import NamedTuple

from evenflow import _core
from evenflow._namespace import fallback


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The machine's devices: the CPU."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The devices that ops can be placed on: the CPU."""
    return [LogicalDevice("/device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Makes each `tf.function` call its Python function directly, for debugging."""
    _core.run_functions_eagerly(bool(run_eagerly))


def functions_run_eagerly() -> bool:
    """What `run_functions_eagerly` was last told."""
    return _core.functions_run_eagerly()


__getattr__ = fallback(__name__, ("threading",))
