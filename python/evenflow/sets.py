"""tf.sets: dense or sparse tensors as arrays of sets, whose members are listed along the last axis."""

from typing import Any

from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._namespace import fallback
from evenflow.sparse._tensor import SparseTensor, checked


def _combined(operation: str, a: Any, b: Any, validate_indices: bool) -> SparseTensor:
    if isinstance(a, SparseTensor) and not isinstance(b, SparseTensor):
        a, b, operation = b, a, {"a-b": "b-a", "b-a": "a-b"}.get(operation, operation)
    kinds = ["Sparse" if isinstance(each, SparseTensor) else "Dense" for each in (a, b)]
    parts = [each._components() if isinstance(each, SparseTensor) else [convert_to_tensor(each)] for each in (a, b)]
    op = getattr(ops, "{}To{}SetOperation".format(*kinds))
    return SparseTensor(*op(*parts[0], *parts[1], operation, validate_indices))


def size(a: SparseTensor, validate_indices: bool = True) -> Tensor:
    """The number of distinct members of each set."""
    return ops.SetSize(*checked(a)._components(), validate_indices)


def intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """What is in both of each pair of sets, sorted.

    >>> intersection([[3, 1, 2]], [[2, 3, 3]]).values.numpy().tolist()
    [2, 3]
    """
    return _combined("intersection", a, b, validate_indices)


def difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    """What is in each set of `a` and not in that of `b`, sorted. Without `aminusb`, the two change places."""
    return _combined("a-b" if aminusb else "b-a", a, b, validate_indices)


def union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """What is in either of each pair of sets, sorted."""
    return _combined("union", a, b, validate_indices)


__getattr__ = fallback(__name__)
