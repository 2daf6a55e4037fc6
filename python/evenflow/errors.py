"""TensorFlow's exception classes."""

from typing import Any, ClassVar

from evenflow._namespace import fallback

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OpError(Exception):
    """The base of the errors that ops raise."""

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int, *args: Any) -> None:
        super().__init__(message)
        self.node_def, self.op, self.message, self.error_code = node_def, op, message, error_code
        self.experimental_payloads = args[0] if args else {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.node_def, self.op, self.message, self.error_code)


class _CodedError(OpError):
    code: ClassVar[int]

    def __init__(self, node_def: Any, op: Any, message: str, *args: Any) -> None:
        super().__init__(node_def, op, message, self.code, *args)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.node_def, self.op, self.message)


class CancelledError(_CodedError):
    """The operation was cancelled."""

    code = CANCELLED


class UnknownError(_CodedError):
    """An error of no known kind."""

    code = UNKNOWN


class InvalidArgumentError(_CodedError):
    """An argument has a wrong dtype, shape or value."""

    code = INVALID_ARGUMENT


class DeadlineExceededError(_CodedError):
    """A time-out passed before the operation finished."""

    code = DEADLINE_EXCEEDED


class NotFoundError(_CodedError):
    """A file or key does not exist."""

    code = NOT_FOUND


class AlreadyExistsError(_CodedError):
    """What was to be created exists already."""

    code = ALREADY_EXISTS


class PermissionDeniedError(_CodedError):
    """The process may not do this."""

    code = PERMISSION_DENIED


class ResourceExhaustedError(_CodedError):
    """Memory or another resource has run out."""

    code = RESOURCE_EXHAUSTED


class FailedPreconditionError(_CodedError):
    """Something, such as a variable, is not in the state that the operation needs."""

    code = FAILED_PRECONDITION


class AbortedError(_CodedError):
    """A concurrent action stopped the operation."""

    code = ABORTED


class OutOfRangeError(_CodedError):
    """The end of the input has been passed."""

    code = OUT_OF_RANGE


class UnimplementedError(_CodedError):
    """evenflow lacks an op, a dtype or an option."""

    code = UNIMPLEMENTED


class InternalError(_CodedError):
    """One of the runtime's own invariants was broken."""

    code = INTERNAL


class UnavailableError(_CodedError):
    """A service is not available at present."""

    code = UNAVAILABLE


class DataLossError(_CodedError):
    """A file is truncated or corrupt."""

    code = DATA_LOSS


class UnauthenticatedError(_CodedError):
    """The request has no valid credentials."""

    code = UNAUTHENTICATED


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a symbolic tensor, as `if` and `for` do."""


class InaccessibleTensorError(ValueError):
    """A symbolic tensor was used outside its graph."""


_BY_CODE = {kind.code: kind for kind in _CodedError.__subclasses__()}


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    """The exception class for a status code."""
    return _BY_CODE[error_code]


__getattr__ = fallback(__name__)
