"""tf.train.experimental."""

from evenflow._namespace import fallback
from evenflow.train._checkpoint import PythonState

__all__ = ["PythonState"]
__getattr__ = fallback(__name__)
