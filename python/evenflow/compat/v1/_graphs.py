"""Placeholders, collections, and the switches between the two versions' behaviour."""

import contextlib
from typing import Any

import evenflow as tf
from evenflow import _core
from evenflow._core import Tensor, ops
from evenflow._graph import Operation, session_graph
from evenflow._graph_variable import GraphKeys, GraphVariable
from evenflow._session import disable_eager_execution, enable_eager_execution, get_default_graph
from evenflow._tensor import TensorLike


def enable_resource_variables() -> None:
    """Gives each new variable's name to its handle."""
    GraphVariable.resources_by_default = True


def disable_resource_variables() -> None:
    """Gives each new variable's name to a tensor of its value. It is a resource variable in all other ways."""
    GraphVariable.resources_by_default = False


def resource_variables_enabled() -> bool:
    """Whether new variables' names are their handles'."""
    return GraphVariable.resources_by_default


class _Size(int):
    """A known size, as TensorFlow 1's shapes gave it."""

    @property
    def value(self) -> int:
        return int(self)


_plain_item = tf.TensorShape.__getitem__


def _item_with_value(shape: tf.TensorShape, key: Any) -> Any:
    item = _plain_item(shape, key)
    return _Size(item) if isinstance(item, int) else item


def disable_v2_tensorshape() -> None:
    """Gives the known sizes in shapes a `value`. An unknown size is still None."""
    setattr(tf.TensorShape, "__getitem__", _item_with_value)  # noqa: B010


def enable_v2_tensorshape() -> None:
    """Undoes `disable_v2_tensorshape`."""
    setattr(tf.TensorShape, "__getitem__", _plain_item)  # noqa: B010


def disable_v2_behavior() -> None:
    """Disables eager execution, resource variables and plain sizes in shapes."""
    disable_eager_execution()
    disable_resource_variables()
    disable_v2_tensorshape()


def enable_v2_behavior() -> None:
    """Undoes `disable_v2_behavior`."""
    enable_eager_execution()
    enable_resource_variables()
    enable_v2_tensorshape()


def enable_control_flow_v2() -> None:
    """A hint: branches and loops are always If and While nodes, which compute what the older ones did."""


disable_control_flow_v2 = enable_control_flow_v2


def executing_eagerly_outside_functions() -> bool:
    """Whether ops would run at once, were no function being traced."""
    return session_graph() is None


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor whose value each `Session.run` must feed."""
    if _core.executing_eagerly():
        raise RuntimeError("tf.placeholder() is not compatible with eager execution.")
    return ops.Placeholder(dtype, shape, name)


def placeholder_with_default(input: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """`input`, unless `Session.run` feeds another value."""
    return ops.PlaceholderWithDefault(input, tf.TensorShape(shape), name)


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Any:
    """A SparseTensor to feed with a `SparseTensorValue`, or with its indices, values and shape."""
    rank, prefix = tf.TensorShape(shape).rank, f"{name or 'Placeholder'}/"
    return tf.SparseTensor(
        placeholder(tf.int64, [None, rank], prefix + "indices"),
        placeholder(dtype, [None], prefix + "values"),
        placeholder(tf.int64, [rank], prefix + "shape"),
    )


def name_scope(name: str | None, default_name: str | None = None, values: Any = None) -> tf.name_scope:
    """Prefixes the names of new operations with `name`, or else with `default_name`."""
    return tf.name_scope((default_name if name is None else name) or "")


def device(device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
    """Asks for a device. An absent one means the CPU."""
    return get_default_graph().device(device_name_or_function)


def colocate_with(op: Any, ignore_existing: bool = False) -> contextlib.AbstractContextManager[None]:
    """Keeps new operations on the device of `op`, as they always are."""
    return contextlib.nullcontext()


def add_to_collection(name: Any, value: Any) -> None:
    """Appends to one of the default graph's collections."""
    (session_graph() or get_default_graph()).add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    """Appends to several of the default graph's collections."""
    (session_graph() or get_default_graph()).add_to_collections(names, value)


def get_collection_ref(key: Any) -> list[Any]:
    """One of the default graph's collections."""
    return (session_graph() or get_default_graph()).get_collection_ref(key)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """A copy of one of the default graph's collections, or the items whose names start with a match of `scope`."""
    return (session_graph() or get_default_graph()).get_collection(key, scope)


def tables_initializer(name: str = "init_all_tables") -> Operation | None:
    """An operation that fills all the default graph's tables."""
    return tf.group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)
