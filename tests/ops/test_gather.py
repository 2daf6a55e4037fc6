"""Gathers and slices."""

import numpy as np
from op_table import DTYPE, MOVED, ints, invalid, no_ints, op_table, picks, rand, var


def gather(x, indices, axis=0, batch_dims=0):
    axis, batch_dims = axis % x.ndim, batch_dims + indices.ndim * (batch_dims < 0)
    if batch_dims == 0:
        return x[(slice(None),) * axis + (indices, ...)]
    return np.stack([gather(*pair, axis - 1, batch_dims - 1) for pair in zip(x, indices, strict=True)])


def gather_nd(x, indices, bad_indices_policy=""):
    result = np.full(indices.shape[:-1] + x.shape[indices.shape[-1] :], b"" if x.dtype == object else 0, x.dtype)
    for position in np.ndindex(indices.shape[:-1]):
        if all(0 <= index < size for index, size in zip(indices[position], x.shape, strict=False)):
            result[position] = x[tuple(indices[position])]
    return result


def row_cases(source):
    return {
        "rows": (source(4, 3), [2, 0, 2]),
        "scalar index": (source(4, 3), np.int64(3)),
        "elements": (source(4), [[1, 2], [3, 1]]),
        "none": (source(4, 3), no_ints(0)),
        "past the end": (source(4, 3), [1, 4], invalid("indices[1] = 4 is not in [0, 4)")),
        "negative": (source(4), [-1], invalid("indices[0] = -1")),
    }


def coordinate_cases(source):
    return {
        "elements": (source(4, 3), [[3, 2], [0, 1], [3, 2]]),
        "rows": (source(4, 3), ints([[[1]], [[2]]], np.int64)),
        "no coordinates": (source(2), no_ints(3, 0)),
        "none": (source(4, 3), no_ints(0, 2)),
        "past the end": (source(4, 3), [[1, 3]], invalid("indices[0] = [1,3]")),
        "too deep": (source(4), [[0, 0]], invalid("names 2 axes")),
    }


TYPED = {"dtype": DTYPE}
IDS = picks(20_000, 30_000)
test_gather = op_table(
    "Gather", gather, dtypes=["float32", "float64"], large=(rand(20_000, 64), IDS), cases=row_cases(rand)
)
test_gather_v2 = op_table(
    "GatherV2",
    gather,
    dtypes=MOVED,
    large=(rand(20_000, 64), IDS, 0),
    cases={
        **{name: (x, indices, 0, *rest) for name, (x, indices, *rest) in row_cases(rand).items()},
        "columns": (rand(2, 4), [3, 3, 0], -1),
        "middle axis": (rand(2, 4, 3), ints([[3], [1]], np.int16), 1),
        "batched": (rand(2, 4, 3), [[3, 0], [1, 1]], 1, {"batch_dims": 1}),
        "batched, later axis": (rand(2, 4, 3), [2, 0], 2, {"batch_dims": 1}),
        "negative batch_dims": (rand(2, 3, 4), picks(4, 2, 3, 2), 2, {"batch_dims": -1}),
        "wrong batch": (rand(2, 4), [[0]], 1, {"batch_dims": 1}, invalid("must begin with the batch [2]")),
    },
)
test_resource_gather = op_table(
    "ResourceGather",
    lambda x, indices, dtype, batch_dims=0: [gather(x, indices, batch_dims, batch_dims), x],
    dtypes=MOVED,
    large=(var(20_000, 64), IDS, TYPED),
    cases={
        **{name: (*row, TYPED) for name, row in row_cases(var).items()},
        "batched": (var(2, 4, 3), [[3, 0], [1, 1]], TYPED | {"batch_dims": 1}),
    },
)
POINTS = picks(1000, 300_000, 2)
test_gather_nd = op_table(
    "GatherNd",
    gather_nd,
    dtypes=MOVED,
    large=(rand(1000, 1000), POINTS),
    cases=coordinate_cases(rand)
    | {
        "ignored": (rand(4, 3), [[1], [4], [-1]], {"bad_indices_policy": "IGNORE"}),
    },
)
test_resource_gather_nd = op_table(
    "ResourceGatherNd",
    lambda x, indices, dtype: [gather_nd(x, indices), x],
    dtypes=MOVED,
    large=(var(1000, 1000), POINTS, TYPED),
    cases={name: (*row, TYPED) for name, row in coordinate_cases(var).items()},
)


def take(x, begin, size):
    return x[
        *(slice(first, None if count < 0 else first + count) for first, count in zip(begin, size, strict=True)), ...
    ]


test_slice = op_table(
    "Slice",
    take,
    dtypes=MOVED,
    large=(rand(2000, 1500), [10, 10], [1900, 1000]),
    cases={
        "window": (rand(4, 5), [1, 2], [2, 2]),
        "the rest": (rand(4, 5), ints([3, 0], np.int64), ints([-1, -1], np.int64)),
        "nothing": (rand(4), [4], [0]),
        "too long": (rand(4), [2], [3], invalid("reach outside")),
        "negative": (rand(4), [-1], [1], invalid("reach outside")),
    },
)


def numpy_index(begin, end, strides, **masks):
    def entry(i):
        def marked(name):
            return masks.get(f"{name}_mask", 0) >> i & 1

        if marked("ellipsis") or marked("new_axis"):
            return ... if marked("ellipsis") else None
        if marked("shrink_axis"):
            return begin[i]
        return slice(None if marked("begin") else begin[i], None if marked("end") else end[i], strides[i])

    return tuple(map(entry, range(len(begin))))


def assign(x, begin, end, strides, value, **masks):
    x[numpy_index(begin, end, strides, **masks)] = value
    return x


# For a tensor of shape [4,5,3]: the bounds, the masks, and the shape of the slice.
SUBSCRIPTS = {
    "window": (([1, 0], [3, 9], [1, 2]), {}, (2, 3, 3)),
    "backwards": (([0, -2], [0, -9], [-1, -2]), {"begin_mask": 1, "end_mask": 1}, (4, 2, 3)),
    "ellipsis and index": (([0, -1], [0, 0], [1, 1]), {"ellipsis_mask": 1, "shrink_axis_mask": 2}, (4, 5)),
    "new axis": (([2, 0], [3, 0], [1, 1]), {"shrink_axis_mask": 1, "new_axis_mask": 2}, (1, 5, 3)),
    "nothing": (([3], [1], [1]), {}, (0, 5, 3)),
    "no step": (([0], [4], [0]), {}, (4, 5, 3), invalid("holds a 0")),
    "past the end": (([4], [5], [1]), {"shrink_axis_mask": 1}, (5, 3), invalid("out of bounds")),
}
EVERY_OTHER = [0, 0], [2000, 1500], [1, 2]


def subscript_cases(target, with_value=True):
    return {
        name: (target, *bounds, *[rand(*shape)] * with_value, masks, *error)
        for name, (bounds, masks, shape, *error) in SUBSCRIPTS.items()
    }


test_strided_slice = op_table(
    "StridedSlice",
    lambda x, *bounds, **masks: x[numpy_index(*bounds, **masks)],
    dtypes=MOVED,
    large=(rand(2000, 1500), *EVERY_OTHER),
    cases=subscript_cases(rand(4, 5, 3), with_value=False),
)
test_strided_slice_grad = op_table(
    "StridedSliceGrad",
    lambda shape, *rest, **masks: assign(np.zeros(shape, rest[-1].dtype), *rest, **masks),
    dtypes=MOVED[:-1],
    large=([2000, 1500], *EVERY_OTHER, rand(2000, 750)),
    cases=subscript_cases([4, 5, 3]),
)


def assignment(op, target):
    return op_table(
        op,
        assign,
        dtypes=MOVED,
        large=(target(2000, 1500), *EVERY_OTHER, rand(2000, 750)),
        cases={
            **subscript_cases(target(4, 5, 3)),
            "broadcast": (target(4, 3), [1], [3], [1], rand(3)),
            "wrong shape": (target(4, 3), [1], [3], [1], rand(2), invalid("does not broadcast", oracle=False)),
        },
    )


test_tensor_strided_slice_update = assignment("TensorStridedSliceUpdate", rand)
test_resource_strided_slice_assign = assignment("ResourceStridedSliceAssign", var)
