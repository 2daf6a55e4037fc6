"""Python's built-in functions, for the symbolic tensors and datasets that the originals cannot take."""

import functools
from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, executing_eagerly, ops
from evenflow.autograph._branches import either
from evenflow.autograph._places import is_staged

OVERLOADS: dict[int, Callable[..., Any]] = {}
"""By the id of the built-in function."""


def iterates_in_graph(items: Any) -> bool:
    """Whether it is a dataset or an iterator over one."""
    return getattr(type(items), "_iterates_in_graph", False)


def _overloads(original: Any, applies: Callable[[Any], bool]) -> Callable[[Any], Any]:
    def register(overload: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return (overload if not executing_eagerly() and any(map(applies, args)) else original)(*args, **kwargs)

        OVERLOADS[id(original)] = call
        return overload

    return register


def _is_dataset(value: Any) -> bool:
    return iterates_in_graph(value) and hasattr(value, "enumerate")


@_overloads(range, is_staged)
def tensor_range(*bounds: Any) -> Tensor:
    """Empty where tf.range would refuse a limit on the wrong side of the start."""
    dtype = next(bound.dtype for bound in bounds if is_staged(bound))
    start, limit, step = (tf.cast(bound, dtype) for bound in (*([0] * (len(bounds) == 1)), *bounds, 1)[:3])
    return tf.range(start, tf.where(step > 0, tf.maximum(start, limit), tf.minimum(start, limit)), step)


@_overloads(len, lambda value: is_staged(value) or isinstance(value, tf.TensorArray) or _is_dataset(value))
def _len(value: Any) -> Any:
    if not is_staged(value):
        return value.size() if isinstance(value, tf.TensorArray) else value.cardinality()
    if value.ndim == 0:
        raise ValueError(f"len requires a tensor that is not a scalar, but got {value!r}.")
    return tf.shape(value)[0] if value.ndim is None or value.shape[0] is None else value.shape[0]


def _number(dtype: Any, value: Any) -> Tensor:
    return ops.StringToNumber(value, dtype) if value.dtype is tf.string else tf.cast(value, dtype)


def _extreme(of_two: Callable[..., Tensor], of_all: Callable[..., Tensor], *values: Any) -> Tensor:
    return of_all(values[0]) if len(values) == 1 else functools.reduce(of_two, values)


@_overloads(sorted, is_staged)
def _sorted(values: Any, key: Any = None, reverse: bool = False) -> Tensor:
    keys = values if key is None else tf.vectorized_map(key, values)
    return tf.gather(values, tf.argsort(keys, direction="DESCENDING" if reverse else "ASCENDING", stable=True))


@_overloads(next, iterates_in_graph)
def _next(iterator: Any, *default: Any) -> Any:
    if not default:
        return iterator.get_next()
    item = iterator.get_next_as_optional()
    return either(item.has_value(), item.get_value, lambda: default[0])


@_overloads(map, _is_dataset)
def _map(function: Any, *datasets: Any) -> Any:
    return type(datasets[0]).zip(datasets).map(function)


_overloads(int, is_staged)(functools.partial(_number, tf.int32))
_overloads(float, is_staged)(functools.partial(_number, tf.float32))
_overloads(max, is_staged)(functools.partial(_extreme, tf.maximum, tf.reduce_max))
_overloads(min, is_staged)(functools.partial(_extreme, tf.minimum, tf.reduce_min))
_overloads(any, is_staged)(tf.reduce_any)
_overloads(all, is_staged)(tf.reduce_all)
_overloads(enumerate, _is_dataset)(lambda dataset, start=0: dataset.enumerate(start))
_overloads(zip, _is_dataset)(lambda *datasets: type(datasets[0]).zip(datasets))
_overloads(filter, _is_dataset)(lambda predicate, dataset: dataset.filter(predicate))
