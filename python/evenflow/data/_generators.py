"""Datasets of what Python generators yield."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import evenflow as tf
from evenflow import _core, nest
from evenflow._composite import CompositeSpec
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._host_calls import _as_op
from evenflow._spec import TensorSpec
from evenflow.data import _structure
from evenflow.data._functions import Traced

if TYPE_CHECKING:
    from evenflow.data._dataset import Dataset


def signature_from(types: Any, shapes: Any, signature: Any) -> Any:
    """The specs that the arguments of `from_generator` describe, in either of their two ways."""
    if signature is not None:
        if types is not None or shapes is not None:
            raise TypeError("`output_signature` can not be used together with `output_types` or `output_shapes`.")
        if not all(
            isinstance(spec, TensorSpec | CompositeSpec) for spec in _structure.leaves_up_to(signature, signature)
        ):
            raise TypeError(f"`output_signature` must be a nest of specs, but is {signature!r}.")
        return signature
    if types is None:
        raise TypeError("Either `output_signature` or `output_types` must be specified.")
    dtypes = nest.flatten(types)
    sizes = [None] * len(dtypes) if shapes is None else _structure.leaves_up_to(types, shapes)
    return nest.pack_sequence_as(types, list(map(TensorSpec, sizes, dtypes)))


def _conformed(spec: Any, leaf: Any) -> Any:
    if isinstance(spec, TensorSpec):
        if spec.dtype is not tf.string and not tf.is_tensor(leaf):
            leaf = np.asarray(leaf, spec.dtype.as_numpy_dtype)
        leaf = convert_to_tensor(leaf, spec.dtype)
    if not spec.is_compatible_with(leaf):
        got = _structure.spec_of(_structure.normalized(leaf))
        raise TypeError(f"`generator` yielded an element of {got} where an element of {spec} was expected.")
    return leaf


def generated(generator: Callable[..., Any], specs: Any, args: Sequence[Any]) -> Dataset:
    """The state of each pass is the function that gives its next element, so the generator goes when the pass does."""
    if not callable(generator):
        raise TypeError("`generator` must be a Python callable.")
    args = [convert_to_tensor(arg) for arg in args]
    leaves = nest.flatten(specs)
    dense = all(isinstance(spec, TensorSpec) for spec in leaves)

    def begin(*values: Tensor) -> list[Tensor]:
        def elements() -> Any:
            yield from generator(*(value.numpy() for value in values))

        def pull() -> list[Tensor]:
            parts = map(_conformed, leaves, _structure.leaves_up_to(specs, next(items)))
            return [*parts] if dense else _structure.encoded(leaves, [*parts])

        items = elements()
        return [_core.host_function(_as_op(pull))]

    state, types = [TensorSpec([], tf.variant)], [spec.dtype for spec in _structure.flat_specs(specs)]
    start = Traced("generator_start", lambda: ops._HostCall(_core.host_function(begin), args, [tf.variant]), [])
    step = Traced("generator_next", lambda pull: ops._HostCall(pull, [], types), state)
    finish = Traced("generator_finish", lambda held: [held], state)
    functions = {"init_func": start, "next_func": step, "finalize_func": finish}
    return tf.data.Dataset._made(ops.GeneratorDataset, specs, start.captures, step.captures, [], **functions)
