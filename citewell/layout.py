"""Locates a range of a document's text in the original file.

All offsets are those of the whole document, in a slice too. Rows and words are many, so they are
packed arrays; sections are few.
"""

import json
import struct
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from citewell.records.spans import Box, Location

Kind = Literal["text", "heading", "table", "code", "margin", "aside"]

# Coordinates are stored as whole ten-thousandths of the page: a tenth of a point on A4.
_SCALE = 10_000
_FORMAT = 1
_COUNTS = struct.Struct("<BIII")
_ROW_FIELDS, _WORD_FIELDS = 3, 7
_NO_ROWS, _NO_WORDS = np.empty((_ROW_FIELDS, 0), np.int32), np.empty((_WORD_FIELDS, 0), np.int32)


class Section(NamedTuple):
    """A run of text of one kind in one place.

    A `margin` is a running header or footer. An `aside` is a comment or a link's target, one to a line.
    """

    start: int
    end: int
    kind: Kind = "text"
    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    headings: tuple[str, ...] = ()
    header: str = ""
    """The row that names a table's columns."""


class Row(NamedTuple):
    """The text of a sheet's row, and the number that a spreadsheet program shows beside it."""

    start: int
    end: int
    number: int


@dataclass(frozen=True, eq=False)
class Layout:
    """The structure of a text. Each of its three parts is in text order, without overlaps."""

    sections: tuple[Section, ...]
    _rows: NDArray[np.int32]
    """Three lines: start, end, number."""
    _words: NDArray[np.int32]
    """Seven lines: start, end, page, left, top, right, bottom."""

    @classmethod
    def of(
        cls,
        sections: Iterable[Section] = (),
        rows: Iterable[Row] = (),
        words: Iterable[tuple[int, int, Box]] = (),
    ) -> Self:
        boxes = ((start, end, b.page, b.left, b.top, b.right, b.bottom) for start, end, b in words)
        table = _table(boxes, _WORD_FIELDS)
        table[3:] = (np.nan_to_num(table[3:]).clip(0, 1) * _SCALE).round()
        return cls(tuple(sections), _table(rows, _ROW_FIELDS).astype(np.int32), table.astype(np.int32))

    def to_bytes(self) -> bytes:
        if not (self.sections or self._rows.size or self._words.size):
            return b""
        sections = json.dumps(self.sections, separators=(",", ":")).encode()
        counts = _COUNTS.pack(_FORMAT, len(sections), self._rows.shape[1], self._words.shape[1])
        # Neighbours differ little, so their differences compress far better than the numbers do.
        steps = (np.diff(part, prepend=0).astype("<i4").tobytes() for part in (self._rows, self._words))
        return counts + zlib.compress(sections + b"".join(steps))

    @classmethod
    def from_bytes(cls, packed: bytes, *, boxes: bool = True) -> Self:
        """Without `boxes` the words are left packed, which are most of a long PDF's layout."""
        if not packed:
            return cls((), _NO_ROWS, _NO_WORDS)
        _, length, row_count, word_count = _COUNTS.unpack_from(packed)
        word_count *= boxes
        size = length + 4 * (_ROW_FIELDS * row_count + _WORD_FIELDS * word_count)
        body = zlib.decompressobj().decompress(packed[_COUNTS.size :], size)
        sections = (
            Section(start, end, kind, page, slide, sheet, tuple(headings), header)
            for start, end, kind, page, slide, sheet, headings, header in json.loads(body[:length])
        )
        return cls(
            tuple(sections),
            _summed(body, length, _ROW_FIELDS, row_count) if row_count else _NO_ROWS,
            _summed(body, length + 4 * _ROW_FIELDS * row_count, _WORD_FIELDS, word_count)
            if word_count
            else _NO_WORDS,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.sections)

    def slice(self, start: int, end: int) -> Self:
        """The part that locates any range within `start` to `end` just as the whole does."""
        first = bisect_right(self.sections, start, key=lambda section: section.end)
        last = bisect_left(self.sections, end, key=lambda section: section.start)
        return type(self)(
            self.sections[first:last], _touching(self._rows, start, end), _touching(self._words, start, end)
        )

    def locate(self, start: int, end: int) -> Location:
        """Where the range begins, with one box for each printed line of it."""
        part = self.slice(start, end)
        if not part.sections:
            return Location()
        first = part.sections[0]
        # A passage that opens with a chapter's heading and then a clause's belongs to the clause.
        body = next((section for section in part.sections if section.kind != "heading"), part.sections[-1])
        return Location(
            page=first.page,
            slide=first.slide,
            sheet=first.sheet,
            row=int(part._rows[2, 0]) if part._rows.size else None,
            headings=body.headings,
            boxes=_line_boxes(part._words),
        )

    def rows(self, sheet: str | None) -> list[Row]:
        """The rows of a sheet that hold any text. The one sheet of a CSV file is `None`."""
        return [
            Row(*row)
            for section in self.sections
            if section.sheet == sheet
            for row in _touching(self._rows, section.start, section.end).T.tolist()
        ]


def _table(records: Iterable[tuple[float, ...]], fields: int) -> NDArray[np.float64]:
    return np.ascontiguousarray(np.fromiter(records, np.dtype((np.float64, fields))).T)


def _summed(body: bytes, offset: int, fields: int, count: int) -> NDArray[np.int32]:
    steps = np.frombuffer(body, "<i4", fields * count, offset)
    return steps.reshape(fields, count).cumsum(axis=1, dtype=np.int32)


def _touching(ranges: NDArray[np.int32], start: int, end: int) -> NDArray[np.int32]:
    if not ranges.size:
        return ranges
    # A plain int would make numpy convert the whole array to 64 bits for each search.
    first = ranges[1].searchsorted(np.int32(start), side="right")
    return ranges[:, first : ranges[0].searchsorted(np.int32(end))]


def _line_boxes(words: NDArray[np.int32]) -> tuple[Box, ...]:
    """Merge each run of words that stand side by side."""
    if not words.size:
        return ()
    page, left, top, right, bottom = words[2:]
    beside = _beside(left, top, right, bottom)
    # On a page that is shown sideways, words are taller than they are wide, and lines run down it.
    if (bottom - top).sum() > (right - left).sum():
        beside = max(beside, _beside(top, left, bottom, right), key=np.count_nonzero)
    starts = np.flatnonzero(np.concatenate(([True], ~beside | (page[1:] != page[:-1]))))
    near, far = np.minimum.reduceat(words[3:5], starts, 1), np.maximum.reduceat(words[5:], starts, 1)
    sides = (np.concatenate((near, far)).T / _SCALE).tolist()
    return tuple(Box(number, *box) for number, box in zip(page[starts].tolist(), sides, strict=True))


def _beside(
    left: NDArray[np.int32], top: NDArray[np.int32], right: NDArray[np.int32], bottom: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """For each word but the first, whether it is on a line with the one before it."""
    height = np.minimum((bottom - top)[1:], (bottom - top)[:-1])
    shared_height = np.minimum(bottom[1:], bottom[:-1]) - np.maximum(top[1:], top[:-1])
    gap = np.maximum(left[1:], left[:-1]) - np.minimum(right[1:], right[:-1])
    # A gap of several letters' height is a gutter, or the space between a table's cells.
    beside: NDArray[np.bool_] = (2 * shared_height > height) & (gap < 4 * height)
    return beside
