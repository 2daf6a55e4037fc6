"""Jacobians: a tape's gradient for each element of the target."""

from typing import Any

from evenflow import _core
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tape import GradientTape, UnconnectedGradients, wrapped
from evenflow._vectorize import vectorized_map


def jacobians(
    tape: GradientTape,
    target: Any,
    sources: list[Any],
    batch_axes: int,
    unconnected: UnconnectedGradients | str,
    vectorize: bool,
) -> list[Tensor | None]:
    """The first `batch_axes` axes, 0 or 1, are common to the target and the sources, and are not repeated."""
    tape._check_unspent()
    tape._spend()
    shape = ops.Shape(target)
    own = shape[batch_axes:]
    count = ops.Prod(own, 0)
    connected: list[bool] = []

    def row(index: Tensor) -> list[Tensor]:
        unit = ops.Reshape(ops.Cast(ops.Range(0, count, 1) == index, target.dtype), own)
        seed = ops.BroadcastTo(unit, shape)
        seed.set_shape(target.shape)
        found = wrapped(tape._tape.gradient([target], sources, [seed], True), sources, unconnected)
        connected[:] = [gradient is not None for gradient in found]
        return [convert_to_tensor(gradient) for gradient in found if gradient is not None]

    def stacked_rows() -> list[Tensor]:
        indices = ops.Range(0, count, 1)
        if vectorize or not _core.executing_eagerly() or not count:
            return vectorized_map(row, indices)
        # One row at a time, eagerly, suits a gradient function that cannot be traced.
        return [ops.Pack(rows) for rows in zip(*map(row, indices), strict=True)]

    def arranged(rows: Tensor, source: Any) -> Tensor:
        source_shape = ops.Shape(source)
        if batch_axes:
            rows = ops.Transpose(ops.Reshape(rows, [count, shape[0], ops.Prod(source_shape[1:], 0)]), [1, 0, 2])
        jacobian = ops.Reshape(rows, ops.ConcatV2([shape, source_shape[batch_axes:]], 0))
        jacobian.set_shape(target.shape.concatenate(source.shape[batch_axes:]))
        return jacobian

    remaining = iter(stacked_rows())
    return [arranged(next(remaining), source) if has else None for source, has in zip(sources, connected, strict=True)]
