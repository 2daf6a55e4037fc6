"""Coordinating the threads that call a program's functions."""

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from evenflow import _core, nest
from evenflow._core import Tensor, convert_to_tensor, ops
from evenflow._function import Function
from evenflow._graph import control_dependencies
from evenflow._spec import TensorSpec
from evenflow._tracing import traceable
from evenflow._variable import Variable

_named_sections: "weakref.WeakValueDictionary[str, Tensor]" = weakref.WeakValueDictionary()


class _Entered(threading.local):
    def __init__(self) -> None:
        self.sections: set[int] = set()


_entered = _Entered()


class CriticalSection:
    """Runs functions one at a time, whichever threads call them. Sections with one `shared_name` are one.

    >>> count = Variable(0)
    >>> int(CriticalSection().execute(lambda: count.assign_add(1)))
    1
    """

    def __init__(
        self,
        name: str | None = None,
        shared_name: str | None = None,
        critical_section_def: None = None,
        import_scope: None = None,
    ) -> None:
        if critical_section_def is not None:
            raise ValueError("Argument `critical_section_def` is not supported.")
        self.name = name or "CriticalSection"
        with _core.Scope(None):
            handle = ops.MutexV2()
        self._handle = _named_sections.setdefault(shared_name, handle) if shared_name else handle

    def execute(self, fn: Callable[[], Any], exclusive_resource_access: bool = True, name: str | None = None) -> Any:
        """`fn()`, while no other thread is inside the section. Variables that it returns are read inside."""
        if id(self._handle) in _entered.sections:
            raise ValueError(
                "Attempting to lock a CriticalSection in which we are already running. This would deadlock."
            )
        lock = ops.MutexLock(self._handle)
        _entered.sections.add(id(self._handle))
        results = None
        try:
            with control_dependencies([lock]):
                results = nest.map_structure(lambda x: x.value() if isinstance(x, Variable) else x, traceable(fn)())
            return results
        finally:
            _entered.sections.remove(id(self._handle))
            with control_dependencies(nest.flatten(results, True)):
                ops.ConsumeMutexLock(lock)


def nondifferentiable_batch_function(
    num_batch_threads: int,
    max_batch_size: int,
    batch_timeout_micros: int,
    allowed_batch_sizes: Sequence[int] | None = None,
    max_enqueued_batches: int = 10,
    autograph: bool = True,
    enable_large_batch_splitting: bool = True,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorates a function of tensors so that concurrent calls are joined along the first axis, and run as one.

    A batch waits up to `batch_timeout_micros` to fill, and is padded to the next of `allowed_batch_sizes`. A call with
    more than `max_batch_size` rows is refused, and so is one that finds `max_enqueued_batches` waiting. If a batch
    fails, its calls are run again one by one, so that only those at fault fail.
    """

    def decorate(fn: Callable[..., Any]) -> Callable[..., Any]:
        function = Function(fn, None, False, autograph)

        @functools.wraps(fn)
        def batched(*args: Any) -> Any:
            inputs = [convert_to_tensor(each) for each in args]
            specs = [TensorSpec([None, *each.shape[1:]] if each.ndim else each.shape, each.dtype) for each in inputs]
            concrete = function.get_concrete_function(*specs)
            outputs = ops.BatchFunction(
                inputs,
                concrete.captured_inputs,
                f=concrete,
                num_batch_threads=num_batch_threads,
                max_batch_size=max_batch_size,
                batch_timeout_micros=batch_timeout_micros,
                Tout=[each.dtype for each in concrete.outputs],
                max_enqueued_batches=max_enqueued_batches,
                allowed_batch_sizes=allowed_batch_sizes,
                shared_name=f"batch_{id(function)}",
                enable_large_batch_splitting=enable_large_batch_splitting,
            )
            for output, traced in zip(outputs, concrete.outputs, strict=True):
                output.set_shape(traced.shape)
            return concrete._pack(outputs)

        return batched

    return decorate
