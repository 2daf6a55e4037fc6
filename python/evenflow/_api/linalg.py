"""Top-level names."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow.linalg import matmul
