"""The element types of tensors."""

import builtins
from typing import Any

import numpy as np

from evenflow import _core
from evenflow._namespace import fallback


class DType:
    """The type of a tensor's elements. There is one instance for each.

    >>> as_dtype("float32"), float32 == np.float32, int8.max
    (tf.float32, True, 127)
    """

    __slots__ = ("_kind", "as_datatype_enum", "name", "size")
    name: str
    size: int
    as_datatype_enum: int
    _kind: str

    def __new__(cls, type_enum: Any) -> "DType":
        return as_dtype(type_enum)

    @property
    def as_numpy_dtype(self) -> Any:
        if self is bfloat16:
            import ml_dtypes

            return ml_dtypes.bfloat16
        if not self.is_numpy_compatible:
            raise TypeError(f"{self!r} has no NumPy dtype")
        return np.object_ if self is string else np.dtype(self.name).type

    @property
    def base_dtype(self) -> "DType":
        return self

    @property
    def real_dtype(self) -> "DType":
        return float32 if self is complex64 else float64 if self is complex128 else self

    @property
    def is_bool(self) -> builtins.bool:
        return self._kind == "b"

    @property
    def is_integer(self) -> builtins.bool:
        return self._kind in "iu"

    @property
    def is_unsigned(self) -> builtins.bool:
        return self._kind == "u"

    @property
    def is_floating(self) -> builtins.bool:
        return self._kind == "f"

    @property
    def is_complex(self) -> builtins.bool:
        return self._kind == "c"

    @property
    def is_numeric(self) -> builtins.bool:
        return self._kind in "iufc"

    @property
    def is_quantized(self) -> builtins.bool:
        return False

    @property
    def is_numpy_compatible(self) -> builtins.bool:
        return self._kind != "h"

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    @property
    def limits(self) -> tuple[Any, Any]:
        """The range of image intensities."""
        return 0, 1 if self.is_floating or self.is_bool else self.max

    def _limits(self) -> Any:
        if self is bfloat16:
            import ml_dtypes

            return ml_dtypes.finfo(ml_dtypes.bfloat16)  # type: ignore[no-untyped-call]
        if self._kind not in "iuf":
            raise TypeError(f"Cannot find the minimum or maximum value of {self!r}.")
        return np.finfo(self.name) if self.is_floating else np.iinfo(self.name)

    def is_compatible_with(self, other: Any) -> builtins.bool:
        return self is as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        if isinstance(other, DType) or other is None:
            return self is other
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"


_KNOWN: dict[Any, DType] = {}


def _define(name: str, number: int, kind: str, size: int, *aliases: Any) -> DType:
    dtype = object.__new__(DType)
    dtype.name, dtype.as_datatype_enum, dtype._kind, dtype.size = name, number, kind, size
    _KNOWN.update(dict.fromkeys((name, number, *aliases), dtype))
    _core.register_dtype(number, dtype)
    return dtype


float16 = half = _define("float16", 19, "f", 2, "half")
bfloat16 = _define("bfloat16", 14, "f", 2)
float32 = _define("float32", 1, "f", 4, "float", float)
float64 = double = _define("float64", 2, "f", 8, "double")
complex64 = _define("complex64", 8, "c", 8)
complex128 = _define("complex128", 18, "c", 16)
int8 = _define("int8", 6, "i", 1)
int16 = _define("int16", 5, "i", 2)
int32 = _define("int32", 3, "i", 4)
int64 = _define("int64", 9, "i", 8)
uint8 = _define("uint8", 4, "u", 1)
uint16 = _define("uint16", 17, "u", 2)
uint32 = _define("uint32", 22, "u", 4)
uint64 = _define("uint64", 23, "u", 8)
bool = _define("bool", 10, "b", 1)
string = _define("string", 7, "s", 0)
resource = _define("resource", 20, "h", 0)
variant = _define("variant", 21, "h", 0)


def as_dtype(type_value: Any) -> DType:
    """The DType for a name, a NumPy dtype, a Python type or one of TensorFlow's enum numbers."""
    if type(type_value) is DType:
        return type_value
    if isinstance(type_value, str | int | type) and type_value in _KNOWN:
        return _KNOWN[type_value]
    if isinstance(type_value, np.dtype | type):
        described = np.dtype(type_value)
        if described.kind in "SUT" or type_value in (object, np.object_):
            return string
        if described.name in _KNOWN:
            return _KNOWN[described.name]
    raise TypeError(f"Cannot convert the argument `type_value`: {type_value!r} to a TensorFlow DType.")


def __getattr__(name: str) -> Any:
    if name in ("cast", "complex", "saturate_cast"):
        import evenflow

        return getattr(evenflow, name)
    return fallback(__name__)(name)
