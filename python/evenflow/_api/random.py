"""Top-level names."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._initializers import (
    constant_initializer,
    ones_initializer,
    random_normal_initializer,
    random_uniform_initializer,
    zeros_initializer,
)
