"""Converting a tensor, or passing it on unchanged."""

from typing import Any

from evenflow import _core, dtypes
from evenflow._composite import CompositeTensor
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import Operation, control_dependencies, no_op
from evenflow._shape import TensorShape
from evenflow._tensor import TensorLike, is_tensor
from evenflow.nest import flatten, map_structure


def cast(x: TensorLike, dtype: Any, name: str | None = None) -> Tensor:
    """Converts to another dtype. Floats are truncated towards zero to make integers."""
    if type(dtype) is not dtypes.DType:
        dtype = dtypes.as_dtype(dtype)
    if isinstance(x, CompositeTensor) and hasattr(x, "values"):
        return x._with_components((cast(x.values, dtype, name), *x._components()[1:]))  # type: ignore[return-value]
    tensor = convert_to_tensor(x)
    return tensor if tensor.dtype is dtype else ops.Cast(tensor, dtype, None, name)


def bitcast(input: TensorLike, type: Any, name: str | None = None) -> Tensor:
    """The same bytes under another dtype. A change of width adds or removes a last axis."""
    return ops.Bitcast(input, type, name)


def _each_component(op: Any, value: Any, name: str | None) -> Any:
    if isinstance(value, CompositeTensor):
        return map_structure(lambda part: None if part is None else op(part), value, expand_composites=True)
    return op(value, name)


def identity(input: TensorLike, name: str | None = None) -> Any:
    """A tensor with the same value."""
    return _each_component(ops.Identity, input, name)


def identity_n(input: list[TensorLike], name: str | None = None) -> list[Tensor]:
    """Tensors with the same values."""
    return ops.IdentityN(input, name)


def stop_gradient(input: TensorLike, name: str | None = None) -> Any:
    """The same value, as a constant as far as gradients go."""
    return _each_component(ops.StopGradient, input, name)


def guarantee_const(input: TensorLike, name: str | None = None) -> Tensor:
    """The same value, with a promise that it will not change between runs."""
    return ops.GuaranteeConst(input, name)


def ensure_shape(x: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """`x`, checked against `shape` when it is computed."""
    return ops.EnsureShape(x, TensorShape(shape), name)


def tuple(tensors: Any, control_inputs: Any = None, name: str | None = None) -> Any:
    """The same tensors, none of which is ready until all of them are and `control_inputs` have run."""
    if _core.executing_eagerly():
        return tensors
    items = [
        item if item is None or is_tensor(item) or isinstance(item, Operation) else convert_to_tensor(item)
        for item in tensors
    ]
    waited = [part for part in flatten([items, control_inputs], expand_composites=True) if part is not None]
    if not waited:
        raise ValueError("`tensors` must hold at least one tensor or operation.")
    with control_dependencies(waited):
        return [
            item if item is None else no_op(name) if isinstance(item, Operation) else identity(item, name)
            for item in items
        ]


def fingerprint(data: TensorLike, method: TensorLike = "farmhash64", name: str | None = None) -> Tensor:
    """A stable hash, as eight uint8 values, of each slice along the first axis."""
    return ops.Fingerprint(data, method, name)
