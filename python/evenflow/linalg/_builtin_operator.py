"""What evenflow's own linear operators share."""

from collections.abc import Iterable, Sequence
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor
from evenflow._tensor import TensorLike
from evenflow.linalg._matrices import size_of
from evenflow.linalg._operator import Hint, LinearOperator, flip


def held(value: TensorLike, rank: int, dtype: Any = None) -> Any:
    """A tensor of at least this rank. A variable stays one, so that the operator follows its changes."""
    value = value if isinstance(value, tf.Variable) else convert_to_tensor(value, dtype)
    value.shape.with_rank_at_least(rank)
    return value


def certain(hint: Hint, fact: Hint, what: str) -> Hint:
    """A hint, completed by what is known anyway."""
    if None not in (hint, fact) and bool(hint) != fact:
        raise ValueError(f"This operator is {'always' if fact else 'never'} {what}.")
    return hint if fact is None else fact


def all_hinted(operators: Iterable[LinearOperator], hint: str) -> Hint:
    """True if every operator promises this."""
    return all(getattr(each, hint) for each in operators) or None


def common_dtype(operators: Sequence[LinearOperator]) -> Any:
    """The dtype of the operators, of which there must be some."""
    if not operators:
        raise ValueError("`operators` must hold at least one operator.")
    if any(each.dtype != operators[0].dtype for each in operators):
        raise TypeError(f"The operators must have one dtype, but have {[each.dtype.name for each in operators]}.")
    return operators[0].dtype


def batch_of(x: Any, axes: int) -> Tensor:
    """The outline of 1 x 1 matrices with the batch of an operator, or of a tensor but for its last `axes`."""
    if isinstance(x, LinearOperator):
        outline = tf.zeros(tf.concat([x.batch_shape_tensor(), [1, 1, 0]], 0))
        return tf.ensure_shape(outline, x.batch_shape.concatenate([1, 1, 0]))
    empty = tf.zeros_like(convert_to_tensor(x)[..., None][..., :0], tf.float32)
    return tf.reduce_sum(empty, list(range(-1 - axes, -1)))[..., None, None, :] if axes else empty[..., None, None, :]


def sides(x: LinearOperator) -> tuple[Any, Any]:
    """The numbers of rows and of columns: ints if they are known, or else tensors."""
    rows, columns = x.range_dimension, x.domain_dimension
    return (
        x.range_dimension_tensor() if rows is None else rows,
        x.domain_dimension_tensor() if columns is None else columns,
    )


def log_abs(x: Tensor) -> Tensor:
    """The logarithm of the magnitude, in the same dtype."""
    return tf.cast(tf.math.log(tf.abs(x)), x.dtype)


class Builtin(LinearOperator):
    """A subclass gives `_extent`, and `_times` or `_to_dense`.

    Shapes come from an outline: an empty tensor of shape [*batch, rows, columns, 0]. Adding outlines broadcasts them,
    statically and at run time alike.
    """

    _static_shape: Any = None

    def __init__(self, dtype: Any, hints: Sequence[Hint], name: str | None) -> None:
        super().__init__(dtype, None, hints[0], hints[1], hints[2], hints[3], name)
        self._static_shape = self._outline().shape[:-1]
        if self._is_square is not None:
            certain(self._is_square, self.is_square, "square")

    def _extent(self) -> Sequence[Any]:
        """The numbers of rows and of columns, then the outlines of the batches that make up this operator's."""
        raise NotImplementedError

    def _outline(self) -> Tensor:
        rows, columns, *batches = self._extent()
        return sum(batches, tf.zeros([rows, columns, 0]))

    def _shape(self) -> Any:
        return self._static_shape

    def _shape_tensor(self) -> Tensor:
        return tf.shape(self._outline())[:-1]

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        return tf.matmul(self.to_dense(), x, adjoint_a=adjoint)

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return super()._solve(x, adjoint)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._times(flip(x, adjoint_arg), adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._over(flip(rhs, adjoint_arg), adjoint)

    def _over_batch(self, x: Tensor) -> Tensor:
        """The matrices, broadcast against this operator's batch."""
        return x + tf.cast(tf.reduce_sum(batch_of(self, 2), -1), x.dtype)


def extent_of(matrix: Any) -> tuple[Any, Any, Tensor]:
    """The `_extent` of an operator that is these matrices."""
    return size_of(matrix, -2), size_of(matrix, -1), batch_of(matrix, 2)
