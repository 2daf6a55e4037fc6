"""Savers, optimisers and the global step. The other names are found in `tf.train`."""

from collections.abc import Sequence
from typing import Any

import evenflow as tf
from evenflow._core import Tensor
from evenflow._graph import Graph
from evenflow._graph_variable import GraphKeys
from evenflow._session import get_default_graph
from evenflow._tensor import TensorLike
from evenflow.compat.v1._spellings import namespace
from evenflow.compat.v1._variables import Variable


def get_global_step(graph: Graph | None = None) -> Any:
    """The variable that counts training steps, if there is one."""
    graph = graph or get_default_graph()
    found = graph.get_collection(GraphKeys.GLOBAL_STEP) or graph.get_collection(GraphKeys.VARIABLES, "global_step:0$")
    return found[0] if found else None


def create_global_step(graph: Graph | None = None) -> Any:
    """Makes the int64 variable "global_step"."""
    graph = graph or get_default_graph()
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists.')
    with tf.init_scope() if tf.executing_eagerly() else graph.as_default(), graph.name_scope(None):
        step = Variable(0, False, name="global_step", dtype=tf.int64)
    graph.add_to_collection(GraphKeys.GLOBAL_STEP, step)
    return step


def get_or_create_global_step(graph: Graph | None = None) -> Any:
    """The variable that counts training steps, made now if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def global_step(sess: Any, global_step_tensor: Any) -> int:
    """The count's value in a session."""
    return int(global_step_tensor if tf.executing_eagerly() and sess is None else sess.run(global_step_tensor))


def _now_or_later(rate: Any) -> Any:
    """Eagerly, a schedule is a function, so that an optimiser sees the step change."""
    return rate if tf.executing_eagerly() else rate()


def exponential_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`, with the exponent rounded down if `staircase`."""

    def rate() -> Tensor:
        first = tf.convert_to_tensor(learning_rate)
        periods = tf.cast(global_step, first.dtype) / tf.cast(decay_steps, first.dtype)
        return tf.multiply(
            first, tf.cast(decay_rate, first.dtype) ** (tf.floor(periods) if staircase else periods), name
        )

    return _now_or_later(rate)


def piecewise_constant(x: TensorLike, boundaries: Sequence[Any], values: Sequence[Any], name: Any = None) -> Any:
    """`values[i]`, where `i` counts the boundaries that `x` is beyond."""
    if len(values) != len(boundaries) + 1:
        raise ValueError("The length of boundaries should be 1 less than the length of values.")

    def rate() -> Tensor:
        step = tf.convert_to_tensor(x)
        return tf.gather(values, tf.math.count_nonzero(step > tf.cast(boundaries, step.dtype)), name=name)

    return _now_or_later(rate)


piecewise_constant_decay = piecewise_constant

__getattr__ = namespace(
    "train",
    defined={
        "_protos": "SaverDef",
        "compat.v1._optimizers": """AdadeltaOptimizer AdagradOptimizer AdamOptimizer FtrlOptimizer
            GradientDescentOptimizer MomentumOptimizer Optimizer RMSPropOptimizer""",
        "compat.v1._saver": "Saver export_meta_graph import_meta_graph",
        "compat.v1.summary": "summary_iterator=_summary_iterator",
        "io": "write_graph",
        "train._reader": "NewCheckpointReader=CheckpointReader",
        "train._state": "checkpoint_exists",
    },
)
