"""Spreadsheets and databases as tables, and what a query over them gives."""

from dataclasses import dataclass
from typing import Literal

Cell = bool | int | float | str | None


@dataclass(frozen=True, kw_only=True)
class TableSource:
    """The sheet that a table was made from. The one sheet of a CSV file is None."""

    table: str
    collection: str = ""
    document_id: str
    document_name: str
    version: int
    sheet: str | None


@dataclass(frozen=True, kw_only=True)
class DatabaseTable:
    """A table of a database that is attached to a collection."""

    table: str
    collection: str
    database: str


@dataclass(frozen=True, kw_only=True)
class QueryCitation:
    """A query, when it ran (in ISO 8601), and its result, which had more rows if it is `truncated`.

    `quote` is the rows cited, as the checker read them.
    """

    kind: Literal["sql"] = "sql"
    collection: str = ""
    sql: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    tables: tuple[TableSource | DatabaseTable, ...]
    quote: str
    truncated: bool = False
    ran_at: str | None = None

    @property
    def sheets(self) -> tuple[TableSource, ...]:
        """Those of its tables that are documents."""
        return tuple(table for table in self.tables if isinstance(table, TableSource))

    @property
    def names(self) -> tuple[str, ...]:
        """The files or the database that it read."""
        each = (t.document_name if isinstance(t, TableSource) else t.database for t in self.tables)
        return tuple(dict.fromkeys(each))
