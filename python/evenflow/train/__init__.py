"""Checkpoints, and the messages that training data is stored in."""

from evenflow._namespace import fallback

_DEFERRED: dict[str, str] = {}

__getattr__ = fallback(__name__, (), _DEFERRED)
