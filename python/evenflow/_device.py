"""Device placement."""

import contextlib
import re
from typing import Any, NamedTuple, Self

_NAME = r"(/?(job:\w+|(replica|task):(\d+|\*)|device:\w+(:(\d+|\*))?|(cpu|gpu)(:(\d+|\*))?))*/?"


class DeviceSpec(NamedTuple):
    """The parts of a device's name, any of which may be left open."""

    job: str | None = None
    replica: int | None = None
    task: int | None = None
    device_type: str | None = None
    device_index: int | None = None

    @classmethod
    def from_string(cls, spec: str) -> Self:
        device(spec)
        parts: dict[str, Any] = {}
        for key, *values in (part.removeprefix("device:").split(":") for part in spec.split("/") if part):
            number = int(values[0]) if values and values[0].isdecimal() else None
            known = {"job": values[0] if values else None, "replica": number, "task": number}
            parts |= {key: known[key]} if key in known else {"device_type": key.upper(), "device_index": number}
        return cls(**parts)

    def to_string(self) -> str:
        index = "*" if self.device_index is None else self.device_index
        unit = self.device_type and f"{self.device_type.upper()}:{index}"
        parts = zip(("job", "replica", "task", "device"), (*self[:3], unit), strict=True)
        return "".join(f"/{key}:{value}" for key, value in parts if value is not None)

    def replace(self, **kwargs: Any) -> Self:
        return self._replace(**kwargs)


def device(device_name: Any) -> contextlib.AbstractContextManager[None]:
    """Asks for the ops inside the block to run on a device. As with soft placement, an absent one means the CPU."""
    device_name = (
        device_name.to_string() if isinstance(device_name, DeviceSpec) else getattr(device_name, "name", device_name)
    )
    if device_name is not None and not re.fullmatch(_NAME, device_name, re.IGNORECASE):
        raise ValueError(f"Malformed device specification {device_name!r}")
    return contextlib.nullcontext()
