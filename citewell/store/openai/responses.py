"""Stored responses. Each is a stored answer in OpenAI's shape, and is hidden or deleted with that answer."""

from typing import Any

from psycopg import sql
from psycopg.types.json import Jsonb

from citewell.store import answers
from citewell.store.access import Caller
from citewell.store.database import Database, missing
from citewell.store.openai.ids import RESPONSE


def save(database: Database, answer_id: str, body: dict[str, Any]) -> None:
    """A follow-up is worded from the response before it, so it counts as having seen all which that saw."""
    previous = RESPONSE.match(body["previous_response_id"] or "")
    with database.system() as connection:
        connection.execute(
            "INSERT INTO responses VALUES (%s, %s, %s)", (RESPONSE.parse(body["id"]), answer_id, Jsonb(body))
        )
        connection.execute(
            """INSERT INTO sightings SELECT %s, version_id FROM sightings
               WHERE derivation_id = (SELECT answer_id FROM responses WHERE id = %s)
               ON CONFLICT DO NOTHING""",
            (answer_id, previous),
        )


def get(database: Database, caller: Caller, response_id: str) -> dict[str, Any]:
    query = sql.SQL(
        "SELECT r.body FROM responses r JOIN answers a ON a.id = r.answer_id WHERE r.id = %s AND {}"
    )
    with database.as_caller(caller) as connection:
        row = connection.execute(
            query.format(answers.visible(caller)), (RESPONSE.parse(response_id),)
        ).fetchone()
    if row is None:
        raise missing("response", response_id)
    body: dict[str, Any] = row.body
    return body


def forget(database: Database, caller: Caller, answer_id: str) -> None:
    """Delete one of the caller's answers, with its trace and its response."""
    with database.system() as connection:
        connection.execute(
            "DELETE FROM derivations WHERE id = (SELECT id FROM answers WHERE id = %s AND asker_id = %s)",
            (answer_id, caller.id),
        )
