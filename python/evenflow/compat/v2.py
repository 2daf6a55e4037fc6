"""`import tensorflow.compat.v2 as tf` gives the ordinary API."""

from typing import Any

import evenflow


def enable_v2_behavior() -> None:
    """Asks for what is the default."""


def __getattr__(name: str) -> Any:
    return getattr(evenflow, name)
