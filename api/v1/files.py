"""/v1/files."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from api.dependencies import App, Reader, Writer
from api.errors import Refused
from api.fields import Text, storable
from api.limits import MEGABYTE, allow_body, too_large
from api.requests import note
from api.routes.documents import INERT
from api.v1 import shapes
from api.v1.options import unsupported
from api.v1.shapes import Json
from citewell.store.openai import files
from citewell.store.openai.ids import Window

router = APIRouter(prefix="/files")

MAX_PAGE = 10_000
PURPOSES = ("assistants", "user_data")

_FIELDS = {"file": {"type": "string", "format": "binary"}, "purpose": {"enum": PURPOSES}}
_FORM = {"multipart/form-data": {"schema": {"type": "object", "required": [*_FIELDS], "properties": _FIELDS}}}


@router.post("", openapi_extra={"requestBody": {"required": True, "content": _FORM}})
async def create_file(app: App, caller: Writer, request: Request) -> Json:
    """Store a file, private to its uploader. It is read once it is attached to a vector store."""
    megabytes, setting = app.settings.max_upload_mb, "CITEWELL_MAX_UPLOAD_MB"
    allow_body(request, megabytes, setting)
    async with request.form(max_files=1, max_fields=8) as form:
        for name in form.keys() - _FIELDS:
            raise unsupported(name.partition("[")[0])
        upload, purpose = form.get("file"), form.get("purpose")
        if not isinstance(upload, UploadFile):
            raise Refused("Send one file in the multipart field `file`.", param="file")
        if not isinstance(purpose, str) or purpose not in PURPOSES:
            raise unsupported("purpose", but=PURPOSES)
        if (upload.size or 0) > megabytes * MEGABYTE:
            raise too_large(megabytes, setting)
        name = storable(upload.filename or "")
        file = await run_in_threadpool(files.create, app.database, caller, name, purpose, upload.file)
    note(request, file_id=file.id)
    return shapes.file(file)


@router.get("")
def list_files(
    app: App,
    caller: Reader,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = MAX_PAGE,
    order: Literal["asc", "desc"] = "desc",
    after: Text | None = None,
    purpose: Text | None = None,
) -> Json:
    window = Window(limit=limit, order=order, after=after)
    return shapes.listing(files.list_page(app.database, caller, window, purpose), shapes.file)


@router.get("/{file_id}")
def get_file(app: App, caller: Reader, file_id: str) -> Json:
    return shapes.file(files.get(app.database, caller, file_id))


@router.get("/{file_id}/content", response_class=StreamingResponse)
def get_file_content(app: App, caller: Reader, file_id: str) -> Response:
    parts = files.read(app.database, caller, files.get(app.database, caller, file_id))
    return StreamingResponse(parts, media_type="application/octet-stream", headers=INERT)


@router.delete("/{file_id}")
def delete_file(app: App, caller: Writer, file_id: str) -> Json:
    """Delete the file, and take it out of every vector store that the caller may write to."""
    files.delete(app.database, caller, file_id)
    return {"id": file_id, "object": "file", "deleted": True}
