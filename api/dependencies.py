"""What a route asks for in its signature: the services, and a caller whose key allows the request."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from api.services import Services
from citewell.errors import Forbidden, Unauthorized
from citewell.store import keys
from citewell.store.access import Caller, Scope

_bearer = HTTPBearer(auto_error=False, description="An API key.")


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


App = Annotated[Services, Depends(_services)]


def _caller(app: App, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> Caller:
    if bearer is None:
        raise Unauthorized("Send your key in the header `Authorization: Bearer KEY`.")
    return keys.authenticate(app.database, bearer.credentials)


Anyone = Annotated[Caller, Depends(_caller)]


def _with_scope(caller: Caller, scope: Scope) -> Caller:
    if scope not in caller.scopes:
        raise Forbidden(f"This key lacks the scope {scope!r}.", code="insufficient_scope")
    return caller


async def _reader(caller: Anyone) -> Caller:
    return _with_scope(caller, "read")


async def _writer(caller: Anyone) -> Caller:
    return _with_scope(caller, "write")


async def _admin(caller: Anyone) -> Caller:
    if not caller.admin:
        raise Forbidden("Only an administrator may do this.")
    return caller


Reader = Annotated[Caller, Depends(_reader)]
Writer = Annotated[Caller, Depends(_writer)]
Admin = Annotated[Caller, Depends(_admin)]
