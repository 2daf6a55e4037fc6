"""Variable."""

import contextlib
import enum
import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Self

from evenflow import _core
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._graph import current_graph, get_current_name_scope, session_graph
from evenflow._indexed_slices import IndexedSlices
from evenflow._namespace import lacks
from evenflow._shape import TensorShape
from evenflow._tensor import CPU, Reference, TensorLike, numpy_text
from evenflow._trackable import Trackable
from evenflow.errors import InvalidArgumentError


class VariableSynchronization(enum.Enum):
    """When a distributed variable's copies are combined."""

    AUTO, NONE, ON_WRITE, ON_READ = range(4)


class VariableAggregation(enum.Enum):
    """How a distributed variable's copies are combined."""

    NONE, SUM, MEAN, ONLY_FIRST_REPLICA = range(4)


class _Creations(threading.local):
    def __init__(self) -> None:
        self.lists: list[list[Variable]] = []
        self.creators: list[Callable[..., Any]] = []


_creations = _Creations()
_by_id: "weakref.WeakValueDictionary[int, Variable]" = weakref.WeakValueDictionary()


@contextlib.contextmanager
def noting_new_variables() -> Iterator[list["Variable"]]:
    """Lists the variables that this thread creates inside the block, other than in an `init_scope`."""
    _creations.lists.append([])
    try:
        yield _creations.lists[-1]
    finally:
        _creations.lists.pop()


@contextlib.contextmanager
def variable_creator_scope(variable_creator: Callable[..., Any]) -> Iterator[None]:
    """Inside the block, `tf.Variable(**kwargs)` is `variable_creator(next_creator, **kwargs)`."""
    _creations.creators.append(variable_creator)
    try:
        yield
    finally:
        _creations.creators.pop()


class _Creating(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        create = super().__call__
        if cls is not Variable or not _creations.creators:
            return create(*args, **kwargs)
        for creator in _creations.creators:
            create = functools.partial(creator, create)
        arguments = inspect.signature(Variable.__init__).bind(None, *args, **kwargs)
        arguments.apply_defaults()
        return create(**{name: value for name, value in arguments.arguments.items() if name != "self"})


def variables_with_ids(ids: list[int]) -> tuple["Variable", ...]:
    """Those of the variables that Python still holds."""
    return tuple(variable for each in ids if (variable := _by_id.get(each)) is not None)


def _initial_tensor(initial_value: Any, dtype: Any) -> Tensor:
    """Computes the initial value now, even while a function is being traced."""
    with _core.Scope(None):
        tensor = convert_to_tensor(initial_value() if callable(initial_value) else initial_value, dtype)
    try:
        return _core.evaluate(tensor)
    except InvalidArgumentError as error:
        raise ValueError(
            f"A variable's initial value can depend on a function's arguments only in its first call: {error}"
        ) from None


class Variable(_core.VariableBase, Trackable, metaclass=_Creating):
    """A tensor that can be assigned to. Each operation on it is atomic, and a value once read never changes.

    >>> count = Variable(1)
    >>> before = count.read_value()
    >>> int(count.assign_add(2)), int(before)
    (3, 1)
    """

    __array_priority__ = 100
    device = CPU

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is Variable and (args or kwargs) and session_graph():
            from evenflow._graph_variable import GraphVariable

            return super().__new__(GraphVariable)
        return super().__new__(cls)

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        import_scope: str | None = None,
        constraint: Any = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        shape: Any = None,
        experimental_enable_variable_lifting: bool = True,
    ) -> None:
        graph = current_graph()
        if variable_def is not None:
            lacks("making a variable from a `variable_def`; use import_meta_graph")
        if initial_value is None:
            raise ValueError("The `initial_value` arg to `tf.Variable` must be specified.")
        if constraint is not None and not callable(constraint):
            raise ValueError("Argument `constraint` must be None or a callable.")
        initial = _initial_tensor(initial_value, dtype)
        declared = TensorShape(shape if shape is not None else initial.shape if validate_shape else None)
        if not declared.is_compatible_with(initial.shape):
            raise ValueError(
                f"The initial value's shape {initial.shape} is not compatible with the `shape` {declared}."
            )
        trainable = synchronization is not VariableSynchronization.ON_READ if trainable is None else bool(trainable)
        name = f"{get_current_name_scope()}/{name or 'Variable'}".removeprefix("/")
        _core.create_variable(self, name, initial, declared, trainable)
        self._describe(name, trainable)
        self.constraint, self.synchronization, self.aggregation = constraint, synchronization, aggregation
        for created in _creations.lists if graph else ():
            created.append(self)

    @classmethod
    def _from_handle(cls, handle: Tensor) -> Self:
        variable = cls.__new__(cls)
        name, trainable = _core.adopt_handle(variable, handle)
        variable._describe(name.decode(errors="replace"), trainable)
        variable.constraint = None
        variable.synchronization, variable.aggregation = VariableSynchronization.AUTO, VariableAggregation.NONE
        return variable

    def _describe(self, name: str, trainable: bool) -> None:
        self._name, self._trainable = name, trainable
        self.handle = _core.handle_of(self)
        _by_id[_core.identify(self)] = self

    @property
    def name(self) -> str:
        return f"{self._name}:0"

    @property
    def trainable(self) -> bool:
        return self._trainable

    def get_shape(self) -> TensorShape:
        return self.shape

    def ref(self) -> Reference:
        """A hashable reference, for use in sets and as a key."""
        return Reference(self)

    experimental_ref = ref

    def read_value(self) -> Tensor:
        """The value at this moment."""
        return convert_to_tensor(self)

    value = read_value

    def numpy(self) -> Any:
        """A copy of the value, as a NumPy array or scalar."""
        if not _core.executing_eagerly():
            raise NotImplementedError("numpy() is only available when eager execution is enabled.")
        return convert_to_tensor(self).numpy()

    def is_initialized(self, name: str | None = None) -> Tensor:
        return ops.VarIsInitializedOp(self, name)

    def assign(
        self, value: TensorLike, use_locking: Any = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Replaces the value with one that fits the variable's shape."""
        tensor = convert_to_tensor(value, self.dtype)
        if tensor.shape._dims != self.shape._dims and not self.shape.is_compatible_with(tensor.shape):
            raise ValueError(
                f"Cannot assign value to variable '{self.name}': Shape mismatch. The variable shape {self.shape}, and "
                f"the assigned value shape {tensor.shape} are incompatible."
            )
        operation = ops.AssignVariableOp(self, tensor, None, name)
        return self if read_value else operation

    def assign_add(
        self, delta: TensorLike, use_locking: Any = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Adds `delta`, which has the variable's shape."""
        operation = ops.AssignAddVariableOp(self, convert_to_tensor(delta, self.dtype), name)
        return self if read_value else operation

    def assign_sub(
        self, delta: TensorLike, use_locking: Any = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        """Subtracts `delta`, which has the variable's shape."""
        operation = ops.AssignSubVariableOp(self, convert_to_tensor(delta, self.dtype), name)
        return self if read_value else operation

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The rows at `indices`, without reading the rest."""
        return ops.ResourceGather(self, indices, self.dtype, name=name)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The slices whose coordinates are in the last axis of `indices`."""
        return ops.ResourceGatherNd(self, indices, self.dtype, name)

    def _scatter(self, op: Any, sparse_delta: IndexedSlices, name: str | None) -> Self:
        if not isinstance(sparse_delta, IndexedSlices):
            raise TypeError(f"Argument `sparse_delta` must be a `tf.IndexedSlices`. Received arg: {sparse_delta!r}")
        op(self, sparse_delta.indices, convert_to_tensor(sparse_delta.values, self.dtype), name)
        return self

    def scatter_update(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Replaces the rows that `sparse_delta` names."""
        return self._scatter(ops.ResourceScatterUpdate, sparse_delta, name)

    def scatter_add(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Adds `sparse_delta` to the rows that it names."""
        return self._scatter(ops.ResourceScatterAdd, sparse_delta, name)

    def scatter_sub(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Subtracts `sparse_delta` from the rows that it names."""
        return self._scatter(ops.ResourceScatterSub, sparse_delta, name)

    def scatter_mul(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Multiplies the rows that `sparse_delta` names by it."""
        return self._scatter(ops.ResourceScatterMul, sparse_delta, name)

    def scatter_div(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Divides the rows that `sparse_delta` names by it."""
        return self._scatter(ops.ResourceScatterDiv, sparse_delta, name)

    def scatter_max(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Raises the rows that `sparse_delta` names to at least its values."""
        return self._scatter(ops.ResourceScatterMax, sparse_delta, name)

    def scatter_min(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None) -> Self:
        """Lowers the rows that `sparse_delta` names to at most its values."""
        return self._scatter(ops.ResourceScatterMin, sparse_delta, name)

    def batch_scatter_update(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Self:
        """As `scatter_update`, for each position of the leading axes that the indices share with the variable."""
        indices = convert_to_tensor(sparse_delta.indices)
        leading = ops.Cast(ops.Where(ops.OnesLike(indices))[:, :-1], indices.dtype)
        coordinates = ops.ConcatV2([leading, ops.Reshape(indices, [-1, 1])], 1)
        shape = ops.ConcatV2([ops.Shape(indices), [ops.Rank(indices)]], 0)
        return self.scatter_nd_update(ops.Reshape(coordinates, shape), sparse_delta.values, name)

    def scatter_nd_update(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Replaces the slices at `indices` with `updates`. The last of repeated indices wins."""
        ops.ResourceScatterNdUpdate(self, indices, convert_to_tensor(updates, self.dtype), name=name)
        return self

    def scatter_nd_add(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Adds `updates` to the slices at `indices`. Repeated indices accumulate.

        >>> Variable([0, 0, 0]).scatter_nd_add([[2], [2]], [5, 1]).numpy().tolist()
        [0, 0, 6]
        """
        ops.ResourceScatterNdAdd(self, indices, convert_to_tensor(updates, self.dtype), name=name)
        return self

    def scatter_nd_sub(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Subtracts `updates` from the slices at `indices`."""
        ops.ResourceScatterNdSub(self, indices, convert_to_tensor(updates, self.dtype), name=name)
        return self

    def scatter_nd_max(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Raises the slices at `indices` to at least `updates`."""
        ops.ResourceScatterNdMax(self, indices, convert_to_tensor(updates, self.dtype), name=name)
        return self

    def scatter_nd_min(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Self:
        """Lowers the slices at `indices` to at most `updates`."""
        ops.ResourceScatterNdMin(self, indices, convert_to_tensor(updates, self.dtype), name=name)
        return self

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {"VARIABLE_VALUE": self.read_value()}

    def _restore_from_tensors(self, restored_tensors: dict[str, Tensor]) -> Any:
        return self._restorer(restored_tensors)()

    def _restorer(self, tensors: dict[str, Tensor]) -> Callable[[], Any]:
        value = tensors["VARIABLE_VALUE"]
        if value.dtype is not self.dtype:
            message = f"Variable '{self.name}' holds {self.dtype.name}, but the saved value is {value.dtype.name}."
            raise InvalidArgumentError(None, None, message)
        if not self.shape.is_compatible_with(value.shape):
            raise ValueError(
                f"Received incompatible tensor with shape {value.shape} when attempting to restore variable with "
                f"shape {self.shape} and name {self.name}."
            )
        return lambda: ops.AssignVariableOp(self, value)

    def __getitem__(self, key: Any) -> Tensor:
        """A slice of the value, with an `assign` method that writes to that part of the variable."""

        def assign(val: TensorLike, name: str | None = None) -> Variable:
            _core.assign_subscript(self, key, val)
            return self

        part = super().__getitem__(key)
        setattr(part, "assign", assign)  # noqa: B010
        return part

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.read_value().__array__(dtype, copy)

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __int__(self) -> int:
        return int(self.read_value())

    def __float__(self) -> float:
        return float(self.read_value())

    def __complex__(self) -> complex:
        return complex(self.read_value())

    def __index__(self) -> int:
        return self.read_value().__index__()

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.read_value())

    def _in_place(self, other: Any) -> NoReturn:
        raise RuntimeError("In-place operators are not supported on variables. Use `assign_add` or its siblings.")

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _in_place

    def __reduce__(self) -> tuple[Any, ...]:
        shaped = (self.constraint, self.synchronization, self.aggregation, self.shape)
        return Variable, (self.read_value(), self.trainable, True, None, self._name, None, None, None, *shaped)

    def __repr__(self) -> str:
        value = f", numpy={numpy_text(self.read_value(), repr)}" if _core.executing_eagerly() else ""
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}{value}>"
