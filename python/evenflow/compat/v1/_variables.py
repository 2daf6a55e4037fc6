"""Making, listing, initialising and assigning variables."""

from collections.abc import Callable
from typing import Any

import evenflow as tf
from evenflow._core import Tensor
from evenflow._graph import Operation, session_graph
from evenflow._graph_variable import GraphKeys, GraphVariable
from evenflow._tensor import TensorLike
from evenflow.compat.v1._graphs import get_collection


class _AnyVariable(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, tf.Variable)


class Variable(metaclass=_AnyVariable):
    """Makes a `tf.Variable`. In a graph it joins `collections`, which by default is the global variables."""

    def __new__(
        cls,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: list[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        expected_shape: Any = None,
        import_scope: str | None = None,
        constraint: Any = None,
        use_resource: bool | None = None,
        synchronization: tf.VariableSynchronization = tf.VariableSynchronization.AUTO,
        aggregation: tf.VariableAggregation = tf.VariableAggregation.NONE,
        shape: Any = None,
    ) -> Any:
        shared = (initial_value, trainable, validate_shape, caching_device, name, variable_def, dtype, import_scope)
        rest = (constraint, synchronization, aggregation, shape)
        if session_graph() is None:
            return tf.Variable(*shared, *rest)
        return GraphVariable(*shared, *rest, collections=collections, use_resource=use_resource)


def _listing(key: str) -> Callable[..., list[Any]]:
    def variables(scope: str | None = None) -> list[Any]:
        return get_collection(key, scope)

    variables.__doc__ = f"The default graph's collection {key!r}, or those whose names start with a match of `scope`."
    return variables


global_variables = _listing(GraphKeys.GLOBAL_VARIABLES)
local_variables = _listing(GraphKeys.LOCAL_VARIABLES)
model_variables = _listing(GraphKeys.MODEL_VARIABLES)
moving_average_variables = _listing(GraphKeys.MOVING_AVERAGE_VARIABLES)
trainable_variables = _listing(GraphKeys.TRAINABLE_VARIABLES)


def variables_initializer(var_list: Any, name: str = "init") -> Operation | None:
    """An operation that gives the variables their initial values."""
    return tf.group([each.initializer for each in var_list if isinstance(each, GraphVariable)], name=name)


def global_variables_initializer() -> Operation | None:
    """An operation that initialises the global variables made so far."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation | None:
    """An operation that initialises the local variables made so far."""
    return variables_initializer(local_variables())


def _variable(ref: Any) -> Any:
    return GraphVariable.of_tensor(ref) if isinstance(ref, Tensor) else ref


def is_variable_initialized(variable: Any) -> Tensor:
    """Whether the variable has a value."""
    return _variable(variable).is_initialized()


def report_uninitialized_variables(var_list: Any = None, name: str = "report_uninitialized_variables") -> Tensor:
    """The names of those that have no value, by default among the global and local variables."""
    variables = global_variables() + local_variables() if var_list is None else var_list
    with tf.name_scope(name):
        names = tf.constant([each.name.removesuffix(":0") for each in variables], tf.string)
        return tf.boolean_mask(names, ~tf.stack([each.is_initialized() for each in variables])) if variables else names


def assign(
    ref: Any, value: TensorLike, validate_shape: Any = None, use_locking: Any = None, name: str | None = None
) -> Any:
    """Replaces the value of a variable, with one that fits the shape that it was made with."""
    return _variable(ref).assign(value, name=name)


def assign_add(ref: Any, value: TensorLike, use_locking: Any = None, name: str | None = None) -> Any:
    """Adds to a variable."""
    return _variable(ref).assign_add(value, name=name)


def assign_sub(ref: Any, value: TensorLike, use_locking: Any = None, name: str | None = None) -> Any:
    """Subtracts from a variable."""
    return _variable(ref).assign_sub(value, name=name)


def _scatter(method: str) -> Callable[..., Any]:
    def scatter(ref: Any, indices: TensorLike, updates: TensorLike, use_locking: Any = None, name: Any = None) -> Any:
        arguments = (indices, updates) if "_nd_" in method else (tf.IndexedSlices(updates, indices),)
        return getattr(_variable(ref), method)(*arguments, name=name)

    scatter.__name__, scatter.__doc__ = method, f"`Variable.{method}`, as a function of indices and updates."
    return scatter


scatter_add, scatter_sub = _scatter("scatter_add"), _scatter("scatter_sub")
scatter_mul, scatter_div = _scatter("scatter_mul"), _scatter("scatter_div")
scatter_max, scatter_min = _scatter("scatter_max"), _scatter("scatter_min")
scatter_nd_add, scatter_nd_sub = _scatter("scatter_nd_add"), _scatter("scatter_nd_sub")
scatter_update, scatter_nd_update = _scatter("scatter_update"), _scatter("scatter_nd_update")
