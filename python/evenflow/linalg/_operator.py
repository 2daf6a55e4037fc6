"""Linear operators: matrices that are known by what they do. The dense matrix serves where nothing else does."""

import inspect
from typing import Any, Self

import evenflow as tf
from evenflow import linalg
from evenflow._core import Tensor, convert_to_tensor
from evenflow._tensor import TensorLike

Hint = bool | None


def flip(x: Tensor, adjoint: bool) -> Tensor:
    """The matrices, or their adjoints."""
    return linalg.adjoint(x) if adjoint else x


class LinearOperator:
    """A batch of matrices. A subclass defines `_shape` and `_matmul`, and any other hook that it can do better.

    The `is_` hints are promises that are not checked; None means that nothing is promised.
    """

    __array_priority__ = 100

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._arguments = args, kwargs
        return self

    def __init__(
        self,
        dtype: Any,
        graph_parents: Any = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> None:
        if is_positive_definite and is_non_singular is False:
            raise ValueError("A positive definite matrix is always non-singular.")
        is_non_singular = is_positive_definite or is_non_singular
        if (is_non_singular or is_self_adjoint) and is_square is False:
            raise ValueError("A non-singular or self-adjoint matrix is always square.")
        self.dtype, self.graph_parents, self.name = tf.as_dtype(dtype), graph_parents or [], name or type(self).__name__
        self.is_non_singular, self.is_self_adjoint = is_non_singular, is_self_adjoint
        self.is_positive_definite = is_positive_definite
        self._is_square = is_non_singular or is_self_adjoint or is_square
        self._parameters = parameters

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def _shape(self) -> Any:
        raise NotImplementedError("A LinearOperator must define `_shape`.")

    def _shape_tensor(self) -> Tensor:
        return convert_to_tensor(self.shape.as_list())

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        raise NotImplementedError("A LinearOperator must define `_matmul`.")

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if self.is_self_adjoint and self.is_positive_definite:
            return linalg.cholesky_solve(linalg.cholesky(self.to_dense()), flip(rhs, adjoint_arg))
        matrix, rhs = self.to_dense(), flip(rhs, adjoint_arg)
        blank = tf.zeros_like(matrix[..., :1]) + tf.zeros_like(rhs[..., :1])
        return linalg.solve(matrix + blank, rhs + blank, adjoint)

    def _to_dense(self) -> Tensor:
        return self._matmul(linalg.eye(self.domain_dimension_tensor(), None, self.batch_shape_tensor(), self.dtype))

    def _diag_part(self) -> Tensor:
        return linalg.diag_part(self.to_dense())

    def _trace(self) -> Tensor:
        return tf.reduce_sum(self.diag_part(), -1)

    def _determinant(self) -> Tensor:
        return linalg.det(self.to_dense())

    def _log_abs_determinant(self) -> Tensor:
        return linalg.slogdet(self.to_dense())[1]

    def _eigvals(self) -> Tensor:
        return linalg.eigvalsh(self.to_dense())

    def _cholesky(self) -> "LinearOperator":
        return linalg.LinearOperatorLowerTriangular(linalg.cholesky(self.to_dense()), is_non_singular=True)

    def _require_square(self, action: str) -> None:
        if self.is_square is False:
            raise NotImplementedError(f"An operator that is not square has no {action}.")

    def _operand(self, x: TensorLike, axis: int, size: int | None) -> Tensor:
        x = convert_to_tensor(x, None, self.dtype)
        if x.dtype != self.dtype:
            raise TypeError(f"The operator has dtype {self.dtype.name}, but its argument has {x.dtype.name}.")
        if None not in (size, x.shape[axis]) and size != x.shape[axis]:
            raise ValueError(
                f"The argument has shape {x.shape}, which is not compatible with the operator's, {self.shape}."
            )
        return x

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that made this operator."""
        if self._parameters is not None:
            return dict(self._parameters)
        bound = inspect.signature(type(self).__init__).bind(self, *self._arguments[0], **self._arguments[1])
        bound.apply_defaults()
        return dict(list(bound.arguments.items())[1:])

    @property
    def variables(self) -> tuple[Any, ...]:
        """The variables that this operator and its parts hold."""
        found = {}
        for item in tf.nest.flatten(list(self.parameters.values())):
            for each in item.variables if isinstance(item, LinearOperator) else [item]:
                if isinstance(each, tf.Variable):
                    found[id(each)] = each
        return tuple(found.values())

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        """Those of `variables` that are trainable."""
        return tuple(each for each in self.variables if each.trainable)

    @property
    def is_square(self) -> Hint:
        """Whether the matrices are square, if that is known."""
        rows, columns = self.range_dimension, self.domain_dimension
        return self._is_square if rows is None or columns is None else rows == columns

    @property
    def shape(self) -> Any:
        """The static shape of the dense matrices."""
        return tf.TensorShape(self._shape())

    @property
    def batch_shape(self) -> Any:
        """The static shape but for the last two axes."""
        return self.shape[:-2]

    @property
    def tensor_rank(self) -> int | None:
        """The length of `shape`."""
        return self.shape.rank

    @property
    def domain_dimension(self) -> int | None:
        """The number of columns."""
        return self.shape[-1]

    @property
    def range_dimension(self) -> int | None:
        """The number of rows."""
        return self.shape[-2]

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        """`shape`, as it is at run time."""
        shape = self.shape
        return convert_to_tensor(shape.as_list()) if shape.is_fully_defined() else self._shape_tensor()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        """`batch_shape`, as it is at run time."""
        return self.shape_tensor()[:-2]

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        """`tensor_rank`, as it is at run time."""
        return tf.size(self.shape_tensor())

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        """`domain_dimension`, as it is at run time."""
        return self.shape_tensor()[-1]

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        """`range_dimension`, as it is at run time."""
        return self.shape_tensor()[-2]

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        """The product with matrices or with another operator, either side perhaps taken as its adjoint."""
        if isinstance(x, LinearOperator):
            return linalg.LinearOperatorComposition([self.H if adjoint else self, x.H if adjoint_arg else x])
        x = self._operand(x, -1 if adjoint_arg else -2, self.shape[-2 if adjoint else -1])
        return self._matmul(x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def __matmul__(self, other: Any) -> Any:
        return self.matmul(other)

    def matvec(self, x: TensorLike, adjoint: bool = False, name: str = "matvec") -> Tensor:
        """The product with vectors."""
        return self.matmul(convert_to_tensor(x, None, self.dtype)[..., None], adjoint)[..., 0]

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        """Like `matmul`, but by the inverse."""
        self._require_square("exact solve")
        if self.is_non_singular is False:
            raise NotImplementedError("An operator that is singular has no exact solve.")
        if isinstance(rhs, LinearOperator):
            return self.inverse().matmul(rhs, adjoint, adjoint_arg)
        rhs = self._operand(rhs, -1 if adjoint_arg else -2, self.domain_dimension)
        return self._solve(rhs, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def solvevec(self, rhs: TensorLike, adjoint: bool = False, name: str = "solve") -> Tensor:
        """Like `matvec`, but by the inverse."""
        return self.solve(convert_to_tensor(rhs, None, self.dtype)[..., None], adjoint)[..., 0]

    def adjoint(self, name: str = "adjoint") -> "LinearOperator":
        """The operator for the conjugate transpose."""
        return self if self.is_self_adjoint else linalg.LinearOperatorAdjoint(self)

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> "LinearOperator":
        """The operator for the inverse."""
        return linalg.LinearOperatorInversion(self)

    def cholesky(self, name: str = "cholesky") -> "LinearOperator":
        """The operator for the Cholesky factor."""
        if not (self.is_self_adjoint and self.is_positive_definite):
            raise ValueError("The Cholesky factor needs an operator that is hinted self-adjoint and positive definite.")
        return self._cholesky()

    def to_dense(self, name: str = "to_dense") -> Tensor:
        """The matrices."""
        return self._to_dense()

    def diag_part(self, name: str = "diag_part") -> Tensor:
        """The diagonals."""
        return self._diag_part()

    def trace(self, name: str = "trace") -> Tensor:
        """The sums of the diagonals."""
        return self._trace()

    def add_to_tensor(self, x: TensorLike, name: str = "add_to_tensor") -> Tensor:
        """The matrices plus `x`."""
        return self.to_dense() + x

    def determinant(self, name: str = "det") -> Tensor:
        """The determinants."""
        self._require_square("determinant")
        return self._determinant()

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        """The logarithms of the magnitudes of the determinants."""
        self._require_square("determinant")
        return self._log_abs_determinant()

    def eigvals(self, name: str = "eigvals") -> Tensor:
        """The eigenvalues of a self-adjoint operator, in no set order."""
        if not self.is_self_adjoint:
            raise NotImplementedError("Only operators that are hinted self-adjoint have `eigvals`.")
        return self._eigvals()

    def cond(self, name: str = "cond") -> Tensor:
        """The largest singular value over the smallest."""
        values = linalg.svd(self.to_dense(), compute_uv=False)
        return values[..., 0] / values[..., -1]

    def assert_non_singular(self, name: str = "assert_non_singular") -> Any:
        """Fails if a matrix is singular to within rounding."""
        cond = self.cond()
        return tf.debugging.Assert(tf.reduce_all(1 + 0.01 / cond > 1), ["Singular matrix up to precision epsilon."])

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Any:
        """Fails unless the self-adjoint part of each matrix is positive definite."""
        matrix = self.to_dense()
        values = tf.math.real(linalg.eigvalsh(matrix + linalg.adjoint(matrix)))
        return tf.debugging.Assert(tf.reduce_all(values > 0), ["Matrix was not positive definite."])

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Any:
        """Fails unless each matrix equals its adjoint."""
        matrix = self.to_dense()
        return tf.debugging.Assert(
            tf.reduce_all(matrix == linalg.adjoint(matrix)), ["Matrix was not equal to its adjoint."]
        )
