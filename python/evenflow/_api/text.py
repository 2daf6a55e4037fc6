"""Top-level names."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow.strings import as_string
