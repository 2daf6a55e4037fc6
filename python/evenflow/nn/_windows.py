"""Turning the many ways to describe a sliding window into the attributes of an op."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from evenflow._array import concat
from evenflow._core import Tensor, ops

_FORMATS = {1: ("NWC", "NCW"), 2: ("NHWC", "NCHW"), 3: ("NDHWC", "NCDHW")}


def spatial_rank(name: str, tensor: Tensor, data_format: str | None = None) -> int:
    """How many axes of positions an image or a filter has, besides its two others."""
    rank = len(data_format) if tensor.ndim is None and data_format else tensor.ndim
    if rank is None or rank - 2 not in _FORMATS:
        raise ValueError(f"`{name}` has shape {tensor.shape}, but must have rank 3, 4 or 5.")
    return rank - 2


class Layout:
    """The axes of a batch of images. There are no ops for one spatial axis, so those images get a height of 1."""

    def __init__(self, spatial: int, data_format: str | None) -> None:
        self.spatial, self.channels_first = spatial, data_format is not None and data_format.startswith("NC")
        self.data_format = _FORMATS[max(spatial, 2)][self.channels_first]
        if data_format not in (None, self.data_format, *_FORMATS[spatial]):
            raise ValueError(f"`data_format` is {data_format!r}, but must be one of {_FORMATS[spatial]}.")
        self.first_spatial = 1 + self.channels_first

    def _with_height(self, values: list[Any], height: Any) -> list[Any]:
        at = self.first_spatial
        return [*values[:at], height, *values[at:]] if self.spatial == 1 else values

    def per_axis(self, value: Any, argument: str) -> list[Any]:
        """Expands None, one number, or one for each spatial axis, to one for each of the op's axes."""
        listed = isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0
        values = list(value) if listed else [1 if value is None else value]
        if len(values) not in (1, self.spatial, self.spatial + 2):
            raise ValueError(
                f"`{argument}` should be of length 1, {self.spatial} or {self.spatial + 2}, but is {value!r}."
            )
        if len(values) <= self.spatial:
            values *= self.spatial // len(values)
            values = [1, 1, *values] if self.channels_first else [1, *values, 1]
        return self._with_height(values, 1)

    def attrs(self, padding: Any, **lists: Any) -> dict[str, Any]:
        """The op's attributes, with each of `lists` expanded."""
        attrs: dict[str, Any] = {name: self.per_axis(value, name) for name, value in lists.items()}
        if isinstance(padding, list | tuple):
            if self.spatial == 3 or not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in padding):
                raise ValueError(f"`padding` is {padding!r}, but only 1-D and 2-D windows take a pair for each axis.")
            attrs["explicit_paddings"] = [n for pair in self._with_height(list(padding), (0, 0)) for n in pair]
            padding = "EXPLICIT"
        return attrs | {"padding": padding, "data_format": self.data_format}

    def filter(self, filters: Tensor) -> Tensor:
        """The filter as the op takes it."""
        return ops.ExpandDims(filters, 0) if self.spatial == 1 else filters

    def shape(self, sizes: Any) -> Any:
        """The shape of a batch of images as the op takes it."""
        if self.spatial > 1:
            return sizes
        if isinstance(sizes, Tensor):
            return concat([sizes[: self.first_spatial], [1], sizes[self.first_spatial :]], 0)
        return self._with_height(list(sizes), 1)

    def apply(self, op: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        """Applies an op to images, giving them a height if they lack one."""
        if self.spatial > 1:
            return op(images)
        return ops.Squeeze(op(ops.ExpandDims(images, self.first_spatial)), [self.first_spatial])

    def apply_to_batches(self, op: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        """The same, for images with any number of batch axes."""
        inner = self.spatial + 1
        if images.ndim is None or images.ndim <= inner + 1:
            return self.apply(op, images)
        sizes = _sizes(images)
        result = self.apply(op, ops.Reshape(images, [math.prod(sizes[:-inner]), *sizes[-inner:]]))
        return ops.Reshape(result, sizes[:-inner] + _sizes(result)[1:])


def _sizes(tensor: Tensor) -> list[Any]:
    return [ops.Shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)]
