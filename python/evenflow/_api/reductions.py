"""Top-level names."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._reductions import (
    argmax,
    argmin,
    reduce_all,
    reduce_any,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
