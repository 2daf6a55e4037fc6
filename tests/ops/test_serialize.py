import gzip
import zlib

import evenflow as tf
import numpy as np
import pytest
from op_table import DTYPE, MOVED, NUMERIC, covers, invalid, op_table, rand
from oracle import agree, assert_close, tensorflow

TEXT = ["string"]
INT, NO_INT, FLOAT, WORD = np.int32([7]), np.int64([]), np.float32(0.5), np.array(b"?", object)


def serialized(value):
    return tf.io.serialize_tensor(value).numpy()


def int64(value):
    return np.array(value, np.int64)


def sparse(indices, values, shape):
    return [serialized(int64(indices)), serialized(values), serialized(int64(shape))]


# fmt: off
test_decode_csv = op_table(
    "DecodeCSV", None, dtypes=TEXT, large=([b'12,3.25,"some, text",123456'] * 5000, [INT, FLOAT, WORD, NO_INT]), cases={
    "plain":        ([b"1,2.5,a", b" -3 ,1e-3, b ", b",,"], [INT, FLOAT, WORD]),
    "quoted":       ([[b'"1","a,""b""\n"', b'"",""', b'"2",']], [INT, WORD]),
    "line ends":    ([b"\r\n1,\na", b"2,\n\rb"], [INT, WORD]),
    "special":      ([b"inf,nan,+1,0x1p2", b"-1e99,1e-99,.5,5."], [FLOAT, FLOAT, np.float64([]), FLOAT]),
    "unquoted":     (b'"a"\tNA', [WORD, INT], {"field_delim": "\t", "use_quote_delim": False, "na_value": "NA"}),
    "selected":     ([b'x,1,y,2,"broken', b"x,,y,"], [INT, INT], {"select_cols": [1, 3]}),
    "too few":      (b"1", [INT, INT], invalid("Expect 2 fields but have 1 in record 0")),
    "too many":     (b"a,2,", [INT, INT], invalid("Expect 2 fields but have 3")),
    "empty record": (b"", [INT], invalid("Expect 1 fields but have 0")),
    "required":     ([b"1,2", b"1,"], [INT, NO_INT], invalid("Field 1 is required but missing in record 1!")),
    "not a number": (b"1.5", [INT], invalid("Field 0 in record 0 is not a valid int32: 1.5")),
    "too large":    (b"2147483648", [INT], invalid("not a valid int32")),
    "newline":      (b"a\r", [WORD], invalid("Unquoted fields cannot have quotes/CRLFs inside")),
    "open quote":   (b'"a""', [WORD], invalid("Quoted field has to end with quote")),
    "stray quote":  (b'"a"b"', [WORD], invalid("has to be escaped")),
    "two defaults": (b"1", [np.int32([1, 2])], invalid("one value or empty")),
})

test_decode_compressed = op_table(
    "DecodeCompressed", None, dtypes=TEXT,
    large=([gzip.compress(np.arange(50000).tobytes(), 1)] * 4, {"compression_type": "GZIP"}), cases={
    "zlib":        ([[zlib.compress(b"abc" * 999), zlib.compress(b"")]], {"compression_type": "ZLIB"}),
    "two members": (gzip.compress(b"abc") + gzip.compress(b"def"), {"compression_type": "GZIP"}),
    "none":        ([b"abc"],),
    "corrupt":     (b"not compressed", {"compression_type": "GZIP"}, invalid("corrupt", "DataLossError")),
    "truncated":   (zlib.compress(b"abc")[:-2], {"compression_type": "ZLIB"},
                    invalid("truncated", "DataLossError", oracle=False)),
    "unknown":     (b"", {"compression_type": "LZMA"}, invalid("Unsupported compression_type")),
})

JSON = b'{"features": {"feature": {"a": {"bytesList": {"value": ["YWJj", ""]}}}}}'
test_decode_json_example = op_table("DecodeJSONExample", None, dtypes=TEXT, large=([JSON] * 300,), cases={
    "examples": ([JSON, b"{}"],),
    "broken":   (JSON[:-1], invalid("is not an Example")),
})

test_serialize_tensor = op_table(
    "SerializeTensor", None, dtypes=[*MOVED, "bool"], gradient=False, large=(rand(500, 500),), cases={
    "matrix": (rand(2, 3),),
    "scalar": (rand(),),
    "empty":  (rand(0, 2),),
})

test_parse_tensor = op_table(
    "ParseTensor", None, dtypes=["int32"], large=(serialized(tf.range(250000)), {"out_type": DTYPE}), cases={
    "numbers":     (serialized([[1, 2]]), {"out_type": DTYPE}),
    "strings":     (serialized([b"a", b""]), {"out_type": "string"}),
    "wrong dtype": (serialized(1.0), {"out_type": DTYPE}, invalid("Type mismatch")),
    "truncated":   (serialized([1, 2])[:-1], {"out_type": DTYPE}, invalid("not a TensorProto")),
})

ENTRIES, MANY = int64([[0, 1], [0, 2], [2, 0]]), np.indices([300, 20]).reshape(2, -1).T
SERIALIZED = {"dtypes": ["float32", "int64"], "large": (MANY, rand(6000), int64([300, 20]))}
test_serialize_sparse = op_table("SerializeSparse", None, **SERIALIZED, cases={
    "matrix":     (ENTRIES, rand(3), int64([4, 3])),
    "few values": (ENTRIES, rand(2), int64([4, 3]), invalid("must have shape [2,2]", oracle=False)),
})
test_serialize_many_sparse = op_table("SerializeManySparse", None, **SERIALIZED, cases={
    "matrix":       (ENTRIES, rand(3), int64([4, 3])),
    "past the end": (ENTRIES, rand(3), int64([2, 3]), invalid("names row 2")),
    "vector":       (ENTRIES[:, :1], rand(3), int64([4]), invalid("2 or more")),
})

FIRST, SECOND = sparse([[1], [3]], [5, 6], [4]), sparse([[0]], [7], [9])
STACKED = {"dtypes": ["int32"], "large": ([FIRST, SECOND] * 200, {"dtype": DTYPE})}
test_deserialize_many_sparse = op_table("DeserializeManySparse", None, **STACKED, cases={
    "rows":        ([FIRST, SECOND], {"dtype": DTYPE}),
    "other ranks": ([FIRST, sparse([[0, 0]], [7], [1, 1])], {"dtype": DTYPE}, invalid("not a sparse tensor of rank 1")),
    "wrong dtype": ([FIRST], {"dtype": "int64"}, invalid("Type mismatch")),
})
test_deserialize_sparse = op_table("DeserializeSparse", None, **STACKED, cases={
    "matrix":    ([[FIRST, SECOND], [SECOND, SECOND]], {"dtype": DTYPE}),
    "one":       (FIRST, {"dtype": DTYPE}),
    "two parts": (FIRST[:2], {"dtype": DTYPE}, invalid("must end in 3")),
})
# fmt: on


def test_sparse_strings_pass_both_ways_and_through_variants():
    def words(module):
        return module.SparseTensor(ENTRIES, [b"a", b"", b"ccc"], [4, 3])

    for writer, reader in [(tf, tensorflow()), (tensorflow(), tf)]:
        back = reader.io.deserialize_many_sparse(writer.io.serialize_many_sparse(words(writer)).numpy(), "string")
        assert_close(reader.sparse.to_dense(back), tf.sparse.to_dense(words(tf)))
    agree(
        lambda tf: tf.raw_ops.DeserializeSparse(
            serialized_sparse=tf.io.serialize_many_sparse(words(tf), tf.variant), dtype=tf.string
        )
    )


@pytest.mark.parametrize("dtype", [*NUMERIC, "bool", "string"])
def test_tensor_protos(dtype):
    for shape, wanted in [((), None), ((2, 3), None), ((0,), None), ((2,), [2, 2]), ((), [3]), ((6,), [3, 2])]:
        array = rand(*shape).make(dtype, np.random.default_rng(0))
        ours, theirs = (module.make_tensor_proto(array, dtype, wanted) for module in (tf, tensorflow()))
        assert ours.SerializeToString() == theirs.SerializeToString()
        assert_close(tf.make_ndarray(theirs), tensorflow().make_ndarray(theirs))


@covers("ReadFile", "WriteFile", "MatchingFiles")
def test_whole_files(tmp_path):
    def program(tf):
        for name in ("new/b.txt", "new/a.txt", "new/.c.txt", "other/a.bin"):
            tf.io.write_file(f"{tmp_path}/{name}", name + "\0\r\n")
        patterns = [f"{tmp_path}/*/a.*", f"{tmp_path}/ne?/*.txt", f"{tmp_path}/other"]
        return tf.io.matching_files(patterns), tf.io.read_file(f"file://{tmp_path}/new/a.txt")

    agree(program)

    @tf.function
    def rewritten(contents):
        tf.io.write_file(f"{tmp_path}/x", contents)
        return tf.io.read_file(f"{tmp_path}/x")

    assert [rewritten(tf.constant(text)).numpy() for text in (b"first", b"2nd")] == [b"first", b"2nd"]
