"""Elements as programs see them, and as the flat lists of tensors that the ops take.

An element is a nest, but lists are not nests here: they become tensors. Each leaf is one tensor to the ops:
a sparse one is strings, a ragged one or a dataset is a variant, and None is no tensor at all.
"""

import operator
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import evenflow as tf
from evenflow import nest
from evenflow._composite import CompositeSpec, composite_spec
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow.data._handles import HandleSpec


class NoneTensorSpec(CompositeSpec):
    """Describes None, as a part of an element."""

    value_type = type(None)
    shape = TensorShape(None)

    def _arguments(self) -> tuple[Any, ...]:
        return ()

    def _with_shape(self, shape: Any) -> "NoneTensorSpec":
        return self

    def _components(self) -> Any:
        return ()

    def _with_components(self, components: Any) -> Any:
        return None

    @classmethod
    def from_value(cls, value: Any) -> "NoneTensorSpec":
        return cls()


def is_nest(value: Any) -> bool:
    return nest.is_nested(value) and (isinstance(value, tuple | Mapping) or nest._is_record(type(value)))


def leaves_up_to(specs: Any, value: Any) -> list[Any]:
    """The parts of `value` that lie where the leaves of `specs` do. A list may stand for a tuple."""
    if not is_nest(specs):
        return [value]
    if isinstance(specs, Mapping):
        matches = isinstance(value, Mapping) and value.keys() == specs.keys()
    elif isinstance(specs, tuple):
        matches = isinstance(value, tuple | list) and len(value) == len(specs)
    else:
        matches = type(value) is type(specs)
    if not matches:
        raise TypeError(f"A value must be nested like {specs}, but is {value!r}.")
    pairs = zip(nest._children(specs, False) or (), nest._children(value, False) or (), strict=True)
    return [leaf for pair in pairs for leaf in leaves_up_to(*pair)]


def normalized(value: Any) -> Any:
    """`value`, with each leaf a tensor, a composite tensor or None."""
    if is_nest(value):
        return nest._rebuilt(value, [normalized(item) for item in nest._children(value, False) or ()])
    if value is None or composite_spec(value) is not None:
        return value
    if isinstance(value, list) and value and all(isinstance(composite_spec(item), HandleSpec) for item in value):
        spec = value[0]._spec().most_specific_common_supertype([item._spec() for item in value])
        if spec is None:
            raise TypeError(f"The datasets in a list must have one element_spec, but are {value}.")
        return spec._with_shape([len(value)])._wrap(ops.Pack([item._components() for item in value]))
    return convert_to_tensor(value)


def spec_of(element: Any) -> Any:
    """The nest of specs of a normalized element."""

    def describe(leaf: Any) -> Any:
        return NoneTensorSpec() if leaf is None else composite_spec(leaf) or TensorSpec(leaf.shape, leaf.dtype)

    return nest.map_structure(describe, element)


def _is_ragged(spec: Any) -> bool:
    return not isinstance(spec, TensorSpec | HandleSpec) and isinstance(spec, tf.RaggedTensorSpec)


def _carried(specs: Any) -> list[Any]:
    return [spec for spec in nest.flatten(specs) if not isinstance(spec, NoneTensorSpec)]


def flat_specs(specs: Any) -> list[TensorSpec]:
    """What the ops see of each leaf."""

    def flat(spec: Any) -> TensorSpec:
        if isinstance(spec, TensorSpec):
            return spec
        if isinstance(spec, HandleSpec):
            return TensorSpec(spec.shape, spec.dtype)
        if isinstance(spec, tf.RaggedTensorSpec | tf.SparseTensorSpec):
            return TensorSpec(None, tf.variant if _is_ragged(spec) else tf.string)
        raise TypeError(f"An element may hold dense, sparse and ragged tensors, datasets and None, but not {spec!r}.")

    return [flat(spec) for spec in _carried(specs)]


def signature(specs: Any) -> dict[str, Any]:
    """The attributes that describe such elements to an op."""
    flat = flat_specs(specs)
    return {"output_types": [spec.dtype for spec in flat], "output_shapes": [spec.shape for spec in flat]}


def _encoded_leaf(spec: Any, leaf: Any, by_row: bool) -> Tensor:
    if isinstance(spec, TensorSpec):
        return leaf
    if isinstance(spec, HandleSpec):
        return leaf._components()
    if _is_ragged(spec):
        values, *splits = leaf._components() if spec.ragged_rank else [leaf]
        return ops.RaggedTensorToVariant(splits, values, by_row)
    return (ops.SerializeManySparse if by_row else ops.SerializeSparse)(*leaf._components())


def encoded(specs: Any, element: Any, by_row: bool = False) -> list[Tensor]:
    """The tensors for an element. With `by_row`, each can be sliced along its first axis."""
    flat_specs(specs)
    pairs = zip(nest.flatten(specs), nest.flatten(element), strict=True)
    return [_encoded_leaf(spec, leaf, by_row) for spec, leaf in pairs if leaf is not None]


def _shaped(tensor: Tensor, shape: TensorShape) -> Tensor:
    tensor.set_shape(shape)
    return tensor


def _decoded_leaf(spec: Any, tensor: Tensor) -> Any:
    if isinstance(spec, TensorSpec):
        return tensor
    if isinstance(spec, HandleSpec):
        return spec._wrap(tensor)
    if _is_ragged(spec):
        splits, values = ops.RaggedTensorFromVariant(tensor, -1, spec.ragged_rank, spec.dtype, spec.row_splits_dtype)
        if not spec.ragged_rank:
            return _shaped(values, spec.shape)
        if tf.executing_eagerly() and values.shape == [0] and spec.shape[spec.ragged_rank + 1 :].is_fully_defined():
            values = ops.Reshape(values, [0, *spec.shape[spec.ragged_rank + 1 :]])
        parts = [values, *splits]
    else:
        parts = [*ops.DeserializeSparse(tensor, spec.dtype)]
    if tf.executing_eagerly():
        return spec._with_components(parts) if _is_ragged(spec) else tf.SparseTensor(*parts)
    return spec._with_components(
        [_shaped(*pair) for pair in zip(parts, [s.shape for s in spec._components()], strict=True)]
    )


def decoder(specs: Any) -> Callable[[Sequence[Tensor]], Any]:
    """A function that makes an element of its tensors."""
    if isinstance(specs, TensorSpec):
        return operator.itemgetter(0)
    if type(specs) is tuple and all(isinstance(spec, TensorSpec) for spec in specs):
        return tuple
    if not is_nest(specs):
        return (lambda _: None) if isinstance(specs, NoneTensorSpec) else lambda flat: _decoded_leaf(specs, flat[0])
    parts, start = [], 0
    for child in nest._children(specs, False) or ():
        end = start + len(_carried(child))
        parts.append(
            operator.itemgetter(start) if isinstance(child, TensorSpec) else _sliced(decoder(child), start, end)
        )
        start = end
    if type(specs) is dict:
        by_key = dict(zip(sorted(specs), parts, strict=True))
        named = [(key, by_key[key]) for key in specs]
        return lambda flat: {key: part(flat) for key, part in named}
    return lambda flat: nest._rebuilt(specs, [part(flat) for part in parts])


def _sliced(decode: Callable[[Sequence[Tensor]], Any], start: int, end: int) -> Callable[[Sequence[Tensor]], Any]:
    return lambda flat: decode(flat[start:end])


def _with_shape(spec: Any, shape: TensorShape, more_ragged: int) -> Any:
    if isinstance(spec, TensorSpec):
        return TensorSpec(shape, spec.dtype)
    if _is_ragged(spec):
        return tf.RaggedTensorSpec(shape, spec.dtype, spec.ragged_rank + more_ragged, spec.row_splits_dtype)
    return spec._with_shape(shape)


def batched(specs: Any, size: int | None) -> Any:
    """The specs of `size` such elements, stacked."""
    return nest.map_structure(lambda spec: _with_shape(spec, TensorShape([size]) + spec.shape, 1), specs)


def unbatched(specs: Any) -> Any:
    """The specs of the rows of such an element."""
    if any(spec.shape.rank == 0 for spec in nest.flatten(specs)):
        raise ValueError(f"Unbatching a tensor is only supported for rank >= 1, but the elements are {specs}.")
    if len(sizes := {spec.shape[0] for spec in _carried(specs)} - {None}) > 1:
        raise ValueError(f"Dimensions {' and '.join(map(str, sorted(sizes)))} are not compatible, in {specs}.")
    return nest.map_structure(lambda spec: _with_shape(spec, spec.shape[1:], -1), specs)


def is_scalar(spec: Any, dtype: Any) -> bool:
    """Whether an element with this spec may be one scalar of this dtype."""
    return isinstance(spec, TensorSpec) and spec.is_compatible_with(TensorSpec([], dtype))


def paths(names: Any) -> Any:
    """A name or a list of names, with strings in place of path objects."""
    return nest.map_structure(lambda name: os.fspath(name) if isinstance(name, os.PathLike) else name, names)
