"""What the process that visits a database is told, and what it sends back."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from pydantic import BaseModel

from citewell.errors import Unavailable
from citewell.records.databases import Rules
from serving.tables.records import Column, Rows

CONNECT_SECONDS = 5


class Unreachable(Unavailable):
    """No query could be run. Its message may name a host or an account, and is for administrators."""

    code = "attached_database_unavailable"


class Visit(BaseModel):
    """One errand: to run `sql`, to sample the table `describe`, to `check` the rules, or else to list.

    `address` is a SQLite file's `path`, or libpq's parameters.
    """

    address: dict[str, str]
    rules: Rules
    database: str = ""
    user: str = ""
    groups: list[str] = []
    seconds: float
    rows: int
    sql: str | None = None
    describe: str | None = None
    check: bool = False


class Table(BaseModel):
    """`name` is how callers know it: `table`, with its `namespace` if that is not on the search path."""

    name: str
    namespace: str
    table: str
    is_view: bool
    columns: list[Column]


class Report(BaseModel):
    """For `describe`, `examples` has values by column, and `count` is None past a million rows."""

    tables: list[Table] = []
    result: Rows | None = None
    examples: dict[str, list[str]] = {}
    count: int | None = None
    rules: Rules | None = None


class Session(Protocol):
    """An open connection to one kind of database."""

    dialect: str
    row_functions: frozenset[str]
    """Postgres runs `row.name` as the function `name(row)`. These are the ones that it could."""

    def tables(self, names: Sequence[str] | None) -> list[Table]:
        """Those of these, or of all, that the account can read."""

    def fetch(self, sql: str, fenced: Mapping[str, str], direct: Sequence[Table], most: int) -> Rows:
        """Run a query that reads the `direct` tables, and the `fenced` queries by their names."""
