"""GradientTape."""

import contextlib
import enum
from collections.abc import Iterator
from typing import Any, Self

from evenflow import _core, nest
from evenflow._core import EagerTensor, Tensor, VariableBase, convert_to_tensor, ops
from evenflow._indexed_slices import IndexedSlices
from evenflow._variable import Variable, variables_with_ids


class UnconnectedGradients(enum.Enum):
    """What `gradient` gives for a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


class GradientTape:
    """Records operations on watched tensors and trainable variables, to differentiate them.

    >>> x = Variable(3.0)
    >>> with GradientTape() as tape:
    ...     y = x * x
    >>> float(tape.gradient(y, x))
    6.0
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watches_variables = persistent, bool(watch_accessed_variables)
        self._tape = _core.Tape(self._watches_variables)
        self._recording = self._spent = False

    def __enter__(self) -> Self:
        if self._recording:
            raise ValueError("Tape is still recording. This can happen if you try to re-enter an already-active tape.")
        self._tape.start()
        self._recording, self._spent = True, False
        return self

    def __exit__(self, *exception: object) -> None:
        self._tape.stop()
        self._recording = False

    def watch(self, tensor: Any) -> None:
        """Follows a tensor or a variable, or a nest of them."""
        for each in nest.flatten(tensor, expand_composites=True):
            if not isinstance(each, Tensor | VariableBase):
                raise ValueError(
                    f"Passed in object {each!r} of type {type(each).__name__!r}, expected tf.Tensor or tf.Variable."
                )
            self._tape.watch(each)

    def watched_variables(self) -> tuple[Variable, ...]:
        """The variables that the tape follows, in the order in which they were made."""
        return variables_with_ids(sorted(self._tape.variables()))

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Leaves the operations inside the block off the tape."""
        if not self._recording:
            raise RuntimeError("Trying to stop recording a tape which is not recording.")
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def reset(self) -> None:
        """Forgets all that has been recorded and watched."""
        if not self._recording:
            raise ValueError("Tape is not recording.")
        self.__exit__()
        self._tape = _core.Tape(self._watches_variables)
        self.__enter__()

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
    ) -> Any:
        """The gradient of the sum of `target`, weighted by `output_gradients`, for each of `sources`, nested alike."""
        self._check_unspent()
        if target is None:
            raise TypeError("Argument `target` should be a list or nested structure of Tensors, but received None.")
        targets, leaves = list(map(_values_of, nest.flatten(target))), nest.flatten(sources)
        for each in targets:
            if isinstance(each, Variable) and each.trainable and self._watches_variables:
                self._tape.watch(each)
        seeds = (
            []
            if output_gradients is None
            else seeds_like(targets, list(map(_values_of, nest.flatten(output_gradients))))
        )
        self._spend()
        plain = type(sources) is list and all(type(each) in (Variable, EagerTensor) for each in sources)
        dense = leaves if plain else list(map(_values_of, leaves))
        gradients = wrapped(self._tape.gradient(targets, dense, seeds, self._persistent), dense, unconnected_gradients)
        return gradients if plain else nest.pack_sequence_as(sources, list(map(_with_values, leaves, gradients)))

    def jacobian(
        self,
        target: Any,
        sources: Any,
        unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The gradient of each element of `target`, for each of `sources`: the target's axes, then the source's."""
        from evenflow._jacobians import jacobians

        found = jacobians(self, target, nest.flatten(sources), 0, unconnected_gradients, experimental_use_pfor)
        return nest.pack_sequence_as(sources, found)

    def batch_jacobian(
        self,
        target: Any,
        source: Any,
        unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The Jacobian of each row of `target` for that row of `source`, on which alone it must depend."""
        from evenflow._jacobians import jacobians

        if target.shape.rank in (0, 1) or source.shape.rank in (0, 1):
            raise ValueError(
                f"target and source need two axes or more, but have shapes {target.shape} and {source.shape}."
            )
        if not target.shape[:1].is_compatible_with(source.shape[:1]):
            raise ValueError(
                f"Need first dimension of target shape {target.shape} and source shape {source.shape} to match."
            )
        return jacobians(self, target, [source], 1, UnconnectedGradients.ZERO, experimental_use_pfor)[0]

    def _check_unspent(self) -> None:
        if self._spent:
            raise RuntimeError(
                "A non-persistent GradientTape can only be used to compute one set of gradients (or jacobians)"
            )

    def _spend(self) -> None:
        if not self._persistent:
            self.__exit__()
            self._spent = True


def _values_of(leaf: Any) -> Any:
    """Gradients flow through the values of a ragged or sparse tensor."""
    return _values_of(leaf.values) if hasattr(leaf, "with_values") else leaf


def _with_values(leaf: Any, values: Any) -> Any:
    if values is None or not hasattr(leaf, "with_values"):
        return values
    return leaf.with_values(_with_values(leaf.values, convert_to_tensor(values)))


def wrapped(gradients: list[Any], sources: list[Any], unconnected: UnconnectedGradients | str) -> list[Any]:
    """What the native side found, as TensorFlow gives it."""
    zeros = (
        unconnected is not UnconnectedGradients.NONE and UnconnectedGradients(unconnected) is UnconnectedGradients.ZERO
    )
    for i, gradient in enumerate(gradients):
        if type(gradient) is tuple:
            gradients[i] = IndexedSlices(*gradient)
        elif gradient is None and zeros:
            gradients[i] = ops.ZerosLike(sources[i])
    return gradients


def seeds_like(targets: list[Any], weights: list[Any]) -> list[Tensor | None]:
    if len(weights) != len(targets):
        raise ValueError(f"There are {len(weights)} output gradients for {len(targets)} targets.")

    def seed(target: Any, weight: Any) -> Tensor:
        tensor = convert_to_tensor(weight, target.dtype)
        alike = tensor.shape == target.shape and tensor.shape.is_fully_defined()
        return tensor if alike else ops.BroadcastTo(tensor, ops.Shape(target))

    return [None if weight is None else seed(target, weight) for target, weight in zip(targets, weights, strict=True)]
