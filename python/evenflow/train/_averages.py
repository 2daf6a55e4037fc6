"""Moving averages of variables."""

from collections.abc import Iterable
from typing import Any

from evenflow._core import SymbolicTensor, convert_to_tensor, ops
from evenflow._graph import Operation, group, init_scope, session_graph
from evenflow._namespace import lacks
from evenflow._tensor import Reference, TensorLike
from evenflow._variable import Variable


class ExponentialMovingAverage:
    """Keeps a shadow of each variable, which each `apply` moves towards it by `1 - decay`.

    With `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`, so that early values fade fast.

    >>> weight, averages = Variable(0.0), ExponentialMovingAverage(0.75)
    >>> for value in (0.0, 8.0):
    ...     _ = weight.assign(value), averages.apply([weight])
    >>> float(averages.average(weight))
    2.0
    """

    def __init__(
        self,
        decay: TensorLike,
        num_updates: TensorLike = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self._decay, self._num_updates, self.name = decay, num_updates, name
        self._zero_debias = zero_debias
        self._averages: dict[Reference, Variable] = {}

    def apply(self, var_list: Iterable[Any]) -> Operation | None:
        """Updates the shadows of these variables. A new shadow starts at its variable's value.

        A TensorFlow 1 graph's tensors can be averaged too, from zero.
        """
        variables = list(var_list)
        kinds = (Variable, SymbolicTensor) if session_graph() else Variable
        if not all(isinstance(each, kinds) and each.dtype.is_floating for each in variables):
            raise TypeError("Only variables of a floating dtype can be averaged.")
        decay = ops.Cast(convert_to_tensor(self._decay), "float32")
        if self._num_updates is not None:
            count = ops.Cast(self._num_updates, "float32")
            decay = ops.Minimum(decay, (1 + count) / (10 + count))
        with init_scope():
            for each in variables:
                if each.ref() not in self._averages:
                    start = getattr(each, "initial_value", each)
                    if not isinstance(each, Variable):
                        if self._zero_debias:
                            lacks("the `zero_debias` of a tensor's moving average")
                        start = ops.Fill(each.shape.as_list(), convert_to_tensor(0, each.dtype))
                    self._averages[each.ref()] = Variable(start, trainable=False, name=self.average_name(each))
        pairs = [(each, self._averages[each.ref()]) for each in variables]
        steps = [shadow.assign_sub((shadow - each) * ops.Cast(1 - decay, each.dtype)) for each, shadow in pairs]
        return group(steps, name=self.name)

    def average(self, var: Variable) -> Variable | None:
        """The shadow of a variable, or None if it has not been given to `apply`."""
        return self._averages.get(var.ref())

    def average_name(self, var: Variable) -> str:
        return f"{var.name.removesuffix(':0')}/{self.name}"
