"""Values that are made of several tensors."""

from collections.abc import Hashable
from typing import Any, Self


class CompositeTensor:
    """Passes through `tf.function`, `tf.cond` and `tf.while_loop` as its components."""

    def _components(self) -> Any:
        """A nest of the tensors."""
        raise NotImplementedError

    def _with_components(self, components: Any) -> Self:
        """A value like this one, made of other tensors."""
        raise NotImplementedError

    def _static(self) -> Hashable:
        """What else a trace of a function may depend on."""
        return None
