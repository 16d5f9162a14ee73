"""Reads part of a version's text, so that showing a citation never sends a whole book."""

from dataclasses import dataclass

from citewell.errors import NotFound
from citewell.grids import Grid, grids, whole_rows
from citewell.layout import Layout
from citewell.store import versions
from citewell.store.access import Caller
from citewell.store.database import Database

# How far a range is widened at either end to take in a whole row.
LONGEST_ROW = 50_000


@dataclass(frozen=True, kw_only=True)
class TextRange:
    """`text` runs from `start` to `end` of the whole, which has `length` code points.

    `last_page` is the last page with text on it, for a PDF or a scan.
    """

    version: int
    start: int
    end: int
    text: str
    length: int
    last_page: int | None
    tables: tuple[Grid, ...] = ()


def read(
    database: Database,
    caller: Caller,
    document_id: str,
    number: int | None,
    start: int,
    count: int,
    *,
    tables: bool = False,
) -> TextRange:
    """With `tables`, the range is widened to whole rows, and its tables are laid out."""
    margin = LONGEST_ROW if tables else 0
    offset = max(0, start - margin)
    with database.as_caller(caller) as connection:
        version = versions.find(connection, caller, document_id, number)
        row = connection.execute(
            """SELECT substr(text, %s::integer + 1, %s::integer) AS text, char_length(text) AS length, layout
               FROM versions WHERE id = %s AND text IS NOT NULL""",
            (offset, start - offset + count + margin, version.id),
            binary=True,
        ).fetchone()
    if row is None:
        raise NotFound(f"{version.document_name!r} has no text: it has not been parsed.", code="no_text")
    layout = Layout.from_bytes(row.layout or b"", boxes=False)
    start, end = min(start, row.length), min(start + count, row.length)
    if tables and start < end:
        start, end = whole_rows(layout, row.text, offset, start, end)
    text = row.text[start - offset : end - offset] if start < end else ""
    return TextRange(
        version=version.number,
        start=start,
        end=end,
        text=text,
        length=row.length,
        last_page=layout.sections[-1].page if layout.sections else None,
        tables=grids(layout, text, start) if tables and text else (),
    )
