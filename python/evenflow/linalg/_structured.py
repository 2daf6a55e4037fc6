"""Linear operators that are given by a few numbers for each row, or by the whole matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import evenflow as tf
from evenflow import linalg
from evenflow._core import Tensor, convert_to_tensor
from evenflow._tensor import TensorLike
from evenflow.linalg._builtin_operator import Builtin, batch_of, certain, extent_of, held, log_abs
from evenflow.linalg._decompositions import take_rows
from evenflow.linalg._matrices import size_of
from evenflow.linalg._operator import Hint, LinearOperator
from evenflow.linalg._solvers import compact_diagonals


class LinearOperatorFullMatrix(Builtin):
    """Any matrices."""

    def __init__(
        self,
        matrix: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        self._matrix = held(matrix, 2)
        super().__init__(self._matrix.dtype, (is_non_singular, is_self_adjoint, is_positive_definite, is_square), name)

    def _extent(self) -> Sequence[Any]:
        return extent_of(self._matrix)

    def _to_dense(self) -> Tensor:
        return convert_to_tensor(self._matrix)


class _Triangular(Builtin):
    def _determinant(self) -> Tensor:
        return tf.reduce_prod(self.diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        return tf.reduce_sum(log_abs(self.diag_part()), -1)

    def _eigvals(self) -> Tensor:
        return self.diag_part()


class LinearOperatorLowerTriangular(_Triangular):
    """The lower triangles of `tril`."""

    def __init__(
        self,
        tril: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        self.tril = held(tril, 2)
        super().__init__(
            self.tril.dtype,
            (is_non_singular, is_self_adjoint, is_positive_definite, certain(is_square, True, "square")),
            name,
        )

    def _extent(self) -> Sequence[Any]:
        return extent_of(self.tril)

    def _to_dense(self) -> Tensor:
        return linalg.band_part(self.tril, -1, 0)

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return linalg.triangular_solve(self.tril, x, adjoint=adjoint)


class _Diagonal(_Triangular):
    """A subclass gives `_diag_part`."""

    def __init__(self, dtype: Any, hints: Sequence[Hint], name: str) -> None:
        self_adjoint = certain(hints[1], None if dtype.is_complex else True, "self-adjoint")
        super().__init__(dtype, (hints[0], self_adjoint, hints[2], certain(hints[3], True, "square")), name)

    def _column(self, adjoint: bool) -> Tensor:
        return (tf.math.conj(self.diag_part()) if adjoint else self.diag_part())[..., None]

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        return self._column(adjoint) * x

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return x / self._column(adjoint)

    def _to_dense(self) -> Tensor:
        return linalg.diag(self.diag_part())

    def _cholesky(self) -> LinearOperator:
        return LinearOperatorDiag(tf.sqrt(self.diag_part()), True, True, True)


class LinearOperatorDiag(_Diagonal):
    """Diagonal matrices."""

    def __init__(
        self,
        diag: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        self.diag = held(diag, 1)
        super().__init__(self.diag.dtype, (is_non_singular, is_self_adjoint, is_positive_definite, is_square), name)

    def _extent(self) -> Sequence[Any]:
        return size_of(self.diag, -1), size_of(self.diag, -1), batch_of(self.diag, 1)

    def _diag_part(self) -> Tensor:
        return convert_to_tensor(self.diag)


def _size(value: TensorLike) -> Tensor:
    size = convert_to_tensor(value)
    if not size.dtype.is_integer:
        raise TypeError(f"A size must be an integer, but is {value}.")
    known = tf.get_static_value(size)
    if size.ndim or (known is not None and known < 0):
        raise ValueError(f"A size must be a non-negative scalar, but is {value}.")
    return tf.cast(size, tf.int32)


class LinearOperatorScaledIdentity(_Diagonal):
    """The identity times each of `multiplier`. Shapes are always checked."""

    def __init__(
        self,
        num_rows: TensorLike,
        multiplier: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        self._rows, self.multiplier = _size(num_rows), held(multiplier, 0)
        super().__init__(
            self.multiplier.dtype, (is_non_singular, is_self_adjoint, is_positive_definite, is_square), name
        )

    def _extent(self) -> Sequence[Any]:
        return self._rows, self._rows, batch_of(self.multiplier, 0)

    def _diag_part(self) -> Tensor:
        return self.multiplier[..., None] * tf.ones([self._rows], self.dtype)


class LinearOperatorIdentity(LinearOperatorScaledIdentity):
    """Identity matrices."""

    def __init__(
        self,
        num_rows: TensorLike,
        batch_shape: TensorLike = None,
        dtype: Any = None,
        is_non_singular: Hint = True,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = True,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorIdentity",
    ) -> None:
        if not all((is_non_singular, is_self_adjoint, is_positive_definite, is_square)):
            raise ValueError("An identity operator is always non-singular, self-adjoint, positive definite and square.")
        ones = tf.ones([] if batch_shape is None else batch_shape, dtype or tf.float32)
        super().__init__(num_rows, ones, True, True, True, name=name)


class LinearOperatorZeros(Builtin):
    """Matrices of zeros."""

    def __init__(
        self,
        num_rows: TensorLike,
        num_columns: TensorLike = None,
        batch_shape: TensorLike = None,
        dtype: Any = None,
        is_non_singular: Hint = False,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = False,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorZeros",
    ) -> None:
        self._sides = _size(num_rows), _size(num_rows if num_columns is None else num_columns)
        self._zeros = tf.zeros([] if batch_shape is None else batch_shape, dtype or tf.float32)
        certain(is_non_singular or is_positive_definite, False, "non-singular")
        super().__init__(self._zeros.dtype, (is_non_singular, is_self_adjoint, is_positive_definite, is_square), name)

    def _extent(self) -> Sequence[Any]:
        return *self._sides, batch_of(self._zeros, 0)

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        row = tf.zeros_like(tf.reduce_sum(x, -2, True))
        return self._over_batch(row) + tf.zeros([self._sides[adjoint], 1], self.dtype)


class LinearOperatorHouseholder(Builtin):
    """The reflection that reverses `reflection_axis`."""

    def __init__(
        self,
        reflection_axis: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorHouseholder",
    ) -> None:
        self.reflection_axis = held(reflection_axis, 1)
        hints = (
            True,
            certain(is_self_adjoint, True, "self-adjoint"),
            certain(is_positive_definite, False, "positive definite"),
            is_square,
        )
        super().__init__(self.reflection_axis.dtype, hints, name)

    def _extent(self) -> Sequence[Any]:
        n = size_of(self.reflection_axis, -1)
        return n, n, batch_of(self.reflection_axis, 1)

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        unit = linalg.normalize(self.reflection_axis, axis=-1)[0][..., None]
        return x - 2 * unit * tf.matmul(unit, x, adjoint_a=True)

    _over = _times


class LinearOperatorPermutation(Builtin):
    """Row i of a product is row `perm[i]` of the argument."""

    def __init__(
        self,
        perm: TensorLike,
        dtype: Any = tf.float32,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorPermutation",
    ) -> None:
        self.perm = held(perm, 1)
        if not self.perm.dtype.is_integer:
            raise TypeError(f"`perm` must hold integers, but has dtype {self.perm.dtype.name}.")
        known = tf.get_static_value(convert_to_tensor(self.perm))
        if known is not None and not (np.sort(known) == np.arange(known.shape[-1])).all():
            raise ValueError("`perm` must hold each integer from 0 up to its length once.")
        super().__init__(
            dtype,
            (certain(is_non_singular, True, "non-singular"), is_self_adjoint, is_positive_definite, is_square),
            name,
        )

    def _extent(self) -> Sequence[Any]:
        return size_of(self.perm, -1), size_of(self.perm, -1), batch_of(self.perm, 1)

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        return take_rows(x, tf.argsort(self.perm) if adjoint else self.perm)

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return self._times(x, not adjoint)


class LinearOperatorTridiag(Builtin):
    """Tridiagonal matrices, given as to `tridiagonal_matmul`."""

    def __init__(
        self,
        diagonals: Any,
        diagonals_format: str = "compact",
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorTridiag",
    ) -> None:
        self.diagonals = [held(each, 1) for each in diagonals] if diagonals_format == "sequence" else held(diagonals, 2)
        self.diagonals_format = diagonals_format
        super().__init__(
            self._bands().dtype,
            (is_non_singular, is_self_adjoint, is_positive_definite, certain(is_square, True, "square")),
            name,
        )

    def _bands(self) -> Tensor:
        return compact_diagonals(self.diagonals, self.diagonals_format)

    def _extent(self) -> Sequence[Any]:
        bands = self._bands()
        return size_of(bands, -1), size_of(bands, -1), batch_of(bands, 2)

    def _apply(self, function: Any, x: Tensor, adjoint: bool) -> Tensor:
        bands, x = self._bands(), self._over_batch(x)
        if adjoint:
            above, main, below = tf.unstack(tf.math.conj(bands), 3, -2)
            bands = tf.stack([tf.roll(below, -1, -1), main, tf.roll(above, 1, -1)], -2)
        return function(bands + tf.zeros_like(x[..., :1, :1]), x)

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        return self._apply(linalg.tridiagonal_matmul, x, adjoint)

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return self._apply(linalg.tridiagonal_solve, x, adjoint)
