"""What each public module does about names that it does not define."""

import importlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

FOLDER = os.path.dirname(__file__) + os.sep
"""Where evenflow's own code is."""
IMPORTED_AT = time.time()


def fallback(
    module: str, submodules: tuple[str, ...] = (), deferred: dict[str, str] | None = None
) -> Callable[[str], Any]:
    """Makes a module's `__getattr__`, which says what evenflow lacks, and imports the rest on first use.

    `deferred` maps each name to where it is within evenflow.
    """

    def __getattr__(name: str) -> Any:
        if name in submodules:
            return importlib.import_module(f"{module}.{name}")
        if deferred and name in deferred:
            owner, attribute = deferred[name].rsplit(".", 1)
            value = getattr(importlib.import_module(f"evenflow.{owner}"), attribute)
            return vars(sys.modules[module]).setdefault(name, value)
        public = module.replace("evenflow", "tf", 1)
        raise AttributeError(f"evenflow lacks {public}.{name}", name=name, obj=sys.modules[module])

    return __getattr__


def lacks(feature: str) -> NoReturn:
    """Refuses a feature of TensorFlow's that is not built, rather than ignore it."""
    from evenflow.errors import UnimplementedError

    raise UnimplementedError(None, None, f"evenflow lacks {feature}")
