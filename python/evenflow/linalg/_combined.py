"""Linear operators that are made of others."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow import linalg
from evenflow._core import Tensor
from evenflow._tensor import TensorLike
from evenflow.linalg._builtin_operator import (
    Builtin,
    all_hinted,
    batch_of,
    certain,
    common_dtype,
    held,
    sides,
)
from evenflow.linalg._matrices import size_of
from evenflow.linalg._operator import Hint, LinearOperator


def _inherited(operator: LinearOperator, hints: Sequence[Hint]) -> list[Hint]:
    names = "non_singular", "self_adjoint", "positive_definite", "square"
    return [certain(hint, getattr(operator, f"is_{name}"), name) for hint, name in zip(hints, names, strict=True)]


def _shared(operators: Sequence[LinearOperator], hints: Sequence[Hint]) -> list[Hint]:
    """The hints, completed by those that every one of the operators has."""
    names = "non_singular", "self_adjoint", "positive_definite", "square"
    return [certain(hint, all_hinted(operators, f"is_{name}"), name) for hint, name in zip(hints, names, strict=True)]


class LinearOperatorAdjoint(Builtin):
    """The conjugate transpose of an operator."""

    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operator = operator
        super().__init__(
            operator.dtype,
            _inherited(operator, (is_non_singular, is_self_adjoint, is_positive_definite, is_square)),
            name or f"{operator.name}_adjoint",
        )

    def _extent(self) -> Sequence[Any]:
        return *sides(self.operator)[::-1], batch_of(self.operator, 2)

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        return self.operator.matmul(x, not adjoint)

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return self.operator.solve(x, not adjoint)

    def _determinant(self) -> Tensor:
        return tf.math.conj(self.operator.determinant())

    def _log_abs_determinant(self) -> Tensor:
        return self.operator.log_abs_determinant()


class LinearOperatorInversion(Builtin):
    """The inverse of an operator."""

    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operator = operator
        hints = _inherited(operator, (is_non_singular, is_self_adjoint, is_positive_definite, is_square))
        if hints[0] is False or hints[3] is False:
            raise ValueError("An operator that is singular, or not square, has no inverse.")
        super().__init__(operator.dtype, (True, *hints[1:]), name or f"{operator.name}_inv")

    def _extent(self) -> Sequence[Any]:
        return *sides(self.operator), batch_of(self.operator, 2)

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        return self.operator.solve(x, adjoint)

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return self.operator.matmul(x, adjoint)

    def _determinant(self) -> Tensor:
        return 1 / self.operator.determinant()

    def _log_abs_determinant(self) -> Tensor:
        return -self.operator.log_abs_determinant()


class _Factored(Builtin):
    """Its determinant is the product of powers of those of its parts, if all of them are square."""

    def _powers(self) -> list[tuple[LinearOperator, Any]]:
        raise NotImplementedError

    def _by_parts(self) -> bool:
        return all(part.is_square for part, _ in self._powers())

    def _determinant(self) -> Tensor:
        if not self._by_parts():
            return super()._determinant()
        terms = (part.determinant() ** tf.cast(power, self.dtype) for part, power in self._powers())
        return math.prod(terms, start=tf.ones(self.batch_shape_tensor(), self.dtype))

    def _log_abs_determinant(self) -> Tensor:
        if not self._by_parts():
            return super()._log_abs_determinant()
        terms = (part.log_abs_determinant() * tf.cast(power, self.dtype) for part, power in self._powers())
        return sum(terms, tf.zeros(self.batch_shape_tensor(), self.dtype))


class LinearOperatorComposition(_Factored):
    """The product of operators."""

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operators = list(operators)
        dtype = common_dtype(self.operators)
        for left, right in itertools.pairwise(self.operators):
            left.shape[-1:].assert_is_compatible_with(right.shape[-2:-1])
        non_singular = certain(is_non_singular, all_hinted(self.operators, "is_non_singular"), "non-singular")
        name = name or "_o_".join(each.name for each in self.operators)
        super().__init__(dtype, (non_singular, is_self_adjoint, is_positive_definite, is_square), name)

    def _extent(self) -> Sequence[Any]:
        return (
            sides(self.operators[0])[0],
            sides(self.operators[-1])[1],
            *(batch_of(each, 2) for each in self.operators),
        )

    def _powers(self) -> list[tuple[LinearOperator, Any]]:
        return [(each, 1) for each in self.operators]

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        for each in self.operators if adjoint else self.operators[::-1]:
            x = each.matmul(x, adjoint)
        return x

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        if not self._by_parts():
            return super()._over(x, adjoint)
        for each in self.operators[::-1] if adjoint else self.operators:
            x = each.solve(x, adjoint)
        return x


class LinearOperatorKronecker(_Factored):
    """The Kronecker product of operators."""

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operators = list(operators)
        super().__init__(
            common_dtype(self.operators),
            _shared(self.operators, (is_non_singular, is_self_adjoint, is_positive_definite, is_square)),
            name or "_x_".join(each.name for each in self.operators),
        )

    def _extent(self) -> Sequence[Any]:
        rows, columns = zip(*map(sides, self.operators), strict=True)
        return math.prod(rows), math.prod(columns), *(batch_of(each, 2) for each in self.operators)

    def _powers(self) -> list[tuple[LinearOperator, Any]]:
        return [(each, sides(self)[0] // sides(each)[0]) for each in self.operators]

    def _each(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        """Each factor acts on the leading part of the row index, which then moves to the back."""

        def with_rows(y: Tensor, rows: Any) -> Tensor:
            return tf.reshape(y, tf.concat([tf.shape(y)[:-2], [rows, -1]], 0))

        columns = size_of(x, -1)
        shape = tf.broadcast_static_shape(self.batch_shape, x.shape[:-2]).concatenate(
            [self.shape[-1 if adjoint else -2], x.shape[-1]]
        )
        for each in self.operators:
            x = linalg.matrix_transpose(getattr(each, method)(with_rows(x, sides(each)[not adjoint]), adjoint))
        return tf.ensure_shape(linalg.matrix_transpose(with_rows(x, columns)), shape)

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        return self._each("matmul", x, adjoint)

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return self._each("solve", x, adjoint)


class _Blocks(_Factored):
    """A block triangular operator."""

    _diagonal: list[LinearOperator]
    _below: dict[tuple[int, int], LinearOperator]

    def _extent(self) -> Sequence[Any]:
        rows, columns = zip(*map(sides, self._diagonal), strict=True)
        return sum(rows), sum(columns), *(batch_of(each, 2) for each in [*self._diagonal, *self._below.values()])

    def _powers(self) -> list[tuple[LinearOperator, Any]]:
        return [(each, 1) for each in self._diagonal]

    def _split(self, x: Tensor, adjoint: bool) -> list[Tensor]:
        return tf.split(self._over_batch(x), [sides(each)[not adjoint] for each in self._diagonal], -2)

    def _coupling(self, row: int, parts: list[Tensor], adjoint: bool) -> Any:
        """What the blocks off the diagonal add to one block of rows."""
        return sum(
            block.matmul(parts[at[not adjoint]], adjoint) for at, block in self._below.items() if at[adjoint] == row
        )

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        parts = self._split(x, adjoint)
        return tf.concat(
            [
                each.matmul(parts[i], adjoint) + self._coupling(i, parts, adjoint)
                for i, each in enumerate(self._diagonal)
            ],
            -2,
        )

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        parts = self._split(x, adjoint)
        for i in range(len(parts))[:: -1 if adjoint else 1]:
            parts[i] = self._diagonal[i].solve(parts[i] - self._coupling(i, parts, adjoint), adjoint)
        return tf.concat(parts, -2)


class LinearOperatorBlockDiag(_Blocks):
    """Operators along the diagonal."""

    def __init__(
        self,
        operators: Sequence[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str | None = None,
    ) -> None:
        self.operators = self._diagonal = list(operators)
        self._below = {}
        dtype, square = common_dtype(self.operators), all_hinted(self.operators, "is_square")
        hints = _shared(self.operators, (is_non_singular, is_self_adjoint, is_positive_definite, square and is_square))
        super().__init__(dtype, hints, name or "_ds_".join(each.name for each in self.operators))


class LinearOperatorBlockLowerTriangular(_Blocks):
    """Rows of operators, each of which ends on the diagonal."""

    def __init__(
        self,
        operators: Sequence[Sequence[LinearOperator]],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorBlockLowerTriangular",
    ) -> None:
        self.operators = [list(row) for row in operators]
        if any(len(row) != i + 1 for i, row in enumerate(self.operators)):
            raise ValueError("Row i of `operators` must hold i + 1 operators.")
        self._diagonal = [row[-1] for row in self.operators]
        self._below = {(i, j): each for i, row in enumerate(self.operators) for j, each in enumerate(row[:-1])}
        for (i, j), each in self._below.items():
            each.shape[-2:].assert_is_compatible_with([self._diagonal[i].shape[-2], self._diagonal[j].shape[-1]])
        non_singular = certain(is_non_singular, all_hinted(self._diagonal, "is_non_singular"), "non-singular")
        dtype = common_dtype([*self._diagonal, *self._below.values()])
        super().__init__(
            dtype, (non_singular, is_self_adjoint, is_positive_definite, certain(is_square, True, "square")), name
        )


class LinearOperatorLowRankUpdate(Builtin):
    """`base_operator + u @ diag(diag_update) @ adjoint(v)`, where `v` is `u` by default."""

    def __init__(
        self,
        base_operator: LinearOperator,
        u: TensorLike,
        diag_update: TensorLike = None,
        v: TensorLike = None,
        is_diag_update_positive: Hint = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowRankUpdate",
    ) -> None:
        dtype = base_operator.dtype
        self.base_operator, self.u = base_operator, held(u, 2, dtype)
        self.v = self.u if v is None else held(v, 2, dtype)
        self.diag_update = None if diag_update is None else held(diag_update, 1, dtype)
        self.is_diag_update_positive = certain(
            is_diag_update_positive, diag_update is None or None, "a positive update"
        )
        base_operator.shape[-2:].assert_is_compatible_with([self.u.shape[-2], self.v.shape[-2]])
        symmetric = (
            base_operator.is_self_adjoint and v is None and (self.is_diag_update_positive or not dtype.is_complex)
        )
        definite = symmetric and base_operator.is_positive_definite and self.is_diag_update_positive
        self_adjoint = certain(is_self_adjoint, symmetric or None, "self-adjoint")
        hints = (
            is_non_singular,
            self_adjoint,
            certain(is_positive_definite, definite or None, "positive definite"),
            is_square,
        )
        super().__init__(dtype, hints, name)

    def _factors(self, adjoint: bool) -> tuple[Tensor, Tensor]:
        left = self.u if self.diag_update is None else self.u * self.diag_update[..., None, :]
        return (self.v, left) if adjoint else (left, self.v)

    def _extent(self) -> Sequence[Any]:
        return *sides(self.base_operator), *(batch_of(each, 2) for each in (self.base_operator, *self._factors(False)))

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        left, right = self._factors(adjoint)
        return self.base_operator.matmul(x, adjoint) + tf.matmul(left, tf.matmul(right, x, adjoint_a=True))

    def _capacitance(self, adjoint: bool) -> tuple[LinearOperator, Tensor, Tensor]:
        """The small matrix in Woodbury's identity, and the factors that it stands between."""
        left, right = self._factors(adjoint)
        left = self.base_operator.solve(left, adjoint)
        small = linalg.eye(size_of(left, -1), dtype=self.dtype) + tf.matmul(right, left, adjoint_a=True)
        return linalg.LinearOperatorFullMatrix(small), left, right

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        small, left, right = self._capacitance(adjoint)
        x = self.base_operator.solve(x, adjoint)
        return x - tf.matmul(left, small.solve(tf.matmul(right, x, adjoint_a=True)))

    def _determinant(self) -> Tensor:
        return self.base_operator.determinant() * self._capacitance(False)[0].determinant()

    def _log_abs_determinant(self) -> Tensor:
        return self.base_operator.log_abs_determinant() + self._capacitance(False)[0].log_abs_determinant()
