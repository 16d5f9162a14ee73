"""Calls to the tools of outside servers: what one gave, its citation, and one that needs approval."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

ActionState = Literal["awaiting", "running", "done", "failed", "unknown", "rejected", "expired", "withdrawn"]

OUTCOMES: dict[ActionState, str] = {
    "awaiting": "The call to {} is waiting for your approval.",
    "running": "The call to {} is under way.",
    "done": "The call to {} was made.",
    "failed": "The call to {} was made, and the tool reported a failure.",
    "unknown": "The outcome of the call to {} is unknown. Check whether it ran before you ask again.",
    "rejected": "You rejected the call to {}, so nothing was sent.",
    "expired": "The call to {} was not approved in time, so nothing was sent.",
    "withdrawn": "The call to {} was withdrawn, because the tool or your access changed. Nothing was sent.",
}


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """A call that succeeded. `tool` is SERVER.TOOL, and `result` is its reply as the checker reads it."""

    tool: str
    arguments: dict[str, Any] = field(hash=False)
    called_at: str
    result: str


@dataclass(frozen=True, kw_only=True)
class ToolCitation(ToolCall):
    """A slice of a call's result: `quote` always equals `result[start:end]`."""

    kind: Literal["tool"] = "tool"
    collection: str = ""
    start: int
    end: int
    quote: str
    addresses_model: bool = False


@dataclass(frozen=True, kw_only=True)
class Action:
    """A call that the agent proposed at its `step`, and that only the asker can let through.

    A `read_only` one needs approval only because its arguments could carry private text away.
    `outcome` says its `state` in words. `arguments_text` is the arguments' JSON with every invisible
    character escaped. Both forms are None once the asker has lost something that they were written from.
    """

    id: str
    step: int
    tool: str
    description: str
    arguments: dict[str, Any] | None
    arguments_text: str | None
    read_only: bool
    edited: bool
    state: ActionState
    outcome: str
    expires_at: datetime
