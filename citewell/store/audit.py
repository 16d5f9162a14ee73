"""The audit log. Nothing but retention ever deletes from it."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from psycopg.types.json import Jsonb

from citewell.records.operations import AuditEntry
from citewell.store.access import Caller
from citewell.store.database import Connection, Database
from citewell.telemetry import logs

# An entry's status is HTTP's, so a call's state is given the nearest.
_CALL_STATUSES = {"running": 202, "done": 200, "rejected": 204, "failed": 502, "unknown": 504}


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
    details: dict[str, Any] = field(default_factory=dict)


def record(database: Database, event: Event) -> None:
    with database.system() as connection:
        _add(connection, event)


def record_call(
    connection: Connection, caller: Caller, tool: str, state: str, arguments: dict[str, Any], **details: Any
) -> None:
    """A call to an outside tool. Its arguments may hold a document's text, so only their digest is kept."""
    digest = hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()
    event = Event(logs.request_id.get() or "", None, "CALL", tool, caller.name, caller.key_id)
    event.status, event.details = (
        _CALL_STATUSES[state],
        {"state": state, "arguments_sha256": digest, **details},
    )
    _add(connection, event)


def _add(connection: Connection, event: Event) -> None:
    connection.execute(
        """INSERT INTO audit_log (request_id, actor, key_id, address, method, path, status, details)
           VALUES (%(request_id)s, %(actor)s, %(key_id)s, %(address)s, %(method)s, %(path)s,
                   %(status)s, %(details)s)""",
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
