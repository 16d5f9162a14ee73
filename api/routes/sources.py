"""Routes for sources, which only administrators may see."""

import json
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BeforeValidator, Field

from api.dependencies import Admin, App
from api.fields import Body, Link, Principals, Text
from api.requests import note
from citewell import credentials
from citewell.principals import checked_principals
from citewell.records.sources import Kind, Source, SourceTest
from citewell.store import sources
from citewell.store.database import missing
from workers.sources import caches, open_origin, try_out

router = APIRouter(prefix="/api", tags=["sources"])

_ONE = "/collections/{name}/sources/{source}"

Line = Annotated[Text, Field(min_length=1, max_length=2000)]
PatternList = Annotated[list[Line], Field(max_length=200)]


def _as_text(value: object) -> object:
    """A token or a key file may be pasted as the JSON that it is."""
    return json.dumps(value) if isinstance(value, dict | bool) else value


_AS_TEXT = BeforeValidator(_as_text, json_schema_input_type=str | dict[str, Any] | bool)
Credentials = Annotated[dict[Text, Annotated[Text, Field(max_length=16_384), _AS_TEXT]], Field(max_length=20)]


class SourceFields(Body):
    """A field that is left out is kept."""

    kind: Kind
    location: Line
    """A folder's path, or a URL."""
    every_minutes: Annotated[int, Field(ge=1, le=525_600)] = 60
    include: PatternList = Field([])
    """Only the names that match these, which are written as in `.gitignore`."""
    exclude: PatternList = Field([])
    readers: Principals | None = Field([])
    """Who, among the collection's readers, sees its documents: at first no one, and with `null` all."""
    credentials: Credentials | None = None
    """Never shown again. They are dropped when `kind` or the location's host changes."""
    branch: Line | None = None
    """For git; by default, the repository's own."""
    link: Link | None = None
    """Where people open the files: a document's `url` is this, then its path."""


@router.get("/admin/sources")
def list_sources(app: App, _: Admin) -> list[Source]:
    """The sources of all collections."""
    return sources.list_all(app.database)


@router.put(_ONE)
def put_source(
    app: App, caller: Admin, request: Request, name: str, source: str, fields: SourceFields
) -> Source:
    """Make or change a source, and begin a sync. Confluence's page restrictions alone are mirrored."""
    given = fields.model_dump(exclude_unset=True, exclude={"credentials"})
    before = sources.definition(app.database, caller, name, source)
    defined = replace(before, **given) if before else sources.Definition(**given)
    new_login = "credentials" in fields.model_fields_set or not before or _server(before) != _server(defined)
    if new_login:
        encrypted = credentials.encrypt(app.settings, fields.credentials) if fields.credentials else None
        defined = replace(defined, credentials=encrypted)
    if defined.readers:
        defined = replace(defined, readers=checked_principals(defined.readers))
    with open_origin(app.settings, app.database, defined, caches(app.settings)):
        note(request, kind=defined.kind, location=defined.location, readers=defined.readers)
    stored = sources.put(app.database, caller, name, source, defined, new_login=new_login)
    app.nudger.nudge("source")
    return stored


@router.get(_ONE)
def get_source(app: App, caller: Admin, name: str, source: str) -> Source:
    return sources.get(app.database, caller, name, source)


@router.delete(_ONE, status_code=204)
def delete_source(app: App, caller: Admin, name: str, source: str, keep_documents: bool = False) -> None:
    """Delete a source and its documents. Nothing changes at the origin."""
    sources.delete(app.database, caller, name, source, keep_documents=keep_documents)


@router.post(f"{_ONE}/sync", status_code=202)
def sync_source(
    app: App,
    caller: Admin,
    name: str,
    source: str,
    allow_mass_delete: Annotated[bool, Query(description="Let this sync delete any share of them.")] = False,
) -> Source:
    """`status` is `syncing` until a sync that began after this request has ended."""
    asked = sources.ask_for_sync(app.database, caller, name, source, allow_mass_delete=allow_mass_delete)
    app.nudger.nudge("source")
    return asked


@router.post(f"{_ONE}/test")
def test_source(app: App, caller: Admin, name: str, source: str) -> SourceTest:
    """Connect, list a few names, and store nothing."""
    if (defined := sources.definition(app.database, caller, name, source)) is None:
        raise missing("source", source)
    return try_out(app.settings, app.database, defined)


def _server(defined: sources.Definition) -> tuple[str, ...]:
    return defined.kind, *defined.location.split("/")[:3]
