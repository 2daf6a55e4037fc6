"""Control flow that is made of `cond` and `while_loop`."""

from collections.abc import Callable, Sequence
from typing import Any

from evenflow import _core, dtypes, nest
from evenflow._control_flow import choose, cond, while_loop
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._rows import Rows, row_spec, stack_for
from evenflow._tensor import TensorLike
from evenflow._tensor_array import TensorArray
from evenflow._tracing import Trace, traceable

Branch = Callable[[], Any]


def case(
    pred_fn_pairs: Sequence[tuple[TensorLike, Branch]],
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """Calls the function of the first true predicate, or else `default`. With `exclusive`, at most one may be true."""
    if not pred_fn_pairs and default is None:
        raise ValueError("case() needs at least one predicate, or a default.")
    predicates = [convert_to_tensor(predicate, dtypes.bool) for predicate, _ in pred_fn_pairs]
    branches = [traceable(branch) for _, branch in pred_fn_pairs]
    if predicates and (exclusive or default is None):
        holding = ops.Sum(ops.Cast(predicates, dtypes.int32), 0)
        allowed = (holding <= (1 if exclusive else len(predicates))) & (holding >= int(default is None))
        ops.Assert(allowed, ["the wrong number of conditions hold:", predicates], len(predicates))
    last = traceable(default) if default else branches.pop()

    def first_from(i: int) -> Any:
        return (
            last() if i == len(branches) else cond(predicates[i], lambda: [branches[i]()], lambda: [first_from(i + 1)])
        )

    result = first_from(0)
    return result[0] if not strict and isinstance(result, list | tuple) and len(result) == 1 else result


def switch_case(
    branch_index: TensorLike, branch_fns: Any, default: Branch | None = None, name: str = "switch_case"
) -> Any:
    """Calls the branch with this index. Out of range, it calls `default`, or else the last branch."""
    pairs = branch_fns.items() if isinstance(branch_fns, dict) else branch_fns
    numbered = dict(enumerate(pairs)) if all(map(callable, pairs)) else dict(pairs)
    if not numbered or sorted(numbered) != list(range(len(pairs))):
        raise ValueError(f"The branches must be numbered 0 to {len(pairs) - 1}, but are {sorted(numbered)}.")
    branches = [numbered[i] for i in range(len(numbered))] + ([default] if default else [])
    index = convert_to_tensor(branch_index)
    if not index.dtype.is_integer:
        raise TypeError(f"`branch_index` must be an integer tensor, but has dtype {index.dtype!r}.")
    if _core.executing_eagerly():
        return branches[int(index) if 0 <= index < len(branches) else -1]()
    index = ops.Cast(ops.SelectV2((index < 0) | (index >= len(branches)), -1, index), dtypes.int32)
    return choose(index, [Trace(f"branch_{i}", traceable(branch), ()) for i, branch in enumerate(branches)])


def _stacked(structure: Any, arrays: list[TensorArray]) -> Any:
    return nest.pack_sequence_as(structure, [array.stack() for array in arrays])


def _written(arrays: list[TensorArray], index: TensorLike, structure: Any, values: Any) -> list[TensorArray]:
    nest.assert_same_structure(structure, values, check_types=False)
    return [array.write(index, value) for array, value in zip(arrays, nest.flatten(values), strict=True)]


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """Applies `fn` to each slice of `elems` along the first axis, and stacks the results.

    `fn_output_signature`, a nest of dtypes or of dense, ragged or sparse specs, describes results unlike the slices.

    >>> map_fn(lambda row: row[::-1], convert_to_tensor([[1, 2], [3, 4]])).numpy().tolist()
    [[2, 1], [4, 3]]
    """
    rows, signature = Rows(elems), dtype if fn_output_signature is None else fn_output_signature
    if signature is None:
        signature = nest.pack_sequence_as(elems, [row_spec(each) for each in rows.tensors])
    stacks = [stack_for(spec, rows.length, infer_shape) for spec in nest.flatten(signature)]

    def step(i: Tensor, arrays: list[Any]) -> Any:
        results = traceable(fn)(rows[i])
        nest.assert_same_structure(signature, results, check_types=False)
        parts = [stack.parts(result) for stack, result in zip(stacks, nest.flatten(results), strict=True)]
        return i + 1, [
            [a.write(i, part) for a, part in zip(*own, strict=True)] for own in zip(arrays, parts, strict=True)
        ]

    _, arrays = while_loop(
        lambda i, _: i < rows.length, step, (0, [stack.arrays for stack in stacks]), back_prop=back_prop
    )
    return nest.pack_sequence_as(signature, [stack.joined(own) for stack, own in zip(stacks, arrays, strict=True)])


def _start(rows: Rows, initializer: Any, reverse: bool) -> tuple[int, Any]:
    """The first step and accumulator. Without an initializer, the first slice is that."""
    if initializer is None:
        return 1, rows[rows.position(0, reverse)]
    return 0, nest.map_structure(_core.convert_to_tensor, initializer)


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Each value that `accumulator = fn(accumulator, slice)` takes along the first axis of `elems`, stacked.

    >>> scan(lambda total, x: total + x, convert_to_tensor([1, 2, 3])).numpy().tolist()
    [1, 3, 6]
    """
    rows = Rows(elems)
    first, start = _start(rows, initializer, reverse)
    arrays = [
        TensorArray(each.dtype, rows.length, infer_shape=infer_shape, element_shape=each.shape if infer_shape else None)
        for each in nest.flatten(start)
    ]
    if first:
        arrays = _written(arrays, rows.position(0, reverse), start, start)

    def step(i: Tensor, accumulator: Any, arrays: list[TensorArray]) -> Any:
        accumulator = traceable(fn)(accumulator, rows[position := rows.position(i, reverse)])
        return i + 1, accumulator, _written(arrays, position, start, accumulator)

    return _stacked(
        start, while_loop(lambda i, *_: i < rows.length, step, (first, start, arrays), back_prop=back_prop)[2]
    )


def _fold(fn: Callable[[Any, Any], Any], elems: Any, initializer: Any, back_prop: bool, reverse: bool) -> Any:
    rows = Rows(elems)
    return while_loop(
        lambda i, _: i < rows.length,
        lambda i, accumulator: (i + 1, traceable(fn)(accumulator, rows[rows.position(i, reverse)])),
        _start(rows, initializer, reverse),
        back_prop=back_prop,
    )[1]


def foldl(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last value of `accumulator = fn(accumulator, slice)`, from the first slice of `elems` to the last."""
    return _fold(fn, elems, initializer, back_prop, reverse=False)


def foldr(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last value of `accumulator = fn(accumulator, slice)`, from the last slice of `elems` to the first."""
    return _fold(fn, elems, initializer, back_prop, reverse=True)
