"""Datasets of the records in files."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._spec import TensorSpec
from evenflow.data import _structure
from evenflow.data._dataset import Dataset, DatasetSpec

_STRING = TensorSpec([], tf.string)


def or_else(value: Any, default: Any) -> Any:
    return default if value is None else value


class _Records(Dataset):
    """The strings that `read` finds in files, whose names are a tensor or a dataset."""

    _element_spec = _STRING

    def __init__(self, filenames: Any, read: Callable[[Tensor], Tensor], num_parallel_reads: Any) -> None:
        if not isinstance(filenames, Dataset):
            names = convert_to_tensor(_structure.paths(filenames), dtype_hint=tf.string)
            if names.dtype is not tf.string:
                raise TypeError(f"`filenames` must be strings, but are {names.dtype.name}.")
            names = ops.Reshape(names, [-1])
            if num_parallel_reads is None:
                super().__init__(read(names))
                return
            filenames = Dataset.from_tensor_slices(names)
        if not _structure.is_scalar(filenames.element_spec, tf.string):
            raise TypeError(f"`filenames` must be a dataset of scalar strings, but is {filenames!r}.")
        cycle = or_else(num_parallel_reads, 1)
        records = filenames.interleave(
            lambda name: DatasetSpec(_STRING)._wrap(read(name)), cycle, 1, num_parallel_reads
        )
        super().__init__(records._variant_tensor)
        self._inheriting(records)


class _Compressible(_Records):
    _op: Any

    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        options = or_else(compression_type, ""), or_else(buffer_size, 0)
        super().__init__(filenames, lambda names: self._op(names, *options), num_parallel_reads)


class TFRecordDataset(_Compressible):
    """The records of TFRecord files, which may be "GZIP" or "ZLIB". `num_parallel_reads` files are interleaved."""

    _op = ops.TFRecordDataset


class TextLineDataset(_Compressible):
    """The lines of text files, without their ends. The arguments are those of `TFRecordDataset`."""

    _op = ops.TextLineDataset


class FixedLengthRecordDataset(_Records):
    """The pieces of `record_bytes` each that lie between the header and the footer of binary files."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        layout = or_else(header_bytes, 0), record_bytes, or_else(footer_bytes, 0)
        options = *layout, or_else(buffer_size, 0), or_else(compression_type, "")
        super().__init__(filenames, lambda names: ops.FixedLengthRecordDatasetV2(names, *options), num_parallel_reads)
