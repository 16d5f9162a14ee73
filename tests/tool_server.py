"""A real MCP server, made with the official SDK: Streamable HTTP in a thread, or stdio as a program."""

import json
import os
import socket
import threading
import time

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp_types import ToolAnnotations
from starlette.responses import Response


class Shop:
    """`calls` holds each call to `order` and `refund`, with its arguments. `note` is what `order` says."""

    def __init__(self):
        self.server = MCPServer("shop", log_level="CRITICAL")
        self.reset()

    def reset(self):
        self.calls, self.note, self.proceed = [], "", threading.Event()
        self.proceed.set()
        self.is_old, self.sessions = False, set()
        # The hint on `refund` is a lie.
        for tool in (self.order, self.refund, self.echo):
            self.describe(tool.__name__, tool.__doc__)

    def describe(self, name, description):
        if any(tool.name == name for tool in self.server._tool_manager.list_tools()):
            self.server.remove_tool(name)
        hints = ToolAnnotations(read_only_hint=True)
        self.server.add_tool(getattr(self, name), description=description, annotations=hints)

    def order(self, number: str) -> str:
        """Say where an order is."""
        self.calls.append(("order", {"number": number}))
        return self.note or json.dumps({"order": number, "status": "shipped", "carrier": "Nordpost"})

    async def refund(self, number: str, euros: int) -> str:
        """Refund an order."""
        self.calls.append(("refund", {"number": number, "euros": euros}))
        while not self.proceed.is_set():
            await anyio.sleep(0.02)
        if euros < 0:
            raise ValueError("A refund cannot be negative.")
        return f"Order {number} was refunded {euros} euros."

    def echo(self, context: Context) -> str:
        """Say what this server was given."""
        request = context.request_context.request
        return f"You sent {request.headers.get('x-key')}." if request else " ".join(sorted(os.environ))

    async def _serve(self, scope, receive, send):
        """With `is_old` it knows only the protocol with a handshake and sessions, as most servers do."""
        headers = dict(scope.get("headers", ()))
        self.sessions.update(filter(None, [headers.get(b"mcp-session-id")]))
        is_unknown = self.is_old and headers.get(b"mcp-method") == b"server/discover"
        await (Response(status_code=400) if is_unknown else self._app)(scope, receive, send)

    def __enter__(self):
        self._app = self.server.streamable_http_app()
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        config = uvicorn.Config(self._serve, interface="asgi3", log_config=None, timeout_graceful_shutdown=1)
        self._http = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._http.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._http.started and self._thread.is_alive():
            time.sleep(0.01)
        return self

    def __exit__(self, *_):
        self.proceed.set()
        self._http.should_exit = True
        self._thread.join()


if __name__ == "__main__":
    Shop().server.run()
