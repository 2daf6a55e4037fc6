"""Types for annotations and `isinstance`."""

from evenflow._namespace import fallback

__getattr__ = fallback(__name__, ("experimental",))
