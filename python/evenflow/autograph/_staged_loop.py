"""A Python loop as an op, whose loop variables are the tensors in the places that its body assigns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from evenflow import dtypes, nest
from evenflow._control_flow import traced_loop
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._shape import TensorShape
from evenflow._tracing import Trace
from evenflow.autograph import _places
from evenflow.autograph._branches import Block, none_of
from evenflow.autograph._places import UNDEFINED, Place, as_tensor, carried_leaves, with_carried
from evenflow.autograph._templates import RESULT
from evenflow.autograph.experimental import _LoopOptions

_WHEN = ("before the loop", "after one iteration")


class Walk(NamedTuple):
    """How a loop gets through its items. Each function takes the cursor, and `advance` whether the loop goes on too."""

    start: Any
    more: Callable[[Any], Any]
    visit: Callable[[Any], None]
    advance: Callable[[Any, Any], Any]


class StagedLoop:
    def __init__(self, walk: Walk, places: list[Place], stops: Block, options: _LoopOptions | None) -> None:
        self._walk, self._places, self._stops, self._options = walk, places, stops, options or _LoopOptions()
        self._initial = _places.values_in(places)
        self._shapes = [self._stated_shapes(value) for value in self._initial]

    def _stated_shapes(self, value: Any) -> list[Any]:
        """The shape invariant of each carried leaf, or None."""
        stated = {id(variable): shape for variable, shape in self._options.shape_invariants}
        if nest.is_nested(value) and id(value) in stated:
            return nest.flatten(stated[id(value)])
        shapes = [stated.get(id(leaf)) for leaf in carried_leaves(value)]
        return [TensorShape(shape) if nest.is_nested(shape) else shape for shape in shapes]

    def _set(self, leaves: Any) -> list[Any]:
        _places.put(self._places, values := with_carried(self._initial, leaves))
        return values

    def _fill_undefined(self) -> list[Place]:
        """Traces an iteration to see what the places without a value come to hold. Gives those that are read later."""
        empty = [i for i, value in enumerate(self._initial) if value is UNDEFINED or value is None]

        def iterate() -> list[Any]:
            self._set([as_tensor(leaf) for leaf in carried_leaves(self._initial)])
            self._walk.visit(self._walk.start)
            return _places.values_in(self._places)

        try:
            after = Trace("while_body", iterate, (), finish=False).outputs if empty else []
        except NameError as error:
            if not any(self._places[i].name in str(error).split("'") for i in empty):
                raise
            raise ValueError(f"A variable that a loop reads must be defined before the loop: {error}") from error
        for i in empty:
            if self._initial[i] is None and after[i] is not None and self._places[i].is_read_first:
                _places.paired_leaves(self._places[i], None, after[i], _WHEN)
            self._initial[i] = _places.stand_in(after[i])
            self._shapes[i] = [leaf.shape if isinstance(leaf, Tensor) else None for leaf in carried_leaves(after[i])]
        filled = (self._places[i] for i in empty if self._shapes[i])
        return [place for place in filled if place.is_read_after and place.name != RESULT]

    def _going_on(self, count: list[Tensor]) -> Any:
        limit = self._options.maximum_iterations
        return none_of(*self._stops(), limit is not None and count[0] >= limit)

    def _test(self, cursor: Any, count: list[Tensor], *leaves: Any) -> Any:
        self._set(leaves)
        going_on, more = self._going_on(count), self._walk.more(cursor)
        return more if going_on is True else more & going_on

    def _step(self, cursor: Any, count: list[Tensor], *leaves: Any) -> list[Any]:
        before = self._set(leaves)
        self._walk.visit(cursor)
        count = [each + 1 for each in count]
        cursor, after = self._walk.advance(cursor, self._going_on(count)), []
        for place, value in zip(self._places, before, strict=True):
            pairs = _places.paired_leaves(place, value, place.get(), _WHEN)
            after += [as_tensor(new, old) for old, new in pairs if _places.is_carried(old)]
        return [cursor, count, *after]

    def run(self) -> None:
        unset, limit = self._fill_undefined(), self._options.maximum_iterations
        count = [convert_to_tensor(0, getattr(limit, "dtype", dtypes.int32))] if unset or limit is not None else []
        shapes: list[Any] = [None] * (1 + len(count))
        labels = ["The loop's position"] * len(shapes)
        for place, own in zip(self._places, self._shapes, strict=True):
            shapes += own
            labels += [str(place)] * len(own)
        start = [self._walk.start, count, *map(as_tensor, carried_leaves(self._initial))]
        _, count, *leaves = traced_loop(self._test, self._step, start, shapes, labels)
        self._set(leaves)
        if unset:
            names = ", ".join(map(str, unset))
            ops.Assert(count[0] > 0, [f"The loop must iterate at least once to initialize {names}."])
