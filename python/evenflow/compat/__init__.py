"""The API of other TensorFlow versions."""

from evenflow._namespace import fallback

__getattr__ = fallback(__name__, ("v1",))
