"""tf.vectorized_map: a function is traced for one row, and each of its ops is then applied to all rows at once."""

from collections.abc import Callable, Sequence
from typing import Any

from evenflow import _core, dtypes, nest
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._functional import map_fn
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow._tracing import Trace, packer, traceable
from evenflow._vectorize._rules import Lane, Node, NoRule, rule_for


class _NeedsLoop(Exception):
    """Some value of each row cannot be stacked with the others, so the rows must be done one at a time."""


def _row_by_row(
    function: Callable[[list[Tensor]], Any], lanes: Sequence[Lane], like: list[Tensor], count: Any
) -> list[Lane]:
    def row(slices: list[Tensor]) -> list[Tensor]:
        remaining = iter(slices)
        return function([next(remaining) if lane.stacked else lane.tensor for lane in lanes])

    elems = [lane.tensor for lane in lanes if lane.stacked] or [ops.Range(0, count, 1)]
    specs = [TensorSpec(each.shape, each.dtype) for each in like]
    return [Lane(each, True) for each in map_fn(row, elems, fn_output_signature=specs)]


def _apply(graph: _core.Graph, index: int, inputs: list[Lane], count: Any) -> list[Lane]:
    node = Node(graph, index, count)
    if node.type.endswith("PartitionedCall"):
        return _all_rows(node.attr("f").graph, inputs, count)
    if not any(lane.stacked for lane in inputs) and not graph.node_varies(index):
        return [Lane(each, False) for each in node.apply([lane.tensor for lane in inputs])]
    try:
        return rule_for(node, inputs)(node, *inputs)
    except NoRule:
        outputs = graph.node_outputs(index)
    if any(each.dtype in (dtypes.variant, dtypes.resource) or not each.shape.is_fully_defined() for each in outputs):
        raise _NeedsLoop
    return _row_by_row(node.apply, inputs, outputs, count)


def _all_rows(graph: _core.Graph, arguments: Sequence[Lane], count: Any) -> list[Lane]:
    lanes = dict(zip(map(_core.identify, graph.parameters()), arguments, strict=True))
    for index in graph.order():
        outputs = [_core.identify(each) for each in graph.node_outputs(index)]
        if not outputs or outputs[0] not in lanes:
            inputs = [lanes[_core.identify(each)] for each in graph.node_inputs(index)]
            lanes.update(zip(outputs, _apply(graph, index, inputs, count), strict=True))
    return [lanes[_core.identify(each)] for each in graph.results()]


def _row_count(tensors: list[Tensor]) -> Any:
    sizes = {tensor.shape[0] for tensor in tensors}
    if None in sizes:
        return ops.Max([ops.Shape(tensor)[0] for tensor in tensors], 0)
    if len(sizes - {1}) > 1:
        raise ValueError(f"The tensors of `elems` must have equally many rows, or one, but have {sizes}.")
    return max(sizes - {1}, default=1)


def vectorized_map(fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True) -> Any:
    """Applies `fn` to each slice of `elems` along the first axis, and stacks the results. A single slice is repeated.

    The slices must not depend on each other, since each op of `fn` is applied to all of them before the next.

    >>> vectorized_map(lambda row: row * row[0], convert_to_tensor([[1, 2], [3, 4]])).numpy().tolist()
    [[1, 2], [9, 12]]
    """
    tensors = [convert_to_tensor(each) for each in nest.flatten(elems)]
    if not tensors or any(each.ndim == 0 for each in tensors):
        raise ValueError("`elems` must be one or more tensors, each with at least one axis.")
    count = _row_count(tensors)
    rows = nest.pack_sequence_as(elems, [TensorSpec(each.shape[1:], each.dtype) for each in tensors])
    trace = Trace("loop_body", traceable(fn), [rows])
    closure = _core.Closure(trace.graph._native)

    def stacked(tensor: Tensor) -> Lane:
        if len(tensors) == 1 or (isinstance(count, int) and count == tensor.shape[0]):
            return Lane(tensor, True)
        whole = ops.BroadcastTo(tensor, ops.ConcatV2([[count], ops.Shape(tensor)[1:]], 0))
        whole.set_shape(TensorShape([None]).concatenate(tensor.shape[1:]))
        return Lane(whole, True)

    def at_once() -> list[Tensor]:
        arguments = [*map(stacked, tensors), *(Lane(each, False) for each in closure.captures)]
        return [lane.spread(count) for lane in _all_rows(closure.graph, arguments, count)]

    def in_a_loop() -> list[Tensor]:
        return [lane.tensor for lane in _row_by_row(closure, [*map(stacked, tensors)], closure.graph.results(), count)]

    try:
        mapped = Trace("vectorized_map", at_once, ())
    except _NeedsLoop:
        mapped = Trace("vectorized_map", in_a_loop, ())
    return packer(trace.outputs)(_core.Closure(mapped.graph._native)([]))
