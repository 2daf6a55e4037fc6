"""evenflow runs TensorFlow programs and saved models. This package is TensorFlow's Python API."""

# Importing here is exporting.
# ruff: noqa: F401, F403
# mypy: implicit-reexport

from evenflow import _namespace
from evenflow._alias import install
from evenflow._api.arrays import *
from evenflow._api.linalg import *
from evenflow._api.math import *
from evenflow._api.nn import *
from evenflow._api.random import *
from evenflow._api.reductions import *
from evenflow._api.text import *
from evenflow._control_flow import cond, while_loop
from evenflow._core import Tensor, convert_to_tensor, executing_eagerly
from evenflow._device import device
from evenflow._function import function
from evenflow._graph import (
    Graph,
    Operation,
    control_dependencies,
    group,
    init_scope,
    inside_function,
    name_scope,
    no_op,
)
from evenflow._indexed_slices import IndexedSlices
from evenflow._session import import_graph_def
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow._tape import GradientTape, UnconnectedGradients
from evenflow._tensor import constant, get_static_value, is_symbolic_tensor, is_tensor
from evenflow._tensor_array import TensorArray
from evenflow._variable import Variable, VariableAggregation, VariableSynchronization
from evenflow.dtypes import (
    DType,
    as_dtype,
    bfloat16,
    bool,
    complex64,
    complex128,
    double,
    float16,
    float32,
    float64,
    half,
    int8,
    int16,
    int32,
    int64,
    resource,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
    variant,
)

__version__ = "2.19.1"
"""The version of TensorFlow that evenflow matches, since programs test it."""

newaxis = None

__getattr__ = _namespace.fallback(
    __name__,
    (
        "bitwise",
        "image",
        "ragged",
        "signal",
        "sparse",
        "strings",
        "compat",
        "config",
        "experimental",
        "nn",
        "random",
        "raw_ops",
        "saved_model",
    ),
)
