"""Routes for outside MCP servers, which administrators register, and for the tools that a caller may use."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import Field

from api.dependencies import Admin, App, Reader
from api.fields import Body, Link, Principals, Text
from api.requests import note
from citewell import credentials
from citewell.errors import Invalid
from citewell.principals import checked_principals
from citewell.records.tool_servers import ToolServer, UsableTool
from citewell.store import tool_servers
from citewell.store.tool_servers import Registration

router = APIRouter(prefix="/api", tags=["tools"])

_ONE = "/tool-servers/{name}"
_TOOL = f"{_ONE}/tools/{{tool:path}}"

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]
HeaderValue = Annotated[str, Field(pattern=r"^[!-~]([ -~]*[!-~])?$", max_length=16_384)]


class ServerFields(Body):
    """A field that is left out is kept."""

    url: Link | None = None
    """A Streamable HTTP endpoint. A private host must be in CITEWELL_SOURCES_ALLOW."""
    command: Annotated[Text, Field(min_length=1, max_length=200)] | None = Field(None, examples=[None])
    """In place of `url`: the name of a stdio server in CITEWELL_TOOL_COMMANDS."""
    headers: Annotated[dict[HeaderName, HeaderValue], Field(max_length=20)] | None = None
    """Sent with each request, and never shown again. They are dropped when the host changes."""
    trusted: bool = False
    """It may be sent documents' text, so its read-only tools never need approval. A move resets this."""


class ToolFields(Body):
    fingerprint: Annotated[Text, Field(max_length=64)]
    """That of the definition which you read."""
    users: Principals
    """Whose questions may use it."""
    read_only: bool = False
    """You vouch that it changes nothing. What the server itself hints is ignored."""


@router.get("/tools")
def list_usable_tools(app: App, caller: Reader) -> list[UsableTool]:
    """The outside tools that the caller's questions may use."""
    return [
        UsableTool(
            name=each.name, description=each.description, read_only=each.read_only, trusted=each.trusted
        )
        for each in tool_servers.usable(app.database, caller)
    ]


@router.get("/tool-servers")
def list_tool_servers(app: App, _: Admin) -> list[ToolServer]:
    return tool_servers.describe(app.database)


@router.put(_ONE)
def put_tool_server(app: App, _: Admin, request: Request, name: str, fields: ServerFields) -> ToolServer:
    """Register or change a server, and list its tools. Each is off until it is approved."""
    server = before = tool_servers.registration(app.database, name) or Registration(name=name)
    if (fields.url or fields.command) and (fields.url, fields.command) != before.location:
        server = Registration(name=name, url=fields.url, command=fields.command)
        server = replace(server, headers=before.headers) if _host(server) == _host(before) else server
    if bool(server.url) == bool(server.command):
        raise Invalid("Give either a `url` or a `command`.")
    if "trusted" in fields.model_fields_set:
        server = replace(server, trusted=fields.trusted)
    if "headers" in fields.model_fields_set:
        encrypted = credentials.encrypt(app.settings, fields.headers) if fields.headers else None
        server = replace(server, headers=encrypted)
    # A query string may hold a key.
    note(request, location=(server.url or "").partition("?")[0] or server.command, trusted=server.trusted)
    return app.answerer.servers.register(server)


@router.get(_ONE)
def get_tool_server(app: App, _: Admin, name: str) -> ToolServer:
    return tool_servers.get(app.database, name)


@router.delete(_ONE, status_code=204)
def delete_tool_server(app: App, _: Admin, name: str) -> None:
    tool_servers.delete(app.database, name)


@router.post(f"{_ONE}/refresh")
def refresh_tool_server(app: App, _: Admin, name: str) -> ToolServer:
    """List its tools again, which also happens before each call."""
    return app.answerer.servers.refresh(name)


@router.put(_TOOL)
def approve_tool(
    app: App, _: Admin, request: Request, name: str, tool: str, fields: ToolFields
) -> ToolServer:
    """Switch a tool on, until its definition changes."""
    users = checked_principals(fields.users)
    note(request, **fields.model_dump())
    tool_servers.approve(
        app.database, name, tool, fingerprint=fields.fingerprint, users=users, read_only=fields.read_only
    )
    return tool_servers.get(app.database, name)


@router.delete(_TOOL, status_code=204)
def switch_tool_off(app: App, _: Admin, name: str, tool: str) -> None:
    tool_servers.switch_off(app.database, name, tool)


def _host(server: Registration) -> list[str]:
    return (server.url or "").split("/")[:3]
