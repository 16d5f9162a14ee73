"""OpenAI's prefixed ids, and the pages that they mark a place in."""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from psycopg import sql

from citewell.errors import Invalid
from citewell.store.database import Connection, missing

T = TypeVar("T")


@dataclass(frozen=True)
class Ids:
    """The ids of one kind of thing."""

    what: str
    prefix: str

    def show(self, key: uuid.UUID) -> str:
        return self.prefix + key.hex

    def match(self, text: str) -> uuid.UUID | None:
        found = re.fullmatch(self.prefix + "([0-9a-f]{32})", text)
        return uuid.UUID(found[1]) if found else None

    def parse(self, text: str) -> uuid.UUID:
        """One that is malformed names nothing, like any other unknown id."""
        if (key := self.match(text)) is None:
            raise missing(self.what, text)
        return key


FILE = Ids("file", "file-")
STORE = Ids("vector_store", "vs_")
BATCH = Ids("batch", "vsfb_")
RESPONSE = Ids("response", "resp_")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    has_more: bool


@dataclass(frozen=True, kw_only=True)
class Window:
    """The first `limit` items that follow `after`, or else the last that precede `before`."""

    limit: int
    order: Literal["asc", "desc"] = "desc"
    after: str | None = None
    before: str | None = None

    def read(
        self, connection: Connection, query: sql.Composable, by: sql.SQL, ids: Ids, item: Callable[[Any], T]
    ) -> Page[T]:
        """`query` ends in a WHERE clause, and `by` is its column of time-ordered ids."""
        rising = self.order == "asc"
        for name, cursor, above in (("after", self.after, rising), ("before", self.before, not rising)):
            if cursor:
                if (key := ids.match(cursor)) is None:
                    raise Invalid(f"`{name}` must be an id from this list, such as a page's `last_id`.")
                query += sql.SQL(" AND {} > {}" if above else " AND {} < {}").format(by, key)
        backwards = bool(self.before and not self.after)
        direction = sql.SQL("ASC" if rising != backwards else "DESC")
        query += sql.SQL(" ORDER BY {} {} LIMIT {}").format(by, direction, self.limit + 1)
        rows = connection.execute(query.as_bytes(connection)).fetchall()
        items = [item(row) for row in rows[: self.limit]]
        return Page(items[::-1] if backwards else items, has_more=len(rows) > self.limit)
