"""tf.saved_model.experimental."""

from evenflow._namespace import fallback
from evenflow._trackable import TrackableResource

__all__ = ["TrackableResource"]
__getattr__ = fallback(__name__)
