"""Lays the tables in a range of a document's text out in rows and cells, as offsets into that text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from citewell.layout import Layout, Section

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_MARKDOWN_RULE = re.compile(r"(?=.*\|)(?=.*---)[ |:-]+")
_MARKDOWN_BORDER = re.compile(r"(?<!\\)\|")
# Readers put " | " between cells, and strip the line.
_BORDER = re.compile(r"(?<![^ ])\|(?= )")


@dataclass(frozen=True, kw_only=True)
class GridRow:
    """`cells` holds each one's start and end. `number` is the row's in a spreadsheet program."""

    start: int
    end: int
    number: int | None
    cells: tuple[tuple[int, int], ...]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """A table that runs from `start` to `end`, with those of its rows that lie in the range.

    `columns` are its header's names, even where that row lies before the range.
    """

    start: int
    end: int
    sheet: str | None
    columns: tuple[str, ...]
    rows: tuple[GridRow, ...]


def whole_rows(layout: Layout, text: str, offset: int, start: int, end: int) -> tuple[int, int]:
    """The range, widened so that it cuts no row, if `text` reaches that far. That begins at `offset`."""

    def row_around(at: int) -> tuple[int, int]:
        place = at - offset
        for table in _tables(layout, at, at + 1):
            if "\n" not in text[max(0, place - 1) : place + 1]:
                after = text.find("\n", place)
                return (
                    max(table.start, offset + text.rfind("\n", 0, place) + 1),
                    min(table.end, offset + (len(text) if after < 0 else after)),
                )
        return at, at

    first, last = row_around(end)
    return row_around(start)[0], end if first == end else last


def grids(layout: Layout, text: str, offset: int) -> tuple[Grid, ...]:
    """The tables in `text`, which begins at `offset` of the document."""
    return tuple(
        Grid(
            start=table.start,
            end=table.end,
            sheet=table.sheet,
            columns=tuple(table.header[a:b] for a, b in _cells(table.header.strip(), 0) if table.header),
            rows=tuple(_rows(layout, table, text, offset)),
        )
        for table in _tables(layout, offset, offset + len(text))
    )


def _tables(layout: Layout, start: int, end: int) -> list[Section]:
    return [section for section in layout.slice(start, end).sections if section.kind == "table"]


def _rows(layout: Layout, table: Section, text: str, offset: int) -> Iterator[GridRow]:
    first, last = max(table.start, offset), min(table.end, offset + len(text))
    numbers = {row.start: row.number for row in layout.slice(first, last).rows(table.sheet)}
    for line in _LINE.finditer(text, first - offset, last - offset):
        start = offset + line.start()
        if start in numbers or not _MARKDOWN_RULE.fullmatch(line[0]):
            cells = _cells(line[0], start, may_be_markdown=start not in numbers)
            yield GridRow(start=start, end=offset + line.end(), number=numbers.get(start), cells=cells)


def _cells(line: str, offset: int, *, may_be_markdown: bool = True) -> tuple[tuple[int, int], ...]:
    is_fenced = may_be_markdown and len(line) > 1 and line[0] == line[-1] == "|"
    borders = [found.start() for found in (_MARKDOWN_BORDER if is_fenced else _BORDER).finditer(line)]
    borders = borders if is_fenced and borders[1:] else [-1, *borders, len(line)]
    cells = []
    for before, after in pairwise(borders):
        padded = line[before + 1 : after]
        start = offset + after - len(padded.lstrip())
        cells.append((start, start + len(padded.strip())))
    return tuple(cells)
