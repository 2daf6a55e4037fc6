"""The logger that programs configure."""

import logging


def get_logger() -> logging.Logger:
    """The logger named "tensorflow". evenflow itself logs nothing."""
    return logging.getLogger("tensorflow")
