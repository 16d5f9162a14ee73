"""The route for part of a document's text."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from api.dependencies import App, Reader
from api.routes.documents import Number
from citewell.store import excerpts

router = APIRouter(prefix="/api", tags=["documents"])

MAX_START = 2**30
MAX_COUNT = 200_000


@router.get("/documents/{document_id}/excerpt")
def get_excerpt(
    app: App,
    caller: Reader,
    response: Response,
    document_id: str,
    start: Annotated[int, Query(ge=0, le=MAX_START)] = 0,
    count: Annotated[int, Query(ge=0, le=MAX_COUNT)] = 10_000,
    version: Number = None,
    tables: Annotated[bool, Query(description="Widen it to whole rows, and lay out its tables.")] = False,
) -> excerpts.TextRange:
    """Up to `count` code points of the text, from `start`."""
    response.headers["Cache-Control"] = "no-store"
    return excerpts.read(app.database, caller, document_id, version, start, count, tables=tables)
