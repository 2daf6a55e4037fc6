"""How functions are compiled."""

from evenflow._namespace import fallback

_settings = {"jit": ""}


def set_jit(enabled: bool | str) -> None:
    """Asks for functions to be compiled. They always are, so this changes only what `get_jit` says."""
    _settings["jit"] = "autoclustering" if enabled else ""


def get_jit() -> str:
    """What `set_jit` was last told."""
    return _settings["jit"]


__getattr__ = fallback(__name__)
