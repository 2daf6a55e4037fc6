"""Fused recurrent cells, and connectionist temporal classification."""

import evenflow as tf
import numpy as np
from op_table import ints, invalid, op_table, rand
from oracle import agree
from sparse_cases import longs

FLOATS = ["float32", "float64"]


def lstm(batch, depth, cells, *steps, parts=0):
    state, weights = rand(batch, cells), rand(depth + cells, 4 * cells, low=-0.3, high=0.3)
    given = (rand(*steps, batch, depth), state, state, weights, *[rand(cells)] * 3, rand(4 * cells))
    return *given, *[rand(*steps, batch, cells, low=0, high=0.7)] * parts


def gru(batch, depth, cells, parts=0):
    weights = [rand(depth + cells, n * cells, low=-0.3, high=0.3) for n in (2, 1)]
    return rand(batch, depth), rand(batch, cells), *weights, rand(2 * cells), rand(cells), *[rand(batch, cells)] * parts


PEEP, PLAIN = {"use_peephole": True}, {"use_peephole": False}
# fmt: off
test_lstm_cell = op_table("LSTMBlockCell", None, dtypes=FLOATS, large=lstm(32, 64, 128), cases={
    "plain":    lstm(2, 3, 4),
    "peephole": (*lstm(2, 3, 4), PEEP | {"cell_clip": 0.5, "forget_bias": 0.2}),
    "weights":  (rand(2, 5), *lstm(2, 3, 4)[1:], invalid("w has shape")),
})
test_lstm_cell_grad = op_table("LSTMBlockCellGrad", None, dtypes=FLOATS,
                               large=(*lstm(32, 64, 128, parts=8), PLAIN), cases={
    "plain":    (*lstm(2, 3, 4, parts=8), PLAIN),
    "peephole": (*lstm(2, 3, 4, parts=8), PEEP),
})
test_gru_cell = op_table("GRUBlockCell", None, dtypes=FLOATS, large=gru(32, 64, 128), cases={
    "plain":   gru(2, 3, 4),
    "batches": (rand(3, 3), *gru(2, 3, 4)[1:], invalid("h_prev has shape")),
})
test_gru_cell_grad = op_table("GRUBlockCellGrad", None, dtypes=FLOATS, large=gru(32, 64, 128, 4), cases={
    "plain": gru(2, 3, 4, 4),
})


def block(op, parts, attrs):
    return op_table(op, None, dtypes=["float32"], gradient=False,
                    large=(longs(20), *lstm(16, 32, 64, 20, parts=parts), PLAIN), cases={
        "whole":    (longs(3), *lstm(2, 3, 4, 3, parts=parts), PLAIN),
        "peephole": (longs(3), *lstm(2, 3, 4, 3, parts=parts), PEEP | attrs),
        "too long": (longs(4), *lstm(2, 3, 4, 3, parts=parts), PLAIN, invalid("seq_len_max", oracle=False)),
    })
# fmt: on


test_block, test_block_v2 = (block(op, 0, {"cell_clip": 0.5}) for op in ("BlockLSTM", "BlockLSTMV2"))
test_block_grad, test_block_grad_v2 = (block(op, 9, {}) for op in ("BlockLSTMGrad", "BlockLSTMGradV2"))


def test_a_sequence_has_the_gradient_of_its_cells():
    rng = np.random.default_rng(0)
    given = [tf.constant(each.make("float64", rng)) for each in lstm(2, 3, 4, 5)]
    options = {"cell_clip": -1, "use_peephole": True}
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(given)
        whole = tf.raw_ops.BlockLSTM(3, *given, **options)
        (x, cs, h, *weights), total = given, 0
        for t in range(3):
            _, cs, *_, h = tf.raw_ops.LSTMBlockCell(x[t], cs, h, *weights, **options)
            total += tf.reduce_sum(h * cs)
        fused = tf.reduce_sum(whole.h * whole.cs)
    for got, want in zip(tape.gradient(fused, given), tape.gradient(total, given), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-12)


def labels(*rows):
    places = [(i, j) for i, row in enumerate(rows) for j in range(len(row))]
    return longs(places).reshape(-1, 2), ints([label for row in rows for label in row])


LOGITS, LENGTHS, LONG = rand(7, 3, 5), [7, 4, 0], (rand(80, 16, 30, low=-5, high=5), [80] * 16)
MANY = labels(*np.random.default_rng(0).integers(1, 29, size=(16, 20)).tolist())
# fmt: off
test_greedy = op_table("CTCGreedyDecoder", None, dtypes=FLOATS, gradient=False, large=LONG, cases={
    "plain":    (LOGITS, LENGTHS),
    "merged":   (rand(20, 2, 3), [20, 9], {"merge_repeated": True, "blank_index": 0}),
    "too long": (LOGITS, [8, 1, 1], invalid("sequence_length(0)", oracle=False)),
})
test_beams = op_table("CTCBeamSearchDecoder", None, dtypes=["float32"], gradient=False,
                      large=(*LONG, {"beam_width": 16, "top_paths": 1}), cases={
    "narrow":   (LOGITS, LENGTHS, {"beam_width": 2, "top_paths": 1}),
    "paths":    (rand(25, 6, 4), [25] * 6, {"beam_width": 7, "top_paths": 4, "merge_repeated": False}),
    "too many": (LOGITS, LENGTHS, {"beam_width": 9, "top_paths": 2}, invalid("has only 1 paths")),
})
test_loss = op_table("CTCLoss", None, dtypes=["float32"], gradient=False,
                     large=(LONG[0], *MANY, LONG[1]), slack=10, cases={
    "plain":     (LOGITS, *labels([0, 1, 1], [3], [2]), [7, 4, 1]),
    "padded":    (LOGITS, *labels([0], [3, 4], [1]), [7, 4, 2]),
    "unmerged":  (LOGITS, *labels([0, 1, 1], [3], [2]), [7, 4, 2], {"ctc_merge_repeated": False}),
    "collapsed": (LOGITS, *labels([0, 1, 1], [3], [2]), [7, 4, 2], {"preprocess_collapse_repeated": True}),
    "no path":   (LOGITS, *labels([0], [1, 1], [2]), [7, 2, 2]),
    "ignored":   (LOGITS, *labels([0], [1, 2], [2]), [7, 1, 2], {"ignore_longer_outputs_than_inputs": True}),
    "too short": (LOGITS, *labels([0], [1, 2], [2]), [7, 1, 2], invalid("Not enough time")),
    "blank":     (LOGITS, *labels([4, 0], [1], [2]), [7, 4, 2], invalid("other than the blank")),
})
# fmt: on


def test_no_labels_means_all_blanks():
    logits = LOGITS.make("float64", np.random.default_rng(0))
    loss, _ = tf.raw_ops.CTCLoss(logits, *labels(), [7, 7, 7])
    np.testing.assert_allclose(loss, -tf.nn.log_softmax(logits)[:, :, -1].numpy().sum(0))


def blank_first(logits, indices, values, lengths):
    loss, slope = tf.raw_ops.CTCLoss(np.roll(logits, -1, 2), indices, values - 1, lengths)
    return loss, np.roll(slope, 1, 2)


test_loss_v2 = op_table(
    "CTCLossV2",
    blank_first,
    dtypes=["float32"],
    gradient=False,
    oracle=False,  # TensorFlow has it only on GPUs
    large=(LONG[0], *MANY, LONG[1]),
    cases={"plain": (LOGITS, *labels([4, 1, 1], [3], [2]), [7, 4, 1])},
)


def test_python_decoding_and_the_gradient_of_the_loss():
    array = LOGITS.make("float32", np.random.default_rng(0))

    def program(tf):
        logits, (indices, values) = tf.constant(array), labels([0, 1], [3], [2])
        with tf.GradientTape() as tape:
            tape.watch(logits)
            loss, _ = tf.raw_ops.CTCLoss(
                inputs=logits, labels_indices=indices, labels_values=values, sequence_length=[7, 4, 2]
            )
        gradient = tape.gradient(loss, logits, tf.constant([1.0, 2, 3]))
        return gradient, tf.nn.ctc_beam_search_decoder(logits, [7, 4, 2], top_paths=2)

    agree(program)
