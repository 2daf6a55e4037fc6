"""Ops that reorder, repeat or pad elements."""

import itertools

import evenflow as tf
import numpy as np
import pytest
from op_table import MOVED, ints, invalid, no_ints, op_table, picks, rand

SOME = ["float32", "uint8", "float64"]

test_transpose = op_table(
    "Transpose",
    np.transpose,
    dtypes=MOVED,
    oracle=["negative"],
    large=(rand(1200, 1500), [1, 0]),
    cases={
        "matrix": (rand(2, 3), [1, 0]),
        "channels first": (rand(2, 4, 5, 3), ints([0, 3, 1, 2], np.int64)),
        "negative": (rand(2, 3, 4), [-1, 0, 1]),
        "scalar": (rand(), no_ints(0)),
        "empty": (rand(0, 3), [1, 0]),
        "repeated": (rand(2, 3), [1, 1], invalid("names axis 1 twice")),
        "short": (rand(2, 3), [0], invalid("must have shape [2]")),
    },
)
test_conjugate_transpose = op_table(
    "ConjugateTranspose",
    lambda x, order: x.conj().transpose(order),
    dtypes=["complex64", "float32", "complex128"],
    large=(rand(800, 900), [1, 0]),
    cases={"matrix": (rand(2, 3), [1, 0]), "in place": (rand(3), [0])},
)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64"])
def test_transposes_at_the_edges_of_vectors_and_tiles(dtype):
    sizes = [1, 2, 3, 4, 5, 16, 17, 70, 131, 1024]
    for shape in itertools.product([2], sizes, sizes[:-1]):
        x = np.random.default_rng(0).integers(200, size=shape).astype(dtype)
        for order in [0, 2, 1], [2, 1, 0], [1, 2, 0]:
            moved = tf.transpose(x, order)
            assert np.array_equal(moved, x.transpose(order))
            assert np.array_equal(tf.transpose(moved, np.argsort(order)), x)


@pytest.mark.parametrize("channels", [2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65])
def test_runs_of_each_short_length(channels):
    x = np.random.default_rng(0).integers(200, size=(3, 9, 2, channels), dtype=np.uint8)
    assert np.array_equal(tf.reverse(x, [2]), x[:, :, ::-1])
    assert np.array_equal(tf.gather(x, [1, 1, 0], axis=2), x[:, :, [1, 1, 0]])


def test_many_tiny_matrices():
    x = np.arange(7 * 9001 * 6).reshape(7, 9001, 2, 3)
    assert np.array_equal(tf.transpose(x, [0, 1, 3, 2]), x.swapaxes(2, 3))
    assert np.array_equal(tf.constant(x)[::-1, :, ::-1, ::2], x[::-1, :, ::-1, ::2])


test_reverse = op_table(
    "ReverseV2",
    lambda x, axes: np.flip(x, tuple(axes)),
    dtypes=MOVED,
    large=(rand(16, 224, 224, 3), [2]),
    cases={
        "rows": (rand(2, 3), [1]),
        "two axes": (rand(2, 3, 4), [0, -1]),
        "none": (rand(3), no_ints(0)),
        "empty": (rand(0, 2), [0, 1]),
        "twice": (rand(2, 3), [1, -1], invalid("names axis 1 twice")),
    },
)


def reverse_sequence(x, lengths, seq_dim, batch_dim=0):
    for sequence, length in zip(np.moveaxis(x, (batch_dim, seq_dim), (0, 1)), lengths, strict=True):
        sequence[:length] = sequence[:length][::-1].copy()
    return x


test_reverse_sequence = op_table(
    "ReverseSequence",
    reverse_sequence,
    dtypes=MOVED,
    large=(rand(64, 200, 64), picks(200, 64), {"seq_dim": 1}),
    cases={
        "batch first": (rand(3, 4, 2), [4, 0, 3], {"seq_dim": 1}),
        "time first": (rand(2, 4, 2, 3), ints([2, 4, 1], np.int64), {"seq_dim": 1, "batch_dim": 3}),
        "apart": (rand(2, 2, 3), [3, 2], {"seq_dim": 2}),
        "too long": (rand(1, 2), [3], {"seq_dim": 1}, invalid("holds 3, which is not in [0, 2]")),
        "one axis": (rand(2, 2), [1, 1], {"seq_dim": 0}, invalid("must differ from batch_dim")),
    },
)
test_roll = op_table(
    "Roll",
    np.roll,
    dtypes=MOVED,
    large=(rand(1500, 1500), [7, -100], [0, 1]),
    cases={
        "vector": (rand(5), 2, 0),
        "negative axes": (rand(3, 4), [-1, 6], [-2, -1]),
        "repeated axis": (rand(3, 4), [1, 2], [1, 1]),
        "five axes": (rand(2, 2, 3, 2, 2), [1] * 5, [0, 1, 2, 3, 4]),
        "empty": (rand(0, 3), 1, 0),
        "no such axis": (rand(3, 4), 1, -3, invalid("names axis -3")),
        "unpaired": (rand(3, 4), [1], [0, 1], invalid("must have shape [2]")),
    },
)
test_broadcast_to = op_table(
    "BroadcastTo",
    np.broadcast_to,
    dtypes=MOVED,
    large=(rand(1000, 1, 20), [1000, 100, 20]),
    cases={
        "row": (rand(3), [2, 3]),
        "middle": (rand(2, 1, 3), ints([2, 2, 4, 3], np.int64)),
        "scalar": (rand(), [2, 2]),
        "empty": (rand(1), [0]),
        "mismatch": (rand(2), [3], invalid("does not broadcast")),
    },
)
test_tile = op_table(
    "Tile",
    np.tile,
    dtypes=MOVED,
    large=(rand(500, 100), [4, 5]),
    cases={
        "matrix": (rand(2, 3), [2, 2]),
        "none": (rand(2, 3), [0, 2]),
        "scalar": (rand(), no_ints(0)),
        "negative": (rand(2), [-1], invalid("must be >= 0")),
    },
)


def pad(x, amounts, value=None):
    value = value if value is not None else b"" if x.dtype == object else 0
    result = np.full(x.shape + amounts.sum(1), value, x.dtype)
    result[tuple(slice(before, before + size) for (before, _), size in zip(amounts, x.shape, strict=True))] = x
    return result


IMAGE_BORDER = [[0, 0], [3, 3], [3, 3], [0, 0]]
test_pad = op_table(
    "Pad",
    pad,
    dtypes=MOVED,
    large=(rand(16, 56, 56, 32), IMAGE_BORDER),
    cases={
        "matrix": (rand(2, 3), [[1, 0], [2, 1]]),
        "nothing": (rand(2), [[0, 0]]),
        "empty": (rand(0, 2), [[1, 1], [0, 1]]),
        "negative": (rand(2), [[-1, 0]], invalid("must not be negative")),
        "wrong rank": (rand(2, 2), [[1, 1]], invalid("must have shape [2,2]")),
    },
)
test_pad_v2 = op_table(
    "PadV2",
    pad,
    dtypes=MOVED,
    large=(rand(16, 56, 56, 32), IMAGE_BORDER, rand()),
    cases={
        "matrix": (rand(2, 3), ints([[1, 0], [2, 1]], np.int64), rand()),
        "vector of values": (rand(2), [[1, 1]], rand(2), invalid("must have rank 0")),
    },
)
REFLECT, SYMMETRIC = {"mode": "REFLECT"}, {"mode": "SYMMETRIC"}
test_mirror_pad = op_table(
    "MirrorPad",
    lambda x, amounts, mode: np.pad(x, amounts, mode.lower()),
    dtypes=MOVED,
    large=(rand(8, 56, 56, 32), IMAGE_BORDER, REFLECT),
    cases={
        "reflect": (rand(3, 4), [[2, 1], [3, 3]], REFLECT),
        "symmetric": (rand(2, 3, 2), [[2, 1], [0, 3], [1, 0]], SYMMETRIC),
        "too wide": (rand(2), [[2, 0]], REFLECT, invalid("can mirror at most 1")),
    },
)


def fold_borders(x, amounts, mode):
    result = np.zeros(x.shape - amounts.sum(1), x.dtype)
    np.add.at(result.ravel(), np.pad(np.arange(result.size).reshape(result.shape), amounts, mode.lower()), x)
    return result


test_mirror_pad_grad = op_table(
    "MirrorPadGrad",
    fold_borders,
    dtypes=["float32", "int32", "float16", "float64"],
    large=(rand(8, 56, 56, 32), IMAGE_BORDER, REFLECT),
    cases={
        "reflect": (rand(6, 10), [[2, 1], [3, 3]], REFLECT),
        "symmetric": (rand(5, 6, 3), [[2, 1], [0, 3], [1, 0]], SYMMETRIC),
        "too wide": (rand(4), [[2, 0]], REFLECT, invalid("can mirror at most 1")),
        "more than all": (rand(4), [[3, 3]], REFLECT, invalid("removes more than there is")),
    },
)


def depth_to_space(x, block_size):
    n, h, w, c = x.shape
    blocks = x.reshape(n, h, w, block_size, block_size, c // block_size**2).swapaxes(2, 3)
    return blocks.reshape(n, h * block_size, w * block_size, c // block_size**2)


def space_to_depth(x, block_size):
    n, h, w, c = x.shape
    blocks = x.reshape(n, h // block_size, block_size, w // block_size, block_size, c).swapaxes(2, 3)
    return blocks.reshape(n, h // block_size, w // block_size, c * block_size**2)


TWO = {"block_size": 2}
test_depth_to_space = op_table(
    "DepthToSpace",
    depth_to_space,
    dtypes=SOME,
    large=(rand(4, 128, 128, 12), TWO),
    cases={
        "image": (rand(2, 2, 3, 8), TWO),
        "empty": (rand(0, 1, 1, 4), TWO),
        "indivisible": (rand(1, 1, 1, 6), TWO, invalid("divisible by 4")),
    },
)
test_space_to_depth = op_table(
    "SpaceToDepth",
    space_to_depth,
    dtypes=SOME,
    large=(rand(4, 256, 256, 3), TWO),
    cases={
        "image": (rand(2, 4, 6, 2), TWO),
        "indivisible": (rand(1, 2, 3, 1), TWO, invalid("divisible by 2")),
    },
)


def block_positions(block):
    for starts in np.ndindex(*block):
        yield slice(None), *(slice(start, None, step) for start, step in zip(starts, block, strict=True))


def space_to_batch(x, block, amounts):
    x = np.pad(x, [(0, 0), *amounts] + [(0, 0)] * (x.ndim - 1 - len(block)))
    return np.concatenate([x[position] for position in block_positions(block)])


def batch_to_space(x, block, crops):
    parts = np.split(x, int(np.prod(block)))
    whole = np.zeros(np.multiply(parts[0].shape, [1, *block] + [1] * (x.ndim - 1 - len(block))), x.dtype)
    for position, part in zip(block_positions(block), parts, strict=True):
        whole[position] = part
    return whole[
        :, *(slice(before, size - after) for (before, after), size in zip(crops, whole.shape[1:], strict=False))
    ]


MARGINS = [[1, 1], [2, 0]]
test_space_to_batch_nd = op_table(
    "SpaceToBatchND",
    space_to_batch,
    dtypes=SOME,
    large=(rand(8, 64, 64, 64), [2, 2], MARGINS),
    cases={
        "image": (rand(2, 4, 4, 2), [2, 3], MARGINS),
        "no channels": (rand(2, 5), ints([3], np.int64), [[0, 1]]),
        "wide margins": (rand(1, 8, 1, 3), [3, 4], [[5, 5], [1, 2]]),
        "only padding": (rand(1, 0, 2), [2], [[1, 1]]),
        "indivisible": (rand(1, 3), [2], [[0, 0]], invalid("not divisible by 2")),
        "no block": (rand(1, 2), [0], [[0, 0]], invalid("must be positive")),
        "negative": (rand(1, 3), [2], [[-1, 0]], invalid("must not be negative")),
    },
)
test_batch_to_space_nd = op_table(
    "BatchToSpaceND",
    batch_to_space,
    dtypes=SOME,
    large=(rand(32, 32, 32, 64), [2, 2], MARGINS),
    cases={
        "image": (rand(12, 2, 2, 2), [2, 3], MARGINS),
        "no channels": (rand(3, 5), [3], ints([[0, 0]], np.int64)),
        "wide crops": (rand(12, 6, 1, 3), [3, 4], [[5, 5], [1, 2]]),
        "indivisible": (rand(3, 1), [2], [[0, 0]], invalid("not divisible by 2")),
        "crops too much": (rand(2, 1), [2], [[2, 1]], invalid("crops removes 3")),
    },
)
test_space_to_batch = op_table(
    "SpaceToBatch",
    lambda x, amounts, block_size: space_to_batch(x, [block_size] * 2, amounts),
    dtypes=SOME,
    large=(rand(8, 64, 64, 64), MARGINS, TWO),
    cases={"image": (rand(2, 2, 4, 3), MARGINS, TWO)},
)
test_batch_to_space = op_table(
    "BatchToSpace",
    lambda x, crops, block_size: batch_to_space(x, [block_size] * 2, crops),
    dtypes=SOME,
    large=(rand(32, 32, 32, 64), MARGINS, TWO),
    cases={"image": (rand(8, 2, 3, 3), MARGINS, TWO)},
)


def windows(size, stride, padding):
    return {"ksizes": [1, *size, 1], "strides": [1, *stride, 1], "padding": padding}


test_extract_volume_patches = op_table(
    "ExtractVolumePatches",
    None,
    dtypes=SOME,
    large=(rand(2, 16, 16, 16, 8), windows([3] * 3, [1] * 3, "SAME")),
    cases={
        "valid": (rand(2, 3, 4, 5, 2), windows([2, 1, 3], [1, 2, 2], "VALID")),
        "same": (rand(1, 3, 4, 5, 2), windows([2, 5, 3], [1, 3, 2], "SAME")),
        "too small": (rand(1, 1, 1, 1, 1), windows([3] * 3, [1] * 3, "VALID"), invalid("too small for windows")),
    },
)
