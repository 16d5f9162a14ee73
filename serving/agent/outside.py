"""Decides which outside tools a run is offered, and which of its calls must wait for the asker."""

import json
import threading
from datetime import timedelta
from typing import Any

from citewell.errors import Conflict, Invalid, Unavailable
from citewell.records.actions import ToolCall
from citewell.records.answers import Step, StepStatus
from citewell.store import actions, audit, tool_servers
from citewell.store.tool_servers import OutsideTool
from serving.method import Request
from serving.outside.definitions import check_arguments
from serving.outside.servers import ToolServers
from serving.tools.tool import Output, Result

PROPOSED = "It needs the asker's approval."
REFUSED = "{} needs the asker's approval, which this question cannot ask for. Nothing was sent."
REPEATED = "This call was made already. Make another, or finish."


class Reply(Output):
    result: str

    def as_text(self) -> str:
        return self.result


class Outside:
    """A call goes out unasked only if its tool is marked read-only, and it can carry nothing private away.

    The run holds something private once it has read any document or database, a conversation's earlier turns,
    or another server's reply. Only a trusted server may then be called without approval.
    """

    def __init__(self, request: Request, servers: ToolServers) -> None:
        self._request, self._servers = request, servers
        usable = tool_servers.usable(servers.database, request.caller)
        self._tools = {tool.name: tool for tool in usable if request.question.outside_tools}
        self._has_read = request.has_history or bool(request.lent or request.resumed)
        self._heard_from: set[str] = set()
        self._made: set[str] = set()
        self.proposal: actions.Proposal | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._tools

    @property
    def offered(self) -> tuple[OutsideTool, ...]:
        return tuple(t for t in self._tools.values() if self._request.actions or not self._needs_approval(t))

    @property
    def not_offered(self) -> list[str]:
        """The names of those that it would have been offered, had it been asked with actions."""
        offered = {tool.name for tool in self.offered}
        return [] if self._request.resumed else [name for name in self._tools if name not in offered]

    def note_reading(self, result: Result) -> None:
        """Call this for all that Citewell's own tools give. Only a search that found nothing is harmless."""
        self._has_read |= result.retrieved is None or bool(result.version_ids)

    def carry_out(
        self, name: str, arguments: dict[str, Any], cancelled: threading.Event
    ) -> tuple[StepStatus, Result]:
        tool, caller = self._tools[name], self._request.caller
        if tool not in self.offered:
            return "invalid", _result(REFUSED.format(name))
        try:
            check_arguments(tool, arguments)
        except Invalid as error:
            return "invalid", _result(error.message)
        if not self._is_new(name, arguments):
            return "repeated", _result(REPEATED)
        if self._needs_approval(tool):
            self.proposal = actions.Proposal(tool, timedelta(minutes=self._servers.settings.action_minutes))
            return "proposed", _result(PROPOSED)
        self._heard_from.add(tool.server)

        def audited() -> None:
            with self._servers.database.system() as connection:
                audit.record_call(connection, caller, name, "running", arguments)

        try:
            outcome = self._servers.call(caller, tool, arguments, cancelled=cancelled, before_sending=audited)
        except (Conflict, Invalid, Unavailable) as error:
            return "failed", _result(error.message)
        return "done" if outcome.call else "failed", _result(outcome.summary, outcome.call)

    def recall(self, step: Step) -> Result:
        """What a step before the pause gave, without taking it again."""
        if step.status != "invalid":
            self._is_new(step.tool, step.arguments)
        return _result(step.summary, step.call)

    def _needs_approval(self, tool: OutsideTool) -> bool:
        holds_private = self._has_read or bool(self._heard_from - {tool.server})
        return not tool.read_only or (holds_private and not tool.trusted)

    def _is_new(self, name: str, arguments: dict[str, Any]) -> bool:
        call = json.dumps([name, arguments], sort_keys=True)
        is_new = call not in self._made
        self._made.add(call)
        return is_new


def _result(summary: str, call: ToolCall | None = None) -> Result:
    return Result(output=Reply(result=call.result) if call else None, summary=summary, call=call)
