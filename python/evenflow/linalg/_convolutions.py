"""Linear operators that are convolutions."""

import math
from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow import linalg
from evenflow._core import Tensor
from evenflow._tensor import TensorLike
from evenflow.linalg._builtin_operator import Builtin, batch_of, certain, held, log_abs
from evenflow.linalg._matrices import size_of
from evenflow.linalg._operator import Hint


class LinearOperatorToeplitz(Builtin):
    """Matrices that are constant along each diagonal, given by the first column and the first row."""

    def __init__(
        self,
        col: TensorLike,
        row: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorToeplitz",
    ) -> None:
        self.col, self.row = held(col, 1), held(row, 1)
        self.col.shape[-1:].assert_is_compatible_with(self.row.shape[-1:])
        super().__init__(
            self.col.dtype,
            (is_non_singular, is_self_adjoint, is_positive_definite, certain(is_square, True, "square")),
            name,
        )

    def _extent(self) -> Sequence[Any]:
        return size_of(self.col, -1), size_of(self.row, -1), batch_of(self.col, 1), batch_of(self.row, 1)

    def _to_dense(self) -> Tensor:
        index = tf.range(size_of(self.col, -1))
        gap = index[:, None] - index
        return tf.where(gap >= 0, tf.gather(self.col, tf.abs(gap), axis=-1), tf.gather(self.row, tf.abs(gap), axis=-1))


class LinearOperatorCirculant(Builtin):
    """Circular convolution, given by the Fourier transform of its kernel."""

    block_depth = 1

    def __init__(
        self,
        spectrum: TensorLike,
        input_output_dtype: Any = tf.complex64,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str | None = None,
    ) -> None:
        self.spectrum = held(spectrum, self.block_depth)
        self_adjoint = certain(is_self_adjoint, None if self.spectrum.dtype.is_complex else True, "self-adjoint")
        super().__init__(
            input_output_dtype,
            (is_non_singular, self_adjoint, is_positive_definite, certain(is_square, True, "square")),
            name,
        )

    def _blocks(self) -> list[Any]:
        return [size_of(self.spectrum, axis) for axis in range(-self.block_depth, 0)]

    def _extent(self) -> Sequence[Any]:
        n = math.prod(self._blocks())
        return n, n, batch_of(self.spectrum, self.block_depth)

    def _complex(self, x: TensorLike) -> Tensor:
        return tf.cast(x, tf.complex128 if self.dtype.real_dtype == tf.float64 else tf.complex64)

    def _transform(self, x: Tensor, name: str) -> Tensor:
        """Transforms vectors, as if they had the shape of the spectrum."""
        blocks = tf.reshape(x, tf.concat([tf.shape(x)[:-1], self._blocks()], 0))
        function = getattr(tf.signal, name if self.block_depth == 1 else f"{name}{self.block_depth}d")
        return tf.ensure_shape(tf.reshape(function(blocks), tf.shape(x)), x.shape)

    def _eigvals(self) -> Tensor:
        return tf.ensure_shape(tf.reshape(self._complex(self.spectrum), self.shape_tensor()[:-1]), self.shape[:-1])

    def _filter(self, x: Tensor, gains: Tensor, adjoint: bool) -> Tensor:
        spectra = self._transform(linalg.matrix_transpose(self._complex(x)), "fft")
        spectra *= (tf.math.conj(gains) if adjoint else gains)[..., None, :]
        return tf.cast(linalg.matrix_transpose(self._transform(spectra, "ifft")), self.dtype)

    def _times(self, x: Tensor, adjoint: bool) -> Tensor:
        return self._filter(x, self._eigvals(), adjoint)

    def _over(self, x: Tensor, adjoint: bool) -> Tensor:
        return self._filter(x, 1 / self._eigvals(), adjoint)

    def _determinant(self) -> Tensor:
        return tf.cast(tf.reduce_prod(self._eigvals(), -1), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return tf.cast(tf.reduce_sum(log_abs(self._eigvals()), -1), self.dtype)

    def convolution_kernel(self, name: str = "convolution_kernel") -> Tensor:
        """The kernel, in the shape of the spectrum."""
        return tf.cast(tf.reshape(self._transform(self._eigvals(), "ifft"), tf.shape(self.spectrum)), self.dtype)


class LinearOperatorCirculant2D(LinearOperatorCirculant):
    """Circular convolution in two dimensions, of vectors that are flattened images."""

    block_depth = 2


class LinearOperatorCirculant3D(LinearOperatorCirculant):
    """Circular convolution in three dimensions, of vectors that are flattened volumes."""

    block_depth = 3
