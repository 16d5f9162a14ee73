"""The life of a suite. It is read and written under the same rules as a document of its collection."""

from collections.abc import Mapping, Sequence
from typing import Any

from psycopg import sql
from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from citewell.errors import Conflict, Invalid
from citewell.records.suites import Case, KindName, Nightly, Suite
from citewell.store import cases, collections
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database, missing, parse_id
from citewell.store.users import checked_principals

_SUITE = TypeAdapter(Suite)


def visible(caller: Caller) -> sql.Composed:
    """The condition on `suites s`, joined to `collections c`, under which the caller may see one."""
    return sql.SQL("{} AND ({} OR s.readers IS NULL OR s.owner_id = {} OR s.readers && {}::text[])").format(
        readable(caller).collections, caller.admin, caller.id, caller.principals
    )


def get(database: Database, caller: Caller, suite_id: str) -> Suite:
    with database.as_caller(caller) as connection:
        return find(connection, caller, suite_id)


def find(connection: Connection, caller: Caller, suite_id: str) -> Suite:
    for suite in _select(connection, caller, sql.SQL("s.id = {}").format(parse_id(suite_id, "suite"))):
        return suite
    raise missing("suite", suite_id)


def list_visible(database: Database, caller: Caller, collection: str | None = None) -> list[Suite]:
    with database.as_caller(caller) as connection:
        if collection is None:
            return _select(connection, caller, sql.SQL("true"))
        grant = collections.find(connection, caller, collection)
        return _select(connection, caller, sql.SQL("c.id = {}").format(grant.id))


def list_cases(database: Database, caller: Caller, suite_id: str) -> list[Case]:
    with database.as_caller(caller) as connection:
        return cases.list_visible(connection, caller, find(connection, caller, suite_id).id)


def put(
    database: Database,
    caller: Caller,
    collection: str,
    name: str,
    *,
    kind: KindName,
    fields: Mapping[str, Any],
    given: Sequence[Case] | None,
) -> Suite:
    """Make the suite if the name is free, then set the `fields` and, unless None, the `given` cases."""
    if not collections.NAME.fullmatch(name):
        message = f"{name!r} cannot name a suite: use up to 128 letters, digits, spaces and . _ -"
        raise Invalid(message, code="invalid_name")
    with database.system() as connection:
        grant = collections.find(connection, caller, collection).require("writer")
        # The empty update takes the row's lock.
        [(suite_id,)] = connection.execute(
            """INSERT INTO suites (collection_id, name, kind, owner_id) VALUES (%s, %s, %s, %s)
               ON CONFLICT (collection_id, name) DO UPDATE SET name = excluded.name RETURNING id::text""",
            (grant.id, name, kind, caller.id),
        )
        same = sql.SQL("s.id = {}").format(suite_id)
        before = next(iter(_select(connection, caller, same)), None)
        if before is None or before.kind != kind:
            raise Conflict(f"The name {name!r} is taken. Choose another.", code="name_taken")
        new_cases = given is not None and cases.replace_given(connection, caller, suite_id, given)
        if new_cases or fields.get("options", before.options) != before.options:
            take_over(connection, caller, suite_id)
            # A run must not mix two sets of cases or options.
            connection.execute("DELETE FROM runs WHERE suite_id = %s AND finished_at IS NULL", (suite_id,))
        if (asked := fields.get("nightly")) and not asked.get("timezone"):
            zone = before.nightly.timezone if before.nightly else "UTC"
            fields = {**fields, "nightly": asked | {"timezone": zone}}
        _update(connection, suite_id, fields)
        nightly = fields.get("nightly") and Nightly(**fields["nightly"])
        if "nightly" in fields and nightly != before.nightly:
            plan_next(connection, suite_id, nightly)
        # Its new `readers` may hide it from this very writer.
        [suite] = _select(connection, caller, same, shown=sql.SQL("true"))
    return suite


def delete(database: Database, caller: Caller, suite_id: str) -> None:
    with database.system() as connection:
        suite = lock_for_writing(connection, caller, suite_id)
        connection.execute("DELETE FROM suites WHERE id = %s", (suite.id,))


def lock_for_writing(connection: Connection, caller: Caller, suite_id: str) -> Suite:
    connection.execute("SELECT FROM suites WHERE id = %s FOR NO KEY UPDATE", (parse_id(suite_id, "suite"),))
    suite = find(connection, caller, suite_id)
    collections.find(connection, caller, suite.collection).require("writer")
    return suite


def take_over(connection: Connection, caller: Caller, suite_id: str) -> None:
    """Whoever changes what a suite asks becomes its owner.

    Otherwise a writer could ask with the owner's access, and read hidden documents off the figures.
    """
    if not caller.admin:
        connection.execute("UPDATE suites SET owner_id = %s WHERE id = %s", (caller.id, suite_id))


def plan_next(connection: Connection, suite_id: str, nightly: Nightly | None) -> None:
    """By the database's clock, which is also the one that says when it is due."""
    [(now,)] = connection.execute("SELECT now()")
    due = nightly and nightly.after(now)
    connection.execute("UPDATE suites SET next_run_at = %s WHERE id = %s", (due, suite_id))


def _update(connection: Connection, suite_id: str, fields: Mapping[str, Any]) -> None:
    for field, value in fields.items():
        if value is not None:
            value = checked_principals(value) if field == "readers" else Jsonb(value)
        query = sql.SQL("UPDATE suites SET {} = %s WHERE id = %s").format(sql.Identifier(field))
        connection.execute(query, (value, suite_id))


def _select(
    connection: Connection, caller: Caller, condition: sql.Composable, shown: sql.Composable | None = None
) -> list[Suite]:
    query = sql.SQL(
        """SELECT s.id::text, c.name AS collection, s.name, s.kind, u.name AS owner, s.readers, s.options,
                  s.thresholds, s.nightly, s.next_run_at, s.baseline_id::text, s.created_at,
                  (SELECT count(*) FROM cases k WHERE k.suite_id = s.id AND {}) AS cases
           FROM suites s JOIN collections c ON c.id = s.collection_id JOIN users u ON u.id = s.owner_id
           WHERE {} AND {} ORDER BY c.name, s.name"""
    ).format(cases.visible(caller, "k"), condition, shown or visible(caller))
    return [_SUITE.validate_python(row._asdict()) for row in connection.execute(query)]
