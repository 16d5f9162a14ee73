"""Stores what became of each call that needed approval.

A row leaves `awaiting` once, in a transaction that commits before anything is sent. That alone makes a call
run at most once. Expiry, a lost process and lost access are worked out when a row is read, with no sweep.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any

from psycopg.types.json import Jsonb

from citewell.errors import Conflict
from citewell.records.actions import OUTCOMES, Action, ActionState
from citewell.records.answers import Answer, Question
from citewell.store.database import Connection
from citewell.store.tool_servers import OutsideTool
from citewell.text.exact import exact_json


@dataclass(frozen=True)
class Proposal:
    """The call of an answer's last step, which may be approved for this long."""

    tool: OutsideTool
    lasting: timedelta


def add(
    connection: Connection, answer: Answer, question: Question, collections: Sequence[str], proposal: Proposal
) -> None:
    tool, asked = proposal.tool, Jsonb({"question": asdict(question), "collections": collections})
    about = (tool.name, tool.description, tool.fingerprint, tool.read_only)
    connection.execute(
        """INSERT INTO actions (answer_id, step, tool, description, fingerprint, read_only, asked, expires_at)
           VALUES (%s, %s, %s, %s, %s, %s, %s, now() + %s)""",
        (answer.id, len(answer.steps), *about, asked, proposal.lasting),
    )


def lock(connection: Connection, action_id: str) -> None:
    connection.execute("SELECT FROM actions WHERE id = %s FOR UPDATE", (action_id,))


def is_for(connection: Connection, action_id: str, tool: OutsideTool) -> bool:
    """Whether the tool is as it was when the asker was shown it."""
    query = "SELECT FROM actions WHERE id = %s AND (tool, fingerprint, read_only) = (%s, %s, %s)"
    return connection.execute(query, (action_id, tool.name, tool.fingerprint, tool.read_only)).rowcount > 0


def begin(connection: Connection, action_id: str, *, edited: bool, lasting: timedelta) -> None:
    """Take the one right to send the call, of an action that is locked and was seen to be awaiting."""
    query = "UPDATE actions SET state = 'running', edited = %s, given_up_at = now() + %s WHERE id = %s"
    connection.execute(query, (edited, lasting, action_id))


def move(connection: Connection, action_id: str, before: ActionState, after: ActionState) -> bool:
    """False if it is no longer in the state `before`, or its run has gone on without it."""
    query = "UPDATE actions SET state = %s WHERE id = %s AND state = %s AND NOT is_resumed"
    return connection.execute(query, (after, action_id, before)).rowcount > 0


def mark_resumed(connection: Connection, action_id: str) -> None:
    """Of several requests that take a run up again, only the first to finish may store its answer."""
    query = "UPDATE actions SET is_resumed = true WHERE id = %s AND NOT is_resumed"
    if not connection.execute(query, (action_id,)).rowcount:
        raise Conflict("Another request has finished this answer, or it was deleted.", code="raced")


def with_actions(connection: Connection, answers: Mapping[str, Answer]) -> dict[str, Answer]:
    """These answers, by id, each with its actions as they stand now."""
    found = defaultdict(list)
    for row in connection.execute(
        """SELECT id::text, answer_id::text, step, tool, description, read_only, edited, expires_at,
                  CASE WHEN state = 'awaiting' AND expires_at <= clock_timestamp() THEN 'expired'
                       WHEN state = 'running' AND given_up_at <= clock_timestamp() THEN 'unknown'
                       ELSE state END AS state
           FROM actions WHERE answer_id = ANY(%s::uuid[]) ORDER BY step""",
        (list(answers),),
    ):
        found[row.answer_id].append(_action(row, answers[row.answer_id]))
    return {key: _with(answer, found[key]) if key in found else answer for key, answer in answers.items()}


def _action(row: Any, answer: Answer) -> Action:
    arguments = next((step.arguments for step in answer.steps if step.number == row.step), None)
    state: ActionState = "withdrawn" if row.state == "awaiting" and answer.removed else row.state
    return Action(
        id=row.id,
        step=row.step,
        tool=row.tool,
        description=row.description,
        arguments=arguments,
        arguments_text=None if arguments is None else exact_json(arguments),
        read_only=row.read_only,
        edited=row.edited,
        state=state,
        outcome=OUTCOMES[state].format(row.tool),
        expires_at=row.expires_at,
    )


def _with(answer: Answer, actions: Sequence[Action]) -> Answer:
    """An answer with no sentences says what became of its last action. Any answer warns of an unknown one."""
    last = actions[-1]
    warnings = (action.outcome for action in actions if action.state == "unknown")
    answer = replace(answer, actions=tuple(actions), notices=(*answer.notices, *warnings))
    if answer.status == "awaiting_approval" and last.state != "awaiting":
        can_go_on = last.state not in ("expired", "withdrawn") and not answer.removed
        answer = replace(answer, status="abstained", interrupted=can_go_on)
    return answer if answer.status == "answered" else replace(answer, text=last.outcome, reason=last.outcome)
