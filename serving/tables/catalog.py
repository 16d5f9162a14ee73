"""Gives a caller the tables of the spreadsheets that they can read now, and queries them."""

import re
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from psycopg import sql

from citewell.errors import Invalid, TooLarge
from citewell.passages import Passage
from citewell.records.spans import Span
from citewell.records.tables import TableSource
from citewell.settings import Settings
from citewell.settings.parsing import ParsingSettings
from citewell.store import served, versions
from citewell.store.access import Caller
from citewell.store.database import Database
from citewell.store.served import Served
from serving.tables.confinement import run_child
from serving.tables.databases.attached import Databases
from serving.tables.records import Rows, Shape, identifiers

CACHE_BYTES = 128 * 2**20
MOST_FILES_IN_A_QUERY = 20
SHEET_MARK = "__"
# A file named for one of these would make a table that needs quotes.
_KEYWORDS = (
    "all",
    "order",
    "group",
    "table",
    "select",
    "from",
    "to",
    "in",
    "end",
    "case",
    "check",
    "default",
)
_READERS = ("csv", "xlsx")


@dataclass(frozen=True)
class Table:
    source: TableSource
    file: Served
    shape: Shape
    values: bytes
    """As JSON: each column's cells, and last the rows' numbers."""


class NoTable(Invalid):
    """A spreadsheet that cannot be queried. `cause` says why, with no advice for a tool's caller."""

    def __init__(self, file: Served, cause: str) -> None:
        super().__init__(f"{file.name} gives no table. {cause} Use search or read_document.")
        self.file, self.cause = file, cause


class Tables:
    """Access is asked of Postgres at each call. Only the work of reading a file is remembered."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._parsing = settings.model_dump(include=set(ParsingSettings.model_fields))
        self._read: OrderedDict[tuple[str, int], list[tuple[Shape, bytes]]] = OrderedDict()
        self._refused: dict[tuple[str, int], str] = {}
        self._lock = threading.Lock()
        self.databases = Databases(settings, database)

    def files(self, caller: Caller, collection: str, within: sql.Composable | None) -> dict[str, Served]:
        """The spreadsheets, each by the name of its table. One with several sheets has `name__sheet`."""
        found = served.select(self._database, caller, [collection], within, readers=_READERS)
        stems = (file.name.removesuffix(PurePosixPath(file.name).suffix) for file in found)
        return dict(zip(identifiers(stems, _KEYWORDS), found, strict=True))

    def of(self, caller: Caller, name: str, file: Served, cancelled: threading.Event) -> list[Table]:
        sheets = self._sheets(caller, file, cancelled)
        suffixes = identifiers(shape.sheet or "" for shape, _ in sheets)
        return [
            Table(
                TableSource(
                    table=f"{name}{SHEET_MARK}{suffix}" if sheets[1:] else name,
                    collection=file.collection,
                    document_id=file.id,
                    document_name=file.name,
                    version=file.version,
                    sheet=shape.sheet,
                ),
                file,
                shape,
                values,
            )
            for suffix, (shape, values) in zip(suffixes, sheets, strict=True)
        ]

    def named_in(
        self, caller: Caller, files: dict[str, Served], text: str, cancelled: threading.Event
    ) -> list[Table]:
        """The tables whose names stand in the text."""
        words = set(re.findall(r"\w+", text.lower()))
        names = sorted({word.partition(SHEET_MARK)[0] for word in words} & files.keys())
        if len(names) > MOST_FILES_IN_A_QUERY:
            raise TooLarge(f"A query may use the tables of at most {MOST_FILES_IN_A_QUERY} files.")
        tables = (table for name in names for table in self.of(caller, name, files[name], cancelled))
        return [table for table in tables if table.source.table in words]

    def behind(
        self, caller: Caller, passages: Sequence[Passage], cancelled: threading.Event
    ) -> tuple[list[Table], list[NoTable]]:
        """The tables that these passages are rows of, in order, and the files among them that give none."""
        sheets = {
            (each.version_id, at.sheet): each
            for each in passages
            if (at := each.layout.locate(each.start, each.end)).row
        }
        files = {
            name: self.files(caller, name, None) for name in {each.collection for each in sheets.values()}
        }
        found: list[Table] = []
        refused: list[NoTable] = []
        for (version_id, sheet), passage in sheets.items():
            for name, file in files[passage.collection].items():
                if file.version_id == version_id:
                    try:
                        tables = self.of(caller, name, file, cancelled)
                    except NoTable as refusal:
                        refused.append(refusal)
                    else:
                        found += (each for each in tables if each.shape.sheet == sheet)
        return found, refused

    def spans(self, caller: Caller, table: Table, rows: Sequence[tuple[int, str]]) -> list[Span | None]:
        """The stored text of each row, given its number and one of its cells, if the text has that row."""
        passages = served.read_rows(
            self._database, caller, table.file, table.shape.sheet, {n for n, _ in rows}
        )
        spans = [passage.span(0, len(passage.text)) for passage in passages]
        # Tables that stand side by side share their row numbers.
        return [
            max(
                (each for each in spans if each.row == number),
                key=lambda each: cell in each.quote,
                default=None,
            )
            for number, cell in rows
        ]

    def query(
        self, text: str, tables: Sequence[Table], cancelled: threading.Event, *, citable: bool = False
    ) -> Rows:
        settings = self._settings
        if sum(table.shape.rows * len(table.shape.columns) for table in tables) > settings.table_cells:
            raise TooLarge(f"These tables have over {settings.table_cells:,} cells. Query fewer at a time.")
        request = {
            "job": "query",
            "seconds": settings.parse_seconds,
            "sql": text,
            "citable": citable,
            "tables": {table.source.table: table.shape.model_dump() for table in tables},
            "rows": settings.sql_rows,
            "megabytes": settings.sql_memory_mb,
            "query_seconds": settings.sql_seconds,
        }
        content = b"\n".join(table.values for table in tables)
        try:
            return Rows(
                **run_child(request, content, megabytes=settings.sql_memory_mb, cancelled=cancelled)[0]
            )
        except TimeoutError:
            limit = f"ran for over {settings.sql_seconds:g} seconds"
        except MemoryError:
            limit = f"needed over {settings.sql_memory_mb:,} MB of memory"
        raise Invalid(f"The query {limit}. Filter or aggregate sooner, and avoid cross joins.")

    def _sheets(self, caller: Caller, file: Served, cancelled: threading.Event) -> list[tuple[Shape, bytes]]:
        key = (file.id, file.version)
        with self._lock:
            if (sheets := self._read.get(key)) is not None:
                self._read.move_to_end(key)
                return sheets
        if cause := self._refused.get(key):
            raise NoTable(file, cause)
        content = b"".join(versions.read_original(self._database, caller, file.id, file.version)[1])
        request = {
            "job": "read",
            "seconds": self._settings.parse_seconds,
            "name": file.name,
            "cells": self._settings.table_cells,
            "parsing": self._parsing,
        }
        try:
            shapes, values = run_child(
                request, content, megabytes=self._settings.parse_memory_mb, cancelled=cancelled
            )
        except (Invalid, TimeoutError, MemoryError) as error:
            cause = str(error) or "It is past the limits on reading a file."
            # Or each question that finds the file would wait for the same refusal.
            if isinstance(error, Invalid):
                self._refused[key] = cause
            raise NoTable(file, cause) from None
        sheets = [(Shape(**shape), line) for shape, line in zip(shapes, values, strict=True)]
        with self._lock:
            self._read[key] = sheets
            while sum(len(line) for each in self._read.values() for _, line in each) > CACHE_BYTES:
                self._read.popitem(last=False)
        return sheets
