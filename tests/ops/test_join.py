"""Joining tensors, and cutting them apart."""

import numpy as np
from op_table import MOVED, ints, invalid, no_ints, op_table, picks, rand, values

WIDE = [rand(20_000, 30), rand(20_000, 70)]
JOINS = {
    "rows": ([rand(2, 3), rand(1, 3)], 0),
    "columns": ([rand(2, 3), rand(2, 0), rand(2, 1)], -1),
    "long rows": ([rand(2, 4100), rand(2, 3)], 1),
    "mismatch": ([rand(2, 3), rand(2, 2)], 0, invalid("values[1] has shape [2,2]")),
    "scalars": ([rand(), rand()], 0, invalid("use tf.stack")),
}
test_concat_v2 = op_table("ConcatV2", np.concatenate, dtypes=MOVED, large=(WIDE, 1), cases=JOINS)
test_concat = op_table(
    "Concat",
    lambda axis, parts: np.concatenate(parts, axis),
    dtypes=["float32", "float64"],
    large=(1, WIDE),
    cases={name: (axis, parts, *rest) for name, (parts, axis, *rest) in JOINS.items()},
)
test_concat_offset = op_table(
    "ConcatOffset",
    None,
    dtypes=["int32", "int64"],
    large=(1, [values([2, 3, 4])] * 100),
    cases={
        "three": (-1, [values([2, 3]), values([2, 0]), values([2, 5])]),
        "mismatch": (0, [values([2, 3]), values([2, 4])], invalid("do not join along axis 0")),
    },
)
test_pack = op_table(
    "Pack",
    np.stack,
    dtypes=MOVED,
    large=([rand(500, 1000)] * 3, {"axis": -1}),
    cases={
        "rows": ([rand(3), rand(3)],),
        "last axis": ([rand(2, 3)] * 3, {"axis": -1}),
        "one scalar": ([rand()],),
        "mismatch": ([rand(2), rand(3)], invalid("values[1] has shape [3]")),
    },
)
test_unpack = op_table(
    "Unpack",
    lambda x, num, axis=0: [part[..., 0] for part in np.split(np.moveaxis(x, axis, -1), num, -1)],
    dtypes=MOVED,
    large=(rand(500, 1000, 3), {"num": 3, "axis": 2}),
    cases={
        "rows": (rand(2, 3), {"num": 2}),
        "last axis": (rand(2, 2, 3), {"num": 3, "axis": -1}),
        "wrong count": (rand(2), {"num": 3}, invalid("must have size 3")),
    },
)
test_split = op_table(
    "Split",
    lambda axis, x, num_split: np.split(x, num_split, axis),
    dtypes=MOVED,
    large=(1, rand(2000, 1024), {"num_split": 4}),
    cases={
        "columns": (-1, rand(2, 6), {"num_split": 3}),
        "whole": (0, rand(2), {"num_split": 1}),
        "uneven": (0, rand(5), {"num_split": 2}, invalid("do not evenly divide")),
    },
)


def split_by_sizes(x, sizes, axis, num_split):
    return np.split(x, np.cumsum(np.where(sizes < 0, x.shape[axis] - sizes.sum() - 1, sizes))[:-1], axis)


test_split_v = op_table(
    "SplitV",
    split_by_sizes,
    dtypes=MOVED,
    large=(rand(2000, 1024), [24, 1000], 1, {"num_split": 2}),
    cases={
        "columns": (rand(2, 6), [1, 0, 5], 1, {"num_split": 3}),
        "the rest": (rand(5, 2), ints([-1, 2], np.int64), 0, {"num_split": 2}),
        "wrong total": (rand(5), [1, 2], 0, {"num_split": 2}, invalid("must add up to")),
    },
)
test_dynamic_partition = op_table(
    "DynamicPartition",
    lambda x, labels, num_partitions: [x[labels == i] for i in range(num_partitions)],
    dtypes=MOVED,
    large=(rand(100_000, 8), picks(4, 100_000), {"num_partitions": 4}),
    cases={
        "rows": (rand(4, 2), [2, 0, 2, 0], {"num_partitions": 3}),
        "elements": (rand(2, 2), [[1, 0], [0, 1]], {"num_partitions": 2}),
        "scalar label": (rand(3), 1, {"num_partitions": 2}),
        "empty": (rand(0, 2), no_ints(0), {"num_partitions": 2}),
        "outside": (rand(2), [0, 2], {"num_partitions": 2}, invalid("not in [0, 2)")),
        "mismatch": (rand(2), [0], {"num_partitions": 2}, invalid("must begin with [1]")),
    },
)


def stitch(indices, data):
    rows = max(each.max(initial=-1) for each in indices) + 1
    result = np.full((rows, *data[0].shape[indices[0].ndim :]), b"" if data[0].dtype == object else 0, data[0].dtype)
    for named, slices in zip(indices, data, strict=True):
        result[named, ...] = slices
    return result


STITCHES = {
    "rows": ([[2, 0], [1]], [rand(2, 3), rand(1, 3)]),
    "mixed ranks": ([3, [[0, 1], [4, 2]]], [rand(), rand(2, 2)]),
    "empty": ([no_ints(0)], [rand(0, 2)]),
    "negative": ([[-1, 0]], [rand(2)], invalid("must not be negative")),
    "unlike slices": ([[0], [1]], [rand(1, 2), rand(1, 3)], invalid("must be equal")),
}
INTERLEAVED = ([ints(range(0, 100_000, 2)), ints(range(1, 100_000, 2))], [rand(50_000, 16)] * 2)
test_dynamic_stitch = op_table(
    "DynamicStitch",
    stitch,
    dtypes=MOVED,
    large=INTERLEAVED,
    cases=STITCHES
    | {
        "gaps": ([[3, 1]], [rand(2, 2)]),
        "last wins": ([[0, 1, 1], [0]], [rand(3, 2), rand(1, 2)]),
    },
)
test_parallel_dynamic_stitch = op_table(
    "ParallelDynamicStitch", stitch, dtypes=["float32", "float64"], large=INTERLEAVED, cases=STITCHES
)
