"""Reordering, repeating and padding elements."""

import numpy as np

from evenflow import _core, dtypes
from evenflow._array.creation import as_counts, range, zeros, zeros_like
from evenflow._array.shapes import positive_axis
from evenflow._array.values import cast
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike


def transpose(
    a: TensorLike, perm: TensorLike = None, conjugate: bool = False, name: str | None = "transpose"
) -> Tensor:
    """Permutes the axes; by default, reverses them."""
    tensor = convert_to_tensor(a)
    op = ops.ConjugateTranspose if conjugate and tensor.dtype.is_complex else ops.Transpose
    return op(tensor, _core.all_axes(tensor)[::-1] if perm is None else perm, name)


def reverse(tensor: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Reverses the order of the elements along each of the axes."""
    return ops.ReverseV2(tensor, axis, name)


def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps along `seq_axis`, for each position i along `batch_axis`."""
    return ops.ReverseSequence(input, seq_lengths, seq_axis, batch_axis, name)


def roll(input: TensorLike, shift: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Shifts the elements along each of the axes. Those that leave one end come back at the other.

    >>> roll([1, 2, 3], 1, -1).numpy().tolist()
    [3, 1, 2]
    """
    return ops.Roll(input, shift, axis, name)


def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """Repeats `input` to fill `shape`, by NumPy's rule."""
    return ops.BroadcastTo(input, shape, name)


def tile(input: TensorLike, multiples: TensorLike, name: str | None = None) -> Tensor:
    """Repeats `input` whole, `multiples[i]` times along axis i."""
    return ops.Tile(input, multiples, name)


def repeat(input: TensorLike, repeats: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Repeats each slice along an axis in place, by one count or each by its own. With no axis, it flattens first.

    >>> repeat([7, 8], [2, 1]).numpy().tolist()
    [7, 7, 8]
    """
    tensor, counts = convert_to_tensor(input), as_counts(repeats, "repeats")
    if axis is None or tensor.ndim == 0:
        tensor = ops.Reshape(tensor, [-1])
    axis = positive_axis(0 if axis is None else axis, tensor)
    counts.shape.with_rank_at_most(1)
    sizes = ops.Shape(tensor, counts.dtype)
    if counts.shape.num_elements() == 1:
        count = ops.Reshape(counts, [])
        before, size, after = sizes[:axis], sizes[axis], sizes[axis + 1 :]
        copies = ops.BroadcastTo(ops.ExpandDims(tensor, axis + 1), ops.ConcatV2([before, [size, count], after], 0))
        return ops.Reshape(copies, ops.ConcatV2([before, [size * count], after], 0), name)
    if counts.ndim == 1 and counts.shape[0] is not None:
        counts.shape.assert_is_compatible_with([tensor.shape[axis]])
    counts = ops.BroadcastTo(counts, sizes[axis : axis + 1])
    ops.Assert(ops.All(counts >= 0, 0), ["`repeats` must not be negative, but is", counts])
    ends, positions = ops.Cumsum(cast(counts, dtypes.int64), 0), range(ops.Sum(cast(counts, dtypes.int64), 0))
    return ops.GatherV2(tensor, ops.UpperBound(ends[None], positions[None], dtypes.int64)[0], axis, name=name)


def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Adds `paddings[i] = (before, after)` elements along axis i: a constant, or a REFLECT or SYMMETRIC mirror."""
    if mode.upper() in ("REFLECT", "SYMMETRIC"):
        return ops.MirrorPad(tensor, paddings, mode.upper(), name)
    if mode.upper() != "CONSTANT":
        raise ValueError(f"`mode` must be CONSTANT, REFLECT or SYMMETRIC, but is {mode!r}.")
    if isinstance(constant_values, int | float | np.number) and constant_values == 0:
        return ops.Pad(tensor, paddings, name)
    return ops.PadV2(tensor, paddings, constant_values, name)


def space_to_batch_nd(
    input: TensorLike, block_shape: TensorLike, paddings: TensorLike, name: str | None = None
) -> Tensor:
    """Pads the axes after the first and cuts them into blocks. Each position within a block becomes a batch entry."""
    return ops.SpaceToBatchND(input, block_shape, paddings, name)


def space_to_batch(input: TensorLike, block_shape: TensorLike, paddings: TensorLike, name: str | None = None) -> Tensor:
    """The same as `space_to_batch_nd`."""
    return space_to_batch_nd(input, block_shape, paddings, name)


def batch_to_space(input: TensorLike, block_shape: TensorLike, crops: TensorLike, name: str | None = None) -> Tensor:
    """Undoes `space_to_batch`, then crops. An int `block_shape` means square blocks over two axes."""
    return ops.BatchToSpaceND(input, [block_shape] * 2 if isinstance(block_shape, int) else block_shape, crops, name)


def required_space_to_batch_paddings(
    input_shape: TensorLike, block_shape: TensorLike, base_paddings: TensorLike = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The least paddings, from `base_paddings` up, that make whole blocks, and the crops that remove the extra."""
    sizes, block = convert_to_tensor(input_shape, dtypes.int32), convert_to_tensor(block_shape, dtypes.int32)
    block.shape.assert_is_fully_defined()
    block.shape.assert_has_rank(1)
    sizes.shape.assert_is_compatible_with(block.shape)
    base = (
        zeros([len(block), 2], dtypes.int32)
        if base_paddings is None
        else convert_to_tensor(base_paddings, dtypes.int32)
    )
    base.shape.assert_is_compatible_with([len(block), 2])
    extra = -(sizes + base[:, 0] + base[:, 1]) % block
    crops = ops.Pack([zeros_like(extra), extra], 1, name)
    return base + crops, crops


def extract_volume_patches(
    input: TensorLike, ksizes: list[int], strides: list[int], padding: str, name: str | None = None
) -> Tensor:
    """The window at each position of a batch of volumes, flattened into the last axis."""
    return ops.ExtractVolumePatches(input, ksizes, strides, padding, name)
