"""Top-level names."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow.linalg import eig, eigvals, einsum, eye, matmul, norm, tensordot
from evenflow.linalg import sqrtm as matrix_square_root
