"""Automatic differentiation, in reverse and in forward mode."""

from typing import Any, Self

from evenflow import _core, nest
from evenflow._core import convert_to_tensor, ops
from evenflow._namespace import fallback
from evenflow._tape import GradientTape, UnconnectedGradients, seeds_like, wrapped

__all__ = ["ForwardAccumulator", "GradientTape"]


class ForwardAccumulator:
    """Gives the derivative of anything computed inside the block, as `primals` move along `tangents`.

    >>> x = convert_to_tensor([1.0, 2.0])
    >>> with ForwardAccumulator(x, [1.0, 10.0]) as accumulator:
    ...     y = x * x
    >>> accumulator.jvp(y).numpy().tolist()
    [2.0, 40.0]
    """

    def __init__(self, primals: Any, tangents: Any) -> None:
        self._primals = nest.flatten(primals)
        if len({_core.identify(primal) for primal in self._primals}) < len(self._primals):
            raise ValueError("A tensor is listed twice among the primals.")
        self._tangents = seeds_like(self._primals, nest.flatten(tangents) if nest.is_nested(primals) else [tangents])
        self._tape = GradientTape(persistent=True, watch_accessed_variables=False)
        self._tape.watch(self._primals)
        self._outside: _core.Scope | None = None

    def __enter__(self) -> Self:
        self._outside = _core.Scope.here()
        self._tape.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._tape.__exit__()

    def jvp(self, primals: Any, unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE) -> Any:
        """The Jacobian of each tensor in `primals`, times the tangents."""
        if self._outside is None:
            raise ValueError("Called jvp() without first tracing anything.")
        targets = nest.flatten(primals)
        # A gradient is linear in its seed, with the Jacobian transposed. Differentiating it by the seed transposes
        # that back. The tapes and accumulators around this one follow the work, as if it had been done in the block.
        with self._outside:
            with GradientTape(watch_accessed_variables=False) as transposer:
                transposer.watch(seeds := [ops.OnesLike(target) for target in targets])
                found = self._tape.gradient(targets, self._primals, seeds)
                pairs = [(convert_to_tensor(g), v) for g, v in zip(found, self._tangents, strict=True) if g is not None]
            products = transposer._tape.gradient([g for g, _ in pairs], seeds, [v for _, v in pairs], False)
            products = wrapped(products, targets, unconnected_gradients)
            dense = [None if each is None else convert_to_tensor(each) for each in products]
        return nest.pack_sequence_as(primals, dense)


__getattr__ = fallback(__name__)
