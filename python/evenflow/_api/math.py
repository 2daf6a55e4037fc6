"""Top-level names."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow.debugging import Assert
from evenflow.math import _clip_by_value as clip_by_value
from evenflow.math import _complex as complex
from evenflow.math import (
    abs,
    add,
    add_n,
    cos,
    divide,
    equal,
    exp,
    floor,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    maximum,
    minimum,
    multiply,
    negative,
    not_equal,
    pow,
    round,
    sigmoid,
    sign,
    sin,
    sqrt,
    square,
    subtract,
    tanh,
    truediv,
)
