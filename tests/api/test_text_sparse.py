import evenflow
import numpy as np
import pytest
from oracle import agree, assert_close

A = np.array([[0, 2, 0, -1], [0, 0, 0, 0], [3, 0, 4, 0]], np.float32)
B = np.array([[1, -2, 0, 0], [0, 0, 5, 0], [0, 0, 1, 0]], np.float32)


def gradient(tf, s, a, b):
    with tf.GradientTape() as tape:
        tape.watch(a.values)
        total = s.add(s.softmax(s.transpose(a)), s.transpose(b * B))
        loss = tf.reduce_sum(s.sparse_dense_matmul(total, A) ** 2) + tf.reduce_sum(s.reduce_sum(a, 0) ** 2)
    return tf.convert_to_tensor(tape.gradient(loss, a.values))


PROGRAMS = {
    "gradient": gradient,
    "dense": lambda tf, s, a, b: [a, s.to_dense(a, 7), s.to_dense(s.from_dense(["", "x"])), s.eye(2, 3)],
    "indicator": lambda tf, s, a, b: s.to_indicator(tf.cast(tf.abs(a), tf.int64), 5),
    "reorder": lambda tf, s, a, b: s.reorder(s.SparseTensor([[1, 0], [0, 1]], ["x", "y"], [2, 2])),
    "shapes": lambda tf, s, a, b: [
        *(s.reshape(a, [2, -1, 3]), s.reset_shape(b), s.reset_shape(a, [5, 5]), tf.shape(a), tf.size(a), tf.rank(a)),
        *(s.expand_dims(a, axis) for axis in (None, 0, 1, -3)),
    ],
    "transpose": lambda tf, s, a, b: [s.transpose(a), s.transpose(s.reshape(a, [3, 2, 2]), [1, 2, 0])],
    "parts": lambda tf, s, a, b: [s.slice(a, [1, 1], [9, 2]), s.split(a, 3, -1), s.retain(a, [True, False] * 2)],
    "concat": lambda tf, s, a, b: [s.concat(0, [a, b]), s.concat(-1, [a, b]), s.concat(1, [a, s.eye(4)], True)],
    "fill": lambda tf, s, a, b: s.fill_empty_rows(a, 9),
    "add": lambda tf, s, a, b: [s.add(a, b), s.add(a, b, 1.5), s.add(a, tf.constant(B)), s.add(tf.constant(A), b)],
    "extremes": lambda tf, s, a, b: [s.maximum(a, b), s.minimum(a, b)],
    "scaling": lambda tf, s, a, b: [a * 2.0, a * B, a / (B[:, :1] + 2), a * B[0], tf.square(a), tf.negative(a)],
    "map_values": lambda tf, s, a, b: [s.map_values(tf.add, a, a), s.map_values(tf.multiply, a, y=3)],
    "reductions": lambda tf, s, a, b: [
        f(a, axis, keepdims, sparse)
        for f in (s.reduce_sum, s.reduce_max)
        for axis, sparse in [(None, False), (0, True), (-1, False), ([0, 1], False)]
        for keepdims in (False, True)
    ],
    "bincount": lambda tf, s, a, b: [
        s.bincount([[1, 1, 7], [0, 2, 2]], **options)
        for options in ({}, {"axis": -1, "minlength": 9}, {"maxlength": 3, "binary_output": True}, {"maxlength": 20})
    ]
    + [s.bincount(tf.cast(tf.abs(a), tf.int64), a, -1), s.bincount(tf.ragged.constant([[3, 3], [], [1]]), axis=-1)],
    "softmax": lambda tf, s, a, b: s.softmax(a),
    "matmul": lambda tf, s, a, b: [
        s.sparse_dense_matmul(a, B, adjoint_b=True),
        s.sparse_dense_matmul(tf.constant(A), b, adjoint_a=True),
    ],
    "segments": lambda tf, s, a, b: [
        f(A, [0, 2, 2], [0, 0, 2], count)
        for f in (s.segment_sum, s.segment_mean, s.segment_sqrt_n)
        for count in (None, 4)
    ],
    "cross": lambda tf, s, a, b: s.cross([tf.cast(a, tf.int64), tf.constant([["x", "y"]] * 3)], separator="|"),
    "mask": lambda tf, s, a, b: s.mask(tf.IndexedSlices(tf.constant(A), tf.constant([4, 7, 9])), [7]).values,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees(name):
    agree(lambda tf: PROGRAMS[name](tf, tf.sparse, tf.sparse.from_dense(A), tf.sparse.from_dense(B)))


@pytest.mark.parametrize("name", PROGRAMS)
def test_sizes_may_be_unknown(name):
    tf, specs = evenflow, [evenflow.sparse.SparseTensorSpec([None, None])] * 2
    given = [*map(tf.sparse.from_dense, (A, B))]
    traced = tf.function(lambda a, b: PROGRAMS[name](tf, tf.sparse, a, b), input_signature=specs)
    tf.nest.map_structure(assert_close, traced(*given), PROGRAMS[name](tf, tf.sparse, *given), expand_composites=True)


@pytest.mark.parametrize("mistake", [
    lambda s, a: s.add(a, s.eye(3)),
    lambda s, a: s.add(a, A[:2]),
    lambda s, a: s.concat(0, [a, s.eye(3)]),
    lambda s, a: s.reduce_sum(a, 2),
    lambda s, a: s.transpose(a, [0, 0]),
    lambda s, a: s.reset_shape(a, [2, 2]),
    lambda s, a: s.retain(a, [True]),
    lambda s, a: s.SparseTensor([[0, 0]], [1, 2], [2, 2]),
    lambda s, a: a * np.ones(5, np.float32),
])  # fmt: skip
def test_shapes_that_do_not_fit_are_refused(mistake):
    with pytest.raises((evenflow.errors.InvalidArgumentError, ValueError)):
        mistake(evenflow.sparse, evenflow.sparse.from_dense(A))


def test_one_trace_serves_any_entries():
    tf, shapes = evenflow, []

    def row_sums(x):
        shapes.append(x.shape)
        return tf.sparse.reduce_sum(x, 1)

    for signature in (None, [tf.sparse.SparseTensorSpec([None, 4])]):
        function = tf.function(row_sums, input_signature=signature)
        for dense in (A, A + B, 0 * A):
            np.testing.assert_array_equal(function(tf.sparse.from_dense(dense)), dense.sum(1))
    assert shapes == [[3, 4], [None, 4]]


def test_control_flow():
    def program(tf):
        def body(i, x):
            return i + 1, tf.cond(i > 0, lambda: tf.sparse.add(x, tf.sparse.from_dense(B)), lambda: x * 2.0)

        return tf.while_loop(lambda i, x: i < 3, body, (0, tf.sparse.from_dense(A)))

    agree(program)
