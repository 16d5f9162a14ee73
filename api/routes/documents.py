"""Routes for documents that are already stored."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse, StreamingResponse

from api.dependencies import App, Left, Reader, Writer
from api.etags import IfMatch, tagged
from api.fields import Body, Link, Metadata, Principals, Text, parse_json
from api.requests import note
from citewell.errors import NotFound
from citewell.records.documents import KEEP, Document, DocumentPage, Status
from citewell.store import documents, filters, grants, uploads, versions
from ingest.parsers import parser_for

router = APIRouter(prefix="/api", tags=["documents"])

MAX_PAGE = 1000

Number = Annotated[int | None, Query(description="By default, the version that search serves.")]

# What users uploaded must never be run or guessed at by a browser.
INERT = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox",
    "Cache-Control": "no-store",
}


class DocumentFields(Body):
    """A field that is left out is kept."""

    readers: Principals | None = None
    """Who, among the collection's readers, sees the document. `null` means all of them."""
    metadata: Metadata | None = None
    """Any JSON object, to filter on. It replaces the one before."""
    url: Link | None = None
    """Where the original is, for citations to link to."""

    def edit(self) -> documents.Edit:
        given = self.model_fields_set
        return documents.Edit(
            readers=self.readers if "readers" in given else KEEP,
            metadata=(self.metadata or {}) if "metadata" in given else KEEP,
            url=self.url if "url" in given else KEEP,
        )


class DocumentEdit(DocumentFields):
    """A field that is left out is kept."""

    name: Text | None = None
    """A new name. The document keeps its id, readers and versions."""


@router.get("/collections/{name}/documents")
def list_documents(
    app: App,
    caller: Reader,
    name: str,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    after: Annotated[Text, Query(description="The `next` of the page before.")] = "",
    status: Annotated[list[Status] | None, Query()] = None,
    name_contains: Text = "",
    filter: Annotated[Text | None, Query(description="A filter as search takes it, in JSON.")] = None,
) -> DocumentPage:
    """A page of the documents that the caller can see, in order of name."""
    return documents.list_page(
        app.database,
        caller,
        name,
        limit=limit,
        after=after,
        statuses=status or (),
        name_contains=name_contains,
        where=None if filter is None else filters.condition(parse_json(filter, "filter: ")),
    )


@router.get("/documents/{document_id}")
def get_document(app: App, caller: Reader, response: Response, document_id: str) -> Document:
    return tagged(response, documents.get(app.database, caller, document_id))


async def _exact_numbers(request: Request, _: Writer) -> None:
    """The fields have been parsed by now, with any long fraction rounded."""
    if body := await request.body():
        await run_in_threadpool(parse_json, body, "")


@router.patch("/documents/{document_id}", dependencies=[Depends(_exact_numbers)])
def edit_document(
    app: App,
    caller: Writer,
    request: Request,
    response: Response,
    document_id: str,
    fields: DocumentEdit,
    if_match: IfMatch = None,
) -> Document:
    """Change a document's readers, metadata, URL or name, at once."""
    note(request, **fields.model_dump(include={"readers"}, exclude_unset=True))
    before = documents.get(app.database, caller, document_id)
    document = documents.edit(
        app.database, caller, document_id, fields.edit(), name=fields.name, if_match=if_match
    )
    if document.name != before.name:
        note(request, name=document.name)
        app.nudger.nudge("rename")
    if parser_for(document.name) != parser_for(before.name):
        document = uploads.read_again(app.database, caller, document)
        app.nudge_for([document])
    if "readers" in fields.model_fields_set:
        [document] = grants.with_document_warnings(app.database, [document])
    return tagged(response, document)


@router.delete("/documents/{document_id}", status_code=204)
def delete_document(
    app: App,
    caller: Writer,
    document_id: str,
    if_match: IfMatch = None,
) -> None:
    """Delete every version, and its text from wherever that was stored."""
    documents.delete(app.database, caller, document_id, if_match=if_match)


@router.post("/documents/{document_id}/retry", status_code=202)
def retry_document(app: App, caller: Writer, document_id: str) -> Document:
    """Queue a failed document again."""
    document = uploads.retry(app.database, caller, document_id)
    app.nudge_for([document])
    return document


@router.get("/documents/{document_id}/text", response_class=PlainTextResponse)
def get_text(app: App, caller: Reader, document_id: str, version: Number = None) -> Response:
    """The text that hits and citations point into."""
    return PlainTextResponse(versions.read_text(app.database, caller, document_id, version), headers=INERT)


@router.get("/documents/{document_id}/original", response_class=StreamingResponse)
def get_original(app: App, caller: Reader, document_id: str, version: Number = None) -> Response:
    """The bytes that were uploaded."""
    found, parts = versions.read_original(app.database, caller, document_id, version)
    file_name = quote(found.document_name.rpartition("/")[2], safe="")
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{file_name}",
        "Content-Length": str(found.size),
    }
    return StreamingResponse(parts, media_type="application/octet-stream", headers=INERT | headers)


@router.get(
    "/documents/{document_id}/pages/{page}/image",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
)
def get_page_image(
    app: App,
    caller: Reader,
    _: Left,
    document_id: str,
    page: Annotated[int, Path(ge=1)],
    version: Number = None,
) -> Response:
    """A page of a PDF or a scan, as the image that a span's `boxes` lie on."""
    found, parts = versions.read_original(app.database, caller, document_id, version)
    if found.source != "file":
        raise NotFound(f"{found.document_name!r} is a record, and has no pages.", code="page_not_found")
    with app.rendering.take():
        image = app.parser.page_image(found.document_name, b"".join(parts), page)
    return Response(image, media_type="image/png", headers=INERT)
