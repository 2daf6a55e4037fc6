"""Making tensors, and the methods of theirs that need not be native."""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeAlias

import numpy as np

from evenflow import _core, dtypes
from evenflow._composite import CompositeSpec, CompositeTensor
from evenflow._core import EagerTensor, SymbolicTensor, Tensor, VariableBase, convert_to_tensor, ops
from evenflow._graph import Graph, Operation
from evenflow._shape import TensorShape
from evenflow.errors import OperatorNotAllowedInGraphError

TensorLike: TypeAlias = Any
"""A tensor, or anything that `convert_to_tensor` takes."""

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


class Reference:
    """A hashable stand-in for a tensor or a variable."""

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def deref(self) -> Any:
        return self._wrapped

    def __hash__(self) -> int:
        return _core.identify(self._wrapped)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and hash(self) == hash(other)

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._wrapped!r}>"


def _extends(native: type) -> Callable[[type], type]:
    """Copies the members of the decorated class onto a native type."""

    def extend(members: type) -> type:
        for name, member in vars(members).items():
            if name not in ("__dict__", "__weakref__", "__module__"):
                setattr(native, name, member)
        return members

    return extend


def numpy_text(tensor: Tensor, show: Callable[[Any], str]) -> str:
    """The elements as TensorFlow prints them: on lines of their own, if they take several."""
    value = tensor.numpy()
    text = show(value.item() if show is repr and tensor.dtype is dtypes.bfloat16 and not tensor.ndim else value)
    if isinstance(value, np.generic) and tensor.dtype is not dtypes.bfloat16:
        text = str(value)
    return "\n" + text if "\n" in text else text


@_extends(Tensor)
class _AnyTensor:
    """An immutable array of elements of one dtype."""

    __array_priority__ = 100

    def get_shape(self: Any) -> TensorShape:
        return self.shape

    def set_shape(self: Any, shape: Any) -> None:
        """Adds to what is known of the shape. Raises ValueError if it contradicts that."""
        if not self.shape.is_compatible_with(shape):
            raise ValueError(f"Tensor's shape {self.shape} is not compatible with supplied shape {shape}.")
        if isinstance(self, SymbolicTensor):
            _core.refine_shape(self, shape)

    def ref(self) -> Reference:
        """A hashable reference, for use in sets and as a key."""
        return Reference(self)

    def __copy__(self) -> Any:
        return self


@_extends(EagerTensor)
class _Eager:
    """A tensor whose elements have been computed."""

    device = backing_device = CPU

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._view(), dtype, copy=copy)

    def __dlpack__(self: Any, *, copy: bool | None = None, **_: Any) -> Any:
        return _core.to_dlpack(self, bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def _item(self: Any) -> Any:
        view = self._view()
        if view.size != 1:
            raise TypeError("only size-1 arrays can be converted to Python scalars")
        return view.item()

    def __bool__(self: Any) -> bool:
        view = self._view()
        return view.size > 0 and bool(view)

    def __int__(self) -> int:
        return int(self._item())

    def __float__(self) -> float:
        return float(self._item())

    def __complex__(self) -> complex:
        return complex(self._item())

    def __index__(self: Any) -> int:
        return self._view().__index__()

    def __len__(self: Any) -> int:
        if self.ndim == 0:
            raise TypeError("Scalar tensor has no `len()`")
        return self.shape[0]

    def __iter__(self: Any) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("Cannot iterate over a scalar tensor.")
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return constant, (self.numpy(), self.dtype)

    def __deepcopy__(self, memo: Any) -> Any:
        return self

    def __format__(self: Any, format_spec: str) -> str:
        if not self.dtype.is_numpy_compatible:
            return repr(self)
        return format(self._item() if self.ndim == 0 else self.numpy(), format_spec)

    def __str__(self: Any) -> str:
        text = numpy_text(self, str) if self.dtype.is_numpy_compatible else f"<{self.dtype.name}>"
        return f"tf.Tensor({text}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self: Any) -> str:
        value = f"numpy={numpy_text(self, repr)}" if self.dtype.is_numpy_compatible else f"value=<{self.dtype.name}>"
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, {value}>"


def _needs_value(use: str) -> NoReturn:
    raise OperatorNotAllowedInGraphError(
        f"{use} a symbolic `tf.Tensor` is not allowed: its value is not known while a function is traced. AutoGraph "
        "converts `if`, `while` and `for` statements, unless it is turned off or the function's source cannot be read, "
        "but not comprehensions, generators or constructors. Use tf.cond or tf.while_loop there."
    )


@_extends(SymbolicTensor)
class _Symbolic:
    """The output of an operation in a graph."""

    device = ""

    @property
    def graph(self: Any) -> Graph:
        return Graph._of(_core.place_of(self)[0])

    @property
    def op(self: Any) -> Operation:
        return self.graph._operation(_core.place_of(self)[1])

    @property
    def value_index(self: Any) -> int:
        return _core.place_of(self)[2]

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    def consumers(self) -> list[Operation]:
        """The operations that take this tensor."""
        return [op for op in self.graph.get_operations() if any(each.name == self.name for each in op.inputs)]

    def eval(self, feed_dict: dict[Any, Any] | None = None, session: Any = None) -> Any:
        """Computes the tensor in a session, or in the default one."""
        from evenflow._session import session_for

        return session_for(self.graph, session).run(self, feed_dict)

    def __bool__(self) -> bool:
        _needs_value("Branching on")

    def __iter__(self: Any) -> Iterator[Tensor]:
        if self.shape[:1].num_elements() is None or self.ndim == 0:
            _needs_value("Iterating over")
        return map(self.__getitem__, range(len(self)))

    def __len__(self: Any) -> int:
        if self.shape[:1].num_elements() is None or self.ndim == 0:
            raise TypeError(f"len is not well defined for the symbolic Tensor {self.name}, of shape {self.shape}.")
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise NotImplementedError(f"Cannot convert a symbolic tf.Tensor ({self.name}) to a numpy array.")

    def _details(self: Any) -> list[str]:
        shape = [f"shape={self.shape}"] if self.shape else []
        return [*shape, f"dtype={self.dtype.name if self.dtype else 'unknown'}"]

    def __str__(self) -> str:
        return f'Tensor("{self.name}", {", ".join(self._details())})'

    def __repr__(self: Any) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} {self._details()[-1]}>"


def _hash(tensor: Any) -> int:
    if isinstance(tensor, SymbolicTensor) and not tensor.graph.building_function:
        return _core.identify(tensor)  # a session's feeds are keyed by tensor
    kind = "Variable" if isinstance(tensor, VariableBase) else "Tensor"
    raise TypeError(f"{kind} is unhashable. Instead, use {kind.lower()}.ref() as the key.")


for _type in (Tensor, VariableBase):
    setattr(_type, "__hash__", _hash)  # noqa: B010


def constant(value: TensorLike, dtype: Any = None, shape: Any = None, name: str | None = "Const") -> Tensor:
    """A tensor with this value. Given a `shape`, the value is reshaped to it, or a single value fills it.

    >>> constant([1, 2.5])
    <tf.Tensor: shape=(2,), dtype=float32, numpy=array([1. , 2.5], dtype=float32)>
    """
    if isinstance(value, Tensor) and dtype is not None and value.dtype != dtype:
        raise TypeError(f"Expected a tensor with dtype {dtypes.as_dtype(dtype)!r}, but got dtype {value.dtype!r}.")
    tensor = convert_to_tensor(value, dtype, None, name if shape is None else None)
    if shape is None:
        return _core.alias(tensor) if tensor is value else tensor
    sizes, count = TensorShape(shape).as_list(), tensor.shape.num_elements()
    if count == 1:
        return ops.Fill(sizes, ops.Reshape(tensor, ()), name)
    if count != TensorShape(sizes).num_elements():
        raise TypeError(f"The value has {count} elements, which do not fill the shape {tuple(sizes)}.")
    return ops.Reshape(tensor, sizes, name)


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, a variable or a composite tensor, rather than something to convert."""
    if isinstance(x, CompositeTensor):
        return not isinstance(x, CompositeSpec)
    return isinstance(x, Tensor | VariableBase) or getattr(x, "is_tensor_like", False)


def is_symbolic_tensor(tensor: Any) -> bool:
    """Whether `tensor` belongs to a graph."""
    return isinstance(tensor, SymbolicTensor)


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """The value of a tensor as NumPy, if it is known without running a graph, and otherwise None."""
    if isinstance(tensor, Tensor):
        return _core.static_value(tensor)
    return None if is_tensor(tensor) else tensor


def register_tensor_conversion_function(
    base_type: Any, conversion_func: Callable[..., Tensor], priority: int = 100
) -> None:
    """Makes instances of a class, or of several, convert by `conversion_func(value, dtype, name, as_ref)`."""

    def __tf_tensor__(value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
        return conversion_func(value, dtype=dtype, name=name, as_ref=False)

    for kind in base_type if isinstance(base_type, tuple) else [base_type]:
        kind.__tf_tensor__ = __tf_tensor__
