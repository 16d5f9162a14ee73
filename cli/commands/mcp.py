"""`citewell mcp`."""

import asyncio
import signal

import typer

from citewell.client import Client
from citewell.settings import load_settings
from cli.stack.connection import connect


def mcp() -> None:
    """Serve MCP on standard input and output, for a host such as an editor or a chat app to start."""
    from cli.bridge import bridge  # the SDK takes a second to import, which no other command should pay

    with connect(load_settings()) as (url, key):
        with Client(url, key) as client:
            client.collections()  # Names the cause if the key or the address is wrong.
        # An exception could not unwind past the thread that reads standard input. A stack that this
        # command started stops by itself once its last user has gone.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        asyncio.run(bridge(client.url, key.strip()))


def register(app: typer.Typer) -> None:
    app.command()(mcp)
