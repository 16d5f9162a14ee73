"""Stored suites. Each is read and written under the same rules as a document of its collection."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from psycopg import sql
from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from citewell.errors import Conflict, Invalid, NotFound
from citewell.principals import checked_principals
from citewell.records.suites import Case, KindName, Nightly, Suite
from citewell.store import cases, collections, keys
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database, missing, parse_id

_SUITE = TypeAdapter(Suite)


def visible(caller: Caller) -> sql.Composed:
    """The condition on `suites s`, joined to `collections c`, under which the caller may see one."""
    return sql.SQL("{} AND ({} OR s.readers IS NULL OR s.owner_id = {} OR s.readers && {}::text[])").format(
        readable(caller).collections, caller.admin, caller.id, caller.sql_principals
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
    with database.system() as connection:
        before = ensure(connection, caller, collection, name, kind)
        suite_id = before.id
        new_cases = given is not None and cases.save_written(connection, caller, suite_id, given)
        new_options = fields.get("options", before.options) != before.options
        # Options can draw on other people's questions, with the rights of whoever set them.
        if (new_options and not caller.admin) or not _can_run(connection, before):
            _set_owner(connection, caller, suite_id)
        if new_cases or new_options:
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
        [suite] = _select(connection, caller, sql.SQL("s.id = {}").format(suite_id), shown=sql.SQL("true"))
    return suite


def ensure(connection: Connection, caller: Caller, collection: str, name: str, kind: KindName) -> Suite:
    """The suite of this name, locked for writing. If the name is free it is made, within this transaction."""
    if not collections.NAME.fullmatch(name):
        message = f"{name!r} cannot name a suite: use up to 128 letters, digits, spaces and . _ -"
        raise Invalid(message, code="invalid_name")
    grant = collections.find(connection, caller, collection).require("writer")
    # The empty update takes the row's lock.
    [(suite_id,)] = connection.execute(
        """INSERT INTO suites (collection_id, name, kind, owner_id, key_id) VALUES (%s, %s, %s, %s, %s)
           ON CONFLICT (collection_id, name) DO UPDATE SET name = excluded.name RETURNING id::text""",
        (grant.id, name, kind, caller.id, caller.key_id),
    )
    suite = next(iter(_select(connection, caller, sql.SQL("s.id = {}").format(suite_id))), None)
    if suite is None or suite.kind != kind:
        raise Conflict(f"The name {name!r} is taken. Choose another.", code="name_taken")
    return suite


def put_case(database: Database, caller: Caller, suite_id: str, case: Case) -> Case:
    with database.system() as connection:
        return cases.save_one(connection, caller, lock_for_writing(connection, caller, suite_id).id, case)


def remove_case(database: Database, caller: Caller, suite_id: str, case_id: str) -> None:
    with database.system() as connection:
        suite = lock_for_writing(connection, caller, suite_id)
        if case_id not in {case.id for case in cases.list_visible(connection, caller, suite.id)}:
            raise missing("case", case_id)
        cases.retire(connection, suite.id, [case_id])


def delete(database: Database, caller: Caller, suite_id: str) -> None:
    with database.system() as connection:
        suite = lock_for_writing(connection, caller, suite_id)
        connection.execute("DELETE FROM suites WHERE id = %s", (suite.id,))


def lock_for_writing(connection: Connection, caller: Caller, suite_id: str) -> Suite:
    connection.execute("SELECT FROM suites WHERE id = %s FOR NO KEY UPDATE", (parse_id(suite_id, "suite"),))
    suite = find(connection, caller, suite_id)
    collections.find(connection, caller, suite.collection).require("writer")
    return suite


def take_over(database: Database, caller: Caller, suite_id: str) -> Suite:
    with database.system() as connection:
        suite = lock_for_writing(connection, caller, suite_id)
        collections.find(connection, caller, suite.collection).require("owner")
        _set_owner(connection, caller, suite.id)
        return find(connection, caller, suite.id)


def owner_of(connection: Connection, suite_id: str) -> cases.Author:
    [row] = connection.execute("SELECT owner_id, key_id::text FROM suites WHERE id = %s", (suite_id,))
    return cases.Author(*row)


def rights_of(connection: Connection, author: cases.Author, collection: str) -> Caller | None:
    """The rights with which an author's cases are asked, so that no score tells them of a hidden document.

    Once their key has ended, that is as a plain reader. None means that they can see no score any more.
    """
    caller = keys.caller_for(connection, author.user_id, author.key_id)
    if caller is None and (user := keys.caller_for(connection, author.user_id, None)):
        caller = replace(user, admin=False, scopes=("read",))
    try:
        return caller if caller and collections.find(connection, caller, collection) else None
    except NotFound:
        return None


def _can_run(connection: Connection, suite: Suite) -> bool:
    owner = owner_of(connection, suite.id)
    has_key = keys.caller_for(connection, owner.user_id, owner.key_id) is not None
    return has_key and rights_of(connection, owner, suite.collection) is not None


def _set_owner(connection: Connection, caller: Caller, suite_id: str) -> None:
    """This key also stands in for any of the caller's that has ended, in the cases that they wrote."""
    ids = {"suite": suite_id, "user": caller.id, "key": caller.key_id}
    connection.execute("UPDATE suites SET owner_id = %(user)s, key_id = %(key)s WHERE id = %(suite)s", ids)
    theirs = "suite_id = %(suite)s AND author_id = %(user)s"
    used = connection.execute(
        f"SELECT DISTINCT author_key_id::text FROM cases WHERE {theirs}", ids
    ).fetchall()
    ended = [key_id for (key_id,) in used if not keys.caller_for(connection, caller.id, key_id)]
    connection.execute(
        f"UPDATE cases SET author_key_id = %(key)s WHERE {theirs} AND author_key_id = ANY(%(ended)s::uuid[])",
        ids | {"ended": ended},
    )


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
                  (SELECT count(*) FROM cases k WHERE k.suite_id = s.id AND NOT k.retired AND {}) AS cases
           FROM suites s JOIN collections c ON c.id = s.collection_id JOIN users u ON u.id = s.owner_id
           WHERE {} AND {} ORDER BY c.name, s.name"""
    ).format(cases.is_listed(caller), condition, shown or visible(caller))
    return [_SUITE.validate_python(row._asdict()) for row in connection.execute(query)]
