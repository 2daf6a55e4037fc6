"""Variable scopes, which name variables and share them."""

import collections
import contextlib
import copy
import enum
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import evenflow as tf
from evenflow._graph import session_graph
from evenflow._graph_variable import GraphKeys
from evenflow._namespace import lacks
from evenflow.compat.v1 import initializers
from evenflow.compat.v1._graphs import add_to_collection, get_collection_ref
from evenflow.compat.v1._variables import Variable


class _Reuse(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _Reuse.AUTO_REUSE


class VariableScope:
    """A prefix for the names that `get_variable` takes, and defaults for its other arguments."""

    def __init__(self, reuse: Any = False, name: str = "") -> None:
        self.reuse, self.name, self.original_name_scope = reuse, name, ""
        self.initializer = self.regularizer = self.constraint = self.use_resource = None
        self.custom_getter: Callable[..., Any] | None = None
        self.dtype = tf.float32

    def reuse_variables(self) -> None:
        """From now on, `get_variable` gives existing variables only."""
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def get_collection(self, name: str) -> list[Any]:
        """The items of a collection that were made in this scope."""
        return tf.compat.v1.get_collection(name, self.name + "/")

    def global_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def trainable_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)


class _Store:
    """What one graph knows of scopes."""

    def __init__(self) -> None:
        self.scope = VariableScope()
        self.variables: dict[str, Any] = {}
        self.opened: collections.Counter[str] = collections.Counter()


def _store() -> _Store:
    kept = get_collection_ref(_Store)
    if not kept:
        kept.append(_Store())
    return kept[0]


def _joined(scope: VariableScope, name: str) -> str:
    return f"{scope.name}/{name}" if scope.name else name


def get_variable_scope() -> VariableScope:
    """The innermost scope."""
    return _store().scope


def _unused(store: _Store, prefix: str) -> str:
    name, count = prefix, 0
    while store.opened[_joined(store.scope, name)]:
        name = f"{prefix}_{(count := count + 1)}"
    return name


def _chained(inner: Callable[..., Any], outer: Callable[..., Any] | None) -> Callable[..., Any]:
    if outer is None:
        return inner
    return lambda getter, *args, **kwargs: inner(functools.partial(outer, getter), *args, **kwargs)


@contextlib.contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: bool | None = None,
    constraint: Any = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Opens a scope within the current one, or an earlier one again. Inner scopes inherit `reuse`."""
    if partitioner is not None:
        lacks("making partitioned variables")
    store = _store()
    if name_or_scope is None:
        if not default_name:
            raise TypeError("If default_name is None then name_or_scope is required")
        name_or_scope = _unused(store, default_name)
    outer, opened = store.scope, store.opened.copy()
    again = isinstance(name_or_scope, VariableScope)
    scope = copy.copy(name_or_scope if isinstance(name_or_scope, VariableScope) else outer)
    if isinstance(name_or_scope, str):
        scope.name = _joined(outer, name_or_scope)
    given = {"initializer": initializer, "regularizer": regularizer, "dtype": dtype, "constraint": constraint}
    given |= {"use_resource": use_resource, "reuse": reuse or None}
    given["custom_getter"] = custom_getter and _chained(custom_getter, scope.custom_getter)
    vars(scope).update({key: value for key, value in given.items() if value is not None})

    last = name_or_scope if isinstance(name_or_scope, str) else scope.name.rpartition("/")[2]
    with tf.name_scope(last) if last and auxiliary_name_scope else contextlib.nullcontext("") as name_scope:
        if not again:
            scope.original_name_scope = name_scope
        store.scope = scope
        store.opened[scope.name] += 1
        try:
            yield scope
        finally:
            # Entering a scope again must hand out the same default names within it.
            within = [name for name in store.opened if name.startswith(scope.name + "/")]
            store.scope = outer
            store.opened = opened if again else store.opened - collections.Counter({n: store.opened[n] for n in within})


def _initial_value(name: str, shape: tf.TensorShape, dtype: tf.DType, initializer: Any) -> Any:
    if initializer is None:
        initializer = initializers.glorot_uniform if dtype.is_floating else initializers.zeros
    if inspect.isclass(initializer):
        initializer = initializer()
    if not callable(initializer):
        if shape.rank is not None:
            raise ValueError("If initializer is a constant, do not specify shape.")
        return initializer
    if shape.is_fully_defined():
        return lambda: initializer(shape.as_list(), dtype=dtype)
    if any(each.default is each.empty for each in inspect.signature(initializer).parameters.values()):
        raise ValueError(f"Shape of a new variable ({name}) must be fully defined, but instead was {shape}.")
    return initializer


def _get(name: str, shape: Any, dtype: Any, initializer: Any, regularizer: Any, reuse: Any, **options: Any) -> Any:
    """Outside a graph, nothing is shared."""
    known = _store().variables if session_graph() else {}
    shape, dtype = tf.TensorShape(shape), tf.as_dtype(dtype)
    if name in known:
        if not reuse:
            raise ValueError(
                f"Variable {name} already exists, disallowed. Did you mean to set reuse=True or AUTO_REUSE?"
            )
        found = known[name]
        if not shape.is_compatible_with(found.shape) or (
            dtype != found.dtype and (initializer is None or callable(initializer))
        ):
            raise ValueError(
                f"Trying to share variable {name}, but specified {dtype.name} {shape} and found {found!r}."
            )
        return found
    if reuse is True and session_graph():
        raise ValueError(f"Variable {name} does not exist, or was not created with tf.get_variable().")
    value = _initial_value(name, shape, dtype, initializer)
    with tf.init_scope(), tf.name_scope(""):
        variable = known[name] = Variable(value, name=name, dtype=dtype if callable(value) else None, **options)
        if regularizer is not None and (loss := regularizer(variable)) is not None:
            add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: list[str] | None = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: tf.VariableSynchronization = tf.VariableSynchronization.AUTO,
    aggregation: tf.VariableAggregation = tf.VariableAggregation.NONE,
) -> Any:
    """The variable of this name in the current scope: a new one, unless the scope reuses."""
    if partitioner is not None:
        lacks("making partitioned variables")
    scope = get_variable_scope()
    getter = custom_getter or scope.custom_getter
    return (functools.partial(getter, _get) if getter else _get)(
        _joined(scope, name),
        shape=shape,
        dtype=dtype or scope.dtype,
        initializer=scope.initializer if initializer is None else initializer,
        regularizer=regularizer or scope.regularizer,
        reuse=scope.reuse,
        trainable=trainable,
        collections=collections,
        validate_shape=validate_shape,
        use_resource=scope.use_resource if use_resource is None else use_resource,
        constraint=constraint or scope.constraint,
        synchronization=synchronization,
        aggregation=aggregation,
    )


def make_template(name_: str, func_: Callable[..., Any], **kwargs: Any) -> Callable[..., Any]:
    """A function that makes the variables of `func_` on its first call, in a scope of its own, and then reuses them."""
    scope: VariableScope | None = None

    def template(*args: Any, **more: Any) -> Any:
        nonlocal scope
        if session_graph() is None:
            lacks("make_template outside a graph")
        with variable_scope(scope, name_, reuse=scope is not None) as scope:
            return func_(*args, **kwargs | more)

    return template
