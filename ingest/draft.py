"""How does a reader write a document's text and its layout together, so that they cannot disagree?"""

import io
import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from citewell.layout import Kind, Layout, Row, Section
from citewell.records.spans import Box
from ingest.decoding import clean
from ingest.parsed import Parsed
from ingest.titles import LONGEST_TITLE, one_line

CELL_SEPARATOR = " | "
# A header is repeated in the layout of each of its table's chunks; no embedder reads more of it than this.
_LONGEST_HEADER = 1000
_RAISED = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
# Words, as in small print, and marks in brackets cannot be taken for part of the number before them.
_STANDS_APART = re.compile(r"[^\W\d]{2}|^\s*[\[(]")

Words = NDArray[np.float32]
"""One line per word: its start and end in some text, then its box's left, top, right and bottom."""


def raised(text: str) -> str:
    """A superscript. With plain digits, a fee of $500 with footnote 1 would read as $5001."""
    return text if _STANDS_APART.search(text) else text.translate(_RAISED)


def row_text(cells: Sequence[str]) -> str:
    """One line for a row. Empty cells keep their place, so that each value stays under its column."""
    texts = [one_line(cell) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return CELL_SEPARATOR.join(texts).strip()


class Draft:
    """A text being written. Set `page`, `slide` or `sheet`, and what follows is placed there."""

    def __init__(self) -> None:
        self.title = ""
        self.page: int | None = None
        self.slide: int | None = None
        self.sheet: str | None = None
        self.warnings: list[str] = []
        self.length = 0
        self._text = io.StringIO()
        self._outline: list[tuple[int, str]] = []
        self._headings: tuple[str, ...] = ()
        self._header, self._row_gap = "", "\n\n"
        self._sections: list[Section] = []
        self._rows: list[Row] = []
        self._words: list[tuple[int, int, Words]] = []

    def write(
        self,
        text: str,
        kind: Kind = "text",
        *,
        gap: str = "\n\n",
        row: int | None = None,
        words: Words | None = None,
    ) -> None:
        """Add clean text exactly as it is, after `gap`."""
        if not text:
            return
        start = self.length + (len(gap) if self.length else 0)
        self._text.write(gap + text if self.length else text)
        self.length = start + len(text)
        header = self._header if kind == "table" else ""
        section = Section(start, self.length, kind, self.page, self.slide, self.sheet, self._headings, header)
        if self._sections and self._sections[-1][2:] == section[2:]:
            section = section._replace(start=self._sections.pop().start)
        self._sections.append(section)
        if row is not None:
            self._rows.append(Row(start, self.length, row))
        if words is not None and self.page is not None:
            self._words.append((start, self.page, words))

    def enter(self, heading: str, level: int) -> None:
        """What follows stands under this heading. With an empty one, it stands under the level above."""
        self._outline = [entry for entry in self._outline if entry[0] < level]
        if heading := one_line(heading)[:LONGEST_TITLE]:
            self._outline.append((level, heading))
        self._headings = tuple(heading for _, heading in self._outline)

    def heading(self, text: str, level: int) -> None:
        if text := one_line(text):
            self.enter(text, level)
            self.write(text, "heading")

    def paragraph(self, text: str) -> None:
        self.write(clean(text).strip())

    def begin_table(self, header: str) -> None:
        self._header, self._row_gap = header[:_LONGEST_HEADER], "\n\n"

    def row(self, cells: Sequence[str], *, number: int | None = None) -> None:
        if text := row_text(cells):
            # A row of one cell looks like a wrapped line of prose, unless it is set apart.
            gap = "\n" if CELL_SEPARATOR in f" {text}" else "\n\n"
            self.write(text, "table", gap=max(gap, self._row_gap), row=number)
            self._row_gap = gap

    def table(self, rows: Sequence[Sequence[str]], header: int | None) -> None:
        """Add a table, whose row at position `header` names its columns."""
        self.begin_table("" if header is None else row_text(rows[header]))
        for cells in rows:
            self.row(cells)

    def include(self, other: Parsed) -> None:
        """Add another file's text. Its boxes are left out: this file cannot show their pages."""
        self._text.write("\n\n" + other.text)
        shift = self.length + 2
        self.length = shift + len(other.text)
        self._sections += (
            part._replace(
                start=part.start + shift, end=part.end + shift, headings=self._headings + part.headings
            )
            for part in other.layout.sections
        )
        for sheet in dict.fromkeys(part.sheet for part in other.layout.sections):
            self._rows += (Row(a + shift, b + shift, number) for a, b, number in other.layout.rows(sheet))

    @property
    def text(self) -> str:
        return self._text.getvalue()

    def opening_heading(self) -> str:
        """The heading that the text begins with, if it begins with one."""
        first = self._sections[0] if self._sections else None
        return first.headings[0] if first and first.kind == "heading" and first.headings else ""

    def layout(self) -> Layout:
        return Layout.of(self._sections, self._rows, self._boxes())

    def _boxes(self) -> Iterator[tuple[int, int, Box]]:
        for shift, page, words in self._words:
            for start, end, left, top, right, bottom in words.tolist():
                yield shift + int(start), shift + int(end), Box(page, left, top, right, bottom)
