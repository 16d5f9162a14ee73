"""Routes for rating an answer."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import AfterValidator, Field

from api.dependencies import App, Keeper, Reader
from api.fields import Body, Text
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
    """Show the question and the correction to the readers of suites that draw on rated answers."""


@router.post("")
def rate_answer(app: App, caller: Keeper, answer_id: str, fields: FeedbackFields) -> Feedback:
    """Rate one of the caller's own answers, in place of any earlier rating."""
    given = Feedback(**fields.model_dump())
    feedback.put(app.database, caller, answer_id, given)
    return given


@router.get("")
def get_rating(app: App, caller: Reader, answer_id: str) -> Feedback:
    return feedback.get(app.database, caller, answer_id)


@router.delete("", status_code=204)
def delete_rating(app: App, caller: Keeper, answer_id: str) -> None:
    feedback.put(app.database, caller, answer_id, None)
