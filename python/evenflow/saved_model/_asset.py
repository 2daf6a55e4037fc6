"""Asset."""

import os
from typing import Any

from evenflow import _core, dtypes
from evenflow._core import Tensor, convert_to_tensor
from evenflow._trackable import Trackable


class Asset(Trackable):
    """A file that a SavedModel takes a copy of. Once loaded, `asset_path` and the functions that use it name the copy.

    >>> Asset("words.txt").asset_path.numpy()
    b'words.txt'
    """

    def __init__(self, path: Any) -> None:
        with _core.Scope(None):
            self._path = convert_to_tensor(os.fspath(path) if isinstance(path, os.PathLike) else path, dtypes.string)
        _core.identify(self._path)  # so that functions capture it, where they would copy a constant

    @property
    def asset_path(self) -> Tensor:
        """The file's path, as a string tensor."""
        return self._path

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return convert_to_tensor(self._path, dtype)
