"""Conversion rules, printing, operators and indexing."""

import copy
import pickle

import evenflow as tf
import ml_dtypes
import numpy as np
import pytest
from oracle import agree, assert_close, tensorflow

DTYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


def outcome(module, expression):
    """What an expression gives, as text, or the class of its error."""
    scope = {
        "tf": module,
        "np": np,
        "c": module.constant,
        "x": module.constant([1.0, 2.0]),
        "i": module.constant([1, 2]),
        "m": module.reshape(module.range(24), [2, 3, 4]),
        "v": module.Variable([1.0, 2.0], name="v"),
    }
    try:
        return repr(eval(expression, scope))
    except Exception as error:
        return type(error).__name__


CONVERSIONS = """
c(1) ; c(2**31) ; c(2**63) ; c(2**64) ; c(1.5) ; c(True) ; c(1j) ; c("é") ; c(b"a") ; c([1, 2.0]) ; c([1.0, True])
c(1e40) ; c([]) ; c([[], []]) ; c([[1], [1, 2]]) ; c([1, [2]]) ; c([1, "a"]) ; c(None) ; c([None]) ; c({})
c(range(3)) ; c(((1, 2), [3, 4])) ; c(1.5, tf.int32) ; c(1.0, tf.int32) ; c(300, tf.uint8) ; c(True, tf.float32)
c(1, tf.bool) ; c("a", tf.int32) ; c(1, tf.string) ; c(1j, tf.float32) ; c(1, tf.complex64) ; c(2**64 - 1, tf.uint64)
c(np.float64(1)) ; c([np.float64(1)]) ; c([1.0, np.float64(1)]) ; c([np.int64(1), 2]) ; c([np.float16(1)])
c([np.ones(2), np.ones(2)]) ; c([np.ones(2, np.int64)]) ; c(np.array([1.5]), tf.int32) ; c(np.array(["a", "bc"]))
c(np.array([1], object)) ; c(np.arange(6).reshape(2, 3).T) ; c(np.arange(6)[::-2]) ; c(x, tf.int32) ; c(1, shape=[2])
c([1, 2], shape=[3]) ; c([1, 2], shape=[2, 1]) ; tf.convert_to_tensor(x, tf.float64)
tf.convert_to_tensor([x, [1, 2]]) ; tf.convert_to_tensor([i[0], 2]) ; tf.convert_to_tensor([x[0], i[0]])
tf.convert_to_tensor([v, v]) ; tf.convert_to_tensor(1, dtype_hint=tf.float32)
tf.convert_to_tensor(1.5, dtype_hint=tf.int32) ; tf.convert_to_tensor(tf.TensorShape([1, 2]))
tf.convert_to_tensor(tf.TensorShape([None])) ; tf.add(2.5, 1) ; tf.add(1, 2.5) ; tf.add(x, [1, 2]) ; tf.sqrt(4)
tf.cast(x, tf.string) ; tf.zeros([-1])
"""
OPERATORS = """
x + 1 ; 1 - x ; i + 1.5 ; x + np.ones(2) ; np.ones(2) * x ; np.float64(2) * x ; i / 2 ; i / 2.0 ; x / i ; i // 2
-i % 3 ; 2**i ; x ** 2 ; i // 0 ; x == None ; x != None ; x == "a" ; i == 1.5 ; x == i ; i == [1, 3] ; i == [1, 2, 3]
x < 2 ; 2 <= x ; x + None ; c("a") + "b" ; ~(x > 1) ; (x > 1) & True ; (x > 1) | False ; (x > 1) ^ True ; abs(-x)
abs(c(3 + 4j)) ; x @ x ; x[None] @ x[:, None] ; v + v ; 2 * v ; v[0] ; -v ; v == x ; hash(x) ; hash(v)
x.ref() == x.ref() ; x.ref() == (x + 0).ref() ; bool(x) ; bool(c([1])) ; bool(c(0.0)) ; int(c(1.5)) ; float(c(2))
len(x) ; len(c(1)) ; iter(c(1)) ; list(i) ; range(c(3))
"""
INDEXING = """
m[1] ; m[-1, 2] ; m[1, 2, 3] ; m[:, 1] ; m[..., 1] ; m[None, 0, ..., None] ; m[::-1, 1:, ::2] ; m[:, 5:1:-1, -9:9]
m[2:1] ; m[2] ; m[0, 0, 0, 0] ; m[::0] ; m[1.0] ; m[i] ; m[i[0]] ; m[c(0, tf.int64) : i[0]] ; m[np.int64(1)]
m[2**40 :] ; m[..., ...]
"""
PRINTING = """
str(x) ; str(c(1)) ; str(m) ; m ; c("a") ; c(["a"]) ; str(c("a")) ; c(1, tf.bfloat16) ; c([1], tf.bfloat16) ; v
str(v) ; f"{c(1.5):.2f}" ; f"{x}" ; c(1.0).numpy() ; x.shape ; str(x.shape) ; str(tf.TensorShape(None)) ; x.dtype
str(x.dtype) ; x.device ; x.ndim ; tf.TensorSpec([None, 2], name="a") ; tf.TensorShape([None, 2])[1:] + [3]
tf.as_dtype(np.int8).min ; tf.as_dtype("half") ; tf.as_dtype(float) ; tf.as_dtype("nothing") ; tf.float32 == "float32"
tf.complex64.real_dtype
"""


@pytest.mark.parametrize(
    "expression",
    (CONVERSIONS + OPERATORS + INDEXING + PRINTING).strip().replace("\n\n", "\n").replace("\n", " ; ").split(" ; "),
)
def test_expression_matches_tensorflow(expression):
    assert outcome(tf, expression) == outcome(tensorflow(), expression)


@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype_goes_to_numpy_and_back(name):
    array = np.array([[0, 1], [1, 0]]).astype(getattr(ml_dtypes, name, name))
    tensor = tf.constant(array)
    assert tensor.dtype.name == name
    for back in (tensor.numpy(), np.asarray(tensor), pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor)):
        assert_close(back, array, slack=0)
    assert_close(tensor[0, 1], array[0, 1], slack=0)


def test_rank_has_no_small_limit():
    tall = tf.reshape(tf.range(2.0), [2] + [1] * 99)
    assert (tall + tf.transpose(tall)).shape.num_elements() == 4
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 254"):
        tf.reshape(1, [1] * 255)


def test_an_empty_first_row_does_not_hide_the_others():
    with pytest.raises(ValueError, match="non-rectangular"):
        tf.constant([[], [1]])


def test_a_list_that_contains_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested"):
        tf.constant(endless)


def test_symbolic_indices():
    agree(lambda tf: [tf.range(10)[tf.size([1, 2]) : -tf.rank([[1]])], tf.ones([3, 4])[tf.constant(1), None]])


def test_attributes_can_form_cycles_that_are_collected():
    import gc
    import weakref

    tensor = tf.constant(1.0)
    tensor.mask = [tensor]
    alive = weakref.ref(tensor)
    del tensor
    gc.collect()
    assert alive() is None


def test_missing_names_say_so():
    with pytest.raises(AttributeError, match=r"evenflow lacks tf\.math\.nonsense"):
        _ = tf.math.nonsense


def test_errors_name_the_op_the_argument_and_both_shapes():
    with pytest.raises(tf.errors.InvalidArgumentError) as raised:
        tf.ones([2, 3]) + tf.ones([4])
    assert raised.value.message == "AddV2: x and y do not broadcast. Incompatible shapes: [2,3] vs. [4]"
    assert pickle.loads(pickle.dumps(raised.value)).error_code == tf.errors.INVALID_ARGUMENT


@pytest.mark.parametrize("size", [2**44, 2**62])
def test_an_impossible_allocation_is_an_error_and_the_process_carries_on(size):
    with pytest.raises(tf.errors.ResourceExhaustedError):
        tf.zeros([size])
    assert int(tf.reduce_sum(tf.ones([10**6], tf.int32))) == 10**6
