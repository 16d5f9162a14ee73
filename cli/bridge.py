"""MCP on standard streams. Each request is passed on to a server's /mcp, so no model is loaded here."""

from typing import Any

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from mcp.server.stdio import stdio_server

from citewell import __version__
from citewell.transport import UNPROXIED


async def bridge(url: str, key: str) -> None:
    """Until the host closes standard input. It outlives a restart of the server."""
    http = httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {key}"}, timeout=httpx2.Timeout(600, connect=10), mounts=UNPROXIED
    )
    transport = streamable_http_client(f"{url}/mcp", http_client=http, keep_open_on_network_error=True)
    async with http, Client(transport, cache=None, validate_tool_results=False) as remote:
        server = _facing(remote, url)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


def _facing(remote: Client, url: str) -> Server[Any]:
    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return await remote.call_tool(params.name, params.arguments)
        except MCPError as error:
            cause = f"Citewell at {url} did not take the call: {error.message}"
            return types.CallToolResult(content=[types.TextContent(text=cause)], is_error=True)

    return Server(
        "citewell",
        title="Citewell",
        version=__version__,
        instructions=remote.instructions,
        on_call_tool=call_tool,
        on_list_tools=lambda *_: remote.list_tools(),
        on_list_resources=lambda _, params: remote.list_resources(cursor=params.cursor if params else None),
        on_list_resource_templates=lambda *_: remote.list_resource_templates(),
        on_read_resource=lambda _, params: remote.read_resource(params.uri),
        on_list_prompts=lambda *_: remote.list_prompts(),
        on_get_prompt=lambda _, params: remote.get_prompt(params.name, params.arguments),
    )
