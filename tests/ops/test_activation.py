"""Activation functions and their gradient ops."""

import numpy as np
from op_table import FLOAT, INEXACT, REAL, invalid, op_table, rand, values

LARGE = (1000, 1000)
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(x):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


ACTIVATIONS = {
    "Tanh": (np.tanh, INEXACT),
    "Sigmoid": (sigmoid, INEXACT),
    "Relu": (lambda x: np.maximum(x, 0), REAL),
    "Relu6": (lambda x: np.clip(x, 0, 6), REAL),
    "LeakyRelu": (lambda x: np.where(x > 0, x, x * np.float32(0.2)), FLOAT),
    "Elu": (lambda x: np.where(x > 0, x, np.expm1(x)), FLOAT),
    "Selu": (lambda x: SELU_SCALE * np.where(x > 0, x, SELU_ALPHA * np.expm1(x)), FLOAT),
    "Softplus": (lambda x: np.logaddexp(x, 0), FLOAT),
    "Softsign": (lambda x: x / (1 + abs(x)), FLOAT),
}
GRADIENTS = {
    "TanhGrad": (lambda y, dy: dy * (1 - y * y), INEXACT),
    "SigmoidGrad": (lambda y, dy: dy * y * (1 - y), INEXACT),
    "SqrtGrad": (lambda y, dy: dy / (2 * y.conj()), INEXACT),
    "RsqrtGrad": (lambda y, dy: -dy * y.conj() ** 3 / 2, INEXACT),
    "ReciprocalGrad": (lambda y, dy: -dy * y.conj() ** 2, INEXACT),
    "InvGrad": (lambda y, dy: -dy * y.conj() ** 2, INEXACT),
    "ReluGrad": (lambda dy, x: dy * (x > 0), REAL),
    "Relu6Grad": (lambda dy, x: dy * ((x > 0) & (x < 6)), REAL),
    "LeakyReluGrad": (lambda dy, x: np.where(x > 0, dy, dy * np.float32(0.2)), FLOAT),
    "EluGrad": (lambda dy, y: np.where(y < 0, dy * (y + 1), dy), FLOAT),
    "SeluGrad": (lambda dy, y: dy * np.where(y < 0, y + SELU_SCALE * SELU_ALPHA, SELU_SCALE), FLOAT),
    "SoftplusGrad": (lambda dy, x: dy * sigmoid(x), FLOAT),
    "SoftsignGrad": (lambda dy, x: dy / (1 + abs(x)) ** 2, FLOAT),
}

for op, (reference, dtypes) in ACTIVATIONS.items():
    globals()[f"test_{op}"] = op_table(
        op,
        reference,
        dtypes=dtypes,
        cases={"matrix": (rand(3, 7, high=8),), "empty": (rand(0, 3),)},
        large=(rand(*LARGE),),
    )

for op, (reference, dtypes) in GRADIENTS.items():
    globals()[f"test_{op}"] = op_table(
        op,
        reference,
        dtypes=dtypes,
        cases={"matrices": (rand(3, 7), rand(3, 7, high=8)), "mismatch": (rand(2), rand(3), invalid("[3]"))},
        large=(rand(*LARGE), rand(*LARGE)),
    )

for op, reference in {"Softmax": lambda x: np.exp(log_softmax(x)), "LogSoftmax": log_softmax}.items():
    globals()[f"test_{op}"] = op_table(
        op,
        reference,
        dtypes=FLOAT,
        cases={
            "rows": (rand(3, 7),),
            "long rows": (rand(2, 2, 70),),
            "extreme": (values([[1000, 0, -1000], [-np.inf, 0, 1], [np.nan, 0, 1]]),),
            "no rows": (rand(0, 3),),
            "scalar": (rand(), invalid("logits")),
        },
        large=(rand(*LARGE),),
        gradient=["rows", "long rows"],
    )
