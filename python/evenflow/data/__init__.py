"""Input pipelines."""

from evenflow._namespace import fallback
from evenflow.data._dataset import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY, Dataset, DatasetSpec
from evenflow.data._iterator import Iterator, IteratorSpec, NumpyIterator
from evenflow.data._options import Options, ThreadingOptions
from evenflow.data._readers import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "FixedLengthRecordDataset",
    "Iterator",
    "IteratorSpec",
    "NumpyIterator",
    "Options",
    "TFRecordDataset",
    "TextLineDataset",
    "ThreadingOptions",
]

__getattr__ = fallback(__name__, ("experimental",))
