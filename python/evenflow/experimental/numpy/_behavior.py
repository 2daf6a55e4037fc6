"""The switch that makes tensors behave as NumPy's arrays do. Until it is called, their operators are native."""

from collections.abc import Callable
from typing import Any

from evenflow import dtypes
from evenflow._core import Tensor, VariableBase, convert_to_tensor
from evenflow._namespace import lacks
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy import _elementwise, _logic, _promotion, _reductions, _shapes
from evenflow.experimental.numpy._indexing import subscript
from evenflow.experimental.numpy._products import matmul


def _one_or_many(arguments: tuple[Any, ...]) -> Any:
    return arguments[0] if len(arguments) == 1 else arguments


def _reshape(a: Tensor, *newshape: TensorLike, order: str = "C") -> Tensor:
    """The same elements under another shape, given whole or size by size."""
    return _shapes.reshape(a, _one_or_many(newshape), order)


def _transpose(a: Tensor, *order: TensorLike, axes: TensorLike = None) -> Tensor:
    """Permutes the axes, given together or one by one; by default, reverses them."""
    return _shapes.transpose(a, _one_or_many(order) if order else axes)


def _tolist(a: Tensor) -> Any:
    """The elements as nested Python lists."""
    if not hasattr(a, "_view"):
        raise ValueError("A symbolic tensor has no elements to list.")
    return a._view().tolist()


_MEMBERS: dict[str, Any] = {
    "T": property(_shapes.transpose),
    "data": property(lambda a: a, doc="The tensor itself."),
    "size": property(lambda a: a.shape.num_elements(), doc="The number of elements, if it is known."),
    "astype": _promotion.asarray,
    "clip": _elementwise.clip,
    "flatten": _shapes.flatten,
    "max": _reductions.amax,
    "mean": _reductions.mean,
    "min": _reductions.amin,
    "ravel": _shapes.ravel,
    "reshape": _reshape,
    "tolist": _tolist,
    "transpose": _transpose,
    "__getitem__": subscript,
    "__pos__": _elementwise.positive,
    "__round__": _elementwise.around,
}

_Operator = Callable[[Any, Any], Any]


def _promotes(a: Any, other: Any) -> bool:
    """False for strings, None and composite tensors, which the native operators deal with."""
    if other is None or isinstance(other, str | bytes) or hasattr(type(other), "_overloads_operators"):
        return False
    return a.dtype.is_numeric or a.dtype is dtypes.bool


def _after_promoting(name: str, promote: Any = _promotion.promote) -> _Operator:
    native = getattr(Tensor, name)
    wraps_ints = promote is _promotion.promote  # arithmetic with a Python int wraps, as it does without the switch

    def operator(a: Any, other: Any) -> Any:
        a = convert_to_tensor(a)
        if (wraps_ints and type(other) is int and a.dtype.is_numeric) or not _promotes(a, other):
            return native(a, other)
        return native(*promote(a, other))

    return operator


def _by_function(name: str, function: _Operator, reflected: bool = False) -> _Operator:
    native = getattr(Tensor, name)

    def operator(a: Any, other: Any) -> Any:
        if not _promotes(a, other):
            return native(convert_to_tensor(a), other)
        return function(other, a) if reflected else function(a, other)

    return operator


_PROMOTING: dict[str, _Operator] = {
    **{
        name: _after_promoting(name)
        for stem in ("add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor")
        for name in (f"__{stem}__", f"__r{stem}__")
    },
    **{
        name: _after_promoting(name, _logic.comparable)
        for name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")
    },
    **{
        name: _by_function(name, function, reflected)
        for stem, function in (("truediv", _elementwise.true_divide), ("matmul", matmul))
        for name, reflected in ((f"__{stem}__", False), (f"__r{stem}__", True))
    },
}
_NATIVE = {owner: {name: vars(owner)[name] for name in _PROMOTING} for owner in (Tensor, VariableBase)}


def experimental_enable_numpy_behavior(prefer_float32: bool = False, dtype_conversion_mode: str = "legacy") -> None:
    """Gives tensors NumPy's methods and indexing, and makes operators promote dtypes, for the whole process.

    With `prefer_float32`, Python's floats count as float32. A `dtype_conversion_mode` of "off" leaves operators alone.
    """
    if dtype_conversion_mode in ("safe", "all"):
        lacks(f"the dtype_conversion_mode {dtype_conversion_mode!r}, which needs weakly typed tensors")
    if dtype_conversion_mode not in ("legacy", "off"):
        raise ValueError(f'`dtype_conversion_mode` must be "legacy" or "off", but is {dtype_conversion_mode!r}.')
    _promotion.prefer_float32(prefer_float32)
    for name, member in _MEMBERS.items():
        setattr(Tensor, name, member)
    for owner, native in _NATIVE.items():
        for name, operator in (_PROMOTING if dtype_conversion_mode == "legacy" else native).items():
            setattr(owner, name, operator)
