"""The route by which an asker approves, edits or rejects a call that the agent proposed."""

import threading
from collections.abc import Generator
from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field, StrictBool

from api.dependencies import App, Writer
from api.fields import Body, Storable, Text
from api.relay import Relay
from citewell.records.answers import Answer
from serving.approving import Decision, decide

router = APIRouter(prefix="/api", tags=["answers"])


class Approval(Body):
    approve: StrictBool
    arguments: Annotated[dict[str, Any], Storable] | None = Field(None, examples=[None])
    """Call the tool with these, in place of all that were proposed."""
    action: Annotated[Text, Field(max_length=64)] | None = Field(None, examples=[None])
    """The `id` of the action. Only an answer's first action may leave it out."""


@router.post("/answers/{answer_id}/approval")
async def decide_action(app: App, caller: Writer, request: Request, answer_id: str, body: Approval) -> Answer:
    """Make the call or reject it, and go on with the answer. Sending this again makes no second call."""
    decision = Decision(
        answer_id=answer_id, approve=body.approve, arguments=body.arguments, action_id=body.action
    )

    def work(cancelled: threading.Event) -> Generator[Answer, None, None]:
        yield decide(app.answerer, caller, decision, cancelled)

    (answer,) = [answer async for answer in Relay(request, app, work)]
    return answer
