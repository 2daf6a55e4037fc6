"""TFRecord files."""

import dataclasses
import os
import weakref
import zlib
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from evenflow import _core, errors
from evenflow._namespace import lacks
from evenflow.io._paths import PathLike


class TFRecordCompressionType:
    """TensorFlow 1's numbers for the kinds of compression."""

    NONE, ZLIB, GZIP = range(3)


@dataclasses.dataclass
class TFRecordOptions:
    """How to compress records: "GZIP", "ZLIB" or "", and zlib's settings. The buffer sizes are only hints."""

    compression_type_map: ClassVar[dict[int, str]] = {0: "", 1: "ZLIB", 2: "GZIP"}

    compression_type: Any = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None

    def __post_init__(self) -> None:
        self.get_compression_type_string(self.compression_type)

    @classmethod
    def get_compression_type_string(cls, options: Any) -> str:
        """The name of the compression that options, a number or a name ask for."""
        kind = options.compression_type if isinstance(options, TFRecordOptions) else options
        name = cls.compression_type_map.get(kind, kind or "")
        if name not in cls.compression_type_map.values():
            raise ValueError(f"Not a valid compression_type: {options!r}. It must be 'GZIP', 'ZLIB' or ''.")
        return name


def _zlib_settings(options: TFRecordOptions) -> list[int]:
    if options.flush_mode not in (None, zlib.Z_NO_FLUSH) or options.compression_method not in (None, zlib.DEFLATED):
        lacks("the TFRecordOptions flush_mode and compression_method, other than their defaults")
    given = options.compression_level, options.window_bits, options.mem_level, options.compression_strategy
    usual = zlib.Z_DEFAULT_COMPRESSION, zlib.MAX_WBITS, 9, zlib.Z_DEFAULT_STRATEGY
    return [default if value is None else value for value, default in zip(given, usual, strict=True)]


def _close_if_ours(writer: _core.TFRecordWriter, process: int) -> None:
    if os.getpid() == process:
        writer.close()


class TFRecordWriter:
    """Writes records to a new file. It is closed when it is dropped, or at exit, if not before."""

    def __init__(self, path: PathLike, options: Any = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        compression = options.get_compression_type_string(options)
        self._writer = _core.TFRecordWriter(os.fsencode(path), compression, *_zlib_settings(options))
        self._finalizer = weakref.finalize(self, _close_if_ours, self._writer, os.getpid())

    def _open(self) -> _core.TFRecordWriter:
        if not self._finalizer.alive:
            raise errors.FailedPreconditionError(None, None, "Writer is closed.")
        return self._writer

    def write(self, record: bytes | str) -> None:
        """Adds one record."""
        self._open().write(record)

    def flush(self) -> None:
        """Lets readers see the records so far."""
        self._open().flush()

    def close(self) -> None:
        """Finishes the file."""
        if self._finalizer.detach():
            self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def tf_record_iterator(path: PathLike, options: Any = None) -> Iterator[bytes]:
    """The records of a file, in order."""
    reader = _core.TFRecordReader(os.fsencode(path), TFRecordOptions.get_compression_type_string(options))
    return iter(reader.next, None)
