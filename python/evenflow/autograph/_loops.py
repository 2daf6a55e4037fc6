"""`while` and `for`, on tensors, datasets or anything else."""

import functools
from collections.abc import Callable, Sized
from typing import Any

from evenflow import _core, dtypes
from evenflow._core import SymbolicTensor, convert_to_tensor
from evenflow._rows import Rows
from evenflow._tensor import is_tensor
from evenflow.autograph._branches import Block, and_, condition, either, none_of, staged_if
from evenflow.autograph._builtins import iterates_in_graph, tensor_range
from evenflow.autograph._places import Place, is_staged
from evenflow.autograph._staged_loop import StagedLoop, Walk

Body = Callable[[Any], None]
Listed = Callable[[], list[Place]]


def while_(test: Block, body: Block, listed: Listed, stops: Block, options: Block) -> None:
    """Runs in Python for as long as the condition is not a tensor."""
    while not is_staged(holds := and_(none_of(*stops()), test)):
        if not holds:
            return
        body()
    # The condition may have effects, so each evaluation of it is used once: it is the cursor.
    walk = Walk(
        condition(holds), lambda holds: holds, lambda _: body(), lambda _, going_on: condition(and_(going_on, test))
    )
    StagedLoop(walk, listed(), stops, options()).run()


def _tensor_walk(items: Any, body: Body) -> Walk:
    if isinstance(items, SymbolicTensor) and items.op.type == "Range" and items.dtype.is_integer:
        start, limit, delta = items.op.inputs
        step = _core.static_value(delta)
        if step in (1, -1):
            return Walk(start, lambda i: i < limit if step == 1 else i > limit, body, lambda i, _: i + delta)
        items = tensor_range(start, limit, delta)
    rows = Rows(items)
    return Walk(
        convert_to_tensor(0, dtypes.int32), lambda i: i < rows.length, lambda i: body(rows[i]), lambda i, _: i + 1
    )


def _iterator_walk(items: Any, body: Body) -> Walk:
    fetch = iter(items).get_next_as_optional

    def advance(item: Any, going_on: Any) -> Any:
        return either(going_on, fetch, lambda: item)  # a loop that stops takes no more from the iterator

    return Walk(fetch(), lambda item: item.has_value(), lambda item: body(item.get_value()), advance)


def for_(items: Any, body: Body, listed: Listed, stops: Block, options: Block) -> None:
    if not _core.executing_eagerly() and (iterates_in_graph(items) or is_tensor(items)):
        walk = _iterator_walk(items, body) if iterates_in_graph(items) else _tensor_walk(items, body)
        return StagedLoop(walk, listed(), stops, options()).run()
    going_on: Any = True
    for item in items:
        if going_on is True:
            body(item)
        elif isinstance(items, Sized):
            staged_if(going_on, functools.partial(body, item), lambda: None, listed(), listed(), (False, True))
        else:
            raise NotImplementedError(
                "A `break` or `return` that depends on a tensor needs a loop over a tensor or a dataset, or over "
                f"something that has a length, not over {items!r}."
            )
        if (going_on := none_of(*stops())) is False:
            return None
    return None
