"""Devices, and how functions run."""

from typing import NamedTuple

from evenflow import _core
from evenflow._namespace import fallback, lacks


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    memory_limit: float | None = None
    experimental_priority: int | None = None
    experimental_device_ordinal: int | None = None


_configurations: dict[PhysicalDevice, list[LogicalDeviceConfiguration]] = {}


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The machine's devices: the CPU."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The devices that ops can be placed on: the CPU."""
    count = max(map(len, _configurations.values()), default=1) if device_type in (None, "CPU") else 0
    return [LogicalDevice(f"/device:CPU:{number}", "CPU") for number in range(count)]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The devices that the runtime may use."""
    return list_physical_devices(device_type)


def set_visible_devices(devices: PhysicalDevice | list[PhysicalDevice], device_type: str | None = None) -> None:
    """Hides the devices of a type that are not listed. The CPU cannot be hidden, and there is no other."""
    listed = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    if any(device not in list_physical_devices() for device in listed):
        raise ValueError(f"Unrecognized device among {listed!r}.")
    if not listed and device_type in (None, "CPU"):
        lacks("running with the CPU hidden")


def get_logical_device_configuration(device: PhysicalDevice) -> list[LogicalDeviceConfiguration] | None:
    """What `set_logical_device_configuration` was last told for the device, if anything."""
    if device not in list_physical_devices():
        raise ValueError(f"Unrecognized device: {device!r}")
    return _configurations.get(device)


def set_logical_device_configuration(device: PhysicalDevice, logical_devices: list[LogicalDeviceConfiguration]) -> None:
    """Lists the CPU as several logical devices. They share its memory and threads."""
    get_logical_device_configuration(device)
    if any(each != LogicalDeviceConfiguration() for each in logical_devices):
        raise ValueError("A logical CPU takes no memory limit, priority or ordinal.")
    _configurations[device] = list(logical_devices)


def get_soft_device_placement() -> bool:
    """Whether an op that is placed on an absent device runs on the CPU, as it always does."""
    return True


def set_soft_device_placement(enabled: bool) -> None:
    """Lets an op that is placed on an absent device run on the CPU."""
    if not enabled:
        lacks("strict device placement")


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Makes each `tf.function` call its Python function directly, for debugging."""
    _core.run_functions_eagerly(bool(run_eagerly))


def functions_run_eagerly() -> bool:
    """What `run_functions_eagerly` was last told."""
    return _core.functions_run_eagerly()


experimental_run_functions_eagerly = run_functions_eagerly
experimental_functions_run_eagerly = functions_run_eagerly

__getattr__ = fallback(__name__, ("experimental", "optimizer", "threading"))
