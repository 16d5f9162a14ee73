"""What a route asks for in its signature: the services, and a caller whose key allows the request."""

import math
import threading
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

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

_bearer = HTTPBearer(auto_error=False, description="An API key, or the identity provider's token.")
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
        bearer = await _bearer(request)
        token = None if bearer is None else bearer.credentials
        request.scope[_CALLER] = await run_in_threadpool(
            authenticate, request, await _services(request), token
        )
    caller: Caller = request.scope[_CALLER]
    return caller


async def _caller(
    request: Request, app: App, _: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> AsyncIterator[Caller]:
    """All that the request does from here on counts against the caller's share, and their budget."""
    caller = await check_key(request)
    with working_for(caller.id), app.metering(caller), app.request_slots.take():
        await name_subject(request, app.database)
        yield caller


Anyone = Annotated[Caller, Depends(_caller)]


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


async def _search_slot(app: App, _: Left) -> AsyncIterator[None]:
    with app.search_slots.take():
        yield


SEARCH_SLOT = Depends(_search_slot, scope="function")
