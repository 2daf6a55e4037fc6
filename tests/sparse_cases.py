"""The parts of sparse and ragged tensors, as inputs of op tables."""

import numpy as np
from op_table import rand


def longs(literal):
    return np.asarray(literal, np.int64)


def sparse(shape, count, seed=0, **bounds):
    """The indices, in row-major order, the values and the shape of a tensor with `count` entries."""
    places = np.sort(np.random.default_rng(seed).choice(np.prod(shape), count, replace=False))
    return longs(np.stack(np.unravel_index(places, shape), 1)), rand(count, **bounds), longs(shape)


def lists(*tensors):
    """Some tensors' first parts, then their second parts, and so on."""
    return tuple(map(list, zip(*tensors, strict=True)))


def splits(rows, count, seed=0):
    return longs([0, *np.sort(np.random.default_rng(seed).integers(count + 1, size=rows - 1)), count])
