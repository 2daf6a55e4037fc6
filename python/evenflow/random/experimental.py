"""Older names for parts of `tf.random`, and the stateless shuffle."""

# Importing here is exporting.
# ruff: noqa: F401
# mypy: implicit-reexport

from evenflow._generator import Generator, create_rng_state, get_global_generator, set_global_generator
from evenflow._namespace import fallback
from evenflow._sampling import Algorithm
from evenflow._stateless import fold_in, split, stateless_shuffle

stateless_fold_in = fold_in
stateless_split = split

__getattr__ = fallback(__name__)
