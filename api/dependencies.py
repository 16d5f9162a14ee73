"""What a route asks for in its signature: the services, and a caller whose key allows the request."""

import math
import threading
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from fastapi.security.utils import get_authorization_scheme_param

from api.forwarding import person_behind
from api.mcp import authorization
from api.relay import until_left
from api.requests import identify, name_subject
from api.services import Services
from api.sessions import caller_from_cookie
from citewell.errors import Busy, Forbidden, Unauthorized
from citewell.records.users import Scope
from citewell.store import external_users, keys
from citewell.store.access import Caller
from citewell.turns import working_for

# How `{"` begins in base64, and so how every JSON Web Token does.
_JWT_PREFIX = "eyJ"
_CALLER = "citewell.caller"


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


App = Annotated[Services, Depends(_services)]


def authenticate(request: Request, app: Services, token: str | None) -> Caller:
    """The one way in: an API key, the identity provider's token, or else the browser's session."""
    if token is None:
        caller = caller_from_cookie(request, app)
        if caller is None:
            raise Unauthorized("Send your key in the header `Authorization: Bearer KEY`.")
    elif app.provider is not None and token.startswith(_JWT_PREFIX):
        claims = app.provider.bearer(token, authorization.audiences(request, app))
        caller = external_users.admit(app.database, claims)
    else:
        caller = keys.authenticate(app.database, token)
    identify(request, caller)  # So that a refused name is recorded against its key.
    if token is not None:
        caller = person_behind(request, app.database, caller)
        identify(request, caller)
    if seconds := app.rate_limit.wait(f"{caller.key_id} {caller.id}"):
        raise Busy(
            f"This key has made more than {app.rate_limit.per_minute:,} requests a minute.",
            code="rate_limited",
            retry_after=math.ceil(seconds),
        )
    return caller


async def check_key(request: Request) -> Caller:
    """Once for each request: before a large body is read, or else before the route runs."""
    if _CALLER not in request.scope:
        scheme, given = get_authorization_scheme_param(request.headers.get("Authorization"))
        token = given if given and scheme.lower() == "bearer" else None
        app = await _services(request)
        request.scope[_CALLER] = await run_in_threadpool(authenticate, request, app, token)
    caller: Caller = request.scope[_CALLER]
    return caller


class _Caller(SecurityBase):
    """The dependency is its own OpenAPI scheme, since FastAPI solves each nested one anew for every use."""

    model = HTTPBearer(description="An API key, or the identity provider's token.")
    scheme_name = "HTTPBearer"

    async def __call__(self, request: Request) -> AsyncIterator[Caller]:
        """All that the request does from here on counts against the caller's share, and their budget."""
        app, caller = await _services(request), await check_key(request)
        with working_for(caller.id), app.metering(caller), app.request_slots.take():
            await name_subject(request, app.database)
            yield caller


Anyone = Annotated[Caller, Depends(_Caller())]


def with_scope(caller: Caller, scope: Scope) -> Caller:
    if scope not in caller.scopes:
        raise Forbidden(f"This key lacks the scope {scope!r}.", code="insufficient_scope")
    return caller


async def _reader(caller: Anyone) -> Caller:
    return with_scope(caller, "read")


async def _writer(request: Request, caller: Anyone) -> Caller:
    identify(request, caller, changes=request.method != "GET")
    return with_scope(caller, "write")


async def _admin(request: Request, caller: Anyone) -> Caller:
    identify(request, caller, changes=request.method != "GET")
    if not caller.admin:
        raise Forbidden("Only an administrator may do this.")
    return caller if request.method == "GET" else with_scope(caller, "write")


async def _keeper(request: Request, caller: Anyone) -> Caller:
    identify(request, caller, changes=True)
    return with_scope(caller, "read")


Reader = Annotated[Caller, Depends(_reader)]
Writer = Annotated[Caller, Depends(_writer)]
Admin = Annotated[Caller, Depends(_admin)]
# Whoever may ask may also rate or delete what they asked, which is a change for the audit log.
Keeper = Annotated[Caller, Depends(_keeper)]


async def _until_left(request: Request, _: Anyone) -> AsyncIterator[threading.Event]:
    async with until_left(request) as cancelled:
        yield cancelled


# Set when the client leaves, which ends the route's waits and model runs. The body must have been read.
Left = Annotated[threading.Event, Depends(_until_left, scope="function")]


async def _search_slot(request: Request, caller: Anyone) -> AsyncIterator[Caller]:
    with (await _services(request)).search_slots.take():
        async with until_left(request):
            yield caller


SEARCH_SLOT = Depends(_search_slot, scope="function")


async def _searching(caller: Annotated[Caller, SEARCH_SLOT]) -> Caller:
    return with_scope(caller, "read")


# A reader who holds one of the slots for searches, and whose search ends if they leave.
Searching = Annotated[Caller, Depends(_searching, scope="function")]
