"""Top-level names."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._clipping import clip_by_global_norm, clip_by_norm, clip_by_value, saturate_cast
from evenflow._printing import print
from evenflow.debugging import Assert, assert_equal, assert_greater, assert_less, assert_rank
from evenflow.math import (
    abs,
    acos,
    acosh,
    add,
    add_n,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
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
    scalar_mul,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    truediv,
)
from evenflow.math._arithmetic import _complex as complex
from evenflow.math._arithmetic import _realdiv as realdiv
from evenflow.math._arithmetic import _truncatediv as truncatediv
from evenflow.math._arithmetic import _truncatemod as truncatemod
