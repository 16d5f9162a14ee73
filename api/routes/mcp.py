"""The MCP route. It keeps no sessions, so any replica can answer, and each call shows its key."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, Request, Response
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from api.dependencies import Reader
from api.limits import JSON_MEGABYTES, MEGABYTE
from api.mcp.server import create_server


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    app.state.mcp = StreamableHTTPSessionManager(
        create_server(app.state.services), stateless=True, max_request_body_size=JSON_MEGABYTES * MEGABYTE
    )
    async with app.state.mcp.run():
        yield


router = APIRouter(lifespan=_running)


class _HandedOver(Response):
    """Leaves the request, with its body unread, to the SDK's transport."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await scope["app"].state.mcp.handle_request(scope, receive, send)


@router.post("/mcp", include_in_schema=False)
async def mcp(caller: Reader, request: Request) -> Response:
    request.state.caller = caller
    return _HandedOver()
