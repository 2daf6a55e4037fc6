"""The logger that programs configure."""

import logging


def get_logger() -> logging.Logger:
    """The logger named "tensorflow". evenflow logs only warnings to it."""
    return logging.getLogger("tensorflow")
