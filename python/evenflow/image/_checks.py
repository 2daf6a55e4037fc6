"""Checks and shape handling that the image functions share."""

from collections.abc import Callable
from typing import Any

from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import current_graph
from evenflow._tensor import TensorLike, get_static_value


def require(condition: Any, message: str) -> None:
    """Raises ValueError for a false Python value. A tensor is checked by an op, which raises InvalidArgumentError."""
    if isinstance(condition, Tensor):
        if current_graph() is not None or not condition:
            ops.Assert(condition, [message])
    elif not condition:
        raise ValueError(message)


def as_image(image: TensorLike, most_axes: int | None = 4) -> Tensor:
    """`image` as a tensor, which must have a height, a width and channels, none of them zero."""
    result = convert_to_tensor(image)
    rank = result.ndim
    if rank is not None:
        if rank < 3 or rank > (most_axes or rank):
            raise ValueError(
                f"An image of shape {result.shape} must have {'3 or 4' if most_axes else 'at least 3'} dimensions."
            )
        if 0 in result.shape.as_list()[-3:]:
            raise ValueError(f"The inner 3 dimensions of an image must be positive, but its shape is {result.shape}.")
    return result


def size_of(image: Tensor, axis: int) -> Any:
    """The size of an axis: a number if it is known already, or else a tensor."""
    size = None if image.ndim is None else image.shape[axis]
    return ops.Shape(image)[axis] if size is None else size


def known(value: Any) -> Any:
    """A scalar as a Python number if its value is known already, or else as it is."""
    static = get_static_value(value) if isinstance(value, Tensor) else None
    return value if static is None else static.item()


def on_batch(image: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
    """Applies a function of a batch of images to one image, or to any number of leading axes."""
    if image.ndim == 4:
        return change(image)
    if image.ndim == 3:
        return ops.Squeeze(change(ops.ExpandDims(image, 0)), [0])
    shape = ops.Shape(image)
    changed = change(ops.Reshape(image, [ops.Prod(shape[:-3], 0), shape[-3], shape[-2], shape[-1]]))
    return ops.Reshape(changed, ops.ConcatV2([shape[:-3], ops.Shape(changed)[1:]], 0))
