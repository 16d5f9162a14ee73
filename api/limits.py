"""How an oversized body is refused before it is read."""

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from citewell.errors import TooLarge

MEGABYTE = 2**20
# Room for the 500,000 characters of evidence that /api/verify takes, each escaped at its longest.
JSON_MEGABYTES = 8
# A multipart body holds its fields and boundaries as well as the file.
_ENVELOPE = MEGABYTE
_LIMIT = "citewell.body_limit"


def allow_body(request: Request, megabytes: int, setting: str) -> None:
    """Raise the limit of a request whose caller is known, before reading its body."""
    request.scope[_LIMIT] = (megabytes * MEGABYTE + _ENVELOPE, too_large(megabytes, setting))


def too_large(megabytes: int, setting: str) -> TooLarge:
    return TooLarge(f"The upload is larger than {megabytes} MB, the limit set by {setting}.")


class BodyLimit:
    """Refuses a body by its declared length, or as soon as an undeclared one passes the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        scope[_LIMIT] = (JSON_MEGABYTES * MEGABYTE, TooLarge(f"The body is larger than {JSON_MEGABYTES} MB."))
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        async def limited() -> Message:
            nonlocal received
            limit, refusal = scope[_LIMIT]
            if declared > limit:
                raise refusal
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise refusal
            return message

        await self._app(scope, limited, send)
