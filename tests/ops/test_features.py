"""Crosses and sets."""

from op_table import invalid, op_table, rand
from oracle import agree
from sparse_cases import lists, longs, sparse, splits

KINDS = ["string", "int64"]
SMALL = (*lists(sparse([3, 4], 7), sparse([3, 2], 4, 1)), [rand(3, 2), longs([[2**40], [-1], [7]])])
BIG = (*lists(sparse([4000, 6], 12_000), sparse([4000, 6], 12_000, 1)), [rand(4000, 2)])
DENSE, UNEQUAL = ([], [], [], [rand(2, 2), rand(2, 3)]), (*lists(sparse([3, 4], 7)), [rand(2, 2)])
TEXT = {"hashed_output": False, "num_buckets": 0, "hash_key": 0}
HASH = {"hashed_output": True, "num_buckets": 0, "hash_key": 956888297470}
V1_TEXT = TEXT | {"out_type": "string", "internal_type": "string"}
V1_HASH = HASH | {"out_type": "int64", "internal_type": "int64"}
SALT = longs([137, 173])

# fmt: off
test_cross = op_table("SparseCross", None, dtypes=["string"], large=(*BIG, V1_HASH), cases={
    "text":    (*SMALL[:3], [rand(3, 2)], V1_TEXT),
    "hashes":  (*SMALL, V1_HASH),
    "buckets": (*DENSE, V1_HASH | {"num_buckets": 100}),
    "batches": (*UNEQUAL, V1_TEXT, invalid("same batch size")),
})
test_cross_v2 = op_table("SparseCrossV2", None, dtypes=KINDS, large=(*BIG, "-"), cases={
    "mixed": (*SMALL, "+"),
    "dense": (*DENSE, ""),
})
test_cross_hashed = op_table("SparseCrossHashed", None, dtypes=KINDS, large=(*BIG, longs(99), False, SALT), cases={
    "fast":   (*SMALL, longs(0), False, SALT),
    "strong": (*SMALL[:3], [], longs(1000), True, SALT),  # dense integers crash TensorFlow
})

RAGGED = ([rand(7)], [splits(3, 7)], *SMALL)
R_TEXT = TEXT | {"input_order": "SDRDS", "out_values_type": "string", "out_row_splits_type": "int64"}
R_HASH = R_TEXT | HASH | {"out_values_type": "int64"}
test_ragged_cross = op_table("RaggedCross", None, dtypes=KINDS,
                             large=([rand(9000)], [splits(4000, 9000)], *BIG, R_HASH | {"input_order": "RSSD"}), cases={
    "text":   (*RAGGED, R_TEXT),
    "hashes": (*RAGGED, R_HASH | {"num_buckets": 77}),
    "order":  (*RAGGED, R_TEXT | {"input_order": "RS"}, invalid("input_order", oracle=False)),
})
# fmt: on

MEMBERS = ["int32", "string", "uint8"]
CUBE, MANY = sparse([2, 3, 9], 30, low=0), sparse([3000, 40], 40_000, high=99)
REVERSED = (CUBE[0][::-1].copy(), *CUBE[1:])


def set_operation(op, a, b, large):
    cases = {kind: (*a, *b, {"set_operation": kind}) for kind in ("union", "intersection", "a-b", "b-a")}
    other = (rand(3, 3, 2),) if len(b) == 1 else sparse([3, 3, 2], 4)
    cases["two shapes"] = (*a, *other, {"set_operation": "union"}, invalid("must match"))
    return op_table(op, None, dtypes=MEMBERS, large=(*large, {"set_operation": "intersection"}), cases=cases)


SETS, WIDE = (rand(2, 3, 4, low=0),), (rand(3000, 20, high=99),)
test_dense_dense = set_operation("DenseToDenseSetOperation", SETS, (rand(2, 3, 5, low=0),), WIDE * 2)
test_dense_sparse = set_operation("DenseToSparseSetOperation", SETS, CUBE, WIDE + MANY)
test_sparse_sparse = set_operation("SparseToSparseSetOperation", sparse([2, 3, 4], 9, 1, low=0), CUBE, MANY * 2)
test_size = op_table(
    "SetSize", None, dtypes=MEMBERS, large=MANY, cases={"cube": CUBE, "unordered": (*REVERSED, invalid("out of order"))}
)


def test_python_functions():
    def program(tf):
        dense = tf.constant([[1, 2, 2], [0, 4, 5]])
        some = tf.sparse.from_dense(tf.constant([[2, 0, 7], [5, 5, 0]]))
        words = tf.ragged.constant([["a", "b"], ["c"]])
        return [
            [tf.sets.union(dense, dense + 1), tf.sets.intersection(dense, some), tf.sets.size(some)],
            [tf.sets.difference(some, dense), tf.sets.difference(dense, some, aminusb=False)],
            [tf.sparse.cross([dense, some]), tf.sparse.cross_hashed([some, words.to_sparse()], 50)],
            [tf.ragged.cross([dense, words, some]), tf.ragged.cross_hashed([words, dense], hash_key=2**63 + 5)],
        ]

    agree(program)
