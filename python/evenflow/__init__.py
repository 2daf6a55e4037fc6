"""evenflow runs TensorFlow programs and saved models. This package is TensorFlow's Python API."""

# Importing here is exporting.
# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow import _namespace
from evenflow._alias import install
from evenflow._array import (
    batch_to_space,
    bitcast,
    boolean_mask,
    broadcast_dynamic_shape,
    broadcast_static_shape,
    broadcast_to,
    cast,
    concat,
    dynamic_partition,
    dynamic_stitch,
    edit_distance,
    ensure_shape,
    expand_dims,
    extract_volume_patches,
    fill,
    fingerprint,
    gather,
    gather_nd,
    guarantee_const,
    identity,
    identity_n,
    linspace,
    meshgrid,
    one_hot,
    ones,
    ones_like,
    pad,
    parallel_stack,
    range,
    rank,
    repeat,
    required_space_to_batch_paddings,
    reshape,
    reverse,
    reverse_sequence,
    roll,
    scatter_nd,
    sequence_mask,
    shape,
    shape_n,
    size,
    slice,
    space_to_batch,
    space_to_batch_nd,
    split,
    squeeze,
    stack,
    stop_gradient,
    strided_slice,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
    tile,
    transpose,
    tuple,
    unravel_index,
    unstack,
    where,
    zeros,
    zeros_like,
)
from evenflow._control_flow import cond, while_loop
from evenflow._core import Tensor, convert_to_tensor, executing_eagerly
from evenflow._counting import histogram_fixed_width, histogram_fixed_width_bins, unique, unique_with_counts
from evenflow._device import device
from evenflow._function import function
from evenflow._graph import (
    Graph,
    Operation,
    control_dependencies,
    get_current_name_scope,
    group,
    init_scope,
    inside_function,
    name_scope,
    no_op,
)
from evenflow._indexed_slices import IndexedSlices
from evenflow._reductions import (
    argmax,
    argmin,
    cumsum,
    reduce_all,
    reduce_any,
    reduce_logsumexp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
from evenflow._shape import TensorShape
from evenflow._sorting import argsort, searchsorted, sort
from evenflow._spec import TensorSpec, type_spec_from_value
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

__version__ = "2.19.1"
"""The version of TensorFlow that evenflow matches, since programs test it."""

newaxis = None

# These are imported on first use, to keep start-up short.
_SUBMODULES = (
    "audio",
    "autodiff",
    "autograph",
    "bitwise",
    "compat",
    "config",
    "data",
    "debugging",
    "experimental",
    "image",
    "io",
    "linalg",
    "lookup",
    "nn",
    "quantization",
    "ragged",
    "random",
    "raw_ops",
    "saved_model",
    "sets",
    "signal",
    "sparse",
    "strings",
    "summary",
    "train",
    "version",
)
_DEFERRED = {
    "clip_by_global_norm": "_clipping.clip_by_global_norm",
    "clip_by_norm": "_clipping.clip_by_norm",
    "clip_by_value": "_clipping.clip_by_value",
    "saturate_cast": "_clipping.saturate_cast",
    "case": "_functional.case",
    "foldl": "_functional.foldl",
    "foldr": "_functional.foldr",
    "map_fn": "_functional.map_fn",
    "scan": "_functional.scan",
    "switch_case": "_functional.switch_case",
    "constant_initializer": "_initializers.constant_initializer",
    "ones_initializer": "_initializers.ones_initializer",
    "random_normal_initializer": "_initializers.random_normal_initializer",
    "random_uniform_initializer": "_initializers.random_uniform_initializer",
    "zeros_initializer": "_initializers.zeros_initializer",
    "get_logger": "_logging.get_logger",
    "Module": "_module.Module",
    "print": "_printing.print",
    "import_graph_def": "_session.import_graph_def",
    "Assert": "debugging.Assert",
    "assert_equal": "debugging.assert_equal",
    "assert_greater": "debugging.assert_greater",
    "assert_less": "debugging.assert_less",
    "assert_rank": "debugging.assert_rank",
    "eig": "linalg.eig",
    "eigvals": "linalg.eigvals",
    "einsum": "linalg.einsum",
    "eye": "linalg.eye",
    "matmul": "linalg.matmul",
    "norm": "linalg.norm",
    "tensordot": "linalg.tensordot",
    "matrix_square_root": "linalg.sqrtm",
    "RaggedTensor": "ragged.RaggedTensor",
    "RaggedTensorSpec": "ragged.RaggedTensorSpec",
    "SparseTensor": "sparse.SparseTensor",
    "SparseTensorSpec": "sparse.SparseTensorSpec",
    "as_string": "strings.as_string",
}

__getattr__ = _namespace.fallback(__name__, _SUBMODULES, _DEFERRED)


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES, *_DEFERRED})
