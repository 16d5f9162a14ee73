"""Stores outside MCP servers, the tools that they list, and who may use which."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

from psycopg.types.json import Json

from citewell.errors import Conflict, Invalid
from citewell.records.tool_servers import ListedTool, ToolServer
from citewell.store.access import Caller
from citewell.store.database import Connection, Database, missing

# A server's name has no dot, so SERVER.TOOL can be read in only one way.
SERVER_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,39}", re.ASCII)
TOOL_NAME = re.compile(r"\w[\w./-]{0,127}", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Registration:
    """What an administrator says of a server. `headers` are encrypted."""

    name: str
    url: str | None = None
    command: str | None = None
    headers: bytes | None = None
    trusted: bool = False

    @property
    def location(self) -> tuple[str | None, str | None]:
        return self.url, self.command


@dataclass(frozen=True, kw_only=True)
class Listing:
    """One tool that a server listed. `problem` is why it cannot be used."""

    name: str
    definition: dict[str, Any]
    fingerprint: str
    problem: str | None


@dataclass(frozen=True, kw_only=True)
class OutsideTool:
    """A tool that is switched on for a caller, as it was approved."""

    server: str
    own_name: str
    description: str
    schema: dict[str, Any]
    fingerprint: str
    read_only: bool
    trusted: bool

    @property
    def name(self) -> str:
        return f"{self.server}.{self.own_name}"


def registration(database: Database, name: str) -> Registration | None:
    if not SERVER_NAME.fullmatch(name):
        return None
    with database.system() as connection:
        row = connection.execute(
            "SELECT name, url, command, headers, trusted FROM tool_servers WHERE name = %s", (name,)
        ).fetchone()
    return row and Registration(**row._asdict())


def put(database: Database, server: Registration) -> None:
    """The tools of a server that has moved are switched off, since another program may answer there."""
    if not SERVER_NAME.fullmatch(server.name):
        raise Invalid(
            f"{server.name!r:.200} cannot name a tool server: use up to 40 letters, digits, _ and -"
        )
    with database.system() as connection:
        if not _is_at(connection, server):
            connection.execute("UPDATE outside_tools SET is_changed = true WHERE server = %s", (server.name,))
        connection.execute(
            """INSERT INTO tool_servers (name, url, command, headers, trusted) VALUES (%s, %s, %s, %s, %s)
               ON CONFLICT (name) DO UPDATE SET (url, command, headers, trusted)
                   = (excluded.url, excluded.command, excluded.headers, excluded.trusted)""",
            astuple(server),
        )


def get(database: Database, name: str) -> ToolServer:
    for server in describe(database, name) if SERVER_NAME.fullmatch(name) else ():
        return server
    raise missing("tool_server", name)


def describe(database: Database, name: str | None = None) -> list[ToolServer]:
    """All servers, or the one named."""
    with database.system() as connection:
        rows = connection.execute(
            """SELECT name, url, command, headers IS NOT NULL AS has_headers, trusted, error, listed_at,
                      ARRAY(SELECT to_json(t) FROM (
                                SELECT name, state, definition, fingerprint, approved, problem, users,
                                       read_only
                                FROM outside_tools WHERE server = s.name ORDER BY name) AS t) AS tools
               FROM tool_servers s WHERE coalesce(name = %s, true) ORDER BY name""",
            (name,),
        ).fetchall()
    return [ToolServer(**row._asdict() | {"tools": tuple(map(_listed, row.tools))}) for row in rows]


def delete(database: Database, name: str) -> None:
    get(database, name)
    with database.system() as connection:
        connection.execute("DELETE FROM tool_servers WHERE name = %s", (name,))


def record_listing(database: Database, server: Registration, tools: Sequence[Listing]) -> None:
    """Switches off each approved tool that now differs. One that is off is forgotten once it is gone."""
    with database.system() as connection:
        if not _is_at(connection, server):
            return
        connection.execute(
            "UPDATE tool_servers SET error = NULL, listed_at = now() WHERE name = %s", (server.name,)
        )
        connection.cursor().executemany(
            """INSERT INTO outside_tools AS t (server, name, definition, fingerprint, problem)
               VALUES (%s, %s, %s, %s, %s)
               ON CONFLICT (server, name) DO UPDATE
               SET (definition, fingerprint, problem, is_listed, is_changed) = (
                   excluded.definition, excluded.fingerprint, excluded.problem, true,
                   t.is_changed OR t.fingerprint <> excluded.fingerprint)
               WHERE t.fingerprint <> excluded.fingerprint OR NOT t.is_listed""",
            [(server.name, t.name, Json(t.definition), t.fingerprint, t.problem) for t in tools],
        )
        others = (server.name, [tool.name for tool in tools])
        connection.execute(
            "DELETE FROM outside_tools WHERE server = %s AND name <> ALL(%s) AND approved IS NULL", others
        )
        connection.execute(
            "UPDATE outside_tools SET is_listed = false WHERE server = %s AND name <> ALL(%s)", others
        )


def record_error(database: Database, server: Registration, message: str) -> None:
    with database.system() as connection:
        if _is_at(connection, server):
            connection.execute("UPDATE tool_servers SET error = %s WHERE name = %s", (message, server.name))


def approve(
    database: Database, server: str, name: str, *, fingerprint: str, users: Sequence[str], read_only: bool
) -> None:
    """Switch a tool on, if its definition is still the one with this `fingerprint`."""
    with database.system() as connection:
        tool = _lock_tool(connection, server, name)
        if tool.state in ("gone", "unusable"):
            raise Conflict(tool.problem or "Its server no longer lists this tool.", code="tool_unusable")
        if tool.fingerprint != fingerprint:
            raise Conflict("The tool has changed since you read it. Read it again.", code="tool_changed")
        connection.execute(
            """UPDATE outside_tools SET approved = definition, is_changed = false, users = %s, read_only = %s
               WHERE server = %s AND name = %s""",
            (list(users), read_only, server, name),
        )


def switch_off(database: Database, server: str, name: str) -> None:
    with database.system() as connection:
        _lock_tool(connection, server, name)
        connection.execute(
            """UPDATE outside_tools SET approved = NULL, users = '{}', read_only = false
               WHERE server = %s AND name = %s""",
            (server, name),
        )


def usable(database: Database, caller: Caller) -> tuple[OutsideTool, ...]:
    """The tools that are on, and whose `users` name the caller. Being an administrator adds none."""
    with database.system() as connection:
        rows = connection.execute(
            """SELECT server, t.name AS own_name, coalesce(approved->>'description', '') AS description,
                      approved->'inputSchema' AS schema, fingerprint, read_only, trusted
               FROM outside_tools t JOIN tool_servers s ON s.name = t.server
               WHERE state = 'on' AND users && %s::text[] ORDER BY server, t.name""",
            (caller.principals,),
        )
        return tuple(OutsideTool(**row._asdict()) for row in rows)


def _is_at(connection: Connection, server: Registration) -> bool:
    """Whether it is still registered at this location. Its row is locked."""
    query = "SELECT url, command FROM tool_servers WHERE name = %s FOR UPDATE"
    return connection.execute(query, (server.name,)).fetchone() == server.location


def _lock_tool(connection: Connection, server: str, name: str) -> Any:
    query = "SELECT state, problem, fingerprint FROM outside_tools WHERE server = %s AND name = %s FOR UPDATE"
    if SERVER_NAME.fullmatch(server) and TOOL_NAME.fullmatch(name):
        for row in connection.execute(query, (server, name)):
            return row
    raise missing("tool", f"{server}.{name}")


def _listed(row: dict[str, Any]) -> ListedTool:
    return ListedTool(users=tuple(row.pop("users")), **row)
