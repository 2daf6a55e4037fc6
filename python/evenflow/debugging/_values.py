"""Assertions about values."""

from typing import Any

import numpy as np

from evenflow._core import EagerTensor, Tensor, all_axes, convert_to_tensor, executing_eagerly, ops
from evenflow._graph import Operation, init_scope
from evenflow._tensor import TensorLike, get_static_value, is_tensor
from evenflow.errors import InvalidArgumentError
from evenflow.math import abs

__all__ = [
    "Assert",
    "assert_all_finite",
    "assert_equal",
    "assert_greater",
    "assert_greater_equal",
    "assert_less",
    "assert_less_equal",
    "assert_near",
    "assert_negative",
    "assert_non_negative",
    "assert_non_positive",
    "assert_none_equal",
    "assert_positive",
    "check_numerics",
]

_RELATIONS = {
    "==": ops.Equal,
    "!=": ops.NotEqual,
    "<": ops.Less,
    "<=": ops.LessEqual,
    ">": ops.Greater,
    ">=": ops.GreaterEqual,
}


def prefix(message: str | None) -> str:
    """The caller's message, ready to go in front of ours."""
    return f"{message}.  " if message else ""


def label(x: Tensor) -> str:
    """How a message refers to a tensor."""
    return f"shape={x.shape} dtype={x.dtype.name}" if isinstance(x, EagerTensor) else x.name


def _pair(x: TensorLike, y: TensorLike) -> tuple[Tensor, Tensor]:
    """Both as tensors, of one dtype if they can be."""
    x = convert_to_tensor(x, dtype_hint=y.dtype if is_tensor(y) else None)
    return x, convert_to_tensor(y, dtype_hint=x.dtype)


def _limit(summarize: int | None) -> int | None:
    """How many elements a message shows, as the end of a slice."""
    return 3 if summarize is None else None if summarize < 0 else summarize


def _elements(x: TensorLike, summarize: int | None) -> list[str]:
    """The first elements of a tensor whose value is known, and an ellipsis if there are more."""
    flat = np.ravel(np.asarray(get_static_value(x)))
    shown = [str(element) for element in flat[: _limit(summarize)]]
    return shown + ["..."] * (len(shown) < flat.size)


def Assert(
    condition: TensorLike, data: list[Any], summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError, showing up to `summarize` elements of each of `data`, unless `condition` holds."""
    if not executing_eagerly():
        return ops.Assert(condition, list(data), summarize, name)
    if condition:
        return None
    lines = "\n".join(", ".join(_elements(convert_to_tensor(item), summarize)) for item in data)
    raise InvalidArgumentError(None, None, f"Expected '{condition!s}' to be true. Summarized data: {lines}")


def _all(holds: Tensor) -> Tensor:
    """Whether every element is true."""
    return ops.All(holds, all_axes(holds))


def _statically_fails(relation: str, x: Tensor, y: Tensor) -> bool:
    """Whether both values are known already, and break the relation."""
    values = get_static_value(x), get_static_value(y)
    if any(value is None for value in values):
        return False
    with init_scope():
        holds = _RELATIONS[relation](convert_to_tensor(values[0], x.dtype), convert_to_tensor(values[1], y.dtype))
        return get_static_value(_all(holds)) in (False,)


def _differences(x: Tensor, y: Tensor, holds: Tensor, limit: int | None) -> list[Any]:
    """The lines that show where two eager tensors break a relation."""
    lines: list[Any] = []
    if x.shape == y.shape and x.ndim:
        wrong = ~holds.numpy()
        places = np.argwhere(wrong)[:limit]
        lines += [f"Indices of first {len(places)} different values:", places]
        lines += ["Corresponding x values:", x.numpy()[wrong][:limit]]
        lines += ["Corresponding y values:", y.numpy()[wrong][:limit]]
    for letter, tensor in ("x", x), ("y", y):
        first = np.ravel(tensor.numpy())[:limit]
        lines += [f"First {first.size} elements of {letter}:", first]
    return lines


def _assert_relation(
    relation: str, x: TensorLike, y: TensorLike, message: Any, summarize: int | None, name: str | None
) -> Operation | None:
    """Checks that `x relation y`."""
    x, y = _pair(x, y)
    holds, data = _RELATIONS[relation](x, y), [] if message is None else [message]
    if executing_eagerly():
        if _all(holds):
            return None
        data.append(f"Condition x {relation} y did not hold.")
        data += _differences(x, y, holds, _limit(summarize)) if summarize != 0 else []
        raise InvalidArgumentError(None, None, "\n".join(map(str, data)))
    data += [f"Condition x {relation} y did not hold element-wise:", f"x ({label(x)}) = ", x, f"y ({label(y)}) = ", y]
    if _statically_fails(relation, x, y):
        raise InvalidArgumentError(None, None, "\n".join(str(get_static_value(item)) for item in data))
    return Assert(_all(holds), data, summarize, name)


def _assert_sign(
    relation: str, x: TensorLike, message: str | None, summarize: int | None, name: str | None
) -> Operation | None:
    """Checks that `x relation 0`."""
    x, zero = _pair(convert_to_tensor(x), 0)
    holds = _all(_RELATIONS[relation](x, zero))
    data = [prefix(message), f"Condition x {relation} 0 did not hold element-wise:", f"x ({label(x)}) = "]
    if not holds if executing_eagerly() else _statically_fails(relation, x, zero):
        shown = _elements(x, summarize) if executing_eagerly() and x.ndim else get_static_value(x)
        raise InvalidArgumentError(None, None, "\n".join([*data, str(shown)]))
    return Assert(holds, [*data, x], summarize, name)


def assert_equal(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x == y everywhere."""
    return _assert_relation("==", x, y, message, summarize, name)


def assert_none_equal(
    x: TensorLike, y: TensorLike, summarize: int | None = None, message: str | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x != y everywhere."""
    return _assert_relation("!=", x, y, message, summarize, name)


def assert_less(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x < y everywhere."""
    return _assert_relation("<", x, y, message, summarize, name)


def assert_less_equal(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x <= y everywhere."""
    return _assert_relation("<=", x, y, message, summarize, name)


def assert_greater(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x > y everywhere."""
    return _assert_relation(">", x, y, message, summarize, name)


def assert_greater_equal(
    x: TensorLike, y: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x >= y everywhere."""
    return _assert_relation(">=", x, y, message, summarize, name)


def assert_positive(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x > 0 everywhere."""
    return _assert_sign(">", x, message, summarize, name)


def assert_non_negative(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x >= 0 everywhere."""
    return _assert_sign(">=", x, message, summarize, name)


def assert_negative(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x < 0 everywhere."""
    return _assert_sign("<", x, message, summarize, name)


def assert_non_positive(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> Operation | None:
    """Raises InvalidArgumentError unless x <= 0 everywhere."""
    return _assert_sign("<=", x, message, summarize, name)


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike = None,
    atol: TensorLike = None,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Operation | None:
    """Raises InvalidArgumentError unless |x - y| <= atol + rtol * |y|. Each tolerance defaults to ten epsilons."""
    import ml_dtypes

    x, y = _pair(x, y)
    dtype = x.dtype.real_dtype
    default = 10 * float(ml_dtypes.finfo(dtype.as_numpy_dtype).eps)  # type: ignore[no-untyped-call]
    rtol, atol = (convert_to_tensor(default if given is None else given, dtype) for given in (rtol, atol))
    summary = f"x and y not equal to tolerance rtol = {rtol!s}, atol = {atol!s}"
    data = [prefix(message), summary, f"x ({label(x)}) = ", x, f"y ({label(y)}) = ", y]
    return Assert(_all(abs(x - y) <= atol + rtol * abs(y)), data, summarize, name)


def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    """Gives `tensor` back, or raises InvalidArgumentError if it, or its gradient, holds NaN or an infinity."""
    return ops.CheckNumerics(tensor, message, name)


def assert_all_finite(x: TensorLike, message: str, name: str | None = None) -> Tensor:
    """Gives `x` back, or raises InvalidArgumentError if it holds NaN or an infinity."""
    return ops.CheckNumerics(x, message, name)
