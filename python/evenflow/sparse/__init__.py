"""tf.sparse: tensors that list only some of their elements."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._namespace import fallback
from evenflow.sparse._arrays import (
    concat,
    expand_dims,
    eye,
    fill_empty_rows,
    from_dense,
    mask,
    reorder,
    reset_shape,
    reshape,
    retain,
    slice,
    split,
    to_dense,
    to_indicator,
    transpose,
)
from evenflow.sparse._cross import cross, cross_hashed
from evenflow.sparse._math import (
    add,
    bincount,
    map_values,
    maximum,
    minimum,
    reduce_max,
    reduce_sum,
    sampled_addmm,
    segment_mean,
    segment_sqrt_n,
    segment_sum,
    softmax,
    sparse_dense_matmul,
)
from evenflow.sparse._tensor import SparseTensor, SparseTensorSpec

__getattr__ = fallback(__name__)
