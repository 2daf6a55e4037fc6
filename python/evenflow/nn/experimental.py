"""The parts of `tf.nn` that TensorFlow calls experimental."""

from evenflow._namespace import fallback
from evenflow.nn._dropout import general_dropout as general_dropout
from evenflow.nn._dropout import stateless_dropout as stateless_dropout

__getattr__ = fallback(__name__)
