"""The version of TensorFlow that evenflow matches."""

from evenflow import __version__
from evenflow._namespace import fallback

VERSION = __version__

__getattr__ = fallback(__name__)
