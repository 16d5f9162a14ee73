"""The databases that are attached to collections, and the terms on which their tables were read."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

from psycopg import sql
from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from citewell.errors import Invalid
from citewell.records.databases import AttachedDatabase, Rules
from citewell.store import collections
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database, missing

# In place of a table's name: the database's names and notes, and any of its tables where all are allowed.
_NAMES, ANY_TABLE = "", "*"
# Before a principal, in place of a table's name: that no row rule binds them.
_EXEMPTION = "\texempt "
_RULES = TypeAdapter(Rules)


@dataclass(frozen=True, kw_only=True)
class Attachment:
    """`url` is encrypted, and `location` is the same without its password."""

    id: int = 0
    collection: str
    name: str
    location: str
    url: bytes
    readers: Sequence[str] | None = ()
    rules: Rules = field(default_factory=Rules)

    @property
    def dialect(self) -> str:
        return "SQLite" if self.location.startswith("sqlite") else "Postgres"

    def shown(self) -> AttachedDatabase:
        readers = None if self.readers is None else tuple(self.readers)
        return AttachedDatabase(
            **vars(self.rules),
            collection=self.collection,
            name=self.name,
            location=self.location,
            readers=readers,
        )

    def rules_for(self, caller: Caller) -> Rules:
        return replace(self.rules, row_rules={}) if self._exempting(caller) else self.rules

    def terms(self, table: str) -> str:
        """Changes whenever what was read of the table before may no longer be allowed."""
        return _digest(self.location, self.rules.columns.get(table), self.rules.row_rules.get(table))

    def needed(self, caller: Caller, table: str) -> dict[str, list[str]]:
        """What reading the table rested on, each with who one must be: the table, and any exemption."""
        rule = self.rules.row_rules.get(table, "")
        if rule and (exempting := self._exempting(caller)):
            return {table: [], _EXEMPTION + exempting[0]: exempting[:1]}
        groups = [f"group:{group}" for group in sorted(caller.groups)]
        return {table: [f"user:{caller.name}"] * bool(rule) + groups * ("groups" in rule)}

    def _exempting(self, caller: Caller) -> list[str]:
        return [principal for principal in self.rules.exempt if principal in caller.principals]


def may_read(caller: Caller) -> sql.Composable:
    """The condition on `databases b` and its `collections c`."""
    if caller.admin:
        return sql.SQL("true")
    return sql.SQL("({} AND (b.readers IS NULL OR b.readers && {}::text[]))").format(
        readable(caller).collections, caller.sql_principals
    )


def find(database: Database, caller: Caller, collection: str, name: str) -> Attachment | None:
    """For administrators, as are `put`, `delete` and `list_all`."""
    with database.system() as connection:
        grant = collections.find(connection, caller, collection)
        found = _select(connection, sql.SQL("c.id = %s"), grant.id)
    return next((each for each in found if each.name == name), None)


def get(database: Database, caller: Caller, collection: str, name: str) -> Attachment:
    if found := find(database, caller, collection, name):
        return found
    raise missing("database", name)


def list_all(database: Database) -> list[Attachment]:
    with database.system() as connection:
        return _select(connection, sql.SQL("true"))


def readable_in(database: Database, caller: Caller, names: Sequence[str]) -> list[Attachment]:
    """Those of these collections that the caller may query."""
    with database.as_caller(caller) as connection:
        query = sql.SQL(
            """SELECT b.id FROM databases b JOIN collections c ON c.id = b.collection_id
               WHERE c.name = ANY(%s) AND {}"""
        ).format(may_read(caller))
        ids = [row.id for row in connection.execute(query, (list(names),))]
    if not ids:
        return []
    with database.system() as connection:  # A caller's role cannot read the URL or the rules.
        return _select(connection, sql.SQL("b.id = ANY(%s)"), ids)


def put(database: Database, caller: Caller, attachment: Attachment) -> None:
    if not collections.NAME.fullmatch(attachment.name):
        raise Invalid(
            f"{attachment.name!r:.200} cannot name a database: use letters, digits, spaces and . _ -"
        )
    tables = [ANY_TABLE] if attachment.rules.tables is None else attachment.rules.tables
    exemptions = (_EXEMPTION + principal for principal in attachment.rules.exempt)
    terms = {name: attachment.terms(name) for name in (_NAMES, *tables, *exemptions)}
    readers = None if attachment.readers is None else list(attachment.readers)
    values = attachment.location, attachment.url, readers, Jsonb(asdict(attachment.rules)), Jsonb(terms)
    with database.system() as connection:
        connection.execute(
            """INSERT INTO databases (collection_id, name, location, url, readers, rules, terms)
               VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT (collection_id, name) DO UPDATE
               SET (location, url, readers, rules, terms)
                   = (excluded.location, excluded.url, excluded.readers, excluded.rules, excluded.terms)""",
            (collections.find(connection, caller, attachment.collection).id, attachment.name, *values),
        )


def delete(database: Database, caller: Caller, collection: str, name: str) -> None:
    """What stored answers hold of its rows goes with it."""
    found = get(database, caller, collection, name)
    with database.system() as connection:
        connection.execute("DELETE FROM databases WHERE id = %s", (found.id,))


def table_versions(
    database: Database, caller: Caller, attachment: Attachment, tables: Iterable[str]
) -> frozenset[int]:
    """The ids that text from these tables depends on, as text from a document depends on its version's."""
    needed = {
        name: who for table in (_NAMES, *tables) for name, who in attachment.needed(caller, table).items()
    }
    wanted = [(name, attachment.terms(name), who) for name, who in sorted(needed.items())]
    rows = [(attachment.id, _digest(*each), *each) for each in wanted]
    with database.system() as connection:
        connection.cursor().executemany(
            """INSERT INTO table_versions (database_id, key, name, terms, principals)
               VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING""",
            rows,
        )
        found = connection.execute(
            "SELECT id FROM table_versions WHERE database_id = %s AND key = ANY(%s)",
            (attachment.id, [row[1] for row in rows]),
        )
        return frozenset(row.id for row in found)


def _select(connection: Connection, condition: sql.Composable, *values: object) -> list[Attachment]:
    query = sql.SQL(
        """SELECT b.id, c.name AS collection, b.name, b.location, b.url, b.readers, b.rules
           FROM databases b JOIN collections c ON c.id = b.collection_id WHERE {} ORDER BY c.name, b.name"""
    ).format(condition)
    rows = (row._asdict() for row in connection.execute(query, values))
    return [Attachment(**row | {"rules": _RULES.validate_python(row["rules"])}) for row in rows]


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
