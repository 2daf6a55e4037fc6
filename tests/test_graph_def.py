"""import_graph_def and Session, on graphs that TensorFlow writes."""

import evenflow as tf
import numpy as np
import pytest
from op_table import covers
from oracle import assert_close, tensorflow
from v1_graphs import from_text, ours, session_for


def written_by_tensorflow(build):
    with tensorflow().Graph().as_default() as graph:
        build(tensorflow())
    return ours(graph.as_graph_def())


def model(tf):
    x = tf.compat.v1.placeholder(tf.float32, [None, 2], name="x")
    scale = tf.compat.v1.placeholder_with_default(2.0, [], name="scale")
    hidden = tf.nn.relu(x @ [[1.0, -1.0], [2.0, 3.0]], name="hidden")
    looped = tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, h * scale), (0, hidden))[1]
    tf.identity(tf.cond(scale > 0, lambda: looped, lambda: -looped), name="y")


@covers("Placeholder", "PlaceholderWithDefault", "Const")
def test_feeds_and_fetches():
    session = session_for(written_by_tensorflow(model))
    assert session.run("y:0", {"x:0": [[1, 1]]}).tolist() == [[24, 16]]
    assert session.run("y:0", {"x:0": np.ones((2, 2)), "scale:0": -1}).tolist() == [[3, 2]] * 2
    hidden = session.graph.get_tensor_by_name("hidden:0")
    fetched = session.run({"y": "y:0", "more": (hidden, "hidden")}, {hidden: [[1, 0]], "x:0": [[0, 0]]})
    assert (fetched["y"].tolist(), fetched["more"][0].tolist(), fetched["more"][1]) == ([[8, 0]], [[1, 0]], None)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must feed a value for placeholder tensor 'x'"):
        session.run("y:0")
    with pytest.raises(ValueError, match="Cannot feed value of shape"):
        session.run("y:0", {"x:0": [1, 1]})
    with pytest.raises(ValueError, match="not in the graph"):
        session.run("z:0")


def test_importing_into_a_function():
    graph_def = written_by_tensorflow(model)

    @tf.function
    def wrapped(x):
        [y] = tf.import_graph_def(graph_def, input_map={"x:0": x + 1}, return_elements=["y:0"])
        assert y.name == "import/y:0"
        return y

    assert wrapped(tf.zeros([1, 2])).numpy().tolist() == [[24, 16]]


@pytest.mark.parametrize(
    "dtype",
    ["float16", "bfloat16", "float32", "float64", "int8", "uint16", "int64", "uint32", "uint64", "bool", "complex64"],
)
def test_constants_in_each_encoding(dtype):
    arrays = [np.array(v).astype(tf.as_dtype(dtype).as_numpy_dtype) for v in (1, [0, 1, 3], [])]

    def build(tf):
        for array in arrays:
            tf.constant(array)
        tf.constant(arrays[0], shape=[2, 2])

    fetched = session_for(written_by_tensorflow(build)).run(["Const:0", "Const_1:0", "Const_2:0", "Const_3:0"])
    for got, want in zip(fetched, [*arrays, np.full((2, 2), arrays[0])], strict=True):
        assert_close(got, want, slack=0)


@covers("_Unsupported")
def test_missing_ops_matter_only_if_reached_and_are_all_listed():
    session = session_for(
        from_text("""
        node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
        node { name: "a" op: "Frobnicate" input: "x" }
        node { name: "b" op: "Neg" input: "a:1" attr { key: "T" value { type: DT_FLOAT } } }
        node { name: "c" op: "Abs" input: "b" attr { key: "novel" value { i: 1 } } }
        node { name: "fine" op: "Neg" input: "x" attr { key: "_hint" value { i: 1 } } }
    """)
    )
    assert session.run("fine:0", {"x:0": 1}) == -1
    assert session.run("b:0", {"a:1": np.float32(2)}) == -2
    with pytest.raises(tf.errors.UnimplementedError, match=r"lacks: Abs \(the attribute novel\), Frobnicate"):
        session.run("c:0", {"x:0": 1})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('node { name: "a" op: "Neg" input: "b" } node { name: "b" op: "Neg" input: "a" }', "cycle"),
        ('node { name: "a" op: "Neg" input: "nobody" }', "not in the graph"),
        ('node { name: "a" op: "NoOp" } node { name: "a" op: "NoOp" }', "not unique"),
        ('node { name: "a" op: "NoOp" } node { name: "b" op: "Neg" input: "a:0" }', "no output 0"),
        ('node { name: "a" op: "Neg" input: "a:x" }', "does not name a tensor"),
    ],
)
def test_malformed_graphs(text, cause):
    with pytest.raises(ValueError, match=cause):
        session_for(from_text(text))


CALL = 'op: "PartitionedCall" attr { key: "f" value { func { name: "f" } } } attr { key: "Tout" value { list {} } }'
CONSTANT = 'op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "value" value { tensor { %s } } }'


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ('op: "AddV2"', "needs 2"),
        ('op: "Placeholder"', "dtype is missing"),
        (CONSTANT % 'dtype: DT_FLOAT tensor_shape { dim { size: 3 } } tensor_content: "abcd"', "4 bytes"),
        (CONSTANT % "dtype: DT_FLOAT float_val: 1 float_val: 2", "lists 2 values"),
        (CONSTANT % "dtype: DT_INT32 int_val: 1", "has dtype int32"),
        (CALL, "calls itself"),
    ],
)
def test_malformed_nodes(node, cause):
    library = f'library {{ function {{ signature {{ name: "f" }} node_def {{ name: "again" {CALL} }} }} }}'
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        session_for(from_text(f'node {{ name: "a" {node} }} {library}')).run("a")
