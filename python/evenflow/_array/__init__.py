"""Making, reshaping, joining and indexing tensors."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._array.creation import (
    fill,
    linspace,
    meshgrid,
    one_hot,
    ones,
    ones_like,
    range,
    sequence_mask,
    zeros,
    zeros_like,
)
from evenflow._array.indexing import (
    boolean_mask,
    edit_distance,
    gather,
    gather_nd,
    scatter_nd,
    slice,
    strided_slice,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
    unravel_index,
    where,
)
from evenflow._array.joining import concat, dynamic_partition, dynamic_stitch, parallel_stack, split, stack, unstack
from evenflow._array.layout import (
    batch_to_space,
    broadcast_to,
    extract_volume_patches,
    pad,
    repeat,
    required_space_to_batch_paddings,
    reverse,
    reverse_sequence,
    roll,
    space_to_batch,
    space_to_batch_nd,
    tile,
    transpose,
)
from evenflow._array.shapes import (
    broadcast_dynamic_shape,
    broadcast_static_shape,
    expand_dims,
    rank,
    reshape,
    shape,
    shape_n,
    size,
    squeeze,
)
from evenflow._array.values import (
    bitcast,
    cast,
    ensure_shape,
    fingerprint,
    guarantee_const,
    identity,
    identity_n,
    stop_gradient,
    tuple,
)
