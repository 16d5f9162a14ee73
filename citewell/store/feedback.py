"""Ratings. Each goes when its answer does, and is its asker's alone unless they send it to an owner."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from citewell.records.answers import Answer
from citewell.records.feedback import Feedback
from citewell.store import answers, collections
from citewell.store.access import Caller
from citewell.store.database import Connection, Database, missing


def put(database: Database, caller: Caller, answer_id: str, feedback: Feedback) -> Feedback:
    """Replace the answer's rating. Returns it as it is stored, with the collections that it was sent to."""
    answer = answers.get(database, caller, answer_id)
    with database.system() as connection:
        sent_to = _recipients(connection, caller, answer, feedback.collections) if feedback.share else {}
        ids = {"id": answer.id, "asker": caller.id, "sent_to": list(sent_to.values())}
        _take_back(connection, ids)
        connection.execute(
            "INSERT INTO feedback VALUES (%(id)s, %(rating)s, %(comment)s, %(correction)s, %(share)s)",
            asdict(feedback) | ids,
        )
        connection.execute("INSERT INTO shares SELECT %(id)s, unnest(%(sent_to)s::bigint[]), %(asker)s", ids)
    return replace(feedback, collections=tuple(sorted(sent_to)))


def delete(database: Database, caller: Caller, answer_id: str) -> None:
    answer = answers.get(database, caller, answer_id)
    with database.system() as connection:
        _take_back(connection, {"id": answer.id, "asker": caller.id, "sent_to": []})


def get(database: Database, caller: Caller, answer_id: str) -> Feedback:
    answer = answers.get(database, caller, answer_id)
    with database.as_caller(caller) as connection:
        if found := read(connection, answer.id):
            sent_to = connection.execute(
                "SELECT name FROM shares JOIN collections c ON c.id = collection_id WHERE answer_id = %s",
                (answer.id,),
            )
            return replace(found, collections=tuple(sorted(row.name for row in sent_to)))
    raise missing("feedback", answer_id)


def read(connection: Connection, answer_id: str) -> Feedback | None:
    """Without the collections that it was sent to."""
    row = connection.execute(
        "SELECT rating, comment, correction, share FROM feedback WHERE answer_id = %s", (answer_id,)
    ).fetchone()
    return row and Feedback(**row._asdict())


def _recipients(
    connection: Connection, caller: Caller, answer: Answer, named: Sequence[str]
) -> dict[str, int]:
    """Collections' ids by name: the one that was asked or cited, and those `named`.

    If it has several and none is named, it goes to those cited, or else to that of the nearest passage. It
    never goes to all that were searched, which could be every collection of a company.
    """
    cited = [each.collection for sentence in answer.sentences for each in sentence.citations]
    implied = [] if named else cited or [hit.collection for hit in answer.nearest[:1]]
    rows = connection.execute(
        """SELECT c.name, c.id FROM answers a, collections c
           WHERE a.id = %s AND (c.id = a.collection_id OR c.name = ANY(%s::text[]))""",
        (answer.id, implied),
    )
    return dict(rows.fetchall()) | {name: collections.find(connection, caller, name).id for name in named}


def _take_back(connection: Connection, ids: Mapping[str, object]) -> None:
    """Delete the rating. Where it is no longer sent, its cases end and their results turn private."""
    connection.execute("SELECT FROM answers WHERE id = %(id)s FOR NO KEY UPDATE", ids)
    connection.execute("DELETE FROM feedback WHERE answer_id = %(id)s", ids)
    connection.execute("UPDATE cases SET retired = true WHERE answer_id = %(id)s AND origin = 'rated'", ids)
    connection.execute(
        """UPDATE cases k SET private_to = %(asker)s, retired = retired OR origin = 'added' FROM suites s
           WHERE k.answer_id = %(id)s AND s.id = k.suite_id
             AND s.collection_id <> ALL(%(sent_to)s::bigint[])""",
        ids,
    )
    # A new rating is news to the owner, whatever they made of the one before.
    connection.execute("UPDATE reviewed SET done = false WHERE answer_id = %(id)s", ids)
