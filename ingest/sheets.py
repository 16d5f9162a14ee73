"""Which rows do a CSV file or a workbook hold, and which of them is the header?"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, NamedTuple

import openpyxl
from openpyxl.utils import column_index_from_string

from ingest.archives import open_archive, refuse_strict
from ingest.cells import AMOUNT, shown
from ingest.decoding import decode
from ingest.delimited import delimited_rows
from ingest.headers import ROWS_EXAMINED, find_header
from ingest.parsers import format_of
from ingest.readers import Source
from ingest.titles import one_line

_MERGE = re.compile(rb"""mergeCell ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']""")

Merges = Mapping[int, Sequence[tuple[int, int]]]
"""For each row in which merged cells begin, the position of each in the row, and the last row it covers."""


class SheetRow(NamedTuple):
    number: int
    """As a spreadsheet program shows it, and as `Layout.rows` and citations give it."""
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """Rows that hold anything. A workbook's dates are in ISO 8601, and its numbers may have a unit."""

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
        refuse_strict(open_archive(source), "Excel Workbook")
        with closing(
            openpyxl.load_workbook(io.BytesIO(source.content), read_only=True, data_only=True)
        ) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # A wrongly stated size would cut the sheet off.
                with sheet._get_source() as xml:
                    merges = _merges(xml)
                yield _sheet(one_line(sheet.title), (map(shown, row) for row in sheet.iter_rows()), merges)
    else:
        yield _sheet(None, delimited_rows(decode(source.content)), {})


def _sheet(name: str | None, grid: Iterable[Iterable[str]], merges: Merges) -> Sheet:
    numbered = (SheetRow(number, list(map(one_line, cells))) for number, cells in enumerate(grid, 1))
    filled = (row for row in numbered if any(row.cells))
    top = list(islice(filled, ROWS_EXAMINED))
    indent = min((next(at for at, cell in enumerate(row.cells) if cell) for row in top), default=0)
    header = find_header([row.cells[indent:] for row in top])
    start = 0 if header is None else header + 1
    body = _with_merges_repeated(chain(top[start:], filled), merges)
    rows = (_outdented(row, indent) for row in chain(top[:start], body))
    if header is None:
        return Sheet(name, [], None, rows)
    return Sheet(name, list(islice(rows, header)), next(rows), rows)


def _outdented(row: SheetRow, indent: int) -> SheetRow:
    """Without the empty columns to the left of the table."""
    return row if any(row.cells[:indent]) else SheetRow(row.number, row.cells[indent:])


def _merges(xml: IO[bytes]) -> Merges:
    """openpyxl gives these only if it holds all of a sheet in memory, as they stand after the rows."""
    merges: dict[int, list[tuple[int, int]]] = {}
    rest = b""
    while piece := xml.read(2**22):
        whole, _, rest = (rest + piece).rpartition(b">")
        for column, first, last in _MERGE.findall(whole):
            merges.setdefault(int(first), []).append(
                (column_index_from_string(column.decode()) - 1, int(last))
            )
    return merges


def _with_merges_repeated(rows: Iterable[SheetRow], merges: Merges) -> Iterator[SheetRow]:
    """A label that spans rows is said again in each. An amount is not, or a sum would count it twice."""
    spanning: list[tuple[int, int, str]] = []
    for row in rows:
        spanning = [(at, last, text) for at, last, text in spanning if row.number <= last]
        for at, _, text in spanning:
            row.cells.extend([""] * (at + 1 - len(row.cells)))
            row.cells[at] = text
        for at, last in merges.get(row.number, ()):
            if at < len(row.cells) and not AMOUNT.fullmatch(row.cells[at]):
                spanning.append((at, last, row.cells[at]))
        yield row
