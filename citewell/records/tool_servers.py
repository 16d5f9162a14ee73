"""Outside MCP servers, and the tools that they list."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class ListedTool:
    """A tool as its server last listed it. Only one that is `on` is offered, and only to its `users`.

    It is `changed` once its `definition` has differed from the one that was `approved`, `gone` while it is
    not listed, and `unusable` for its `problem`. `read_only` is the administrator's mark, not the server's.
    """

    name: str
    state: Literal["off", "on", "changed", "gone", "unusable"]
    definition: dict[str, Any]
    fingerprint: str
    approved: dict[str, Any] | None
    problem: str | None
    users: tuple[str, ...]
    read_only: bool


@dataclass(frozen=True, kw_only=True)
class ToolServer:
    """It has a `url`, or else a `command` of CITEWELL_TOOL_COMMANDS. A `trusted` one may be sent documents.

    `error` is why its tools could not be listed at the last try, and `listed_at` is when they last were.
    """

    name: str
    url: str | None
    command: str | None
    has_headers: bool
    trusted: bool
    error: str | None
    listed_at: datetime | None
    tools: tuple[ListedTool, ...]


@dataclass(frozen=True, kw_only=True)
class UsableTool:
    """A tool that the caller's questions may use, as SERVER.TOOL."""

    name: str
    description: str
    read_only: bool
    trusted: bool
