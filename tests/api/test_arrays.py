import evenflow
import numpy as np
import pytest
from oracle import agree, tensorflow

CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
MASK = np.array([[True, False, True], [False, False, True]])

PROGRAMS = {
    "zeros and ones": lambda tf: [tf.zeros(2), tf.zeros([], tf.string), tf.ones([2, 1], tf.bool), tf.fill(2, 1.5)],
    "empty array as a shape": lambda tf: tf.zeros(np.array([])),
    "range of halves": lambda tf: tf.range(0, 50, 0.1, dtype=tf.half),
    "like": lambda tf: [tf.zeros_like(CUBE), tf.zeros_like(["a"]), tf.ones_like(CUBE, tf.int8), tf.ones_like(3)],
    "range": lambda tf: [tf.range(4), tf.range(np.int64(3), 5.0), tf.range(1, 0, -0.25), tf.range(3, dtype=tf.half)],
    "linspace": lambda tf: [tf.linspace(0.1, 0.7, num) for num in (0, 1, 2, 7)],
    "linspace of vectors": lambda tf: [tf.linspace([0, 1], 5, 3, axis=axis) for axis in (0, -1)],
    "meshgrid": lambda tf: [tf.meshgrid([1, 2], [3, 4, 5], 6, indexing=order) for order in ("xy", "ij")],
    "meshgrid of one": lambda tf: tf.meshgrid([1.0, 2.0]),
    "one_hot": lambda tf: [tf.one_hot([0, 2], 3), tf.one_hot([[1]], 2, 5, axis=0), tf.one_hot(1, 2, "y", "n")],
    "sequence_mask": lambda tf: [
        tf.sequence_mask([[1], [3]]),
        tf.sequence_mask([1, -1], 2, tf.float32),
        tf.sequence_mask(np.zeros(0, np.int64)),
    ],
    "shapes": lambda tf: [tf.shape(CUBE), tf.size(CUBE, tf.int64), tf.rank(CUBE), tf.shape_n([CUBE, CUBE[0]])],
    "broadcast": lambda tf: [tf.broadcast_dynamic_shape([2, 1], [3]), tf.broadcast_to(1, [2])],
    "reshaping": lambda tf: [tf.reshape(CUBE, -1), tf.expand_dims(CUBE, -1), tf.squeeze([[1]], 0), tf.squeeze([[1]])],
    "transpose": lambda tf: [tf.transpose(CUBE), tf.transpose([[1j, 2]], conjugate=True)],
    "reorder": lambda tf: [
        tf.reverse(CUBE, [1]),
        tf.roll(CUBE, [-1, 6], [-2, -1]),
        tf.reverse_sequence(CUBE, [2, 3], 1),
    ],
    "repeat alike": lambda tf: [
        tf.repeat(CUBE, 2),
        tf.repeat(CUBE, [3], -1),
        tf.repeat(1, 2, 0),
        tf.repeat(CUBE, 0, 1),
    ],
    "repeat each": lambda tf: [tf.repeat(CUBE, [2, 0, 1], 1), tf.repeat([["a"], ["b"]], np.array([1, 3]))],
    "pad": lambda tf: [
        tf.pad([1], [[1, 1]], constant_values=0.0),
        tf.pad(["a"], [[1, 0]]),
        tf.pad([1, 2], [[1, 1]], "reflect"),
        tf.pad([1.0], [[0, 1]], constant_values=3),
    ],
    "blocks": lambda tf: [
        tf.space_to_batch(CUBE, [2], [[1, 0]]),
        tf.space_to_batch_nd(CUBE, [1, 2], [[0, 0]] * 2),
        tf.batch_to_space(CUBE.reshape(4, 1, 2, 3), 2, [[0, 1], [0, 0]]),
    ],
    "block paddings": lambda tf: [
        tf.required_space_to_batch_paddings([5, 4], [2, 3], base) for base in (None, [[1, 1], [0, 2]])
    ],
    "joining": lambda tf: [
        tf.concat([CUBE, CUBE], -1),
        tf.concat(CUBE, 0),
        tf.stack([1, 2.5]),
        tf.stack([[1], [2]], 1),
    ],
    "cutting": lambda tf: [tf.unstack(CUBE, axis=-2), tf.split(CUBE, 2, 2), tf.split(CUBE, [1, -1], 1)],
    "partitions": lambda tf: [tf.dynamic_partition([1, 2, 3], [1, 0, 1], 2), tf.dynamic_stitch([[1], [0]], [[5], [6]])],
    "slices": lambda tf: [tf.slice(CUBE, [0, 1, 2], [1, -1, 1]), tf.strided_slice(CUBE, [1], [2], shrink_axis_mask=1)],
    "gather": lambda tf: [tf.gather(CUBE, [1]), tf.gather(CUBE, 2, axis=-1), tf.gather(CUBE, [[2], [0]], batch_dims=1)],
    "gather_nd": lambda tf: [tf.gather_nd(CUBE, [[1, 2]]), tf.gather_nd(CUBE, [[[2, 3]], [[0, 1]]], batch_dims=1)],
    "where": lambda tf: [tf.where(MASK), tf.where([np.nan, -0.0, 2]), tf.where(MASK, 1.0, [2, 3, 4])],
    "boolean_mask": lambda tf: [
        tf.boolean_mask(CUBE, MASK),
        tf.boolean_mask(CUBE, MASK[0], axis=1),
        tf.boolean_mask([1, 2], [0, 3]),
        tf.constant(CUBE)[MASK],
        tf.constant(CUBE)[tf.constant(CUBE) > 20],
    ],
    "fingerprint": lambda tf: tf.fingerprint(CUBE),
    "patches": lambda tf: tf.extract_volume_patches(CUBE[None, ..., None], [1, 2, 2, 2, 1], [1] * 5, "VALID"),
    "unravel_index": lambda tf: tf.unravel_index([2, 5], [3, 3]),
    "scatter": lambda tf: [tf.scatter_nd([[1]], [2], [3]), tf.tensor_scatter_nd_update([1, 2], [[0]], [5], "name")],
    "values": lambda tf: [
        tf.cast([1.7], tf.int8),
        tf.bitcast(1.0, tf.int32),
        tf.guarantee_const(1),
        tf.identity_n([1, 2.0]),
        tf.tuple([tf.ones(1), None]),
    ],
}

MISTAKES = [
    lambda tf: tf.range(0, 5, 1.5, dtype=tf.int32),
    lambda tf: tf.linspace(0.0, 1.0, 3.0),
    lambda tf: tf.meshgrid([1], indexing="yx"),
    lambda tf: tf.one_hot([1], 2, 1.0, 0),
    lambda tf: tf.sequence_mask([1], [2]),
    lambda tf: tf.repeat([1, 2], [1.5, 2]),
    lambda tf: tf.repeat([1, 2, 3], [1, 2]),
    lambda tf: tf.repeat([1, 2], 2, axis=1),
    lambda tf: tf.stack([1, 2], axis=1),
    lambda tf: tf.unstack([1, 2], axis=1),
    lambda tf: tf.boolean_mask([1, 2], True),
    lambda tf: tf.boolean_mask([1, 2], [True]),
    lambda tf: tf.where([True], 1),
    lambda tf: tf.broadcast_static_shape(tf.TensorShape([2]), tf.TensorShape([3])),
]


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees(name):
    agree(PROGRAMS[name])


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistakes_raise_the_same_class(mistake):
    with pytest.raises((TypeError, ValueError)) as theirs:
        mistake(tensorflow())
    with pytest.raises(theirs.type):
        mistake(evenflow)


@pytest.mark.parametrize("pair", [([None, 1], [3]), ([None, 2], [1, None]), (None, [2]), ([0], [1, 1])])
def test_broadcast_static_shape(pair):
    ours, theirs = (str(tf.broadcast_static_shape(*map(tf.TensorShape, pair))) for tf in (evenflow, tensorflow()))
    assert ours == theirs


@pytest.mark.parametrize(
    "function",
    [
        lambda tf, x: tf.boolean_mask(x, x[:, 0, 0] > 5),
        lambda tf, x: tf.boolean_mask(x, x[0] > 5, axis=1),
        lambda tf, x: tf.repeat(x, 2, axis=1),
        lambda tf, x: tf.repeat(x, [1, 0, 2], axis=1),
        lambda tf, x: tf.linspace(x, 2 * x, 3, axis=1),
        lambda tf, x: tf.meshgrid(x[:, 0, 0], x[0, 0])[1],
        lambda tf, x: tf.gather(x, [2, 0], axis=2, batch_dims=1),
        lambda tf, x: tf.gather_nd(x, [[2], [0]], batch_dims=1),
    ],
)
def test_static_shapes_and_gradients_with_an_unknown_batch(function):
    def run(tf):
        @tf.function(input_signature=[tf.TensorSpec([None, 3, 4])], **({} if tf is evenflow else {"autograph": False}))
        def with_gradient(x):
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = function(tf, x)
                loss = y * y
            return y, tf.convert_to_tensor(tape.gradient(loss, x))

        return with_gradient.get_concrete_function().structured_outputs[0].shape.as_list(), *with_gradient(CUBE)

    (our_shape, y, gradient), (their_shape, want, _) = run(evenflow), run(tensorflow())
    assert all(theirs in (None, ours) for ours, theirs in zip(our_shape, their_shape, strict=True))
    np.testing.assert_allclose(y, want)
    np.testing.assert_allclose(np.sum(gradient * CUBE), 2 * np.sum(want**2), rtol=1e-5)  # each function is linear


def test_negative_repeats_are_refused():
    for repeats in -1, [-1, 2]:
        with pytest.raises(evenflow.errors.InvalidArgumentError):
            evenflow.repeat([1, 2], repeats)


def test_a_short_mask_is_refused_when_traced_too():
    masked = evenflow.function(
        evenflow.boolean_mask, input_signature=[evenflow.TensorSpec([None], t) for t in ("int32", "bool")]
    )
    with pytest.raises(evenflow.errors.InvalidArgumentError):
        masked([1, 2], [True])


@pytest.mark.parametrize("normalize", [True, False])
def test_edit_distance(normalize):
    def program(tf):
        guess = tf.sparse.SparseTensor([[0, 0], [1, 0], [1, 1]], ["a", "b", "c"], [2, 2])
        truth = tf.sparse.SparseTensor([[1, 0], [1, 1], [1, 2], [2, 0]], ["b", "x", "c", "d"], [3, 3])
        return tf.edit_distance(guess, truth, normalize), tf.shape(truth), tf.size(truth), tf.rank(truth)

    agree(program)


def test_parallel_stack():
    agree(lambda tf: tf.function(lambda: tf.parallel_stack([CUBE, -CUBE]))(), traced=False)
