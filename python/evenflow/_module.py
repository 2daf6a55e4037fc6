"""Module."""

import collections
import contextlib
import functools
import re
from collections.abc import Callable
from typing import Any

from evenflow import nest
from evenflow._graph import get_current_name_scope, name_scope
from evenflow._tracing import traceable
from evenflow._trackable import AutoTrackable
from evenflow._variable import Variable


class Module(AutoTrackable):
    """A named container that finds the variables and other modules among its attributes.

    >>> class Scale(Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factors = [Variable(2.0), Variable(3.0, trainable=False)]
    >>> Scale().name, len(Scale().variables), len(Scale().trainable_variables)
    ('scale', 2, 1)
    """

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[^_])(?=[A-Z][a-z])", "_", type(self).__name__).lower()
        elif not re.fullmatch(r"[a-zA-Z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} is not a valid module name. Module names must be valid Python identifiers.")
        self._name = name
        outer = get_current_name_scope()
        self._scope_name = f"{outer}/{name}/" if outer else f"{name}/"

    @property
    def name(self) -> str:
        return self._name

    @property
    def name_scope(self) -> contextlib.AbstractContextManager[str]:
        """The scope of the module's own names."""
        return name_scope(self._scope_name)

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Makes a method run inside its module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return traceable(method)(self, *args, **kwargs)

        return scoped

    def _members(self, kind: type) -> tuple[Any, ...]:
        """Each module's own, by attribute name, and then its submodules', depth first."""
        found: dict[int, Any] = {id(self): self}
        waiting = collections.deque([self])
        while waiting:
            attributes = vars(waiting.popleft())
            names = sorted(name for name in attributes if not name.startswith("_self_"))
            children = []
            for leaf in nest.flatten([attributes[name] for name in names], expand_composites=True):
                if isinstance(leaf, Module | Variable) and id(leaf) not in found:
                    found[id(leaf)] = leaf
                    children += [leaf] if isinstance(leaf, Module) else []
            waiting.extendleft(reversed(children))
        return tuple(member for member in found.values() if isinstance(member, kind) and member is not self)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables of this module and its submodules."""
        return self._members(Variable)

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def non_trainable_variables(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if not variable.trainable)

    @property
    def submodules(self) -> tuple["Module", ...]:
        """The modules among the attributes, at any depth."""
        return self._members(Module)
