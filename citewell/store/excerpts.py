"""Reading part of a version's text, so that showing a citation never sends a whole book."""

from dataclasses import dataclass

from citewell.errors import NotFound
from citewell.layout import Layout
from citewell.store import versions
from citewell.store.access import Caller
from citewell.store.database import Database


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


def read(
    database: Database, caller: Caller, document_id: str, number: int | None, start: int, count: int
) -> TextRange:
    with database.as_caller(caller) as connection:
        version = versions.find(connection, caller, document_id, number)
        # The last chunk knows its page, and is far smaller to unpack than the version's layout.
        row = connection.execute(
            """SELECT substr(text, %s::integer + 1, %s::integer) AS text, char_length(text) AS length,
                      (SELECT layout FROM chunks WHERE version_id = v.id
                       ORDER BY start_at DESC LIMIT 1) AS tail
               FROM versions v WHERE id = %s AND text IS NOT NULL""",
            (start, count, version.id),
        ).fetchone()
    if row is None:
        raise NotFound(f"{version.document_name!r} has no text: it has not been parsed.", code="no_text")
    sections = Layout.from_bytes(row.tail or b"").sections
    start = min(start, row.length)
    return TextRange(
        version=version.number,
        start=start,
        end=start + len(row.text),
        text=row.text,
        length=row.length,
        last_page=sections[-1].page if sections else None,
    )
