"""Routes that list a document's versions, and bring an earlier one back."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from api.dependencies import App, Reader, Writer
from api.etags import IfMatch, tagged
from api.requests import note
from citewell.records.documents import Document, DocumentVersion
from citewell.store import uploads, versions

router = APIRouter(prefix="/api/documents/{document_id}/versions", tags=["documents"])


@router.get("")
def list_versions(app: App, caller: Reader, document_id: str) -> list[DocumentVersion]:
    """Those that the caller may read, the latest first. `/text` and `/original` open one by its number."""
    with app.database.as_caller(caller) as connection:
        return versions.history(connection, caller, document_id)


@router.post("/{version}/restore", status_code=202)
def restore_version(
    app: App,
    caller: Writer,
    request: Request,
    response: Response,
    document_id: str,
    version: int,
    widen: Annotated[bool, Query(description="Go ahead though the version has a `closed_to`.")] = False,
    if_match: IfMatch = None,
) -> Document:
    """Store an earlier version's bytes as the next one. The name, metadata and readers stay as they are."""
    document = uploads.restore(app.database, caller, document_id, version, widen=widen, if_match=if_match)
    app.nudge_for([document])
    note(request, version=document.version, widen=widen)
    return tagged(response, document)
