import evenflow as tf
import numpy as np
import pytest
from op_table import MOVED, NUMERIC, REAL, Input, ints, invalid, no_ints, op_table, picks, rand, values, var

COMBINERS = {"Add": np.add, "Sub": np.subtract, "Max": np.maximum, "Min": np.minimum, "Update": None}
ROW_COMBINERS = {**COMBINERS, "Mul": np.multiply}
DISTINCT_ROWS = Input(lambda dtype, rng: rng.permutation(50_000)[:20_000].astype(np.int32))


def dtypes_of(name):
    return MOVED if name == "Update" else REAL if name in ("Max", "Min") else NUMERIC


def scatter(combine, target, index, updates):
    if combine is None:
        target[index] = updates
    else:
        combine.at(target, index, updates)
    return target


def by_coordinates(combine):
    def reference(target, indices, updates, bad_indices_policy=""):
        if bad_indices_policy:
            inside = ((indices >= 0) & (indices < target.shape[: indices.shape[-1]])).all(-1)
            indices, updates = indices[inside], updates[inside]
        return scatter(combine, target, tuple(np.moveaxis(indices, -1, 0)), updates)

    return reference


def coordinate_cases(target):
    return {
        "rows": (target(4, 3), ints([[2], [0]]), rand(2, 3)),
        "repeated rows": (target(4, 3), ints([[1], [1]]), rand(2, 3)),
        "elements": (target(4, 3), ints([[[3, 2]], [[0, 1]]], np.int64), rand(2, 1)),
        "wide rows": (target(3, 37), ints([[2], [0]]), rand(2, 37)),
        "no updates": (target(4, 3), no_ints(0, 1), rand(0, 3)),
        "ignored": (target(4, 3), ints([[1], [4], [-1]]), rand(3, 3), {"bad_indices_policy": "IGNORE"}),
        "past the end": (target(4, 3), ints([[1], [4]]), rand(2, 3), invalid("indices[1] = [4]")),
        "negative": (target(4, 3), ints([[-1]]), rand(1, 3), invalid("indices[0] = [-1]")),
        "wrong width": (target(4, 3), ints([[0], [1]]), rand(2, 5), invalid("need [2,3]")),
        "too deep": (target(4), ints([[0, 0]]), rand(1), invalid("names 2 axes", oracle=False)),
    }


def many_rows(target):
    return target(50_000, 32), Input(lambda dtype, rng: DISTINCT_ROWS.make(dtype, rng)[:, None]), rand(20_000, 32)


def row_cases(**bounds):
    return {
        "rows": (var(4, 3), ints([2, 0]), rand(2, 3, **bounds)),
        "matrix of rows": (var(5, 2), ints([[4, 1], [0, 2]], np.int64), rand(2, 2, 2, **bounds)),
        "scalar updates": (var(4, 19), ints([3, 1]), rand(**bounds)),
        "past the end": (var(4, 3), ints([0, 4]), rand(2, 3, **bounds), invalid("indices[1] = 4 is not in [0, 4)")),
        "wrong width": (var(4, 3), ints([0]), rand(1, 2, **bounds), invalid("need [1,3]", oracle=False)),
    }


for name, combine in COMBINERS.items():
    common = {"reference": by_coordinates(combine), "dtypes": dtypes_of(name)}
    # Where an update is overwritten, TensorFlow's gradient still counts it.
    smooth = [case for case in coordinate_cases(rand) if name != "Update" or case != "repeated rows"]
    globals()[f"test_resource_scatter_nd_{name}"] = op_table(
        f"ResourceScatterNd{name}", cases=coordinate_cases(var), large=many_rows(var), **common
    )
    globals()[f"test_tensor_scatter_{name}"] = op_table(
        f"TensorScatter{name}", cases=coordinate_cases(rand), large=many_rows(rand), gradient=smooth, **common
    )

for name, combine in ROW_COMBINERS.items():
    globals()[f"test_resource_scatter_{name}"] = op_table(
        f"ResourceScatter{name}",
        lambda ref, indices, updates, combine=combine: scatter(combine, ref, indices, updates),
        dtypes=dtypes_of(name),
        cases=row_cases(),
        large=(var(50_000, 32), DISTINCT_ROWS, rand(20_000, 32)),
    )

test_resource_scatter_div = op_table(
    "ResourceScatterDiv",
    None,
    dtypes=["float32", "int32", "complex128"],
    cases=row_cases(low=1),
    large=(var(50_000, 32), DISTINCT_ROWS, rand(20_000, 32, low=1)),
)

test_scatter_nd = op_table(
    "ScatterNd",
    lambda indices, updates, shape: by_coordinates(np.add)(np.zeros(shape, updates.dtype), indices, updates),
    dtypes=NUMERIC,
    cases={
        "repeated rows": (ints([[1], [1], [3]]), rand(3, 2), [4, 2]),
        "elements": (ints([[0, 1], [2, 0]]), rand(2), [3, 2]),
        "past the end": (ints([[4]]), rand(1, 2), [4, 2], invalid("indices[0] = [4]")),
        "negative size": (ints([[0]]), values([1]), [-2], invalid("must be >= 0")),
    },
    large=(picks(1000, 300_000, 2), rand(300_000), [1000, 1000]),
)


def test_integer_division_by_zero_leaves_the_variable():
    table = tf.Variable([8, 8])
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        table.scatter_div(tf.IndexedSlices([2, 0], [0, 1]))
    assert table.numpy().tolist() == [8, 8]


def test_a_variable_takes_a_plain_list_of_rows():
    assert tf.Variable([0, 0, 0]).scatter_nd_add([2, 2, 0], [1, 2, 3]).numpy().tolist() == [3, 0, 3]
