"""Settings that programs commonly make at start-up."""

from evenflow._namespace import fallback
from evenflow.config import (
    LogicalDeviceConfiguration,
    PhysicalDevice,
    get_logical_device_configuration,
    list_physical_devices,
    set_logical_device_configuration,
)
from evenflow.config import get_visible_devices as get_visible_devices
from evenflow.config import list_logical_devices as list_logical_devices
from evenflow.config import set_visible_devices as set_visible_devices

VirtualDeviceConfiguration = LogicalDeviceConfiguration
get_virtual_device_configuration = get_logical_device_configuration
set_virtual_device_configuration = set_logical_device_configuration


def enable_op_determinism() -> None:
    """Asks for ops to give the same results on every run, which they always do."""


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Allows or forbids products of lower precision on a GPU. evenflow never uses them."""


def tensor_float_32_execution_enabled() -> bool:
    """Whether products may be of lower precision than their dtype."""
    return False


def get_device_details(device: PhysicalDevice) -> dict[str, str]:
    """What is known of a GPU. Nothing is reported of the CPU."""
    if device not in list_physical_devices():
        raise ValueError(f"Unrecognized device: {device!r}")
    return {}


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """A setting of GPUs, so it raises for the one device that there is."""
    kind = "Cannot set memory growth on non-GPU" if device in list_physical_devices() else "Unrecognized device:"
    raise ValueError(f"{kind} {device!r}")


__getattr__ = fallback(__name__)
