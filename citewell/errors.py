"""What can go wrong, each with a code for programs and a message that a person can act on."""

from typing import ClassVar


class CitewellError(Exception):
    """The root of every error that Citewell raises on purpose."""

    status: ClassVar[int] = 500
    code: str = "internal_error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        if code is not None:
            self.code = code


class Unauthorized(CitewellError):
    """The key is missing, unknown, expired or revoked."""

    status = 401
    code = "unauthorized"


class Forbidden(CitewellError):
    """The caller can see the thing, but may not do this to it."""

    status = 403
    code = "forbidden"


class NotFound(CitewellError):
    """The thing is missing or hidden from the caller, who cannot tell which."""

    status = 404
    code = "not_found"


class Conflict(CitewellError):
    """The name is taken, or the thing is in a state that doesn't allow this."""

    status = 409
    code = "conflict"


class Stale(CitewellError):
    """The thing has changed since the caller saw it, as told by the entity tag that they sent."""

    status = 412
    code = "stale"


class TooLarge(CitewellError):
    """The input is past a stated limit."""

    status = 413
    code = "too_large"


class Invalid(CitewellError):
    """The input makes no sense as it is."""

    status = 422
    code = "invalid"


class Unreadable(Invalid):
    """A file gives no text, and trying again won't change that. `code` names the cause."""

    code = "unreadable"


class Busy(CitewellError):
    """Too much is being asked at once; the same request can succeed shortly."""

    status = 429
    code = "busy"

    def __init__(self, message: str, *, code: str | None = None, retry_after: int = 1) -> None:
        super().__init__(message, code=code)
        self.retry_after = retry_after


class BudgetSpent(Busy):
    """The user has had their tokens for the day."""

    code = "budget_spent"


class Cancelled(CitewellError):
    """Whoever asked has left."""

    status = 499
    code = "cancelled"


class Unavailable(CitewellError):
    """A service or model that the request needs is down."""

    status = 503
    code = "unavailable"
