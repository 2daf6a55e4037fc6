"""TensorFlow's experimental namespaces."""

from evenflow._namespace import fallback

__getattr__ = fallback(
    __name__,
    ("dlpack", "numpy"),
    {
        "ExtensionType": "experimental._extension_type.ExtensionType",
        "Optional": "data._optional.Optional",
        "dispatch_for_api": "experimental._extension_type.dispatch_for_api",
    },
)
