"""Carries out the asker's decision on a proposed call, and takes the paused run up again.

A paused run is its stored answer. Going on takes its steps again as the asker, with the rights that they have
now, except that no outside call is ever repeated.
"""

import threading
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from citewell.errors import Cancelled, CitewellError, Conflict
from citewell.records.actions import OUTCOMES, Action, ActionState
from citewell.records.answers import Answer
from citewell.store import actions, answers, audit, paused, tool_servers
from citewell.store.access import Caller
from citewell.store.database import Connection, missing
from citewell.turns import NOBODY, working_for
from serving.answering import Answerer
from serving.outside.definitions import check_arguments
from serving.outside.servers import Outcome, ToolServers

# Beyond the call's own time: enough to close the connection and store the outcome.
GRACE = timedelta(seconds=30)
NO_REPLY = "The call was sent, and no reply has been stored."
REJECTED = "The asker rejected this call. It was not made."
UNFINISHED = "The answer could not be finished: {} Send the same decision again. No call is made twice."


@dataclass(frozen=True, kw_only=True)
class Decision:
    """With no `action_id` it is about the first action, so that a retry never approves a later one unseen."""

    answer_id: str
    approve: bool
    arguments: dict[str, Any] | None = None
    action_id: str | None = None


def decide(answerer: Answerer, caller: Caller, decision: Decision, cancelled: threading.Event) -> Answer:
    """The answer as it then stands. Once a call has been made, no failure hides that from the asker."""
    database = answerer.servers.database
    answer = settle(answerer.servers, caller, decision)
    if not (answer.interrupted and answer.actions[-1].state != "running"):
        return answer
    try:
        run = paused.find(database, caller, answer)
        may_act = all(action.state != "rejected" for action in answer.actions)
        events = answerer.answer(
            caller, run.scope.collections, run.question, cancelled, agent=True, actions=may_act, resumed=run
        )
        *_, last = events
    except Cancelled:
        raise
    except CitewellError as error:
        answer = answers.get(database, caller, answer.id)
        return replace(
            answer, notices=(*answer.notices, *[UNFINISHED.format(error.message)] * answer.interrupted)
        )
    assert isinstance(last, Answer)
    return last


def settle(servers: ToolServers, caller: Caller, decision: Decision) -> Answer:
    """Make the call or reject it, unless this same decision was carried out before."""
    answer = answers.get(servers.database, caller, decision.answer_id)
    action = _meant(answer, decision)
    if action.state != "awaiting":
        _check_repeats(action, decision)
        return answer
    settling = _Settling(servers, caller, answer, action)
    if decision.approve:
        settling.approve((action.arguments or {}) if decision.arguments is None else decision.arguments)
    else:
        settling.reject()
    with working_for(NOBODY):
        return answers.get(servers.database, caller, answer.id)


def _meant(answer: Answer, decision: Decision) -> Action:
    if not answer.actions:
        raise Conflict("This answer proposed no action.", code="no_action")
    if decision.action_id is None and answer.actions[1:] and answer.status == "awaiting_approval":
        message = (
            "The first action was decided, and another is waiting. Read it, and give its id as `action`."
        )
        raise Conflict(message, code="action_needed")
    for action in answer.actions:
        if decision.action_id in (None, action.id):
            return action
    raise missing("action", decision.action_id)


def _check_repeats(action: Action, decision: Decision) -> None:
    if action.state in ("running", "expired", "withdrawn"):
        raise Conflict(action.outcome, code=f"action_{action.state}")
    is_same_call = (
        decision.arguments == action.arguments if decision.arguments is not None else not action.edited
    )
    if decision.approve == (action.state == "rejected") or (decision.approve and not is_same_call):
        raise Conflict(f"This action was already decided otherwise. {action.outcome}", code="action_decided")


@dataclass(frozen=True)
class _Settling:
    servers: ToolServers
    caller: Caller
    answer: Answer
    action: Action

    def reject(self) -> None:
        with self.servers.database.system() as connection:
            self._hold(connection)
            actions.move(connection, self.action.id, "awaiting", "rejected")
            self._record(connection, "rejected", status="rejected", summary=REJECTED)

    def approve(self, arguments: dict[str, Any]) -> None:
        database, action = self.servers.database, self.action
        tools = (tool for tool in tool_servers.usable(database, self.caller) if tool.name == action.tool)
        with database.system() as connection:
            tool = next((tool for tool in tools if actions.is_for(connection, action.id, tool)), None)
        if tool is None:
            raise self._withdraw()
        check_arguments(tool, arguments)

        def begin() -> None:
            """The step says `unknown` before anything is sent, which is the truth if this process dies."""
            lasting = timedelta(seconds=self.servers.settings.tool_seconds) + GRACE
            with database.system() as connection:
                self._hold(connection)
                actions.begin(connection, action.id, edited=arguments != action.arguments, lasting=lasting)
                self._record(connection, "running", status="unknown", summary=NO_REPLY, arguments=arguments)

        try:
            # It is given no way to be cancelled: a call that was begun is seen through, whoever leaves.
            outcome = self.servers.call(self.caller, tool, arguments, before_sending=begin)
        except Conflict as error:
            raise self._withdraw() if error.code == "tool_changed" else error from None
        self._finish(outcome, arguments)

    def _finish(self, outcome: Outcome, arguments: dict[str, Any]) -> None:
        with working_for(NOBODY), self.servers.database.system() as connection:
            if actions.move(connection, self.action.id, "running", outcome.status):
                self._record(connection, outcome.status, arguments=arguments, **vars(outcome))
            else:  # Its answer was deleted, or has gone on without it.
                self._audit(connection, outcome.status, arguments)

    def _hold(self, connection: Connection) -> None:
        """Lock the action, and see that it has not been decided, expired or lost its sources meanwhile."""
        actions.lock(connection, self.action.id)
        found = answers.find(connection, self.caller, self.answer.id).answer.actions
        [now] = (action for action in found if action.id == self.action.id)
        if now.state != "awaiting":
            is_decided = now.state not in ("running", "expired", "withdrawn")
            raise Conflict(now.outcome, code="action_decided" if is_decided else f"action_{now.state}")

    def _withdraw(self) -> Conflict:
        with self.servers.database.system() as connection:
            self._hold(connection)
            actions.move(connection, self.action.id, "awaiting", "withdrawn")
        return Conflict(OUTCOMES["withdrawn"].format(self.action.tool), code="action_withdrawn")

    def _record(self, connection: Connection, state: ActionState, **changes: Any) -> None:
        step = replace(self.answer.steps[-1], **changes)
        paused.replace_last_step(connection, self.answer.id, replace(step, needless=step.status != "done"))
        self._audit(connection, state, step.arguments)

    def _audit(self, connection: Connection, state: ActionState, arguments: dict[str, Any]) -> None:
        about = {
            "answer": self.answer.id,
            "action": self.action.id,
            "edited": arguments != self.action.arguments,
        }
        audit.record_call(connection, self.caller, self.action.tool, state, arguments, **about)
