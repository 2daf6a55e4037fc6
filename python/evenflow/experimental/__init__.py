"""TensorFlow's experimental namespaces."""

from evenflow._namespace import fallback

__getattr__ = fallback(__name__, ("dlpack", "numpy"), {"Optional": "data._optional.Optional"})
