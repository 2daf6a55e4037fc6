"""`if` and the logical operators, on tensors or on anything else."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from evenflow import dtypes
from evenflow._control_flow import choose
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._tracing import Trace
from evenflow.autograph import _places
from evenflow.autograph._places import UNDEFINED, Place, is_staged
from evenflow.autograph._templates import RESULT

Block = Callable[[], Any]
_SIDES = ("if the condition holds", "otherwise")


def condition(test: Any) -> Tensor:
    tensor = convert_to_tensor(test)
    if tensor.dtype is not dtypes.bool or tensor.shape.num_elements() not in (1, None):
        raise ValueError(
            f"A condition must be a `tf.bool` scalar, but is {tensor!r}. Compare it with something, reduce it with "
            "tf.reduce_all, or test it with `is not None`."
        )
    return tensor if tensor.ndim == 0 else ops.Reshape(tensor, ())


def _staged(test: Any, sides: Sequence[Block], places: Sequence[Place], jumped: Sequence[bool]) -> list[Any]:
    """Each side gives a value for each place. A side that has jumped may leave some undefined."""
    test = condition(test)
    traces = [Trace(name, side, (), finish=False) for name, side in zip(("if_true", "if_false"), sides, strict=True)]
    values = [trace.outputs for trace in traces]
    results: list[list[Any]] = [[], []]
    for i, place in enumerate(places):
        for side, trace in enumerate(traces):
            if values[side][i] is UNDEFINED and (jumped[side] or place.name == RESULT):
                with trace.graph.as_default():
                    values[side][i] = _places.stand_in(values[1 - side][i])
        for pair in _places.paired_leaves(place, values[0][i], values[1][i], _SIDES):
            for side, trace in enumerate(traces if _places.is_carried(pair[0]) else ()):
                with trace.graph.as_default():
                    results[side].append(_places.as_tensor(pair[side], pair[1 - side]))
            yes, no = (getattr(each[-1], "dtype", None) if each else None for each in results)
            if yes is not no:
                raise TypeError(f"{place} has dtype {yes!r} {_SIDES[0]}, but dtype {no!r} {_SIDES[1]}.")
    for trace, outputs in zip(traces, results, strict=True):
        trace.finish(outputs)
    return _places.with_carried(values[0], choose(test, traces))


def if_(test: Any, yes: Block, no: Block, listed: Callable[[], list[Place]], jumped: tuple[bool, bool]) -> None:
    if not is_staged(test):
        return yes() if test else no()
    places = listed()
    return staged_if(test, yes, no, places, [place for place in places if place.is_read_after], jumped)


def staged_if(
    test: Any, yes: Block, no: Block, places: list[Place], outputs: list[Place], jumped: Sequence[bool]
) -> None:
    """Each side starts with the same values in `places`, and the op gives those of `outputs`."""
    before = _places.values_in(places)

    def side(block: Block) -> list[Any]:
        _places.put(places, before)
        block()
        return _places.values_in(outputs)

    _places.put(outputs, _staged(test, [functools.partial(side, yes), functools.partial(side, no)], outputs, jumped))


def either(test: Any, yes: Block, no: Block) -> Any:
    if not is_staged(test):
        return yes() if test else no()
    return _staged(test, [lambda: [yes()], lambda: [no()]], [Place("the expression", tuple)], (False, False))[0]


def and_(first: Any, second: Block) -> Any:
    return either(first, second, lambda: False) if is_staged(first) else first and second()


def or_(first: Any, second: Block) -> Any:
    return either(first, lambda: True, second) if is_staged(first) else first or second()


def not_(value: Any) -> Any:
    return ops.LogicalNot(value) if is_staged(value) else not value


def none_of(*flags: Any) -> Any:
    """Whether no jump has been taken."""
    open_flags = [flag for flag in flags if flag is not False]
    if not open_flags or any(flag is True for flag in flags):
        return not open_flags
    return not_(functools.reduce(ops.LogicalOr, open_flags))


def assert_(test: Any, message: Block) -> None:
    if is_staged(test):
        ops.Assert(condition(test), ["Assertion error" if (text := message()) is None else text])
    elif not test:
        raise AssertionError(*(() if (text := message()) is None else (text,)))
