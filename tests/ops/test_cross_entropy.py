import evenflow as tf
import numpy as np
from op_table import FLOAT, Input, ints, invalid, no_ints, numpy_dtype, op_table, picks, rand, values
from oracle import assert_close


def distributions(*shape):
    return Input(lambda dtype, rng: rng.dirichlet(np.ones(shape[-1]), shape[:-1]).astype(numpy_dtype(dtype)))


def dense(logits, labels):
    logits, labels = np.broadcast_arrays(logits.astype(float), labels)
    logs = logits - np.logaddexp.reduce(logits, 1, keepdims=True)
    return -(labels * logs).sum(1, where=labels != 0), np.exp(logs) - labels


test_dense = op_table(
    "SoftmaxCrossEntropyWithLogits",
    dense,
    dtypes=FLOAT,
    cases={
        "batch": (rand(4, 10), distributions(4, 10)),
        "many rows": (rand(37, 19), distributions(37, 19)),
        "many classes": (rand(2, 1100), distributions(2, 1100)),
        "shared labels": (rand(3, 5), distributions(5)),
        "shared logits": (rand(1, 5), distributions(3, 5)),
        "extreme": (values([[1000, 0, -1000], [-1000, -1001, -1002]]), values([[0, 1, 0], [1, 0, 0]])),
        "no rows": (rand(0, 3), rand(0, 3)),
        "mismatched": (rand(2, 3), rand(2, 4), invalid("do not broadcast")),
        "vectors": (rand(3), rand(3), invalid("must be 2-dimensional")),
    },
    large=(rand(1000, 1000), distributions(1000, 1000)),
    slack=2,
)
test_sparse = op_table(
    "SparseSoftmaxCrossEntropyWithLogits",
    lambda logits, labels: dense(logits, np.eye(logits.shape[1])[labels]),
    dtypes=FLOAT,
    cases={
        "batch": (rand(4, 10), picks(10, 4)),
        "many rows": (rand(37, 19), picks(19, 37)),
        "one class": (rand(2, 1), ints([0, 0], np.int64)),
        "ruled out": (values([[-np.inf, 0, 1]]), ints([1])),
        "no rows": (rand(0, 3), no_ints(0)),
        "past the end": (rand(2, 3), ints([0, 3]), invalid("label value of 3")),
        "negative": (rand(2, 3), ints([-1, 0]), invalid("label value of -1")),
        "no classes": (rand(2, 0), ints([0, 0]), invalid("at least one class")),
        "mismatched": (rand(2, 3), ints([0]), invalid("must have shape [2]")),
    },
    large=(rand(1000, 1000), picks(1000, 1000)),
)


def test_higher_derivatives_match_the_unfused_formula():
    x = tf.constant(np.random.default_rng(0).normal(size=(3, 4)))
    classes, labels = [1, 0, 3], tf.one_hot([1, 0, 3], 4, dtype=tf.float64)

    def derivative(loss, order):
        if order == 0:
            return loss()
        with tf.GradientTape() as tape:
            tape.watch(x)
            lower = tf.square(derivative(loss, order - 1))
        return tape.gradient(lower, x)

    want = derivative(lambda: -tf.reduce_sum(labels * tf.nn.log_softmax(x), 1), 3)
    assert_close(derivative(lambda: tf.nn.softmax_cross_entropy_with_logits(labels, x), 3), want, 100)
    assert_close(derivative(lambda: tf.nn.sparse_softmax_cross_entropy_with_logits(classes, x), 3), want, 100)


def test_nan_reaches_the_loss():
    logits = np.where(np.eye(20, dtype=bool), np.nan, 1).astype(np.float32)
    assert np.isnan(tf.nn.sparse_softmax_cross_entropy_with_logits([0] * 20, logits)).all()
