"""Turns every failure into `{"error": {"code", "message"}}`, or into OpenAI's, MCP's or SCIM's shape."""

import errno
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from api.mcp import authorization
from api.requests import MAX_PATH, note
from citewell.errors import BudgetSpent, Busy, CitewellError, Invalid, Unavailable
from citewell.guardrails import mask_credentials
from citewell.records.documents import Failure
from citewell.validation import described

SCIM_PREFIX = "/scim/v2"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# JSON-RPC leaves the codes outside -32768 to -32000 to applications.
_JSON_RPC_REFUSED = -31000
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Refused(Invalid):
    """Invalid because of one parameter, which OpenAI's error shape names."""

    def __init__(self, message: str, *, param: str | None, code: str | None = None) -> None:
        super().__init__(message, code=code)
        self.param = param


@dataclass(frozen=True)
class ErrorBody:
    error: Failure


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "model": ErrorBody,
        "description": "401 bad key, 403 not allowed, 404 missing or hidden, 409 name taken, "
        "412 changed meanwhile, 413 too large, 422 invalid, 429 busy",
    },
    503: {"model": ErrorBody, "description": "A needed service is down"},
}


def install(app: FastAPI) -> None:
    for kind in (CitewellError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)
    app.add_exception_handler(OSError, _respond_if_full)
    # Python picks this folder once, by a trial write. On a full disk it would say that there is none.
    tempfile.gettempdir()


def invalid(problems: Sequence[Any], where: str = "") -> Invalid:
    """Pydantic's list of problems as one message. It names the fields and never repeats their values."""
    named = [part for part in problems[0]["loc"][:1] if str(part).isidentifier() and part != "body"]
    return Refused(where + described(problems), param=named[0] if named else None)


def _invalid_request(problems: Sequence[Any]) -> Invalid:
    """FastAPI puts `body`, `query` or `path` before each field's name, which tells a person nothing."""
    if problems[0]["type"] == "json_invalid":
        cause, (_, at) = problems[0]["ctx"]["error"], problems[0]["loc"]
        return Invalid(f"The body is not JSON: {cause}, at character {at}.")
    return invalid([problem | {"loc": problem["loc"][1:] or problem["loc"]} for problem in problems])


def openai_error(error: CitewellError, status: int | None = None) -> dict[str, str | None]:
    status = status or error.status
    return {
        "message": error.message,
        "type": "server_error" if status >= 500 else _OPENAI_TYPES.get(status, "invalid_request_error"),
        "param": error.param if isinstance(error, Refused) else None,
        "code": "invalid_api_key" if status == 401 else error.code,
    }


def _scim_error(status: int, code: str, message: str, headers: dict[str, str] | None) -> JSONResponse:
    kind = "uniqueness" if code == "name_taken" else "invalidValue" if status == 422 else None
    status = 400 if status == 422 else status
    body = {
        "schemas": ["urn:ietf:params:scim:api:messages:2.0:Error"],
        "status": str(status),
        "detail": message,
    }
    return JSONResponse(body | ({"scimType": kind} if kind else {}), status, headers, "application/scim+json")


async def _respond_if_full(request: Request, error: Exception) -> JSONResponse:
    """A large upload waits in a temporary file until it is stored."""
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return await _respond(request, Unavailable("The server's disk is full.", code="disk_full"))
    raise error


async def _respond(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        error = _invalid_request(error.errors())
    elif isinstance(error, HTTPException) and isinstance(error.__cause__, CitewellError):
        error = error.__cause__  # FastAPI wraps whatever is raised while it reads a body.
    elif isinstance(error, HTTPException) and error.status_code == HTTPStatus.BAD_REQUEST:
        error = Invalid(f"The body cannot be read: {error.__cause__ or error.detail}")

    if isinstance(error, CitewellError):
        status, code, message, headers = error.status, error.code, error.message, _HEADERS.get(error.status)
        if isinstance(error, Busy):
            # Without the second, OpenAI's clients would try a spent budget again within seconds.
            is_soon = not isinstance(error, BudgetSpent)
            headers = {"Retry-After": str(error.retry_after), "X-Should-Retry": str(is_soon).lower()}
    elif isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, dict(error.headers or {})
        code = HTTPStatus(status).name.lower()
        if status in (404, 405) and message == HTTPStatus(status).phrase:
            path = mask_credentials(request.url.path[:MAX_PATH])
            message = f"There is no route {request.method} {path}. The reference at /docs lists them."
    else:
        status, code, headers = 500, CitewellError.code, None
        message = "Something went wrong on the server. Its log has the cause."
    note(request, code=code)
    if request.scope["path"].startswith(SCIM_PREFIX):
        return _scim_error(status, code, message, headers)
    if request.scope["path"].startswith("/v1/"):
        known = error if isinstance(error, CitewellError) else CitewellError(message, code=code)
        return JSONResponse({"error": openai_error(known, status)}, 400 if status == 422 else status, headers)
    if request.scope["path"] == authorization.PATH:  # Its clients show the message of no other shape.
        if status == 401 and (services := request.app.state.services).provider:
            headers = {"WWW-Authenticate": authorization.challenge(request, services)}
        failure = {"code": _JSON_RPC_REFUSED, "message": message, "data": {"code": code}}
        return JSONResponse({"jsonrpc": "2.0", "id": None, "error": failure}, status, headers)
    return JSONResponse({"error": {"code": code, "message": message}}, status, headers)
