"""Checking and printing values."""

import logging
import sys

import evenflow as tf
import numpy as np
import pytest
from op_table import FLOAT, REAL, covers, invalid, op_table, rand, values
from oracle import tensorflow

MESSAGE = {"message": "oh"}

for op, faults in {"CheckNumerics": "Inf and NaN", "CheckNumericsV2": "-Inf, +Inf, and NaN"}.items():
    globals()[f"test_{op}"] = op_table(
        op,
        lambda tensor, message: tensor,
        dtypes=FLOAT,
        cases={
            "finite": (rand(3, 7), MESSAGE),
            "empty": (rand(0, 3), MESSAGE),
            "nan": (values([1, np.nan]), MESSAGE, invalid("oh : Tensor had NaN values")),
            "everything": (values([np.inf, np.nan, -np.inf]), MESSAGE, invalid(f"had {faults} values")),
        },
        large=(rand(2000, 1000), MESSAGE),
    )

test_string_format = op_table(
    "StringFormat",
    None,
    dtypes=[*REAL, "bool"],
    cases={
        "two": ([rand(2, 3), rand()], {"template": "%s and %s."}),
        "elided": ([rand(7, 8)],),
        "three axes": ([rand(3, 3, 3)], {"summarize": 1}),
        "whole": ([rand(9)], {"summarize": -1, "template": "<{}>", "placeholder": "{}"}),
        "text": ([np.array([b'a"\n\x01', "é".encode()], object), "b\n"], {"template": "%s%s"}),
        "scales": ([[0.1, 1e10, 1e-5, 1e5, 1e6, np.nan, -np.inf]], {"summarize": -1}),
        "empty": ([np.zeros(0)],),
        "too few places": ([rand(2), rand(2)], invalid("1 placeholders")),
    },
    large=([rand(5000)], {"summarize": -1}),
    gradient=False,
)


def test_gradients_are_checked():
    x = tf.constant(0.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.sqrt(tf.debugging.check_numerics(x, "oh"))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"gradient.*oh"):
        tape.gradient(y, x)


@covers("PrintV2")
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_print_to_a_stream(stream, capfd):
    tf.print("x is", tf.constant([1, 2]), output_stream=getattr(sys, stream), end="!")
    assert getattr(capfd.readouterr(), stream[3:]) == "x is [1 2]!"


def test_print_to_a_log(capfd):
    tf.print("careful", output_stream=logging.WARNING)
    assert capfd.readouterr().err == "careful\n"


@covers("_PrintToFile")
def test_print_lays_out_nests_as_tensorflow_does(tmp_path):
    for module in tf, tensorflow():
        c, path = module.constant, f"file://{tmp_path}/{module.__name__}"
        module.print("a", {"b": c([1]), "a": [2, "s", c("t")]}, None, 1.5, np.arange(3), c("x"), output_stream=path)
        module.print((c(1),), [module.Variable(0.5), "{}"], sep="|", output_stream=path)
        module.print(module.range(9), summarize=2, output_stream=path)
        module.print(module.sparse.from_dense([1, 0]), output_stream=path)
        module.print(c("alone"), output_stream=path)
        module.print(output_stream=path)
    assert (tmp_path / "evenflow").read_text() == (tmp_path / "tensorflow").read_text()


def test_a_ragged_tensor_prints_as_its_parts(capfd):
    tf.print(tf.ragged.constant([[1], [2, 3]]))
    assert "RaggedTensor(values=[1 2 3], row_splits=[0 1 3])" in capfd.readouterr().err


def test_prints_keep_their_order(capfd):
    count = tf.Variable(0)

    @tf.function
    def step():
        tf.print("before", count)
        count.assign_add(1)
        tf.cond(count > 1, lambda: tf.print("again"), tf.no_op)
        tf.print("after", count)

    step()
    step()
    assert capfd.readouterr().err.split("\n") == ["before 0", "after 1", "before 1", "again", "after 2", ""]


def test_the_op_that_model_files_hold_cannot_write_files(tmp_path):
    with pytest.raises(tf.errors.PermissionDeniedError):
        tf.raw_ops.PrintV2(input="x", output_stream=f"file://{tmp_path}/out")
    assert not list(tmp_path.iterdir())
