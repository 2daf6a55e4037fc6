"""Nests of specs and Python values, and the parameters of functions, as messages."""

import collections
import functools
import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from evenflow import _core, _protos, dtypes
from evenflow._composite import CompositeTensor, composite_spec
from evenflow._core import EagerTensor, Tensor, ops
from evenflow._indexed_slices import IndexedSlices
from evenflow._namespace import lacks
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow._tensor import constant

Parameter = inspect.Parameter

_SCALARS = {bool: "bool_value", int: "int64_value", float: "float64_value", str: "string_value"}
_TYPE_SPECS = {"SparseTensorSpec": 1, "IndexedSlicesSpec": 2, "RaggedTensorSpec": 3}
_VARIABLE_SPEC = 9


class NotEncodableError(ValueError):
    """A value that a SavedModel cannot hold."""


def encode_shape(shape: TensorShape) -> Any:
    if shape.rank is None:
        return _protos.TensorShapeProto(unknown_rank=True)
    return _protos.TensorShapeProto(dim=[{"size": -1 if size is None else size} for size in shape])


def _decode_shape(message: Any) -> TensorShape:
    return TensorShape(None if message.unknown_rank else [None if dim.size < 0 else dim.size for dim in message.dim])


def encode_type_spec(value: CompositeTensor) -> Any:
    """The TypeSpecProto of a sparse or ragged tensor or an IndexedSlices, or of a spec of one."""
    spec = composite_spec(value)
    if isinstance(value, IndexedSlices):
        rows, whole = value.values.shape, value.dense_shape
        state = [TensorShape([None]) + rows[1:], value.dtype, value.indices.dtype]
        name, state = "IndexedSlicesSpec", [*state, None if whole is None else whole.dtype, value.indices.shape]
    elif spec is not None and type(spec).__name__ in _TYPE_SPECS:
        name, state = type(spec).__name__, [*spec._arguments()]
    else:
        raise NotEncodableError(f"A saved function cannot take or return a {type(value).__name__}.")
    parts = value._components()
    return _protos.TypeSpecProto(
        type_spec_class=_TYPE_SPECS[name],
        type_state=encode(tuple(state)),
        type_spec_class_name=name,
        num_flat_components=sum(part is not None for part in parts) if isinstance(parts, list | tuple) else 1,
    )


def _decode_type_spec(message: Any) -> Any:
    import evenflow as tf

    if message.type_spec_class not in (*_TYPE_SPECS.values(), _VARIABLE_SPEC):
        lacks(f"loaded functions that take or return a {message.type_spec_class_name or 'custom type'}")
    state = decode(message.type_state)
    if message.type_spec_class == _VARIABLE_SPEC:
        spec = TensorSpec([], dtypes.resource)
        spec._held = state[1], state[0]._dims
        return spec
    if message.type_spec_class == _TYPE_SPECS["IndexedSlicesSpec"]:
        shape, dtype, index_dtype, shape_dtype, index_shape = state
        whole = None if shape_dtype is None else TensorSpec([shape.rank], shape_dtype)
        return IndexedSlices(TensorSpec(index_shape + shape[1:], dtype), TensorSpec(index_shape, index_dtype), whole)
    sparse = message.type_spec_class == _TYPE_SPECS["SparseTensorSpec"]
    return (tf.SparseTensorSpec if sparse else tf.RaggedTensorSpec)(*state)


def _fields(value: Any) -> dict[str, Any]:
    if value is None:
        return {"none_value": {}}
    for kind, field in _SCALARS.items():
        if isinstance(value, kind) and not (isinstance(value, int) and abs(value) >= 2**63):
            return {field: value}
    if isinstance(value, EagerTensor | np.ndarray | np.generic):
        with _core.Scope(None):
            message = _protos.TensorProto.FromString(ops.SerializeTensor(constant(value)).numpy())
        return {"tensor_value" if isinstance(value, Tensor) else "numpy_value": message}
    if isinstance(value, TensorSpec | Tensor):
        name = value.name if isinstance(value, TensorSpec) else None
        return {
            "tensor_spec_value": {
                "name": name,
                "shape": encode_shape(value.shape),
                "dtype": value.dtype.as_datatype_enum,
            }
        }
    if isinstance(value, TensorShape):
        return {"tensor_shape_value": encode_shape(value)}
    if isinstance(value, dtypes.DType):
        return {"tensor_dtype_value": value.as_datatype_enum}
    if isinstance(value, CompositeTensor):
        return {"type_spec_value": encode_type_spec(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        pairs = [{"key": key, "value": encode(item)} for key, item in zip(value._fields, value, strict=True)]
        return {"named_tuple_value": {"name": type(value).__name__, "values": pairs}}
    if isinstance(value, list | tuple):
        return {"list_value" if isinstance(value, list) else "tuple_value": {"values": list(map(encode, value))}}
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {"dict_value": {"fields": {key: encode(item) for key, item in value.items()}}}
    raise NotEncodableError(f"A saved function cannot take or return {value!r}.")


def encode(value: Any) -> Any:
    """The StructuredValue of a nest. A symbolic tensor is written as its spec."""
    return _protos.StructuredValue(**_fields(value))


@functools.lru_cache(1024)
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    return collections.namedtuple(name, fields)


def decode(message: Any) -> Any:
    """The nest in a StructuredValue."""
    kind = message.WhichOneof("kind") or "none_value"
    value = getattr(message, kind)
    match kind:
        case "none_value":
            return None
        case "tensor_spec_value" | "bounded_tensor_spec_value":
            return TensorSpec(_decode_shape(value.shape), value.dtype, value.name or None)
        case "tensor_shape_value":
            return _decode_shape(value)
        case "tensor_dtype_value":
            return dtypes.as_dtype(value)
        case "type_spec_value":
            return _decode_type_spec(value)
        case "list_value" | "tuple_value":
            return (list if kind == "list_value" else tuple)(map(decode, value.values))
        case "dict_value":
            return {key: decode(value.fields[key]) for key in sorted(value.fields)}
        case "named_tuple_value":
            made = _named_tuple(value.name, tuple(pair.key for pair in value.values))
            return made(*(decode(pair.value) for pair in value.values))
        case "tensor_value" | "numpy_value":
            with _core.Scope(None):
                tensor = ops.ParseTensor(value.SerializeToString(), value.dtype)
            return tensor if kind == "tensor_value" else tensor.numpy()
    return value


def _parameter(name: str, kind: Any, default: Any = Parameter.empty) -> Parameter:
    """Takes any string as the name, as a signature's inputs may have."""
    made = Parameter("unnamed", kind, default=default)
    object.__setattr__(made, "_name", name)
    return made


def flat_parameters(names: Iterable[str], positional: int) -> inspect.Signature:
    """Parameters with these names, of which the first few may be given without them."""
    kinds = Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature([_parameter(name, kinds[i < positional]) for i, name in enumerate(names)])


def fixed_parameters(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.Signature:
    """A parameter for each argument of one call."""
    declared = [name for name, each in signature.parameters.items() if each.kind < Parameter.VAR_POSITIONAL]
    names = [*declared[: len(args)], *(f"args_{i}" for i in range(len(declared), len(args)))]
    return flat_parameters([*names, *kwargs], len(args))


def _default_of(parameter: Parameter) -> Any:
    """One that cannot be saved matches no saved trace either, so any other will do."""
    try:
        encode(parameter.default)
    except NotEncodableError:
        return "<a default that could not be saved>"
    return parameter.default


def encode_parameters(signature: inspect.Signature, input_signature: Any = None) -> Any:
    """The FunctionSpec of a function."""
    by_kind: dict[Any, list[Parameter]] = collections.defaultdict(list)
    for each in signature.parameters.values():
        by_kind[each.kind].append(each)
    positional = by_kind[Parameter.POSITIONAL_ONLY] + by_kind[Parameter.POSITIONAL_OR_KEYWORD]
    keywords = by_kind[Parameter.KEYWORD_ONLY]
    spec = inspect.FullArgSpec(
        args=[each.name for each in positional],
        varargs=next((each.name for each in by_kind[Parameter.VAR_POSITIONAL]), None),
        varkw=next((each.name for each in by_kind[Parameter.VAR_KEYWORD]), None),
        defaults=tuple(_default_of(each) for each in positional if each.default is not each.empty) or None,
        kwonlyargs=[each.name for each in keywords],
        kwonlydefaults={each.name: _default_of(each) for each in keywords if each.default is not each.empty} or None,
        annotations={},
    )
    return _protos.FunctionSpec(fullargspec=encode(spec), input_signature=encode(input_signature))


def decode_parameters(message: Any) -> inspect.Signature:
    """The parameters in a FunctionSpec, without any `self`."""
    spec = decode(message.fullargspec)
    defaults = dict(zip(reversed(spec.args), reversed(spec.defaults or ()), strict=False)) | (spec.kwonlydefaults or {})
    kinds = [
        *((name, Parameter.POSITIONAL_OR_KEYWORD) for name in spec.args[message.is_method :]),
        (spec.varargs, Parameter.VAR_POSITIONAL),
        *((name, Parameter.KEYWORD_ONLY) for name in spec.kwonlyargs or ()),
        (spec.varkw, Parameter.VAR_KEYWORD),
    ]
    return inspect.Signature(
        [_parameter(name, kind, defaults.get(name, Parameter.empty)) for name, kind in kinds if name]
    )
