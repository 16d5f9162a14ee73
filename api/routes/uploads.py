"""Routes that take documents in. Each reads its body itself, once it knows that the caller may write."""

import io
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Annotated, Any, TypeVar
from uuid import UUID

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, ValidationError
from starlette.datastructures import FormData, UploadFile

from api.dependencies import App, Reader, Writer
from api.errors import invalid
from api.etags import IfMatch, tagged
from api.fields import Text, parse_json, storable
from api.limits import MEGABYTE, allow_body, too_large
from api.requests import note
from api.routes.documents import DocumentFields
from api.services import Services
from citewell.errors import Invalid, TooLarge
from citewell.records.documents import KEEP, Document, Outdated
from citewell.store import collections, documents, grants, outdated, uploads
from citewell.store.access import Caller
from ingest.parsers import is_outdated
from ingest.syncing import MAX_PREDECESSORS

router = APIRouter(prefix="/api", tags=["documents"])

Fields = TypeVar("Fields", bound=DocumentFields)

_FORM_FIELDS: dict[str, dict[str, Any]] = {
    "file": {"type": "string", "format": "binary"},
    "name": {"type": "string", "description": "The document's name; by default, the file's."},
    "metadata": {"type": "string", "description": "A JSON object.", "examples": ['{"year": 2026}']},
    "readers": {"type": "string", "description": "A JSON list, or null.", "examples": ['["group:legal"]']},
    "url": {"type": "string", "description": "Where the original is, for citations to link to."},
}
_RECORD_EXAMPLE = '{"name": "faq-1", "title": "Refunds", "text": "Refunds take five days.", "metadata": {}}'
_LINES = {"application/x-ndjson": {"schema": {"type": "string"}, "example": _RECORD_EXAMPLE}}


Bulk = Annotated[bool, Query(description="Let other uploads go first.")]


class Record(DocumentFields):
    """One line of a bulk upload."""

    name: Text
    text: Text
    title: Annotated[Text, Field(max_length=4000)] | None = None


def _may_write(app: App, caller: Writer, name: str) -> Caller:
    with app.database.as_caller(caller) as connection:
        collections.find(connection, caller, name).require("writer")
    return caller


def _may_replace(app: App, caller: Writer, document_id: str, if_match: IfMatch = None) -> Caller:
    with app.database.system() as connection:
        documents.lock_for_writing(connection, caller, document_id, if_match)
    return caller


CollectionWriter = Annotated[Caller, Depends(_may_write)]
DocumentWriter = Annotated[Caller, Depends(_may_replace)]


def _form_of(*names: str) -> dict[str, Any]:
    schema = {"type": "object", "required": ["file"], "properties": {n: _FORM_FIELDS[n] for n in names}}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


@router.post("/collections/{name}/documents", status_code=202, openapi_extra=_form_of(*_FORM_FIELDS))
async def upload_document(
    app: App,
    caller: CollectionWriter,
    name: str,
    request: Request,
    response: Response,
    bulk: Bulk = False,
    replaces: Annotated[
        bool, Query(alias="replace", description="If false, other bytes under a known name are a 409.")
    ] = True,
    keep_readers: Annotated[
        bool,
        Query(
            description="Without `readers`, take those of a deleted document with its name, bytes or text."
        ),
    ] = False,
    predecessor: Annotated[
        tuple[UUID, ...],
        Query(
            max_length=MAX_PREDECESSORS, description="With `keep_readers`, compare its text with these too."
        ),
    ] = (),
) -> Document:
    """Store a file. New bytes under a known name make a version; the same bytes only retry a failed one."""
    if "If-Match" in request.headers:
        raise Invalid("To replace a document only if it is unchanged, use PUT /api/documents/{id}/original.")
    async with _file_form(app, request, named=True) as upload:
        batch = [replace(upload, replaces=replaces, keep_readers=keep_readers, predecessors=predecessor)]
        [document] = await run_in_threadpool(_accept, app, caller, name, batch, bulk)
    note(request, document_id=document.id, version=document.version, readers=document.readers)
    return tagged(response, document)


@router.put(
    "/documents/{document_id}/original",
    status_code=202,
    openapi_extra=_form_of("file", "metadata", "readers", "url"),
)
async def replace_document(
    app: App,
    caller: DocumentWriter,
    document_id: str,
    request: Request,
    response: Response,
    bulk: Bulk = False,
    if_match: IfMatch = None,
) -> Document:
    """Store a file as this document's next version. A document that was deleted is not made again."""

    def store(upload: uploads.Upload) -> Document:
        stored = uploads.replace_content(
            app.database, caller, document_id, upload.content, upload.edit, if_match=if_match, bulk=bulk
        )
        app.nudge_for([stored])
        return _warned(app, [upload], [stored])[0]

    async with _file_form(app, request, named=False) as upload:
        document = await run_in_threadpool(store, upload)
    note(request, version=document.version, readers=document.readers)
    return tagged(response, document)


@router.post(
    "/collections/{name}/bulk",
    status_code=202,
    openapi_extra={"requestBody": {"required": True, "content": _LINES}},
)
async def upload_records(app: App, caller: CollectionWriter, name: str, request: Request) -> list[Document]:
    """Store JSON Lines of `{name, text, title?, metadata?, readers?, url?}`: all, or none if one is bad."""
    allow_body(request, app.settings.max_bulk_mb, "CITEWELL_MAX_BULK_MB")
    records = await run_in_threadpool(_records, await request.body(), app.settings.max_bulk_records)
    note(request, records=len(records))
    return await run_in_threadpool(_accept, app, caller, name, records, True)


@router.get("/outdated")
def list_outdated(app: App, caller: Reader) -> list[Outdated]:
    """For each collection that has any, how many of the caller's documents an older parser read."""
    return outdated.count(app.database, caller, is_outdated)


@router.post("/collections/{name}/reparse", status_code=202)
def reparse(app: App, caller: Writer, name: str, everything: bool = False) -> list[Document]:
    """Parse again, as a new version, each file that an older parser read; with `everything`, each file."""
    queued = uploads.reparse(
        app.database, caller, name, lambda file_name, parser: everything or is_outdated(file_name, parser)
    )
    app.nudge_for(queued)
    return queued


def _accept(
    app: Services, caller: Caller, name: str, batch: list[uploads.Upload], bulk: bool
) -> list[Document]:
    accepted = uploads.accept(app.database, caller, name, batch, bulk=bulk)
    app.nudge_for(accepted)
    return _warned(app, batch, accepted)


def _warned(app: Services, batch: list[uploads.Upload], stored: list[Document]) -> list[Document]:
    if all(upload.edit.readers is KEEP for upload in batch):
        return stored
    return grants.with_document_warnings(app.database, stored)


@asynccontextmanager
async def _file_form(app: Services, request: Request, *, named: bool) -> AsyncIterator[uploads.Upload]:
    """The request's file and fields. Only a form that is `named` may give the file another name."""
    megabytes, setting = app.settings.max_upload_mb, "CITEWELL_MAX_UPLOAD_MB"
    allow_body(request, megabytes, setting)
    async with request.form(max_files=len(_FORM_FIELDS), max_fields=len(_FORM_FIELDS)) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile) or len(form.getlist("file")) > 1:
            raise Invalid("Send one file in the multipart field `file`, as with `curl -F file=@report.pdf`.")
        if (file.size or 0) > megabytes * MEGABYTE:
            raise too_large(megabytes, setting)
        texts = await _text_fields(form)
        if "name" in texts and not named:
            raise Invalid("A replacement keeps the document's name. To rename it, send a PATCH.")
        name = storable(texts.pop("name", None) or file.filename or "")
        fields = _validated(DocumentFields, {key: _value(key, text) for key, text in texts.items()})
        yield uploads.Upload(name=name, content=file.file, edit=fields.edit())


def _value(field: str, text: str) -> object:
    """Each field is JSON, except that a URL needs no quotes."""
    is_bare = field == "url" and text != "null" and not text.startswith('"')
    return text if is_bare else parse_json(text, f"{field}: ")


async def _text_fields(form: FormData) -> dict[str, str]:
    """The fields beside the file. A client may send one as a part with a file name of its own."""
    return {
        key: value if isinstance(value, str) else (await value.read(MEGABYTE)).decode(errors="replace")
        for key, value in form.items()
        if key != "file" and value != ""
    }


def _records(body: bytes, limit: int) -> list[uploads.Upload]:
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Invalid(f"The body must be UTF-8, and byte {error.start} is not.") from None
    lines = [(number, line) for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()]
    if not lines or lines[0][1].lstrip().startswith("["):
        found = "is a JSON array" if lines else "holds no records"
        raise Invalid(f"The body {found}. Send one JSON object on each line.")
    if len(lines) > limit:
        raise TooLarge(f"{len(lines):,} records are more than the {limit:,} that one request may hold.")
    batch = []
    for number, line in lines:
        where = f"Line {number}: "
        record = _validated(Record, parse_json(line, where), where)
        content = json.dumps({"title": record.title or "", "text": record.text}, ensure_ascii=False).encode()
        batch.append(
            uploads.Upload(name=record.name, content=io.BytesIO(content), source="record", edit=record.edit())
        )
    return batch


def _validated(model: type[Fields], value: object, where: str = "") -> Fields:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise invalid(error.errors(), where) from None
