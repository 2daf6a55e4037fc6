import inspect
import itertools

import evenflow
import numpy as np
import pytest
from oracle import agree, assert_close, run_python

ROWS, NESTED = [[3.0, 1.0, 4.0], [], [5.0, 9.0], [2.0]], [[[1, 2], [3]], [], [[], [4, 5, 6], [7]]]


def pairs(tf):
    return tf.ragged.constant([[[1, 2], [3, 4]], [], [[5, 6]]], ragged_rank=1)


def factories(tf, r, n):
    make, values = type(r), [1, 2, 3, 4]
    return [
        make.from_row_splits(values, [0, 1, 1, 4]),
        make.from_row_lengths(values, tf.constant([1, 3], tf.int32)),
        make.from_row_starts(values, [0, 2]),
        make.from_row_limits(values, [2, 4]),
        make.from_value_rowids(values, [0, 0, 2, 2], 4),
        make.from_uniform_row_length(r, 2),
        make.from_nested_row_splits(values, [[0, 2], [0, 1, 4]]),
        make.from_nested_row_lengths(values, [[2], [1, 3]]),
        make.from_nested_value_rowids(values, [[0, 0], [0, 1, 1, 1]]),
        make.from_sparse(r.to_sparse()),
    ]


def from_tensor(tf, r, n):
    make, dense = type(r).from_tensor, n.to_tensor()
    options = [{}, {"padding": 0, "ragged_rank": 2}, {"lengths": [2, -1, 9]}, {"padding": [0, 0, 0]}]
    return [make(dense, **each) for each in options]


def gradient(tf, r, n):
    with tf.GradientTape() as tape:
        tape.watch(r.values)
        loss = tf.reduce_sum(tf.reduce_mean(r[::-1, :2] * r[::-1, :2], 0)) + tf.reduce_sum(r.to_tensor() ** 3)
    return tf.convert_to_tensor(tape.gradient(loss, r.values))


PROGRAMS = {
    "factories": factories,
    "from_tensor": from_tensor,
    "gradient": gradient,
    "constant": lambda tf, r, n: [
        pairs(tf),
        *map(tf.ragged.constant, (1, [1], [], [[], []], [[[]], []], [np.array([1.5]), []], [["a"], []])),
        tf.ragged.constant([[[1, 2]], []], tf.int64, inner_shape=(2,), row_splits_dtype=tf.int32),
    ],
    "range": lambda tf, r, n: [tf.ragged.range([3, 0]), tf.ragged.range([0, 5], 2.0, [0.5, -2.0])],
    "partitions": lambda tf, r, n: [
        *(n.nrows(), n.row_starts(), n.row_limits(), n.nested_row_lengths(), n.nested_value_rowids()),
        *(n.row_lengths(2), pairs(tf).row_lengths(2), n.bounding_shape(), pairs(tf).bounding_shape([2, 0])),
        tf.ragged.row_splits_to_segment_ids([0, 0, 2, 2, 3, 3]),
        tf.ragged.segment_ids_to_row_splits([1, 1, 3], 5),
    ],
    "conversions": lambda tf, r, n: [
        *(r.to_tensor(-1), n.to_tensor(shape=[4, None, 2]), pairs(tf).to_tensor([8, 9])),
        *(n.to_sparse(), pairs(tf).to_sparse(), n.with_row_splits_dtype(tf.int32)),
    ],
    "merge_dims": lambda tf, r, n: [x.merge_dims(*axes) for x in (n, pairs(tf)) for axes in [(0, 1), (1, 2), (0, -1)]],
    "subscripts": lambda tf, r, n: [
        *(r[0], r[-2, 1], r[1:], r[::-2], r[:, 1:], n[2], n[2, 1], n[..., :1], n[:, -2:, ::-1]),
        *(n[None], n[:, None], r[..., None], pairs(tf)[:, :, 1], r[tf.constant(2)], n[None][:, 2]),
    ],
    "operators": lambda tf, r, n: [r + 1, 2 - r, r * r, -r, abs(r), n / 2, n // 2, n % 2, 2**n, (r > 2) & ~(r == 4)],
    "broadcasts": lambda tf, r, n: [
        r + tf.constant([[1.0], [2.0], [3.0], [4.0]]),
        tf.constant([[[1]], [[2]], [[3]]]) * n,
        pairs(tf) + np.array([10, 20], np.int32),
        r + tf.ones([2, 1, 1]),
        pairs(tf) - tf.ragged.constant([[[1], [2]], [], [[3]]], ragged_rank=1),
    ],
    "element-wise": lambda tf, r, n: [
        *(tf.sqrt(r), tf.nn.relu(r - 3), tf.cast(x=r, dtype=tf.int32), tf.maximum(3.0, y=r), tf.zeros_like(n)),
        *(tf.add_n([n, n]), tf.clip_by_value(r, 2, 4), tf.where(r > 2, r, -r), tf.nn.softmax(r), tf.one_hot(n, 3)),
        tf.ragged.map_flat_values(tf.add, n, y=n),
    ],
    "reductions": lambda tf, r, n: [
        f(x, axis)
        for f in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod)
        for x, axes in [(r, (None, 0, 1)), (n, (0, 1, -1, [0, 2])), (pairs(tf), (1, 2))]
        for axis in axes
    ],
    "more reductions": lambda tf, r, n: [
        *(tf.reduce_any(r > 4, 1), tf.reduce_all(r > 1, 0), tf.reduce_sum(r, 1, True), tf.reduce_sum(n, keepdims=True)),
        *(f(r, axis) for f in (tf.math.reduce_variance, tf.math.reduce_std) for axis in (None, 0, 1)),
        tf.math.unsorted_segment_sum(r, [1, 0, 1, 1], 3),
    ],
    "concat": lambda tf, r, n: [tf.concat([n, n * 2], axis) for axis in (0, 1, 2)] + [tf.concat([r, [[0.0]] * 4], 1)],
    "stack": lambda tf, r, n: [
        *(tf.stack([r, r + 1], axis) for axis in (0, 1, 2)),
        *(tf.ragged.stack([tf.range(3), tf.range(size)], axis) for size, axis in [(1, 0), (3, 1)]),
        tf.stack([pairs(tf)] * 2, 3),
        tf.ragged.stack([tf.ones([1, 2]), tf.ones([2, 1])]),
        tf.ragged.stack_dynamic_partitions(r, [2, 0, 2, 0], 4),
    ],
    "gather": lambda tf, r, n: [
        *(tf.gather(n, [2, 0]), tf.gather(n, 2), tf.gather(r, [[0], [2]]), tf.gather(tf.range(10) * 2, n)),
        tf.gather(r, tf.ragged.constant([[2, 0], [], [1], []]), batch_dims=1),
        tf.gather(pairs(tf), [1], axis=2),
        tf.gather_nd(n, [[0, 1], [2, 1]]),
    ],
    "masks": lambda tf, r, n: [
        *(tf.ragged.boolean_mask(n, n > 2), tf.ragged.boolean_mask(r, [True, False, False, True]), tf.where(n > 4)),
        tf.ragged.boolean_mask([[1, 2], [3, 4]], [[True, False], [True, True]]),
    ],
    "shapes": lambda tf, r, n: [
        *(tf.expand_dims(n, axis) for axis in range(4)),
        *(tf.size(n), tf.rank(pairs(tf)), tf.tile(n, [2, 2, 3]), tf.tile(pairs(tf), [1, 0, 2]), tf.reverse(n, [0, 2])),
        tf.squeeze(r[None, :, None], [0, 2]),
    ],
    "cumsum": lambda tf, r, n: [tf.cumsum(r, 1), tf.cumsum(n, -1, True, True), tf.cumsum(pairs(tf), 2)],
    "cross": lambda tf, r, n: tf.ragged.cross([tf.ragged.constant([["a", "b"], []]), tf.constant([["x", "y"]] * 2)]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees(name):
    agree(lambda tf: PROGRAMS[name](tf, tf.ragged.constant(ROWS), tf.ragged.constant(NESTED)))


@pytest.mark.parametrize("name", PROGRAMS)
def test_sizes_may_be_unknown(name):
    tf, spec = evenflow, evenflow.ragged.RaggedTensorSpec
    given, specs = [*map(tf.ragged.constant, (ROWS, NESTED))], [spec([None] * 2), spec([None] * 3, tf.int32)]
    traced = tf.function(lambda r, n: PROGRAMS[name](tf, r, n), input_signature=specs)
    tf.nest.map_structure(assert_close, traced(*given), PROGRAMS[name](tf, *given), expand_composites=True)


def test_rows_are_sliced_as_lists_are():
    rows, bounds = evenflow.ragged.constant(ROWS), [None, -9, -2, 0, 1, 9]
    for key in itertools.starmap(slice, itertools.product(bounds, bounds, [None, 2, -1, -2])):
        assert rows[:, key].to_list() == [row[key] for row in ROWS]
        assert rows[key].to_list() == ROWS[key]


def test_what_tensorflow_documents_but_refuses():
    rows, dense = evenflow.ragged.constant([[1, 2], [3, 4]]), np.arange(18).reshape(2, 3, 3)
    assert (rows + evenflow.constant([[10, 20]])).to_list() == [[11, 22], [13, 24]]
    assert rows.from_tensor(dense, ([2, 1], [2, 0, 1])).to_list() == [[[0, 1], []], [[9]]]


def test_python_values():
    rows = evenflow.ragged.constant(NESTED)
    assert [row.to_list() for row in rows] == NESTED
    assert rows.numpy()[2][1].tolist() == [4, 5, 6]
    assert (rows.shape, pairs(evenflow).shape, rows[None].shape) == ([3, None, None], [3, None, 2], [1, 3, None, None])
    assert (rows == evenflow.ragged.constant([[[1]], [], []])) is False


@pytest.mark.parametrize("mistake", [
    lambda make, r: make.from_row_splits([1, 2], [0, 3]),
    lambda make, r: make.from_row_splits([1, 2], [1, 2]),
    lambda make, r: make.from_row_lengths([1, 2], [3, -1]),
    lambda make, r: make.from_value_rowids([1, 2], [1, 0]),
    lambda make, r: make.from_value_rowids([1, 2], [0, 5], nrows=2),
    lambda make, r: make.from_uniform_row_length([1, 2, 3], 2),
    lambda make, r: r + r[::-1],
    lambda make, r: r + [1.0, 2.0],  # noqa: RUF005
    lambda make, r: evenflow.concat([r, r[1:]], 1),
    lambda make, r: evenflow.gather(r, [[0]] * 4, batch_dims=1),
])  # fmt: skip
def test_rows_that_do_not_fit_are_refused(mistake):
    def run():
        return mistake(evenflow.ragged.RaggedTensor, evenflow.ragged.constant(ROWS))

    for call in (run, evenflow.function(run)):
        with pytest.raises((evenflow.errors.InvalidArgumentError, ValueError)):
            call()


def test_one_trace_serves_any_row_lengths():
    tf = evenflow
    for signature in (None, [tf.ragged.RaggedTensorSpec([None, None], tf.int32)]):
        centre = tf.function(lambda x: x - tf.reduce_min(x, 1, keepdims=True), input_signature=signature)
        assert centre(tf.ragged.constant([[2, 3], [5]])).to_list() == [[0, 1], [0]]
        assert centre(tf.ragged.constant([[], [4, 1, 2, 3]])).to_list() == [[], [3, 0, 1, 2]]
        assert centre.experimental_get_tracing_count() == 1


def test_control_flow():
    def program(tf):
        def body(i, rows):
            return i + 1, tf.cond(i > 0, lambda: tf.concat([rows, rows], 1), lambda: rows + 1)

        return tf.while_loop(lambda i, rows: i < 3, body, (0, tf.ragged.constant(ROWS)))

    agree(program)


def test_specs():
    spec, rows = evenflow.ragged.RaggedTensorSpec, evenflow.ragged.constant(ROWS)
    assert spec.from_value(rows) == spec([4, None])
    assert spec([None, None]).is_compatible_with(rows)
    assert not spec([4, None], "int32").is_compatible_with(rows)
    assert spec([4, None]).most_specific_common_supertype([spec([2, None])]) == spec([None, None])


def test_functions_looked_up_before_the_import_take_ragged_tensors():
    done = run_python("-c", "import evenflow as tf; print(tf.abs(tf.ragged.constant([[-1], []])))")
    assert done.stdout == "<tf.RaggedTensor [[1], []]>\n"


def test_functions_keep_their_signatures():
    assert evenflow.ragged.constant([[1]]).ragged_rank == 1
    assert [*inspect.signature(evenflow.reduce_sum).parameters] == ["input_tensor", "axis", "keepdims", "name"]
