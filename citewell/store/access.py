"""Who is asking, and what may they read?

Every read path puts `readable` into its query. Row-level security states the same rule a second time,
inside Postgres, so a query that forgets it still returns nothing forbidden.
"""

from dataclasses import dataclass
from datetime import datetime

from psycopg import sql

from citewell.records.users import Scope

ALL_SCOPES: tuple[Scope, ...] = ("read", "write", "admin")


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

    @property
    def principals(self) -> list[str]:
        """The entries of a `readers` or `writers` list that mean this caller."""
        return [f"user:{self.name}", *(f"group:{group}" for group in self.groups)]


@dataclass(frozen=True)
class Readable:
    """SQL conditions on `collections c`, and on `documents d` joined to it."""

    collections: sql.Composable
    documents: sql.Composable


def readable(caller: Caller) -> Readable:
    """What the caller may read. Names hold no `%`, so the conditions can sit beside query parameters."""
    if caller.admin:
        return Readable(collections=sql.SQL("true"), documents=sql.SQL("true"))
    who = {"id": caller.id, "principals": caller.principals}
    collections = sql.SQL("(c.owner_id = {id} OR (c.readers || c.writers) && {principals}::text[])")
    listed = sql.SQL("(d.readers IS NULL OR d.uploader_id = {id} OR d.readers && {principals}::text[])")
    return Readable(
        collections=collections.format(**who),
        documents=sql.SQL("({} AND {})").format(collections.format(**who), listed.format(**who)),
    )
