"""Connects to an MCP server with the official SDK, for one piece of work and within limits."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from typing import TypeVar

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types import Implementation

from citewell import __version__
from citewell.errors import Cancelled, CitewellError, Unavailable
from citewell.settings.tools import Command
from ingest.sources.guard import Guard
from ingest.sources.proxy import Proxy

T = TypeVar("T")

MOST_REPLY_BYTES = 2**20
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Remote:
    url: str
    guard: Guard
    headers: Mapping[str, str] = field(repr=False)


class Connection:
    """Good for one `run`. Nothing is kept open between calls, so no state passes between users."""

    def __init__(self, server: Remote | Command, seconds: float, cancelled: threading.Event | None) -> None:
        self._server, self._seconds, self._cancelled = server, seconds, cancelled or threading.Event()
        self._proxy: Proxy | None = None
        self._problem: str | None = None

    def run(self, work: Callable[[Client], Awaitable[T]]) -> T:
        """What `work` gives, even if closing then fails. Whatever the server does wrong is `Unavailable`."""
        given: list[T] = []
        try:
            asyncio.run(self._run(work, given))
        except Exception as error:
            if not given:
                raise self._explained(error) from None
        return given[0]

    def restart_clock(self) -> None:
        self._limit.deadline = anyio.current_time() + self._seconds

    async def _run(self, work: Callable[[Client], Awaitable[T]], given: list[T]) -> None:
        with anyio.fail_after(self._seconds) as self._limit:
            async with anyio.create_task_group() as watching, AsyncExitStack() as opened:
                watching.start_soon(self._watch)
                opened.callback(watching.cancel_scope.cancel)
                given.append(await work(await self._open(opened)))

    async def _watch(self) -> None:
        while not self._cancelled.is_set():
            await anyio.sleep(POLL_SECONDS)
        raise Cancelled("The request was cancelled.")

    async def _open(self, opened: AsyncExitStack) -> Client:
        """The client has no callbacks, so a server can ask nothing of the model, the user or the disk."""
        about = Implementation(name="Citewell", version=__version__)
        client = Client(
            await self._transport(opened), client_info=about, validate_tool_results=False, cache=None
        )
        return await opened.enter_async_context(client)

    async def _transport(self, opened: AsyncExitStack) -> Transport | StdioServerParameters:
        if isinstance(self._server, Command):
            # The SDK passes on only a few variables, such as PATH, and so none of Citewell's keys.
            return StdioServerParameters(**self._server.model_dump())
        self._proxy = opened.enter_context(closing(Proxy(self._server.guard)))
        http = httpx2.AsyncClient(
            proxy=self._proxy.url,
            headers={**self._server.headers, "Accept-Encoding": "identity"},
            timeout=None,
            limits=httpx2.Limits(max_keepalive_connections=0),
            event_hooks={"response": [self._bound]},
        )
        return streamable_http_client(self._server.url, http_client=await opened.enter_async_context(http))

    async def _bound(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._problem = f"it answered with status {response.status_code}" if response.is_error else None
        # A small compressed reply can unpack to any size. None was asked for, so one that comes is not read.
        response.headers.pop("Content-Encoding", None)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Capped(response.stream, self._overflow)

    def _overflow(self) -> None:
        self._problem = f"its reply was over {MOST_REPLY_BYTES // 2**20} MB"
        raise httpx2.ReadError(self._problem)

    def _explained(self, error: BaseException) -> CitewellError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, CitewellError):
            return error
        if refusal := self._proxy and self._proxy.take_problem():
            cause = refusal.message
        elif isinstance(error, TimeoutError):
            cause = f"it did not answer within {self._seconds:g} seconds (CITEWELL_TOOL_SECONDS)"
        elif self._problem:
            cause = self._problem
        elif isinstance(error, MCPError | OSError | httpx2.ConnectError):
            cause = str(error)
        else:  # Its own words may quote a header.
            cause = type(error).__name__
        return Unavailable(f"The tool server failed: {cause.rstrip('.')}.", code="tool_server_unavailable")


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, overflow: Callable[[], None]) -> None:
        self._stream, self._overflow = stream, overflow

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for part in self._stream:
            if (size := size + len(part)) > MOST_REPLY_BYTES:
                self._overflow()
            yield part

    async def aclose(self) -> None:
        await self._stream.aclose()
