"""Routes for an owner's review of a collection, and for the steps from an item to a fix."""

from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import AfterValidator, Field

from api.dependencies import SEARCH_SLOT, App, Reader, Writer
from api.fields import Body, Principals, Text
from api.requests import note
from citewell.records.documents import KEEP, Document
from citewell.records.review import Review, Waiting
from citewell.records.suites import Case
from citewell.store import grants, review
from evals.review import approving, cases
from evals.review.overview import review_of
from index.embedder import load_embedder

router = APIRouter(prefix="/api", tags=["review"])

Words = Annotated[Text, Field(max_length=4000), AfterValidator(str.strip)]


class ItemFields(Body):
    done: bool


class ItemCaseFields(Body):
    suite: Text = "review"
    """The name of a grounding suite of this collection. A new name makes one."""
    question: Words = ""
    """By default, as it was typed. A follow-up needs one that stands alone."""
    correction: Words = ""
    """The right answer, in a few words. By default, the asker's."""


class ApprovedFields(Body):
    question: Annotated[Text, Field(pattern=r"\w", max_length=500, examples=["How long is probation?"])]
    """The document's title, which all of its readers see."""
    answer: Annotated[Text, Field(pattern=r"\w", max_length=10_000, examples=["Probation lasts six months."])]
    answer_id: Text | None = Field(None, examples=[None])
    """The item of the review that this answers."""
    readers: Principals | None = None
    """Left out, those who may read the documents that it draws on. Null is all of the collection's."""


@router.get("/reviews")
def list_waiting(app: App, caller: Reader) -> list[Waiting]:
    """The caller's collections in which answers that were sent to the owner are waiting."""
    return review.waiting(app.database, caller)


@router.get("/collections/{name}/review", dependencies=[SEARCH_SLOT])
def get_review(app: App, caller: Reader, name: str, done: bool = False) -> Review:
    """For the owner: the ratings and declines that were sent to them, their own, and what is cited."""
    embedder = load_embedder(app.settings.embedding_model, app.settings)
    return review_of(app.database, embedder, caller, name, done=done)


@router.patch("/collections/{name}/review/{answer_id}", status_code=204)
def mark_item(app: App, caller: Writer, name: str, answer_id: str, fields: ItemFields) -> None:
    review.set_done(app.database, caller, name, answer_id, done=fields.done)


@router.post("/collections/{name}/review/{answer_id}/case", status_code=201)
def make_case(app: App, caller: Writer, name: str, answer_id: str, fields: ItemCaseFields) -> Case:
    """Make an eval case of an item. It ends if the asker takes their share back."""
    return cases.add_case(app.database, caller, name, answer_id, **fields.model_dump())


@router.post("/collections/{name}/approved-answers", status_code=202, dependencies=[SEARCH_SLOT])
def approve_answer(app: App, caller: Writer, name: str, fields: ApprovedFields, request: Request) -> Document:
    """Store an answer as a document, which is cited like any other. The same question makes a new version."""
    document = approving.approve(
        app.database,
        app.searcher,
        caller,
        name,
        " ".join(fields.question.split()),
        fields.answer.strip(),
        answer_id=fields.answer_id,
        readers=fields.readers if "readers" in fields.model_fields_set else KEEP,
    )
    app.nudge_for([document])
    note(request, document_id=document.id, version=document.version, readers=document.readers)
    return grants.with_document_warnings(app.database, [document])[0] if fields.readers else document
