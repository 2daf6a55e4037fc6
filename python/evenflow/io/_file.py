"""tf.io.gfile.GFile."""

import os
from typing import IO, Any, Self

from evenflow import errors
from evenflow.io._paths import PathLike, Using


class GFile:
    """A file, which is opened by the first read or write. Text is UTF-8, and sizes and positions count bytes.

    As in TensorFlow, reading and writing have a position each, any mode but "a" empties the file at the first write,
    and `readline` drops carriage returns.
    """

    _reader: IO[bytes] | None = None
    _writer: IO[bytes] | None = None

    def __init__(self, name: PathLike, mode: str = "r") -> None:
        self._name, self._mode, self._binary = name, mode, "b" in mode
        self._access = mode.replace("b", "")
        if self._access not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError(None, None, f"mode is {mode!r}, but must be r, w, a, r+, w+ or a+")
        self._using = Using(name)

    @property
    def name(self) -> Any:
        return self._name

    @property
    def mode(self) -> str:
        return self._mode

    def _for_reading(self, path: bytes) -> IO[bytes]:
        if self._reader is None:
            if self._access in ("w", "a"):
                raise errors.PermissionDeniedError(None, None, f"File isn't open for reading: {self._name!s}")
            self._reader = open(path, "rb")  # noqa: SIM115
        return self._reader

    def _for_writing(self, path: bytes) -> IO[bytes]:
        if self._writer is None:
            if self._access == "r":
                raise errors.PermissionDeniedError(None, None, f"File isn't open for writing: {self._name!s}")
            self._writer = open(path, "ab" if "a" in self._access else "wb")  # noqa: SIM115
        return self._writer

    def _decoded(self, data: bytes) -> Any:
        return data if self._binary else data.decode()

    def size(self) -> int:
        """The length of the file, without what has yet to be flushed."""
        with self._using as path:
            return os.stat(path).st_size

    def read(self, n: int = -1) -> Any:
        """The next `n` bytes, or the rest."""
        with self._using as path:
            return self._decoded(self._for_reading(path).read(n))

    def readline(self) -> Any:
        """The next line with its newline, or nothing at the end."""
        with self._using as path:
            return self._decoded(self._for_reading(path).readline().replace(b"\r", b""))

    def readlines(self) -> list[Any]:
        """The remaining lines."""
        return list(self)

    def write(self, file_content: Any) -> None:
        """Writes text or bytes, whatever the mode."""
        with self._using as path:
            self._for_writing(path).write(file_content.encode() if isinstance(file_content, str) else file_content)

    def seek(self, offset: int | None = None, whence: int = 0, position: int | None = None) -> None:
        """Moves the position of reading. `position` is an older name for `offset`."""
        if (offset is None) == (position is None):
            raise TypeError("seek() takes exactly one of offset and position.")
        if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
            raise errors.InvalidArgumentError(None, None, f"whence is {whence}, but must be 0, 1 or 2")
        with self._using as path:
            self._for_reading(path).seek(offset or position or 0, whence)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        """The position of reading, or if the mode does not allow that, of writing."""
        with self._using as path:
            return (self._for_writing if self._access in ("w", "a") else self._for_reading)(path).tell()

    def flush(self) -> None:
        """Hands what has been written to the operating system."""
        with self._using:
            if self._writer:
                self._writer.flush()

    def close(self) -> None:
        """Flushes and closes the file."""
        for file in filter(None, (vars(self).pop("_reader", None), vars(self).pop("_writer", None))):
            with self._using:
                file.close()

    __del__ = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__
