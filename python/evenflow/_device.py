"""Device placement."""

import contextlib
import re

_NAME = r"(/?(job:\w+|(replica|task):(\d+|\*)|device:\w+(:(\d+|\*))?|(cpu|gpu)(:(\d+|\*))?))*/?"


def device(device_name: str | None) -> contextlib.AbstractContextManager[None]:
    """Asks for the ops inside the block to run on a device. As with soft placement, an absent one means the CPU."""
    device_name = getattr(device_name, "name", device_name)
    if device_name is not None and not re.fullmatch(_NAME, device_name, re.IGNORECASE):
        raise ValueError(f"Malformed device specification {device_name!r}")
    return contextlib.nullcontext()
