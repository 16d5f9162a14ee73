"""The life of a collection, and what a caller may do with one."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from psycopg import sql
from psycopg.types.json import Jsonb

from citewell.errors import Conflict, Forbidden, Invalid
from citewell.languages import language_code
from citewell.principals import checked_principals
from citewell.records.collection_settings import CollectionSettings
from citewell.records.documents import KEEP, Collection, Contents, Counts, Keep
from citewell.store import default_scope, generations, users
from citewell.store.access import Caller, readable
from citewell.store.changes import record_change
from citewell.store.database import Connection, Database, missing
from citewell.store.etags import etag_of, require_match
from citewell.store.openai.cleanup import delete_unused_files

NAME = re.compile(r"\w(?:[\w .-]{0,126}[\w-])?")

Role = Literal["reader", "writer", "owner"]


@dataclass(frozen=True)
class Grant:
    """A collection that the caller can read, and their role in it. An administrator counts as an owner."""

    id: int
    name: str
    role: Role

    def require(self, role: Literal["writer", "owner"]) -> "Grant":
        if self.role not in (role, "owner"):
            who = "its owner" if role == "owner" else "its writers"
            raise Forbidden(f"In the collection {self.name!r}, only {who} may do this.")
        return self


def find(connection: Connection, caller: Caller, name: str) -> Grant:
    grant = _visible(connection, caller, name) if NAME.fullmatch(name) else None
    if grant is None:
        raise missing("collection", name)
    return grant


def get(database: Database, caller: Caller, name: str) -> Collection:
    with database.as_caller(caller) as connection:
        grant = find(connection, caller, name)
        for collection in _describe(connection, caller, sql.SQL("c.id = {}").format(grant.id)):
            return collection
    raise missing("collection", name)


def list_visible(database: Database, caller: Caller, *, unlisted: bool = False) -> list[Collection]:
    with database.as_caller(caller) as connection:
        condition = sql.SQL("(NOT c.unlisted OR {}) AND {}").format(unlisted, readable(caller).collections)
        return _describe(connection, caller, condition)


def readable_among(database: Database, caller: Caller, names: Sequence[str]) -> tuple[str, ...]:
    with database.as_caller(caller) as connection:
        return tuple(name for name in names if NAME.fullmatch(name) and _visible(connection, caller, name))


def put(
    database: Database,
    caller: Caller,
    name: str,
    *,
    recipe: Callable[[], generations.Recipe],
    readers: Sequence[str] | Keep = KEEP,
    writers: Sequence[str] | Keep = KEEP,
    language: str | Keep | None = KEEP,
    unlisted: bool | Keep = KEEP,
    owner: str | Keep = KEEP,
    settings: Mapping[str, Any] | Keep = KEEP,
    if_match: str | None = None,
) -> Collection:
    """Make the collection if the name is free, then apply the fields given, and the changes in `settings`.

    `recipe` loads a model, so it is called only for a new collection, and outside any transaction.
    """
    if not NAME.fullmatch(name):
        raise Invalid(
            f"{name!r} cannot name a collection: use up to 128 letters, digits, spaces and . _ -",
            code="invalid_name",
        )
    given: dict[str, object] = {
        "readers": readers if readers is KEEP else checked_principals(readers),
        "writers": writers if writers is KEEP else checked_principals(writers, writers=True),
        "language": language_code(language) if isinstance(language, str) else language,
        "unlisted": unlisted,
    }
    with database.system() as connection:
        taken = connection.execute("SELECT FROM collections WHERE name = %s", (name,)).rowcount
    new_recipe = None if taken or if_match is not None else recipe()
    with database.system() as connection:
        if new_recipe is not None:
            _create(connection, caller, name, new_recipe)
        grant = _visible(connection, caller, name)
        if if_match is not None:
            require_match(if_match, _locked_etag(connection, caller, grant) if grant else None, "collection")
        if grant is None:
            raise Conflict(f"The name {name!r} is taken. Choose another.", code="name_taken")
        if owner is not KEEP:
            given["owner_id"] = users.id_of(connection, owner)
        if settings is not KEEP:
            change_settings(connection, caller, grant, settings)
        fields = {field: value for field, value in given.items() if value is not KEEP}
        _update(connection, caller, grant, fields)
        return _describe(connection, caller, sql.SQL("c.id = {}").format(grant.id))[0]


def locked_settings(connection: Connection, grant: Grant) -> CollectionSettings:
    """The row stays locked, so that a change beside this one is not lost."""
    query = "SELECT settings FROM collections WHERE id = %s FOR NO KEY UPDATE"
    for row in connection.execute(query, (grant.id,)):
        return CollectionSettings(**row.settings)
    raise missing("collection", grant.name)


def change_settings(connection: Connection, caller: Caller, grant: Grant, changes: Mapping[str, Any]) -> None:
    """Only those that differ from the defaults are stored."""
    default, new = asdict(CollectionSettings()), asdict(locked_settings(connection, grant).changed(changes))
    stored = {name: value for name, value in new.items() if value != default[name]}
    _update(connection, caller, grant, {"settings": stored})


def accept(database: Database, caller: Caller, name: str, *, accepted: bool) -> Collection:
    """Take the collection into the caller's default scope, or leave it out."""
    with database.system() as connection:
        default_scope.set_accepted(connection, caller, find(connection, caller, name).id, accepted=accepted)
    return get(database, caller, name)


def endorse(database: Database, admin: Caller, name: str, *, endorsed: bool) -> Collection:
    """Put the collection into the default scope of all who can read it, or take that back."""
    with database.system() as connection:
        grant = find(connection, admin, name)
        connection.execute("UPDATE collections SET endorsed = %s WHERE id = %s", (endorsed, grant.id))
    return get(database, admin, name)


def contents(database: Database, caller: Caller, name: str) -> Contents:
    query = sql.SQL(
        """SELECT count(*) AS documents, count(*) FILTER (WHERE NOT {}) AS hidden
           FROM documents d JOIN collections c ON c.id = d.collection_id WHERE c.id = %s"""
    ).format(readable(caller).latest)
    with database.system() as connection:
        [row] = connection.execute(query, (find(connection, caller, name).require("owner").id,))
    return Contents(**row._asdict())


def delete(
    database: Database, caller: Caller, name: str, *, if_match: str | None = None, keep_files: bool = False
) -> None:
    """Its documents go with it, and so do the /v1 files that they came from."""
    with database.system() as connection:
        grant = find(connection, caller, name).require("owner")
        # Documents first: ingest locks them before it locks their collection.
        held = connection.execute(
            "SELECT file_id FROM documents WHERE collection_id = %s ORDER BY key FOR UPDATE", (grant.id,)
        ).fetchall()
        if if_match is not None:
            require_match(if_match, _locked_etag(connection, caller, grant), "collection")
        connection.execute("DELETE FROM collections WHERE id = %s", (grant.id,))
        if not keep_files:
            delete_unused_files(connection, [file_id for (file_id,) in held])


def _locked_etag(connection: Connection, caller: Caller, grant: Grant) -> str | None:
    connection.execute("SELECT FROM collections WHERE id = %s FOR NO KEY UPDATE", (grant.id,))
    found = _describe(connection, caller, sql.SQL("c.id = {}").format(grant.id))
    return found[0].etag if found else None


def _create(connection: Connection, caller: Caller, name: str, recipe: generations.Recipe) -> None:
    made = connection.execute(
        "INSERT INTO collections (name, owner_id) VALUES (%s, %s) ON CONFLICT (name) DO NOTHING RETURNING id",
        (name, caller.id),
    ).fetchone()
    if made is not None:
        generations.create(connection, made.id, recipe, "active")


def _update(connection: Connection, caller: Caller, grant: Grant, fields: dict[str, object]) -> None:
    [current] = connection.execute(
        "SELECT readers, writers, language, unlisted, owner_id, settings FROM collections WHERE id = %s",
        (grant.id,),
    )
    changed = {field: value for field, value in fields.items() if value != getattr(current, field)}
    if not changed:
        return
    grant.require("owner")
    shared_before = default_scope.shared_with(connection, grant.id)
    assignments = sql.SQL(", ").join(sql.SQL("{} = %s").format(sql.Identifier(field)) for field in changed)
    values = (Jsonb(value) if isinstance(value, dict) else value for value in changed.values())
    connection.execute(
        sql.SQL("UPDATE collections SET {} WHERE id = %s").format(assignments), (*values, grant.id)
    )
    default_scope.note_shares(connection, caller, grant.id, shared_before)
    record_change(connection, grant.id)


def _role(caller: Caller) -> sql.Composed:
    return sql.SQL(
        """CASE WHEN {admin} OR c.owner_id = {id} THEN 'owner'
                WHEN c.writers && {principals}::text[] THEN 'writer' ELSE 'reader' END"""
    ).format(admin=caller.admin, id=caller.id, principals=caller.sql_principals)


def _visible(connection: Connection, caller: Caller, name: str) -> Grant | None:
    query = sql.SQL("SELECT c.id, c.name, {} AS role FROM collections c WHERE c.name = %s AND {}")
    row = connection.execute(query.format(_role(caller), readable(caller).collections), (name,)).fetchone()
    return None if row is None else Grant(*row)


def _describe(connection: Connection, caller: Caller, condition: sql.Composable) -> list[Collection]:
    """The collections that meet `condition`, with the caller's role in each and their counts."""
    query = sql.SQL(
        """SELECT c.name, u.name AS owner, {role} AS role, c.readers, c.writers, c.language,
                  g.model, c.created_at, c.endorsed, c.settings,
                  {included} AS in_default_scope, {awaits} AS awaits_acceptance,
                  (SELECT coalesce(jsonb_object_agg(status, n), '{{}}') FROM (
                       SELECT d.status, count(*) AS n FROM documents d
                       WHERE d.collection_id = c.id AND {documents} GROUP BY d.status) AS tally) AS counts
           FROM collections c
           JOIN users u ON u.id = c.owner_id
           JOIN generations g ON g.collection_id = c.id AND g.state = 'active'
           WHERE {condition} ORDER BY c.name"""
    ).format(
        role=_role(caller),
        included=default_scope.includes(caller),
        awaits=default_scope.awaits(caller),
        documents=readable(caller).latest,
        condition=condition,
    )
    return [
        Collection(
            **row._asdict()
            | {"readers": tuple(row.readers), "writers": tuple(row.writers), "counts": Counts(**row.counts)}
            | {"settings": CollectionSettings(**row.settings), "etag": _etag(row)}
        )
        for row in connection.execute(query)
    ]


def _etag(row: Any) -> str:
    made = row.created_at.timestamp()
    return etag_of(made, row.owner, row.readers, row.writers, row.language, row.settings)
