"""TensorFlow 1's optimisers. Their variables have its names, so that checkpoints pass between the two."""

from collections.abc import Iterable
from typing import Any

import evenflow as tf
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import Operation
from evenflow._graph_variable import GraphKeys
from evenflow._tensor import TensorLike
from evenflow.compat.v1._graphs import add_to_collection, get_collection
from evenflow.compat.v1._variables import Variable


def _setting(value: Any, variable: Any) -> Tensor:
    return tf.cast(convert_to_tensor(value() if callable(value) else value, dtype_hint=variable.dtype), variable.dtype)


def _without_repeats(rows: tf.IndexedSlices) -> tuple[Tensor, Tensor]:
    indices, positions = tf.unique(rows.indices)
    return tf.math.unsorted_segment_sum(rows.values, positions, tf.size(indices)), indices


class Optimizer:
    """Applies gradients with the op ResourceApply`_rule`. A subclass gives its slots and the op's other inputs."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)
    _rule: str

    def __init__(self, use_locking: bool, name: str) -> None:
        self._name = name
        self._slots: dict[str, dict[Any, Any]] = {}
        self._first_values: dict[str, float] = {}  # of the slots, in the op's order
        self._before: tuple[Any, ...] = ()  # the op's inputs on each side of the gradient
        self._after: tuple[Any, ...] = ()
        self._options: dict[str, Any] = {}

    def get_name(self) -> str:
        return self._name

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def get_slot(self, var: Any, name: str) -> Any:
        """The state of this name that is kept for a variable, if any."""
        return self._slots.get(name, {}).get(var.ref())

    def variables(self) -> list[Any]:
        """All the optimiser's state, sorted by name."""
        return sorted((slot for kind in self._slots.values() for slot in kind.values()), key=lambda each: each.name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: TensorLike = None,
    ) -> list[tuple[Any, Any]]:
        """Pairs of a gradient and a variable, by default each trainable one. Eagerly, `loss` is a function."""
        if callable(loss):
            with tf.GradientTape() as tape:
                tape.watch(var_list or [])
                value = loss()
            variables = list(tape.watched_variables()) if var_list is None else tf.nest.flatten(var_list)
            return list(zip(tape.gradient(value, variables, grad_loss), variables, strict=True))
        if tf.executing_eagerly():
            raise RuntimeError("`loss` should be a function when eager execution is enabled.")
        variables = get_collection(GraphKeys.TRAINABLE_VARIABLES) if var_list is None else tf.nest.flatten(var_list)
        if not variables:
            raise ValueError("No variables to optimize.")
        return list(zip(tf.gradients(loss, variables, grad_loss), variables, strict=True))

    def _create_slots(self, variables: list[Any]) -> None:
        for variable in variables:
            for name, first in self._first_values.items():
                if variable.ref() in self._slots.setdefault(name, {}):
                    continue
                value = tf.fill(variable.shape.as_list(), tf.constant(first, variable.dtype))
                slot_name = f"{variable.name.removesuffix(':0')}/{self._name}"
                self._slots[name][variable.ref()] = Variable(value, False, name=slot_name)

    def _state(self, variable: Any) -> list[Any]:
        return [self._slots[name][variable.ref()] for name in self._first_values]

    def _step(self, gradient: Any, variable: Any) -> Any:
        before, after = ([_setting(each, variable) for each in side] for side in (self._before, self._after))
        state = [variable, *self._state(variable)]
        sparse = getattr(ops, f"ResourceSparseApply{self._rule}", None)
        if isinstance(gradient, tf.IndexedSlices) and sparse:
            return sparse(*state, *before, *_without_repeats(gradient), *after, **self._options)
        dense = getattr(ops, f"ResourceApply{self._rule}")
        return dense(*state, *before, convert_to_tensor(gradient), *after, **self._options)

    def _finish(self) -> list[Any]:
        """Any updates that follow those of all the variables."""
        return []

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation | None:
        """An operation that takes one step, and then adds 1 to `global_step`."""
        pairs = [(gradient, variable) for gradient, variable in grads_and_vars if gradient is not None]
        if not pairs:
            raise ValueError("No gradients provided for any variable.")
        with tf.init_scope(), tf.name_scope(""):
            self._create_slots([variable for _, variable in pairs])
        with tf.name_scope(name or self._name) as scope:
            steps = [self._step(*pair) for pair in pairs]
            with tf.control_dependencies(steps):
                steps += [each.assign(each.constraint(each)) for _, each in pairs if each.constraint is not None]
                steps += self._finish()
                steps += [] if global_step is None else [tf.compat.v1.assign_add(global_step, 1)]
            done = tf.group(steps, name=scope)
        if done is not None:
            add_to_collection(GraphKeys.TRAIN_OP, done)
        return done

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: TensorLike = None,
    ) -> Operation | None:
        """`compute_gradients`, then `apply_gradients`."""
        return self.apply_gradients(self.compute_gradients(loss, var_list, grad_loss=grad_loss), global_step, name)


class GradientDescentOptimizer(Optimizer):
    """Subtracts the gradient times the learning rate."""

    _rule = "GradientDescent"

    def __init__(self, learning_rate: TensorLike, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._before = (learning_rate,)

    def _step(self, gradient: Any, variable: Any) -> Any:
        if not isinstance(gradient, tf.IndexedSlices):
            return super()._step(gradient, variable)
        return ops.ResourceScatterSub(variable, gradient.indices, gradient.values * _setting(self._before[0], variable))


class MomentumOptimizer(Optimizer):
    """Follows a decaying sum of the gradients."""

    _rule = "Momentum"

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._first_values, self._options = {"momentum": 0}, {"use_nesterov": use_nesterov}
        self._before, self._after = (learning_rate,), (momentum,)


class AdagradOptimizer(Optimizer):
    """Divides each gradient by the root of the sum of its squares so far."""

    _rule = "Adagrad"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(use_locking, name)
        if initial_accumulator_value <= 0:
            raise ValueError(f"initial_accumulator_value must be positive: {initial_accumulator_value}")
        self._first_values, self._before = {"accumulator": initial_accumulator_value}, (learning_rate,)


class AdadeltaOptimizer(Optimizer):
    """Scales each gradient by the size of recent steps over that of recent gradients."""

    _rule = "Adadelta"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name)
        self._first_values, self._before = {"accum": 0, "accum_update": 0}, (learning_rate, rho, epsilon)


class RMSPropOptimizer(Optimizer):
    """Divides each gradient by the root of a moving mean of its squares, or if `centered`, of its variance."""

    def __init__(
        self,
        learning_rate: TensorLike,
        decay: TensorLike = 0.9,
        momentum: TensorLike = 0.0,
        epsilon: TensorLike = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._rule = "CenteredRMSProp" if centered else "RMSProp"
        self._first_values = {"rms": 1, "mg": 0, "momentum": 0} if centered else {"rms": 1, "momentum": 0}
        self._before = (learning_rate, decay, momentum, epsilon)

    def _state(self, variable: Any) -> list[Any]:
        """The op takes the mean first, though it is the second to be made."""
        return [self._slots[name][variable.ref()] for name in ("mg", "rms", "momentum") if name in self._first_values]


class FtrlOptimizer(Optimizer):
    """Follows the regularised leader, which drives weights to exactly zero."""

    _rule = "Ftrl"

    def __init__(
        self,
        learning_rate: TensorLike,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
    ) -> None:
        super().__init__(use_locking, name)
        self._first_values = {"accum": initial_accumulator_value, "linear": 0}
        self._after = (learning_rate, l1_regularization_strength, l2_regularization_strength, learning_rate_power)


class AdamOptimizer(Optimizer):
    """Divides a moving mean of the gradients by the root of one of their squares. A sparse gradient moves every row."""

    _rule = "Adam"

    def __init__(
        self,
        learning_rate: TensorLike = 0.001,
        beta1: TensorLike = 0.9,
        beta2: TensorLike = 0.999,
        epsilon: TensorLike = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._first_values, self._settings = {"m": 0, "v": 0}, (learning_rate, beta1, beta2, epsilon)
        self._powers: list[Any] = []

    def _create_slots(self, variables: list[Any]) -> None:
        if not self._powers or getattr(self._powers[0], "graph", None) is not getattr(variables[0], "graph", None):
            self._powers = [Variable(self._settings[i], False, name=f"beta{i}_power") for i in (1, 2)]
            self._before = (*self._powers, *self._settings)
        super()._create_slots(variables)

    def _finish(self) -> list[Any]:
        return [
            each.assign(each * _setting(beta, each))
            for each, beta in zip(self._powers, self._settings[1:3], strict=True)
        ]

    def variables(self) -> list[Any]:
        return sorted(super().variables() + self._powers, key=lambda each: each.name)
