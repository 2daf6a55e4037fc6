"""Conditionals and loops."""

from collections.abc import Callable, Sequence
from typing import Any

from evenflow import _core, nest
from evenflow._composite import CompositeTensor, composite_spec
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._shape import TensorShape
from evenflow._spec import TensorSpec
from evenflow._tensor import TensorLike
from evenflow._tracing import Trace, packer, spec_of, traceable


def _unwrapped(result: Any) -> Any:
    return result[0] if isinstance(result, list | tuple) and len(result) == 1 else result


def _scalar(predicate: TensorLike) -> Tensor:
    """TensorFlow takes any predicate with one element."""
    tensor = convert_to_tensor(predicate)
    return tensor if tensor.ndim == 0 else ops.Reshape(tensor, ())


def _covering(first: Any, second: Any) -> Any:
    """A template for a result that may be either. A sparse or ragged tensor knows sizes that its components do not."""
    ours, theirs = composite_spec(first), composite_spec(second)
    if ours is None or theirs is None:
        return first
    return ours.most_specific_common_supertype([theirs]) or first


def cond(
    pred: TensorLike,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """`true_fn()` if `pred` holds, and otherwise `false_fn()`. In a graph, the two must give matching results.

    >>> cond(convert_to_tensor(2) > 1, lambda: "more", lambda: "less")
    'more'
    """
    if not callable(true_fn) or not callable(false_fn):
        raise TypeError("cond(): true_fn and false_fn must be callable.")
    if _core.executing_eagerly():
        return _unwrapped(true_fn() if pred else false_fn())
    pred = _scalar(pred)
    pred = pred != 0 if pred.dtype.is_integer else pred
    branches = [Trace("cond_true", traceable(true_fn), ()), Trace("cond_false", traceable(false_fn), ())]
    return _unwrapped(choose(pred, branches))


def choose(selector: Tensor, branches: list[Trace]) -> Any:
    """The results of the branch that an index picks, or of the first or the second if a condition holds or not."""
    first, template = branches[0].outputs, branches[0].outputs
    for other in (branch.outputs for branch in branches[1:]):
        try:
            nest.assert_same_structure(first, other, check_types=False, expand_composites=True)
        except ValueError as error:
            raise TypeError(f"The branches must return the same structure. {error}") from None
        ours, theirs = ([getattr(leaf, "dtype", None) for leaf in nest.flatten(side, True)] for side in (first, other))
        if ours != theirs:
            raise TypeError(f"The branches must return the same dtypes, but return {ours} and {theirs}.")
        template = nest.map_structure(_covering, template, other, check_types=False)
    graphs = [branch.graph._native for branch in branches]
    indexed = selector.dtype.is_integer
    return packer(template)(_core.emit_case(selector, graphs) if indexed else _core.emit_if(selector, *graphs))


def _as_state(result: Any, loop_vars: Any) -> Any:
    """A body's result, nested as the loop variables are. A single variable may be returned bare."""
    if len(loop_vars) == 1 and not (isinstance(result, list | tuple) and len(result) == 1):
        result = [result]
    nest.assert_same_structure(list(loop_vars), result, check_types=False)
    return nest.pack_sequence_as(loop_vars, nest.flatten(result))


def _converted(leaf: Any, like: Any = None) -> Any:
    if leaf is None or isinstance(leaf, CompositeTensor):
        return leaf
    return convert_to_tensor(leaf, dtype_hint=getattr(like, "dtype", None))


def _invariants(loop_vars: Any, shape_invariants: Any) -> Any:
    """The loop variables, with a TensorSpec in place of each tensor."""

    def invariant(value: Any, shape: Any) -> Any:
        if (described := composite_spec(value)) is not None:
            return described if shape is None else described._with_shape(getattr(shape, "shape", shape))
        if not isinstance(value, Tensor):
            return nest.map_structure(lambda t: None if t is None else spec_of(t), value, expand_composites=True)
        spec = spec_of(value)
        if shape is not None:
            spec.shape = TensorShape(shape.shape if isinstance(shape, TensorSpec) else shape)
        if not value.shape.is_subtype_of(spec.shape):
            raise ValueError(f"The shape invariant {spec.shape} does not cover a loop variable of shape {value.shape}.")
        return spec

    values = nest.flatten(loop_vars)
    shapes = [None] * len(values) if shape_invariants is None else nest.flatten(shape_invariants)
    if len(shapes) != len(values):
        raise ValueError(f"There are {len(shapes)} shape invariants for {len(values)} loop variables.")
    return nest.pack_sequence_as(loop_vars, list(map(invariant, values, shapes)))


def _kept_to(invariant: Any, result: Any, label: str) -> Any:
    """What an iteration leaves in a loop variable, checked now, or if its shape is not known, when the loop runs."""
    ours, theirs = ([getattr(leaf, "dtype", None) for leaf in nest.flatten(side, True)] for side in (invariant, result))
    if ours != theirs:
        raise TypeError(f"{label} enters the loop as {invariant!r}, but is {result!r} after one iteration.")
    if not (isinstance(invariant, TensorSpec) or composite_spec(invariant)):
        return result
    if not invariant.shape.is_compatible_with(result.shape):
        raise ValueError(
            f"{label} enters the loop with shape {invariant.shape}, but has shape {result.shape} after one iteration. "
            "To let it vary, give `shape_invariants` to tf.while_loop or tf.autograph.experimental.set_loop_options."
        )
    vaguer = isinstance(result, Tensor) and not result.shape.is_subtype_of(invariant.shape)
    return ops.EnsureShape(result, invariant.shape) if vaguer else result


def traced_loop(
    test: Callable[..., Any],
    step: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any,
    labels: Sequence[str] | None = None,
) -> Any:
    """Adds a loop to the graph. `labels` name the leaves of `loop_vars` in errors."""
    specs = _invariants(loop_vars, shape_invariants)
    flat = nest.flatten(specs)

    def checked_step(*state: Any) -> Any:
        results = nest.flatten(step(*state))
        return nest.pack_sequence_as(
            specs, list(map(_kept_to, flat, results, labels or ["A loop variable"] * len(flat)))
        )

    condition = Trace("while_cond", lambda *state: _scalar(test(*state)), specs)
    body = Trace("while_body", checked_step, specs)
    initial = [leaf for leaf in nest.flatten(loop_vars, True) if leaf is not None]
    template = nest.map_structure(_covering, body.outputs, specs, check_types=False)
    return packer(template)(_core.emit_while(condition.graph._native, body.graph._native, initial))


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: TensorLike = None,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` by `body(*loop_vars)` for as long as `cond(*loop_vars)` holds.

    >>> [int(v) for v in while_loop(lambda i, total: i < 4, lambda i, total: (i + 1, total + i), (0, 0))]
    [4, 6]
    """
    if not callable(cond) or not callable(body):
        raise TypeError("while_loop(): cond and body must be callable.")
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise ValueError("loop_vars must be a list or tuple of at least one loop variable.")
    loop_vars, cond, body = nest.map_structure(_converted, loop_vars), traceable(cond), traceable(body)

    def step(*state: Any) -> Any:
        return nest.map_structure(_converted, _as_state(body(*state), loop_vars), loop_vars)

    if _core.executing_eagerly():
        state, count = loop_vars, 0
        while (maximum_iterations is None or count < maximum_iterations) and cond(*state):
            state, count = step(*state), count + 1
    elif maximum_iterations is None:
        state = traced_loop(cond, step, loop_vars, shape_invariants)
    else:
        limit = convert_to_tensor(maximum_iterations)
        _, state = traced_loop(
            lambda count, state: (count < limit) & _scalar(cond(*state)),
            lambda count, state: (count + 1, step(*state)),
            (convert_to_tensor(0, limit.dtype), loop_vars),
            None if shape_invariants is None else (None, shape_invariants),
        )
    if back_prop:
        return state
    return nest.map_structure(lambda t: None if t is None else ops.StopGradient(t), state, expand_composites=True)
