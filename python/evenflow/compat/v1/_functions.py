"""Functions that TensorFlow 2 dropped, or whose results it changed."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow._tracing import traceable


def _cast_to(dtype: tf.DType) -> Callable[..., Tensor]:
    def cast(x: TensorLike, name: str | None = None) -> Tensor:
        return tf.cast(x, dtype, name)

    cast.__doc__ = f"Casts to {dtype.name}."
    return cast


to_float, to_double, to_int32, to_int64 = map(_cast_to, (tf.float32, tf.float64, tf.int32, tf.int64))


def dimension_value(dimension: int | None) -> int | None:
    """One size of a shape, as an integer or None."""
    return dimension


def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Divides as Python 2 did: integers round down."""
    x = convert_to_tensor(x, dtype_hint=y.dtype if tf.is_tensor(y) else None)
    return (ops.FloorDiv if x.dtype.is_integer else ops.RealDiv)(x, y, name)


def where(condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None) -> Tensor:
    """The coordinates of the true elements, or a choice between `x` and `y`. A vector condition chooses rows."""
    if (x is None) != (y is None):
        raise ValueError("x and y must both be non-None or both be None.")
    return tf.where(condition, name=name) if x is None else ops.Select(condition, x, y, name)


def cond(
    pred: TensorLike,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Callable[[], Any] | None = None,
    fn2: Callable[[], Any] | None = None,
) -> Any:
    """`tf.cond`, but an operation that a branch returns becomes a tensor to run. `strict` keeps lists of one."""

    def runnable(leaf: Any) -> Any:
        if not isinstance(leaf, tf.Operation):
            return leaf
        with tf.control_dependencies([leaf]):
            return tf.identity(pred)

    def branch(function: Any) -> Callable[[], Any]:
        if not callable(function):
            raise TypeError("cond(): true_fn and false_fn must be callable.")

        def run() -> Any:
            result = tf.nest.map_structure(runnable, traceable(function)())
            return [result] if strict else result

        return run

    return tf.cond(pred, branch(true_fn or fn1), branch(false_fn or fn2), name)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: TensorLike = None,
    return_same_structure: bool = False,
) -> Any:
    """`tf.while_loop`, but a single loop variable comes back bare, unless `return_same_structure`."""
    state = tf.while_loop(
        cond, body, loop_vars, shape_invariants, parallel_iterations, back_prop, swap_memory, maximum_iterations, name
    )
    return state[0] if len(state) == 1 and not return_same_structure else state


def batch_gather(params: TensorLike, indices: TensorLike, name: str | None = None) -> Tensor:
    """Gathers along the last axis of `indices`. Those before it are batch axes."""
    return tf.gather(params, indices, batch_dims=len(convert_to_tensor(indices).shape) - 1, name=name)


def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`."""
    return ops.SparseToDense(sparse_indices, output_shape, sparse_values, default_value, validate_indices, name)


def string_split(
    source: TensorLike, sep: TensorLike = None, skip_empty: bool = True, delimiter: TensorLike = None, name: Any = None
) -> Any:
    """A SparseTensor of the tokens of a vector of strings. Each byte of `sep`, by default a space, splits."""
    separators = next(each for each in (sep, delimiter, " ") if each is not None)
    return tf.SparseTensor(*ops.StringSplit(source, separators, skip_empty, name))


def py_func(func: Callable[..., Any], inp: Any, Tout: Any, stateful: bool = True, name: str | None = None) -> Any:
    """Calls a function of NumPy arrays when the graph runs."""
    return tf.numpy_function(func, inp, Tout, stateful, name)


def Print(
    input_: TensorLike, data: Any, message: Any = None, first_n: Any = None, summarize: Any = None, name: Any = None
) -> Tensor:
    """`input_`. Computing it prints `message` and `data` to standard error."""
    return ops.Print(input_, list(data), message, first_n, summarize, name)
