"""Every op in the registry, under TensorFlow's name and with its arguments.

>>> AddV2(x=1, y=2).numpy().item()
3
"""

import inspect
from typing import Any

from evenflow._core import ops as _ops
from evenflow._namespace import fallback

globals().update({name: op for name, op in vars(_ops).items() if not name.startswith("_")})


def _signature(required: list[str], optional: dict[str, Any]) -> inspect.Signature:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    defaults = {name: value.decode() if isinstance(value, bytes) else value for name, value in optional.items()}
    return inspect.Signature(
        [inspect.Parameter(name, kind) for name in required]
        + [inspect.Parameter(name, kind, default=value) for name, value in {**defaults, "name": None}.items()]
    )


__getattr__ = fallback(__name__)
