"""The caller, and the SQL conditions for what they may read.

Every read path puts `readable` into its query. Row-level security states the same rule a second time,
inside Postgres, so a query that forgets it still returns nothing forbidden.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from psycopg import sql

from citewell.principals import EVERYONE
from citewell.records.users import Scope

ALL_SCOPES: tuple[Scope, ...] = ("read", "write", "admin")
REMEMBERED_CALLERS = 1024


@dataclass(frozen=True)
class Caller:
    """An identity, as proved by a key. `admin` holds only if the key has that scope too."""

    id: int
    name: str
    groups: tuple[str, ...] = ()
    admin: bool = False
    scopes: tuple[Scope, ...] = ALL_SCOPES
    key_id: str | None = None
    expires_at: datetime | None = None
    trusted: bool = False
    """The key is a front end's, which names the user in each request."""
    daily_tokens: int | None = None
    """The user's own budget, where it is not left to the server's setting."""

    @property
    def principals(self) -> list[str]:
        """The entries of a `readers` or `writers` list that mean this caller."""
        return [EVERYONE, f"user:{self.name}", *(f"group:{group}" for group in self.groups)]

    @property
    def sql_principals(self) -> sql.Composable:
        """`principals` as a `text[]`, with no `%` for a query's parameters to be mistaken for."""
        entries = (sql.SQL(" || chr(37) || ").join(map(sql.Literal, p.split("%"))) for p in self.principals)
        return sql.SQL("ARRAY[{}]").format(sql.SQL(", ").join(entries))


@dataclass(frozen=True)
class Readable:
    """SQL conditions on `collections c`, on `documents d` joined to it, and on `versions v` joined to that.

    `documents` is about the version that search serves. `latest` adds that the caller may read the latest
    upload too, which is what a `Document` describes and what a write changes.
    """

    collections: sql.Composable
    documents: sql.Composable
    latest: sql.Composable
    versions: sql.Composable


def readable(caller: Caller) -> Readable:
    """What the caller may read."""
    if caller.admin:
        return Readable(*[sql.SQL("true")] * 4)
    return _readable(Caller(caller.id, caller.name, tuple(caller.groups)))


@lru_cache(REMEMBERED_CALLERS)
def _readable(caller: Caller) -> Readable:
    """As plain text, since composing the conditions again would take longer than a search's queries do."""
    who = {"id": caller.id, "principals": caller.sql_principals}
    collection = sql.SQL("(c.owner_id = {id} OR (c.readers || c.writers) && {principals}::text[])").format(
        **who
    )
    listed = sql.SQL(
        "(d.readers IS NULL OR d.uploader_id = {id} OR d.readers && {principals}::text[])"
    ).format(**who)
    version = sql.SQL(
        """(v.uploader_id IS NOT DISTINCT FROM {id}
            OR {listed} AND is_in_every(v.past_readers, {principals}::text[]))"""
    ).format(listed=listed, **who)
    served = sql.SQL(
        """CASE WHEN d.serving_version < d.version THEN (
               SELECT {} FROM versions v WHERE v.document_key = d.key AND v.number = d.serving_version
           ) IS TRUE ELSE {} END"""
    ).format(version, listed)
    conditions = (
        collection,
        sql.SQL("({} AND {})").format(collection, served),
        sql.SQL("({} AND {} AND {})").format(collection, listed, served),
        sql.SQL("({} AND {})").format(collection, version),
    )
    return Readable(*(sql.SQL(condition.as_string()) for condition in conditions))
