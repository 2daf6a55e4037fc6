"""tf.lookup: tables from keys to values."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._namespace import fallback
from evenflow.lookup._initializers import KeyValueTensorInitializer, TextFileIndex, TextFileInitializer
from evenflow.lookup._static import StaticHashTable, StaticVocabularyTable

__getattr__ = fallback(__name__, ("experimental",))
