"""tf.ragged: tensors whose rows differ in length."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._namespace import fallback
from evenflow.ragged import _overloads
from evenflow.ragged._arrays import boolean_mask, stack, stack_dynamic_partitions
from evenflow.ragged._create import constant, range
from evenflow.ragged._cross import cross, cross_hashed
from evenflow.ragged._math import map_flat_values
from evenflow.ragged._rows import row_splits_to_segment_ids, segment_ids_to_row_splits
from evenflow.ragged._spec import RaggedTensorSpec
from evenflow.ragged._tensor import RaggedTensor

__getattr__ = fallback(__name__)
