"""Routes for a collection's glossary."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field

from api.dependencies import App, Reader, Writer
from api.fields import Body, Text, storable
from citewell.records.review import GlossaryEntry
from citewell.store import glossaries

router = APIRouter(prefix="/api/collections/{name}/glossary", tags=["review"])

Term = Annotated[str, Path(max_length=80)]


class EntryFields(Body):
    meaning: Annotated[Text, Field(max_length=200, examples=["paid time off"])]
    """The words that the documents use for the same thing."""


@router.get("")
def list_terms(app: App, caller: Reader, name: str) -> list[GlossaryEntry]:
    return glossaries.entries(app.database, caller, name)


@router.put("/{term:path}")
def put_term(app: App, caller: Writer, name: str, term: Term, fields: EntryFields) -> GlossaryEntry:
    """Have search, answers and the checker read the term and its meaning as one. For the owner."""
    return glossaries.put(app.database, caller, name, storable(term), fields.meaning)


@router.delete("/{term:path}", status_code=204)
def delete_term(app: App, caller: Writer, name: str, term: Term) -> None:
    glossaries.delete(app.database, caller, name, storable(term))
