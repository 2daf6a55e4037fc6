"""cuDNN's recurrent layers. TensorFlow runs them only on GPUs, so Keras's cells and NumPy are the references."""

import evenflow as tf
import numpy as np
import pytest
from op_table import invalid, op_table, rand
from oracle import assert_close, tensorflow

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def cell(mode, x, r, h, c):
    if mode == "lstm":
        i, f, g, o = np.split(x + r, 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        return sigmoid(o) * np.tanh(c), c
    if mode == "gru":
        reset, keep, _ = np.split(sigmoid(x + r), 3)
        return keep * h + (1 - keep) * np.tanh(np.split(x, 3)[2] + reset * np.split(r, 3)[2]), c
    return np.tanh(x + r) if mode == "rnn_tanh" else np.maximum(x + r, 0), c


def reference(x, h, c, params, lengths=None, rnn_mode="lstm", direction="unidirectional", time_major=True):
    x, h, c = (each.copy() if time_major else each.swapaxes(0, 1).copy() for each in (x, h, c))
    both, rows = 1 + (direction == "bidirectional"), GATES[rnn_mode] * h.shape[2]
    biases, at = params[-2 * rows * len(h) :].reshape(-1, 2, rows), 0
    for layer in range(0, len(h), both):
        y = np.zeros((*x.shape[:2], both, h.shape[2]))
        for run in range(layer, layer + both):
            w, u = (params[at : (at := at + rows * n)].reshape(rows, n) for n in (x.shape[2], h.shape[2]))
            for b in range(x.shape[1]):
                for t in range(len(x) if lengths is None else lengths[b])[:: -1 if run > layer else 1]:
                    sums = w @ x[t, b] + biases[run, 0], u @ h[run, b] + biases[run, 1]
                    h[run, b], c[run, b] = cell(rnn_mode, *sums, h[run, b], c[run, b])
                    y[t, b, run - layer] = h[run, b]
        x = y.reshape(*x.shape[:2], -1)
    x, h, c = (each if time_major else each.swapaxes(0, 1) for each in (x, h, c))
    return x, h, c if rnn_mode == "lstm" else 0, []


def layers(mode, count, both, *lengths, steps=4, cells=5, time_major=True):
    runs, order = count * both, 1 if time_major else -1
    size = GATES[mode] * cells * (3 * both + (runs - both) * both * cells + runs * (cells + 2))
    state = rand(*(runs, 2)[::order], cells)
    attrs = {"rnn_mode": mode, "direction": "bidirectional" if both == 2 else "unidirectional"}
    given = rand(*(steps, 2)[::order], 3), state, state, rand(size, low=-0.3, high=0.3)
    return *given, *lengths, attrs if time_major else attrs | {"time_major": False}


def table(op, spare, *lengths, **more):
    cases = {f"{mode} {both}": layers(mode, 2, both, *lengths) for mode in GATES for both in (1, 2)} | more
    cases["too few"] = (*layers("lstm", 1, 1, *lengths)[:-1], {"rnn_mode": "gru"}, invalid("params", oracle=False))
    options = {"dtypes": ["float32", "float64"], "gradient": False, "oracle": False}
    large = layers("lstm", 1, 1, *lengths, steps=50, cells=32)
    return op_table(op, lambda *a, **k: (*reference(*a, **k), *spare), large=large, cases=cases, **options)


test_v1, test_v2 = table("CudnnRNN", []), table("CudnnRNNV2", [[]])
test_v3 = table("CudnnRNNV3", [[]], [4, 2], batch_major=layers("lstm", 1, 2, [1, 3], time_major=False))


@pytest.mark.parametrize("mode", ["lstm", "gru"])
def test_the_weights_are_laid_out_as_keras_lays_them_out(mode):
    x, real = np.random.default_rng(0).normal(size=(2, 4, 3)).astype("float32"), tensorflow()
    layer = getattr(real.keras.layers, mode.upper())(5, return_sequences=True, bias_initializer="random_normal")
    want = layer(x)
    order = [1, 0, 2] if mode == "gru" else [0, 1, 2, 3]
    kernel, recurrent, bias = (
        w.reshape(-1, len(order), 5)[:, order].reshape(-1, 5 * len(order)) for w in layer.get_weights()
    )
    params = np.concatenate([kernel.T, recurrent.T, bias, *[0 * bias] * (mode == "lstm")], axis=None)
    state = np.zeros((2, 1, 5), "float32")
    assert_close(tf.raw_ops.CudnnRNNV3(x, state, state, params, [4, 4], mode, time_major=False)[0], want)
