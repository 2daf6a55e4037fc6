"""Tensors as TensorProtos."""

from typing import Any

import numpy as np

import evenflow as tf
from evenflow import _protos, dtypes
from evenflow._core import Scope, Tensor, ops
from evenflow._tensor import TensorLike

_LISTS = {
    "float32": "float_val",
    "float64": "double_val",
    "float16": "half_val",
    "bfloat16": "half_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
    "string": "string_val",
}
_NEVER_PACKED = ("bool", "string", "complex64", "complex128", "uint16")


def serialize_tensor(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The tensor as a serialized TensorProto."""
    return ops.SerializeTensor(tensor, name)


def parse_tensor(serialized: TensorLike, out_type: Any, name: str | None = None) -> Tensor:
    """Undoes `serialize_tensor`.

    >>> parse_tensor(serialize_tensor([1, 2]), "int32").numpy().tolist()
    [1, 2]
    """
    return ops.ParseTensor(serialized, out_type, name)


def make_tensor_proto(
    values: Any, dtype: Any = None, shape: Any = None, verify_shape: bool = False, allow_broadcast: bool = False
) -> Any:
    """A TensorProto of these values. If `shape` has room for more, the last one repeats, unless a flag forbids it."""
    if allow_broadcast and verify_shape:
        raise ValueError("allow_broadcast and verify_shape are not both allowed.")
    if isinstance(values, _protos.TensorProto):
        return values
    if values is None:
        raise ValueError("None values not supported.")
    with Scope(None):
        tensor = tf.convert_to_tensor(values, dtype)
    array = np.asarray(tensor)
    wanted = tensor.shape if shape is None else tf.TensorShape(shape)
    sizes, room = wanted.as_list(), wanted.num_elements() or 0
    if verify_shape and wanted != tensor.shape:
        raise TypeError(f"Expected Tensor's shape: {tuple(sizes)}, but got {array.shape}.")
    if allow_broadcast and array.size not in (1, room):
        raise TypeError(f"Expected Tensor's shape: {tuple(sizes)}, but got {array.shape}.")
    if array.size > room and not allow_broadcast:
        raise ValueError(f"Too many elements provided. Takes at most {room}, but got {array.size}.")
    proto = _protos.TensorProto(dtype=tensor.dtype.as_datatype_enum, tensor_shape={"dim": [{"size": n} for n in sizes]})
    if array.size == room > 1 and tensor.dtype.name not in _NEVER_PACKED:
        proto.tensor_content = array.tobytes()
        return proto
    field = _LISTS.get(tensor.dtype.name, "int_val")
    flat = array.ravel()
    flat = flat.view(np.uint16) if field == "half_val" else flat.view(flat.real.dtype) if "complex" in field else flat
    getattr(proto, field).extend(flat.tolist())
    return proto


def make_ndarray(tensor: Any) -> Any:
    """The values of a TensorProto, as a NumPy array."""
    dtype, content = dtypes.as_dtype(tensor.dtype), tensor.tensor_content
    if content and dtype.is_numeric:
        return np.frombuffer(content, dtype.as_numpy_dtype).reshape([d.size for d in tensor.tensor_shape.dim]).copy()
    with Scope(None):
        return np.array(parse_tensor(tensor.SerializeToString(), dtype))


def _parts(sp_input: Any) -> list[Tensor]:
    from evenflow.sparse._tensor import checked

    return checked(sp_input)._components()


def serialize_sparse(sp_input: Any, out_type: Any = dtypes.string, name: str | None = None) -> Tensor:
    """The indices, values and shape of a sparse tensor, as three strings or variants."""
    return ops.SerializeSparse(*_parts(sp_input), out_type, name)


def serialize_many_sparse(sp_input: Any, out_type: Any = dtypes.string, name: str | None = None) -> Tensor:
    """`serialize_sparse` of each slice along the first axis."""
    return ops.SerializeManySparse(*_parts(sp_input), out_type, name)


def deserialize_many_sparse(
    serialized_sparse: TensorLike, dtype: Any, rank: int | None = None, name: str | None = None
) -> Any:
    """Undoes `serialize_many_sparse`. Each size is the largest that any slice has."""
    indices, values, shape = ops.DeserializeManySparse(serialized_sparse, dtype, name)
    indices.set_shape([None, rank])
    shape.set_shape([rank])
    return tf.SparseTensor(indices, values, shape)
