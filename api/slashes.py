"""Keeps a name with an escaped slash in one piece, so that its own route gets it and says what is wrong.

The server decodes a path before it is routed. `HR%2FLegal` would then match no route, and `HR%2Facceptance`
the wrong one.
"""

from urllib.parse import unquote

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

# One of the code points that Unicode keeps for use inside a program.
_STAND_IN = "\ufdd0"


class KeepSlashes:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        raw: bytes = scope.get("raw_path") or b""
        if b"%2f" in raw.lower():
            scope["path"] = "/".join(unquote(part).replace("/", _STAND_IN) for part in raw.split(b"/"))
        await self._app(scope, receive, send)


async def restore(request: Request) -> None:
    """Every route's first dependency."""
    scope = request.scope
    if _STAND_IN in scope["path"]:
        scope["path"] = scope["path"].replace(_STAND_IN, "/")
        scope["path_params"] = {
            name: value.replace(_STAND_IN, "/") for name, value in scope["path_params"].items()
        }
