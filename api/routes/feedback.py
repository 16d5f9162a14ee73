"""Routes for rating an answer."""

from typing import Annotated, Literal, Self

from fastapi import APIRouter
from pydantic import AfterValidator, Field, model_validator

from api.dependencies import App, Keeper, Reader
from api.fields import Body, Text
from api.routes.search import MAX_COLLECTIONS
from citewell.records.feedback import Feedback
from citewell.store import feedback

router = APIRouter(prefix="/api/answers/{answer_id}/feedback", tags=["answers"])

Remark = Annotated[Text, Field(max_length=4000), AfterValidator(str.strip)]


class FeedbackFields(Body):
    rating: Literal["up", "down"]
    comment: Remark = ""
    correction: Remark = ""
    """What the answer should have said, in a few words. Evals use it as the gold answer."""
    share: bool = False
    """Send this, with the question and its answer, to the collection's owner. The readers of its suites may
    then see the question and the correction."""
    collections: tuple[Text, ...] = Field((), max_length=MAX_COLLECTIONS, examples=[[]])
    """Whose owners to send it to, if several were asked. By default, those cited, or else the nearest."""

    @model_validator(mode="after")
    def _shared_if_sent(self) -> Self:
        if self.collections and not self.share:
            raise ValueError("`collections` says where a shared rating goes, so it needs `share`")
        return self


@router.post("")
def rate_answer(app: App, caller: Keeper, answer_id: str, fields: FeedbackFields) -> Feedback:
    """Rate one of the caller's own answers, in place of any earlier rating."""
    return feedback.put(app.database, caller, answer_id, Feedback(**fields.model_dump()))


@router.get("")
def get_rating(app: App, caller: Reader, answer_id: str) -> Feedback:
    return feedback.get(app.database, caller, answer_id)


@router.delete("", status_code=204)
def delete_rating(app: App, caller: Keeper, answer_id: str) -> None:
    """Take the rating back, and with it anything that was shared."""
    feedback.delete(app.database, caller, answer_id)
