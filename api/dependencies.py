"""What a route asks for in its signature: the services, and a caller whose key allows the request."""

import math
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from api.requests import identify
from api.services import Services
from api.sessions import caller_from_cookie
from citewell.errors import Busy, Forbidden, Unauthorized
from citewell.records.users import Scope
from citewell.store import external_users, keys
from citewell.store.access import Caller

_bearer = HTTPBearer(auto_error=False, description="An API key, or the identity provider's token.")
# How `{"` begins in base64, and so how every JSON Web Token does.
_JWT_PREFIX = "eyJ"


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
        caller = external_users.admit(app.database, app.provider.bearer(token))
    else:
        caller = keys.authenticate(app.database, token)
    identify(request, caller)
    if seconds := app.rate_limit.wait(caller.key_id or caller.name):
        raise Busy(
            f"This key has made more than {app.rate_limit.per_minute:,} requests a minute.",
            code="rate_limited",
            retry_after=math.ceil(seconds),
        )
    return caller


def _caller(
    request: Request, app: App, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Caller:
    return authenticate(request, app, None if bearer is None else bearer.credentials)


Anyone = Annotated[Caller, Depends(_caller)]


def _with_scope(caller: Caller, scope: Scope) -> Caller:
    if scope not in caller.scopes:
        raise Forbidden(f"This key lacks the scope {scope!r}.", code="insufficient_scope")
    return caller


async def _reader(caller: Anyone) -> Caller:
    return _with_scope(caller, "read")


async def _writer(request: Request, caller: Anyone) -> Caller:
    identify(request, caller, changes=request.method != "GET")
    return _with_scope(caller, "write")


async def _admin(request: Request, caller: Anyone) -> Caller:
    identify(request, caller, changes=request.method != "GET")
    if not caller.admin:
        raise Forbidden("Only an administrator may do this.")
    return caller if request.method == "GET" else _with_scope(caller, "write")


async def _keeper(request: Request, caller: Anyone) -> Caller:
    identify(request, caller, changes=True)
    return _with_scope(caller, "read")


Reader = Annotated[Caller, Depends(_reader)]
Writer = Annotated[Caller, Depends(_writer)]
Admin = Annotated[Caller, Depends(_admin)]
# Whoever may ask may also rate or delete what they asked, which is a change for the audit log.
Keeper = Annotated[Caller, Depends(_keeper)]


async def _search_slot(app: App) -> AsyncIterator[None]:
    """Taken on the event loop, since the queue that it bounds is the one for a thread."""
    if not app.searcher.slots.acquire(blocking=False):
        raise Busy("Too many searches are waiting. Try again in a moment.")
    try:
        yield
    finally:
        app.searcher.slots.release()


SEARCH_SLOT = Depends(_search_slot, scope="function")
