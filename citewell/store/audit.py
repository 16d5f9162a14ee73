"""The audit log. Nothing but retention ever deletes from it."""

import hashlib
import json
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from psycopg.types.json import Jsonb

from citewell.records.operations import AuditEntry
from citewell.store.access import Caller
from citewell.store.database import Connection, Database
from citewell.telemetry import logs

# An entry's status is HTTP's, so a call's state is given the nearest.
_CALL_STATUSES = {"running": 202, "done": 200, "rejected": 204, "failed": 502, "unknown": 504}

# What to call the thing that a parameter of a path names. A question names nothing here: it is its asker's.
_SUBJECTS = {
    "document_id": """SELECT format('the document “%%s” in %%s', d.name, c.name)
                      FROM documents d JOIN collections c ON c.id = d.collection_id WHERE d.id = %(id)s""",
    "file_id": """SELECT format('the file “%%s”', name) FROM files WHERE id = %(id)s
                  UNION ALL SELECT format('the file “%%s”', name) FROM documents WHERE file_id = %(id)s""",
    "store_id": "SELECT format('the collection %%s', name) FROM collections WHERE store_id = %(id)s",
    "key_id": """SELECT format('the key “%%s” of %%s', k.label, u.name)
                 FROM api_keys k JOIN users u ON u.id = k.user_id WHERE k.id = %(id)s""",
    "suite_id": """SELECT format('the suite “%%s” in %%s', s.name, c.name)
                   FROM suites s JOIN collections c ON c.id = s.collection_id WHERE s.id = %(id)s""",
    "run_id": """SELECT format('a run of the suite “%%s” in %%s', s.name, c.name)
                 FROM runs r JOIN suites s ON s.id = r.suite_id JOIN collections c ON c.id = s.collection_id
                 WHERE r.id = %(id)s""",
    "survey_id": """SELECT format('a survey of %%s by %%s', c.name, u.name)
                    FROM surveys s JOIN collections c ON c.id = s.collection_id
                    JOIN users u ON u.id = s.asker_id WHERE s.id = %(id)s""",
    "conversation_id": """SELECT format('a conversation of %%s', name) FROM users WHERE id IN (
                              SELECT owner_id FROM conversations WHERE id = %(id)s
                              UNION SELECT asker_id FROM answers WHERE id = %(id)s)""",
    "answer_id": """SELECT format('an answer to %%s', u.name)
                    FROM answers a JOIN users u ON u.id = a.asker_id WHERE a.id = %(id)s""",
}


@dataclass
class Event:
    """What is known of a request so far. It never holds a key, a question or a document's text."""

    request_id: str
    address: str | None
    method: str
    path: str
    actor: str | None = None
    key_id: str | None = None
    status: int = 0
    subject: str | None = None
    details: dict[str, Any] = field(default_factory=dict)


def named_ids(parameters: Mapping[str, Any]) -> dict[str, uuid.UUID]:
    """Those of the parameters that `subject_of` can put a name to. OpenAI's ids end in one of ours."""
    ids = {}
    for name in _SUBJECTS.keys() & parameters.keys():
        with suppress(ValueError):
            ids[name] = uuid.UUID(str(parameters[name]).replace("-", "")[-32:])
    return ids


def subject_of(database: Database, ids: Mapping[str, uuid.UUID]) -> str | None:
    """What these are called, whoever may read them: only administrators read the log."""
    with database.system() as connection:
        found = (
            connection.execute(query, {"id": ids[name]}).fetchone()
            for name, query in _SUBJECTS.items()
            if name in ids
        )
        return " of ".join(row[0] for row in found if row) or None


def record(database: Database, event: Event) -> None:
    with database.system() as connection:
        _add(connection, event)


def record_call(
    connection: Connection, caller: Caller, tool: str, state: str, arguments: dict[str, Any], **details: Any
) -> None:
    """A call to an outside tool. Its arguments may hold a document's text, so only their digest is kept."""
    digest = hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()
    event = Event(
        request_id=logs.request_id.get() or "",
        address=None,
        method="CALL",
        path=tool,
        actor=caller.name,
        key_id=caller.key_id,
        status=_CALL_STATUSES[state],
        subject=f"the outside tool {tool}",
        details={"state": state, "arguments_sha256": digest, **details},
    )
    _add(connection, event)


def _add(connection: Connection, event: Event) -> None:
    connection.execute(
        """INSERT INTO audit_log (request_id, actor, key_id, address, method, path, status, subject, details)
           VALUES (%(request_id)s, %(actor)s, %(key_id)s, %(address)s, %(method)s, %(path)s,
                   %(status)s, %(subject)s, %(details)s)""",
        vars(event) | {"details": Jsonb(event.details)},
    )


def newest(
    database: Database, *, limit: int, before: int | None, actor: str | None, refused: bool | None
) -> list[AuditEntry]:
    with database.system() as connection:
        rows = connection.execute(
            """SELECT * FROM audit_log
               WHERE (%(before)s::bigint IS NULL OR id < %(before)s)
                 AND (%(actor)s::text IS NULL OR actor = %(actor)s)
                 AND (%(refused)s::boolean IS NULL OR (status >= 400) = %(refused)s)
               ORDER BY id DESC LIMIT %(limit)s""",
            {"limit": limit, "before": before, "actor": actor, "refused": refused},
            prepare=False,
        )
        return [AuditEntry(**row._asdict()) for row in rows]
