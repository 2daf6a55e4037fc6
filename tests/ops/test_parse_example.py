import numpy as np
from op_table import invalid, op_table

from examples import EXAMPLES, SEQUENCES, example

NONE = np.array([], object)
REQUIRED = np.array([], np.int64)
DEFAULTS = [REQUIRED, np.float32([7, 8]), np.array(b"?", object)]
DENSE, SPARSE = [b"id", b"point", b"words"], [b"numbers"]
TYPES = {"sparse_types": ["int64"], "dense_shapes": [[], [2], [None]]}
WIDE = example(**{f"f{i}": [0.5] * 4 for i in range(30)}, id=[1], numbers=[5, 600, 70000], words=[b"x", b"y"])


def table(op, row, first, large, **cases):
    return op_table(op, None, dtypes=["string"], large=row(large), cases={"features": row(first), **cases})


def v2(examples, names=NONE, dense=DENSE, defaults=DEFAULTS, **attrs):
    ragged = {"num_sparse": 1, "ragged_value_types": ["float32"], "ragged_split_types": ["int32"]}
    return examples, names, SPARSE, dense, [b"weights"], defaults, TYPES | ragged | attrs


# fmt: off
test_parse_example_v2 = table("ParseExampleV2", v2, EXAMPLES, [WIDE] * 1000, **{
    "named":         v2(EXAMPLES, [b"a", b"b", b"c"]),
    "matrix":        (*v2([EXAMPLES]), invalid("must be a scalar or a vector")),
    "few names":     (*v2(EXAMPLES, [b"a"]), invalid("has 1 names")),
    "few keys":      (*v2(EXAMPLES, dense=DENSE[:2]), invalid("dense_keys has 2 keys")),
    "few shapes":    (*v2(EXAMPLES, dense_shapes=[[]]), invalid("has 1 shapes")),
    "wrong default": (*v2(EXAMPLES, dense_shapes=[[], [3], [None]]), invalid("must have shape [3]")),
    "wrong padding": (*v2(EXAMPLES, dense_shapes=[[], [None], [None]]), invalid("one value to pad with")),
    "partial item":  (*v2(EXAMPLES, dense_shapes=[[], [2], [None, 2]]), invalid("do not fill")),
})
# fmt: on


def v1(examples):
    return examples, NONE, SPARSE, DENSE, DEFAULTS, TYPES


def single(record):
    return record, DEFAULTS, TYPES | {"num_sparse": 1, "sparse_keys": SPARSE, "dense_keys": DENSE}


test_parse_example = table("ParseExample", v1, EXAMPLES, [WIDE] * 1000)
test_parse_single_example = table("ParseSingleExample", single, EXAMPLES[0], WIDE, defaults=single(EXAMPLES[1]))

SEQUENCE_TYPES = {
    "context_sparse_types": ["int64"],
    "context_dense_shapes": [[], [2]],
    "feature_list_sparse_types": ["string"],
    "feature_list_dense_types": ["int64"],
    "feature_list_dense_shapes": [[1]],
}
COUNTS = {"Ncontext_sparse": 1, "Nfeature_list_sparse": 1, "Nfeature_list_dense": 1}


def sequence_v2(examples, optional=(True,)):
    ragged = {
        f"{part}_ragged_{kind}_types": ["int64"] for part in ("context", "feature_list") for kind in ("value", "split")
    }
    keys = SPARSE, DENSE[:2], [b"pairs"], [b"words"], [b"id"], [b"pairs"]
    return examples, NONE, *keys, list(optional), DEFAULTS[:2], SEQUENCE_TYPES | COUNTS | ragged


def sequence_v1(examples):
    keys = {
        "context_sparse_keys": SPARSE,
        "context_dense_keys": DENSE[:2],
        "feature_list_sparse_keys": [b"words"],
        "feature_list_dense_keys": [b"id"],
        "feature_list_dense_missing_assumed_empty": [b"id"],
    }
    return examples, NONE, DEFAULTS[:2], SEQUENCE_TYPES | COUNTS | keys | {"Ncontext_dense": 2}


def single_sequence(record):
    return record, [b"id"], SPARSE, DENSE[:2], [b"words"], [b"id"], DEFAULTS[:2], b"", SEQUENCE_TYPES


test_parse_sequence_example_v2 = table(
    "ParseSequenceExampleV2",
    sequence_v2,
    SEQUENCES,
    SEQUENCES * 300,
    required=(*sequence_v2(SEQUENCES, [False]), invalid("Feature list 'id' is required")),
)
test_parse_sequence_example = table("ParseSequenceExample", sequence_v1, SEQUENCES, SEQUENCES * 300)
test_parse_single_sequence_example = table(
    "ParseSingleSequenceExample", single_sequence, SEQUENCES[0], SEQUENCES[0] * 30, empty=single_sequence(SEQUENCES[1])
)
