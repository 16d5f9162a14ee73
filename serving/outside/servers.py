"""Lists the tools of a registered server, and calls one if it is still what was approved."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from urllib.parse import urlsplit

from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult

from citewell import credentials
from citewell.errors import Conflict, Invalid, Unavailable
from citewell.guardrails import MASK, mask_credentials
from citewell.records.actions import ToolCall
from citewell.records.tool_servers import ToolServer
from citewell.settings import Settings
from citewell.store import tool_servers
from citewell.store.access import Caller
from citewell.store.database import Database, missing
from citewell.store.tool_servers import OutsideTool, Registration
from citewell.telemetry import tracing
from ingest.sources.guard import Guard
from serving.llm.escaping import printable
from serving.outside.connection import Connection, Remote
from serving.outside.definitions import listing_of
from serving.outside.replies import text_of

MOST_TOOLS = 500
SUMMARY_CHARACTERS = 300
# A shorter word of a header, such as "Bearer", is no secret.
SHORTEST_SECRET = 8
CUT = "\n\n[The rest was cut off.]"
SWITCHED_OFF = (
    "{} has changed or was switched off, so nothing was sent. An administrator can approve it again."
)


@dataclass(frozen=True)
class Outcome:
    """What came of a call that was sent."""

    status: Literal["done", "failed", "unknown"]
    summary: str
    call: ToolCall | None = None


@dataclass(frozen=True)
class ToolServers:
    settings: Settings
    database: Database

    def register(self, server: Registration) -> ToolServer:
        """One that is down is stored too, with its error."""
        if server.url:
            Guard(self.settings).check_host(urlsplit(server.url).hostname)
        self._connection(server, None)
        tool_servers.put(self.database, server)
        return self.refresh(server.name)

    def refresh(self, name: str) -> ToolServer:
        if (server := tool_servers.registration(self.database, name)) is None:
            raise missing("tool_server", name)
        try:
            self._connection(server, None).run(lambda client: self._list(server, client))
        except (Invalid, Unavailable) as error:
            tool_servers.record_error(self.database, server, printable(error.message)[:SUMMARY_CHARACTERS])
        return tool_servers.get(self.database, name)

    def call(
        self,
        caller: Caller,
        tool: OutsideTool,
        arguments: dict[str, Any],
        *,
        cancelled: threading.Event | None = None,
        before_sending: Callable[[], None] = lambda: None,
    ) -> Outcome:
        """Send the call once, with no retry. Any error but `Cancelled` means that nothing was sent.

        The tools are listed first, on the same connection, so a definition that has changed is never called.
        """
        switched_off = Conflict(SWITCHED_OFF.format(tool.name), code="tool_changed")
        if (server := tool_servers.registration(self.database, tool.server)) is None:
            raise switched_off
        connection, is_sent = self._connection(server, cancelled), False

        async def send(client: Client) -> Outcome:
            nonlocal is_sent
            is_same = (await self._list(server, client)).get(tool.own_name) == tool.fingerprint
            if not (is_same and tool in tool_servers.usable(self.database, caller)):
                raise switched_off
            before_sending()
            is_sent = True
            connection.restart_clock()
            return await self._send(client, server, tool, arguments)

        with tracing.span(f"execute_tool {tool.name}"):
            tracing.annotate({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.name})
            try:
                return connection.run(send)
            except Unavailable as error:
                summary = self._summary(server, error.message)
                if is_sent:
                    return Outcome("unknown", summary)
                with suppress(Unavailable):
                    tool_servers.record_error(self.database, server, summary)
                raise Unavailable(f"{summary} Nothing was sent.", code=error.code) from None

    async def _list(self, server: Registration, client: Client) -> dict[str, str]:
        """Store what the server lists, and give each tool's fingerprint."""
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) <= MOST_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        if len(tools) > MOST_TOOLS:
            raise Unavailable(f"The tool server lists more than {MOST_TOOLS} tools.")
        listed = [listing_of(server, tool) for tool in tools]
        tool_servers.record_listing(self.database, server, listed)
        return {each.name: each.fingerprint for each in listed}

    async def _send(
        self, client: Client, server: Registration, tool: OutsideTool, arguments: dict[str, Any]
    ) -> Outcome:
        called_at = datetime.now(UTC).isoformat(timespec="seconds")
        try:
            # The client's own `call_tool` sends again after some replies, and the session's never does.
            reply = await client.session.call_tool(tool.own_name, arguments, allow_input_required=True)
        except MCPError as error:
            if error.code not in (INVALID_PARAMS, METHOD_NOT_FOUND):
                raise
            return Outcome("failed", self._summary(server, error.message))
        if not isinstance(reply, CallToolResult):
            return Outcome("failed", "The tool asked for further input, which Citewell never gives.")
        text, limit = self._masked(server, text_of(reply)), self.settings.tool_result_characters
        summary = self._summary(server, text) or "The tool gave no text."
        if reply.is_error:
            return Outcome("failed", summary)
        # At a space, since half of a figure would be another figure.
        result = text if len(text) <= limit else text[: limit + 1].rsplit(maxsplit=1)[0] + CUT
        call = ToolCall(tool=tool.name, arguments=arguments, called_at=called_at, result=result)
        return Outcome("done", summary, call)

    def _connection(self, server: Registration, cancelled: threading.Event | None) -> Connection:
        seconds, commands = self.settings.tool_seconds, self.settings.tool_commands
        if server.url:
            return Connection(
                Remote(server.url, Guard(self.settings), self._headers(server)), seconds, cancelled
            )
        if server.command not in commands:
            raise Invalid(f"CITEWELL_TOOL_COMMANDS has no {server.command!r:.60}.", code="unknown_command")
        return Connection(commands[server.command], seconds, cancelled)

    def _headers(self, server: Registration) -> Mapping[str, str]:
        return credentials.decrypt(self.settings, server.headers) if server.headers else {}

    def _masked(self, server: Registration, text: str) -> str:
        """A server may repeat the secret that it was sent, which the asker must not learn."""
        text = printable(text)
        for word in " ".join(self._headers(server).values()).split():
            text = text.replace(word, MASK) if len(word) >= SHORTEST_SECRET else text
        return mask_credentials(text) if self.settings.mask_credentials else text

    def _summary(self, server: Registration, text: str) -> str:
        line = " ".join(self._masked(server, text).split())
        return line if len(line) <= SUMMARY_CHARACTERS else f"{line[:SUMMARY_CHARACTERS]}…"
