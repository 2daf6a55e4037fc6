"""Writing to the logger that `tf.get_logger` gives."""

import logging as _logging

from evenflow._logging import get_logger
from evenflow._namespace import fallback

DEBUG, INFO, WARN, ERROR, FATAL = _logging.DEBUG, _logging.INFO, _logging.WARNING, _logging.ERROR, _logging.CRITICAL

_logger = get_logger()
set_verbosity, get_verbosity = _logger.setLevel, _logger.getEffectiveLevel
log, debug, info, error, fatal = _logger.log, _logger.debug, _logger.info, _logger.error, _logger.critical
warn = warning = _logger.warning

if not _logger.hasHandlers():  # Python's last resort shows only warnings
    _logger.addHandler(_handler := _logging.StreamHandler())
    _handler.setFormatter(_logging.Formatter(_logging.BASIC_FORMAT))

__getattr__ = fallback(__name__)
