"""Isotonic regression."""

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tensor import TensorLike
from evenflow.experimental.numpy._shapes import swapaxes


def isotonic_regression(inputs: TensorLike, decreasing: bool = True, axis: int = -1) -> tuple[Tensor, Tensor]:
    """The closest values that do not increase along `axis`, or do not decrease, and the number of each one's run."""
    x = convert_to_tensor(inputs)
    if not x.dtype.is_floating:
        x = tf.cast(x, tf.float32 if x.dtype.size < 4 else tf.float64)
    rows = swapaxes(x if decreasing else -x, axis, -1)
    fitted, segments = (swapaxes(y, axis, -1) for y in ops.IsotonicRegression(rows, x.dtype))
    return fitted if decreasing else -fitted, segments
