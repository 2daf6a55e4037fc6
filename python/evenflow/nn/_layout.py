"""Moving elements between the batch, the positions and the channels."""

from collections.abc import Callable, Sequence
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def depth_to_space(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """Spreads each pixel's channels over a square of `block_size` x `block_size` pixels."""
    return ops.DepthToSpace(input, block_size, data_format, name)


def space_to_depth(input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None) -> Tensor:
    """The inverse of `depth_to_space`."""
    return ops.SpaceToDepth(input, block_size, data_format, name)


def with_space_to_batch(
    input: TensorLike,
    dilation_rate: TensorLike,
    padding: Any,
    op: Callable[[Tensor, int, Any], Tensor],
    filter_shape: TensorLike = None,
    spatial_dims: Sequence[int] | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Dilates `op(input, num_spatial_dims, padding)`, by applying it to each of the interleaved sub-images."""
    x, known = convert_to_tensor(input), tf.get_static_value(convert_to_tensor(dilation_rate))
    if known is None or known.ndim != 1 or (known < 1).any():
        raise ValueError(f"`dilation_rate` must be a constant vector of positive numbers, but is {dilation_rate!r}.")
    rates = known.tolist()
    first = 2 if data_format and data_format.startswith("NC") else 1
    axes = list(range(first, first + len(rates)) if spatial_dims is None else spatial_dims)
    if axes != sorted(set(axes)) or len(axes) != len(rates) or min(axes, default=1) < 1:
        raise ValueError(f"`spatial_dims` is {axes}, but must be {len(rates)} increasing positive axes.")
    if all(rate == 1 for rate in rates):
        return op(x, len(rates), padding)

    if padding == "SAME":
        if filter_shape is None:
            raise ValueError('`filter_shape` is needed with "SAME" padding.')
        totals = [(filter_shape[i] - 1) * rate for i, rate in enumerate(rates)]
        borders = [(total // 2, total - total // 2) for total in totals]
    elif isinstance(padding, str) and padding != "VALID":
        raise ValueError(f'`padding` is {padding!r}, but must be "SAME", "VALID" or a list of pairs.')
    else:
        borders = [(0, 0) if padding == "VALID" else padding[axis] for axis in axes]

    blocks, pads, crops = [1] * axes[-1], [[0, 0]] * axes[-1], [[0, 0]] * axes[-1]
    for axis, rate, (before, after) in zip(axes, rates, borders, strict=True):
        size = x.shape[axis] if x.ndim is not None and x.shape[axis] is not None else ops.Shape(x)[axis]
        spare = -(size + before + after) % rate
        blocks[axis - 1], pads[axis - 1], crops[axis - 1] = rate, [before, after + spare], [0, spare]
    return ops.BatchToSpaceND(op(ops.SpaceToBatchND(x, blocks, pads), len(rates), "VALID"), blocks, crops)
