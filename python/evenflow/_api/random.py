"""Top-level names."""

# mypy: implicit-reexport
