"""The SDK's own client, connected to a test stack over either transport and usable without `await`."""

from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from cli.stack.environment import python


class Host:
    """Has the client's attributes, and its methods as blocking ones."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __getattr__(self, name):
        found = getattr(self.client, name)
        if not callable(found):
            return found
        return lambda *arguments, **options: self.portal.call(lambda: found(*arguments, **options))

    def output(self, tool, **arguments):
        """The structured output of a call that must succeed. The client checks it against its schema."""
        result = self.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def failure(self, tool, **arguments):
        result = self.call_tool(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text


@contextmanager
def connected(stack, key, transport="http", mode="auto"):
    """`mode` is "auto" for the newest protocol, and "legacy" for the one with a handshake."""
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(_client(stack, key, transport, mode)) as client,
    ):
        yield Host(portal, client)


@asynccontextmanager
async def _client(stack, key, transport, mode):
    program, *arguments = python("cli", "mcp")
    command = StdioServerParameters(
        command=program, args=arguments, env=stack.env | {"CITEWELL_API_KEY": key}
    )
    headers = {"Authorization": f"Bearer {key}"}
    async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
        server = (
            command if transport == "stdio" else streamable_http_client(f"{stack.url}/mcp", http_client=http)
        )
        async with Client(server, mode=mode) as client:
            yield client
