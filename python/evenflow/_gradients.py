"""Differentiating a graph after it has been built."""

import enum
from typing import Any

from evenflow import _core, nest
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tape import UnconnectedGradients, seeds_like, wrapped
from evenflow._variable import Variable
from evenflow._vectorize import vectorized_map


class AggregationMethod(enum.IntEnum):
    """A hint at how `gradients` should add up."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


def _followed(values: Any) -> list[Tensor]:
    return [each.handle if isinstance(each, Variable) else convert_to_tensor(each) for each in nest.flatten(values)]


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    gate_gradients: bool = False,
    aggregation_method: AggregationMethod | None = None,
    stop_gradients: Any = None,
    unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
) -> list[Any]:
    """In a graph, the gradient of the sum of `ys`, weighted by `grad_ys`, for each of `xs`. It needs no tape.

    Nothing flows back past the tensors in `stop_gradients`.
    """
    targets = [convert_to_tensor(y) for y in nest.flatten(ys)]
    seeds = [] if grad_ys is None else seeds_like(targets, nest.flatten(grad_ys))
    found = _core.graph_gradients(
        targets, _followed(xs), seeds, _followed(() if stop_gradients is None else stop_gradients)
    )
    return wrapped(found, nest.flatten(xs), unconnected_gradients)


def hessians(
    ys: Any, xs: Any, gate_gradients: bool = False, aggregation_method: Any = None, name: str = "hessians"
) -> list[Tensor]:
    """In a graph, the second derivatives of the sum of `ys` for each of `xs`, whose shape each has twice."""

    def hessian(x: Any, gradient: Any) -> Tensor:
        flat, shape = ops.Reshape(convert_to_tensor(gradient), [-1]), ops.Shape(x)
        indices = ops.Range(0, ops.Size(x), 1)

        def row(index: Tensor) -> Tensor:
            found = _core.graph_gradients([flat], _followed(x), [ops.Cast(indices == index, flat.dtype)], [])
            return convert_to_tensor(wrapped(found, [x], UnconnectedGradients.ZERO)[0])

        return ops.Reshape(vectorized_map(row, indices), ops.ConcatV2([shape, shape], 0))

    first = gradients(ys, xs, unconnected_gradients=UnconnectedGradients.ZERO)
    return list(map(hessian, nest.flatten(xs), first))
