"""tf.vectorized_map."""

from typing import Any

from evenflow import _core, nest
from evenflow._functional import map_fn
from evenflow._tracing import Trace, spec_of, traceable


def vectorized_map(fn: Any, elems: Any, fallback_to_while_loop: bool = True, warn: bool = True) -> Any:
    """Applies `fn` to each slice of `elems` along the first axis, and stacks the results."""
    elems = nest.map_structure(_core.convert_to_tensor, elems)
    trace = Trace("row", traceable(fn), [nest.map_structure(lambda t: spec_of(t[0]), elems)])
    closure = _core.Closure(trace.graph._native)
    specs = [spec_of(each) for each in nest.flatten(trace.outputs)]
    return nest.pack_sequence_as(trace.outputs, map_fn(closure, nest.flatten(elems), fn_output_signature=specs))
