"""Top-level names."""

# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._counting import histogram_fixed_width, histogram_fixed_width_bins, unique, unique_with_counts
from evenflow._reductions import (
    argmax,
    argmin,
    cumsum,
    reduce_all,
    reduce_any,
    reduce_logsumexp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
from evenflow._sorting import argsort, searchsorted, sort
