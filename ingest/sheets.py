"""Which rows do a CSV file or a workbook hold, and which of them is the header?"""

import datetime
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import openpyxl

from ingest.archives import open_archive
from ingest.decoding import decode
from ingest.delimited import delimited_rows
from ingest.headers import ROWS_EXAMINED, find_header
from ingest.parsers import format_of
from ingest.readers import Source
from ingest.titles import one_line

_FORMAT_LITERAL = re.compile(r'"[^"]*"|\\.')


class SheetRow(NamedTuple):
    number: int
    """As a spreadsheet program shows it, and as `Layout.rows` and citations give it."""
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """Rows that hold anything. A workbook's dates are in ISO 8601, and its numbers are plain or end in %."""

    name: str | None
    """None for the one sheet of a CSV file."""
    above: list[SheetRow]
    """Titles and notes before the header."""
    header: SheetRow | None
    rows: Iterator[SheetRow]
    """Read from the file on demand, so to be used up before the next sheet is asked for."""


def read_sheets(source: Source) -> Iterator[Sheet]:
    """The sheets of a file whose reader is `csv` or `xlsx`."""
    found = format_of(source.name)
    if found and found.reader == "xlsx":
        open_archive(source)
        with closing(
            openpyxl.load_workbook(io.BytesIO(source.content), read_only=True, data_only=True)
        ) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # A wrongly stated size would cut the sheet off.
                yield _sheet(one_line(sheet.title), (map(_shown, row) for row in sheet.iter_rows()))
    else:
        yield _sheet(None, delimited_rows(decode(source.content)))


def _sheet(name: str | None, grid: Iterable[Iterable[str]]) -> Sheet:
    numbered = (SheetRow(number, list(map(one_line, cells))) for number, cells in enumerate(grid, 1))
    filled = (row for row in numbered if any(row.cells))
    top = list(islice(filled, ROWS_EXAMINED))
    indent = min((next(at for at, cell in enumerate(row.cells) if cell) for row in top), default=0)
    rows = (_outdented(row, indent) for row in chain(top, filled))
    header = find_header([row.cells[indent:] for row in top])
    if header is None:
        return Sheet(name, [], None, rows)
    return Sheet(name, list(islice(rows, header)), next(rows), rows)


def _outdented(row: SheetRow, indent: int) -> SheetRow:
    """Without the empty columns to the left of the table."""
    return row if any(row.cells[:indent]) else SheetRow(row.number, row.cells[indent:])


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    if "%" in _FORMAT_LITERAL.sub("", cell.number_format):
        return f"{value * 100:.13g}%"
    if isinstance(value, int):
        return str(value).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return f"{value:.15g}"  # As many digits as Excel keeps, so that 0.1 + 0.2 shows as 0.3.
